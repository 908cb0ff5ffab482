"""Join the shown documents of some segments into the one graph that search sees."""
