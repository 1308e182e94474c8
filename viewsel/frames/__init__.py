"""Labelled frames on disk. Real examples and rendered datasets share one directory layout."""
