"""Function tools: their API, the built-in ones and their execution."""
