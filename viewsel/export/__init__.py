"""Export of cameras, annotations and meshes in the formats of other tools."""
