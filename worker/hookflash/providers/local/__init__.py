"""Speech models that run on this machine. They need the `local` extra."""
