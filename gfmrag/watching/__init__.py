"""Keep an index in line with its sources as they change."""
