"""Procedurally generated rooms, which are seeded and need no download."""
