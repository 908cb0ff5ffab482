"""Train KAMR's context encoder."""
