"""All use of the private surface of livekit-agents. Each use has a contract test."""
