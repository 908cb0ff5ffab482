"""Stage 3: retrieve, answer and score."""
