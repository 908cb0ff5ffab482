"""Understand a question: its spelling, terms, names, intent and patterns."""
