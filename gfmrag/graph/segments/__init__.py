"""Segments: the arrays of some documents, which are written once and merged now and then."""
