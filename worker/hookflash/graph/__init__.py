"""Agent and app declarations, and their static checks. No I/O."""
