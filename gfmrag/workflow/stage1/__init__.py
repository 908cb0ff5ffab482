"""Stage 1: index a dataset, and export it."""
