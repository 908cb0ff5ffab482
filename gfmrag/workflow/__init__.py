"""The stage commands of DualG-MRAG: its Hydra keys and its files, in front of the engine."""
