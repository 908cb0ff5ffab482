"""M3KG-RAG: search by a picture, a sound or a video."""
