"""The one way from a file's blocks to its documents."""
