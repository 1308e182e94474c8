"""Parser for the geometry of OFF files, such as ModelNet's. Colours and normals are ignored."""

import re

import numpy as np

from viewsel.scenes.files.polygons import triangulate_faces
from viewsel.scenes.storey import Model

# Some ModelNet40 files have no whitespace between `OFF` and the counts.
_HEADER = re.compile(r"\s*(?:ST)?C?N?OFF\s*(\d+)\s+(\d+).*")


def parse_off(data: bytes) -> Model:
    """Return all faces as one model. Raises ValueError for a truncated or malformed file."""
    text = re.sub(r"#.*", "", data.decode("utf-8-sig", errors="replace").replace("\r", "\n"))
    if not (header := _HEADER.match(text)):
        raise ValueError("invalid header; expected OFF, the vertex count and the face count")
    vertex_count, face_count = int(header[1]), int(header[2])
    lines = [line for line in text[header.end() :].split("\n") if line.strip()]
    if not (vertex_count and face_count):
        raise ValueError("the file has no faces")
    if len(lines) < vertex_count + face_count:
        raise ValueError("the file is truncated")
    vertices = np.loadtxt(lines[:vertex_count], usecols=(0, 1, 2), ndmin=2)
    lines_by_size: dict[int, list[str]] = {}
    for line in lines[vertex_count : vertex_count + face_count]:
        lines_by_size.setdefault(int(line.split(None, 1)[0]), []).append(line)
    if any(not 0 < size < len(faces[0]) for size, faces in lines_by_size.items()):
        raise ValueError("a face has fewer vertex indices than it declares")
    corners = [
        np.loadtxt(faces, np.int64, usecols=range(1, size + 1)).ravel()
        for size, faces in lines_by_size.items()
    ]
    face_sizes = np.repeat(list(lines_by_size), [len(faces) for faces in lines_by_size.values()])
    return triangulate_faces(vertices, np.concatenate(corners), face_sizes)
