"""Look at what an index holds, without searching it."""
