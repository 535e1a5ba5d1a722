"""Project discovery, loading and scaffolding."""
