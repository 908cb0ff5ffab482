"""Files that programs write for us: datasets, questions, triples and trajectories."""
