"""Retrievers and stores for LangChain and LlamaIndex."""
