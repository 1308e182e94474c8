"""File formats that several scene readers share: meshes, materials, textures and zip archives."""
