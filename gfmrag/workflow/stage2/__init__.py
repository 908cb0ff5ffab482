"""Stage 2: train a foundation network."""
