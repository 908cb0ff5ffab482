"""Train the compact scorer: the shipped weights, and those of one index."""
