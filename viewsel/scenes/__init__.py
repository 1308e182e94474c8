"""3D scenes: the value types, one reader per file format, and the built-in room generator."""
