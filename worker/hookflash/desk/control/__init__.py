"""Routes console actions to the worker that hosts the call, and executes them."""
