"""The turn loop of an activation."""
