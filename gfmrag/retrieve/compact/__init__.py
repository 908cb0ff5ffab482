"""What the compact scorer reads: candidates, their local graph, and its features."""
