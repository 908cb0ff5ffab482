"""An index's table of contents, for people: a few named groups that open into smaller ones."""
