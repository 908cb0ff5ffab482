"""MM-R2's KnowledgeMap: clusters of documents, which it calls units, and routed search."""
