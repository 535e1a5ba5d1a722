"""The real-caller benchmark: recorded opening requests, played into running systems."""
