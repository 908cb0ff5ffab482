"""Extract a document's facts with no language model."""
