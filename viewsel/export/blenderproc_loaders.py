"""Determine whether a loader of BlenderProc 2.8 builds the same scene from a source file as viewsel's reader.

If it does not, BlenderProc loads the exported mesh, which has exactly the geometry of the labels.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pydantic_core

from viewsel.scenes.source_frame import SourceFrame

type Node = dict[str, Any]

_UNREADABLE_FRONT3D_MODEL = "7e101ef3-7722-4af8-90d5-7c562834fabd"  # `load_front3d` skips this model
_IDENTITY_TRANSFORM = {"pos": [0, 0, 0], "rot": [0, 0, 0, 1], "scale": [1, 1, 1]}
_MAX_TILT = 1e-4  # the x and z components of a quaternion that rotates about the vertical axis only


def find_loader_mismatch(source_frame: SourceFrame) -> str | None:
    """Return why BlenderProc would not reproduce the scene from its source file, or None if it would.

    A house file that is absent is assumed to be reproduced.
    """
    file = source_frame.file
    if file is None:
        return "it has no loader for the source format"
    if source_frame.kind == "mesh":
        return _find_mesh_mismatch(file)
    if not file.is_file():
        return None
    try:
        house = pydantic_core.from_json(file.read_bytes())
        mismatches = (
            _list_suncg_mismatches(house)
            if source_frame.kind == "suncg"
            else _list_front3d_mismatches(
                house, source_frame.models_directory or file.parent.parent / "3D-FUTURE-model"
            )
        )
        return next(mismatches, None)
    except KeyError as error:
        return f"its loader requires the key {error}"
    except OSError, ValueError, TypeError:
        return "its loader cannot parse the file"


def _find_mesh_mismatch(file: Path) -> str | None:
    # `load_obj` compares the suffix .obj case-sensitively, and loads nothing for an unknown suffix.
    if file.suffix == ".obj" or file.suffix.lower() in (".glb", ".gltf"):
        return None
    if file.suffix.lower() == ".ply":
        return "the vertex colours of a labelled PLY file may be label codes"
    return f"load_obj does not read {file.suffix} files"


def _list_suncg_mismatches(house: Node) -> Iterator[str]:
    if float(house.get("scaleToMeters", 1)) != 1:
        yield "load_suncg ignores scaleToMeters"
    for level in house["levels"]:
        if not level.get("valid", 1):
            yield "load_suncg loads levels that are marked invalid"
        for node in level["nodes"]:
            if not node.get("valid", 1):
                continue
            if node.get("state", 0) not in (0, 1):
                yield f"load_suncg loads another model for state {node['state']}"
            transform = node.get("transform")
            if node["type"] == "Room" and transform and transform != np.eye(4).ravel().tolist():
                yield "load_suncg applies the transform of a room"


def _list_front3d_mismatches(house: Node, models_directory: Path) -> Iterator[str]:
    """Yield the mismatches that remain after `render.py` has mirrored and deleted furniture."""
    rooms = house["scene"]["room"]
    children = [child for room in rooms for child in room["children"]]
    meshes = {mesh["uid"]: mesh for mesh in house["mesh"]}
    mesh_children = [child for child in children if child["ref"] in meshes]
    if len(meshes) < len(house["mesh"]) or meshes.keys() - {child["ref"] for child in mesh_children}:
        yield "load_front3d loads meshes that no room contains"
    if not all(map(_has_identity_transform, [house["scene"], *rooms, *mesh_children])):
        yield "load_front3d ignores the transforms of rooms and meshes"
    if any(mesh["faces"] and not {"material", "normal", "uv"} <= mesh.keys() for mesh in meshes.values()):
        yield "load_front3d requires a material, normals and UVs for each mesh"
    furniture_by_uid = {furniture["uid"]: furniture for furniture in house["furniture"]}
    for child in children:
        if (furniture := furniture_by_uid.get(child["ref"])) is None:
            continue
        is_loaded = (
            "furniture" in child["instanceid"]
            and furniture["jid"] != _UNREADABLE_FRONT3D_MODEL
            and (models_directory / furniture["jid"] / "raw_model.obj").is_file()
        )
        if is_loaded != bool(furniture.get("valid")):
            yield (
                f"load_front3d loads the invalid model {furniture['jid']}"
                if is_loaded
                else f"load_front3d omits the model {furniture['jid']}"
            )
        if is_loaded and max(abs(float(child["rot"][axis])) for axis in (0, 2)) > _MAX_TILT:
            yield "load_front3d rotates tilted furniture incorrectly"


def _has_identity_transform(node: Node) -> bool:
    return all(node.get(key, identity) == identity for key, identity in _IDENTITY_TRANSFORM.items())
