"""Keep an index in line with its files and folders."""
