"""Search with a GFM-RAG checkpoint."""
