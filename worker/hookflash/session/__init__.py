"""One call: its agents, its history and the state machine that swaps them."""
