"""Teach and train a planner."""
