"""Choose the paths that explain the hits, and put them into words."""
