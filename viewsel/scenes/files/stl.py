"""Reader for binary and ASCII STL files, which have neither materials nor a unit."""

from pathlib import Path

import numpy as np

from viewsel.scenes.storey import Model


def read_stl(path: Path) -> Model:
    """Return all solids as one model. Raises ValueError for a truncated or malformed file."""
    import trimesh  # trimesh is slow to import

    mesh = trimesh.load_mesh(path, file_type="stl", process=False)
    # STL repeats a vertex for each of its triangles.
    vertices, indices = np.unique(mesh.vertices, axis=0, return_inverse=True)
    return Model(vertices, indices.astype(np.int32)[mesh.faces])
