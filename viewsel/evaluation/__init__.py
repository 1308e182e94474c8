"""Metrics of the distance between a set of frames and the examples."""
