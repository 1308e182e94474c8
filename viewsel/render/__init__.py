"""Geometric queries: rasterisation, ray casting, proximity tests and rendering of dataset layers."""
