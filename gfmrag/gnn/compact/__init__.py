"""The compact scorer: a small NBFNet, shipped with its weights."""
