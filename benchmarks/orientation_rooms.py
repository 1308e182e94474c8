"""Render labelled chairs in built-in rooms with OpenGL, as a substitute for photos when tuning settings.

Their meshes, textures, lighting and surroundings differ from those of the training renders.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from viewsel.camera import Intrinsics, looking_at
from viewsel.hashing import create_rng
from viewsel.render.layers import RenderContext, RoomRenderer
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_views
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.storey import Instance, Storey, compute_bounds

_CAMERA = Intrinsics(400, 300, 370, 370, 199.5, 149.5)
_MAX_VIEWS, _MAX_ATTEMPTS = 8, 200  # per room
_MIN_PIXEL_COUNT, _MIN_BOX_SIDE_PX = 500, 24
_MAX_CHAIRS_PER_VIEW = 2


def write_rooms(output_directory: Path, furniture: Path | None, chair_count: int) -> Path:
    """Write images of about `chair_count` chairs, and return the path of their table for `orient.test`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    rooms, rows = Builtin(count=chair_count, furniture=furniture), list[tuple[object, ...]]()
    for scene_id in rooms.scene_ids():
        if len(rows) < chair_count:
            rows += _render_room(rooms.load(scene_id).storeys[0], scene_id, output_directory)
    with (table_path := output_directory / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("image", "x0", "y0", "x1", "y1", "azimuth", "elevation"), *rows])
    return table_path


def _render_room(storey: Storey, scene_id: str, output_directory: Path) -> Iterator[tuple[object, ...]]:
    chairs = {
        instance_id: instance
        for instance_id, instance in enumerate(storey.instances, 1)
        if instance.class_name == "chair" and "chair" in instance.name.lower()
    }
    if not chairs:
        return
    prepared_storey, rng, view_count = PreparedStorey(storey, ("chair",), "chair"), create_rng(0, scene_id), 0
    [room], appearances = storey.rooms, [resolve_appearance(instance) for instance in storey.instances]
    with RoomRenderer(RenderContext(_CAMERA), prepared_storey, scene_id, room, appearances) as renderer:
        for _ in range(_MAX_ATTEMPTS):
            position = rng.uniform((*room.floor.bounds[:2], 0.9), (*room.floor.bounds[2:], 1.7))
            look_at = chairs[int(rng.choice(list(chairs)))].world_bounds.mean(axis=0) + rng.normal(
                0.1, 0.5, 3
            )
            if view_count == _MAX_VIEWS or np.linalg.norm(look_at - position) < 1.8:
                continue
            pose = looking_at(position[None], look_at)[0]
            instance_image = rasterise_views(prepared_storey.packed, pose[None], _CAMERA).instance[0]
            boxes = [
                (instance, box)
                for instance_id, instance in chairs.items()
                if (box := _compute_box(instance_image == instance_id))
            ]
            if boxes:
                name, view_count = f"{scene_id}-{view_count}.jpg", view_count + 1
                Image.fromarray(next(renderer.render_layers(pose, ["rgb"]))).save(
                    output_directory / name, quality=85
                )
                for index in rng.permutation(len(boxes))[:_MAX_CHAIRS_PER_VIEW]:
                    yield name, *boxes[index][1], *_compute_angles_deg(boxes[index][0], position)


def _compute_box(mask: np.ndarray) -> tuple[int, ...] | None:
    rows, columns = np.nonzero(mask)
    if len(rows) < _MIN_PIXEL_COUNT or min(np.ptp(rows), np.ptp(columns)) < _MIN_BOX_SIDE_PX:
        return None
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def _compute_angles_deg(chair: Instance, position: np.ndarray) -> tuple[float, float]:
    """Return the azimuth and elevation of a camera at `position`, relative to `chair`.

    The chair's front is the model axis that points away from the top of its backrest.
    """
    vertices, centre = chair.compute_world_vertices(), chair.world_bounds.mean(axis=0)
    top_vertices = vertices[vertices[:, 2] > vertices[:, 2].max() - 0.1 * np.ptp(vertices[:, 2])]
    axes = chair.to_world[:3, :3] / np.linalg.norm(chair.to_world[:3, :3], axis=0)
    directions = np.concatenate([axes.T, -axes.T])[:, :2]
    front = directions[(directions @ (centre - compute_bounds(top_vertices).mean(axis=0))[:2]).argmax()]
    x, y, z = position - centre
    return np.degrees(np.arctan2(y, x) - np.arctan2(*front[::-1])) % 360, np.degrees(
        np.arctan2(z, np.hypot(x, y))
    )
