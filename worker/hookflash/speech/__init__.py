"""Speech recognition, endpointing, echo cancellation, synthesis and playout."""
