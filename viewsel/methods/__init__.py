"""View selection methods, one per module. All run through the same pipeline."""
