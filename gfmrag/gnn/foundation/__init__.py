"""GFM-RAG's foundation network, its checkpoints, and fast ways to run it."""
