"""What hooks, tools and rules can ask of a call."""
