"""MM-R2's planned search, by a model or by rules."""
