"""Scene reader for labelled OBJ, glTF and PLY meshes."""
