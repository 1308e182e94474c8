"""Procedural materials for the built-in rooms, and for any instance that has no material."""
