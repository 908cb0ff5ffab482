"""Add a model's facts and captions, or imported ones, to documents."""
