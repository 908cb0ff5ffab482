"""Exact answers over whole tables: a model writes one query, and SQLite runs it."""
