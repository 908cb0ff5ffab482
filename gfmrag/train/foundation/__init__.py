"""Pre-train and fine-tune the foundation network."""
