"""Semantic segmentation: models, inputs and metrics."""
