"""The planar mirrors in a view, and the reflected cameras that show their content."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewsel.scenes.materials import Appearance
from viewsel.scenes.storey import Instance

_MAX_MIRRORS_PER_VIEW = 2
_MIN_IMAGE_FRACTION = 0.001
_MIN_PLANAR_FRACTION = 0.35  # of the area of the mirror material; a thin box has almost half on one side


@dataclass(frozen=True)
class MirrorView:
    cam_to_world: np.ndarray  # (4, 4) reflected pose, with a determinant of -1
    plane: np.ndarray  # (4,) in world axes; positive on the side of the real camera
    rectangle: tuple[int, int, int, int]  # left, top, width and height of the mirror in pixels
    index: int  # of the mirror in `Storey.instances`


def find_mirror_views(
    instances: Sequence[Instance],
    appearances: Sequence[Appearance],
    instance_ids: np.ndarray,
    cam_to_world: np.ndarray,
) -> list[MirrorView]:
    """Return the largest mirrors in the (H, W) `instance_ids` of the (4, 4) pose, the smallest first."""
    pixel_counts = np.bincount(instance_ids.ravel())[1:]
    indices = [
        index
        for index in np.flatnonzero(pixel_counts > _MIN_IMAGE_FRACTION * instance_ids.size).tolist()
        if any(material.is_mirror for material in appearances[index].materials)
    ]
    views = []
    for index in sorted(indices, key=pixel_counts.__getitem__)[-_MAX_MIRRORS_PER_VIEW:]:
        if (plane := _fit_plane(instances[index], appearances[index], cam_to_world[:3, 3])) is not None:
            reflection = np.eye(4) - 2 * np.outer((*plane[:3], 0), plane)
            rows, columns = (indices.tolist() for indices in np.nonzero(instance_ids == index + 1))
            left, top = max(min(columns) - 2, 0), max(rows[0] - 2, 0)
            rectangle = left, top, max(columns) + 3 - left, rows[-1] + 3 - top
            views.append(MirrorView(reflection @ cam_to_world, plane, rectangle, index))
    return views


def _fit_plane(instance: Instance, appearance: Appearance, eye_m: np.ndarray) -> np.ndarray | None:
    """Return the (4,) plane of the mirror's face that is nearest to `eye_m`, or None if it is curved."""
    corners = instance.compute_world_triangles()
    if (material_indices := appearance.surface.material_indices) is not None:
        corners = corners[
            np.array([material.is_mirror for material in appearance.materials])[material_indices]
        ]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    if not (areas := np.linalg.norm(normals, axis=1)).any():
        return None
    normal = normals[areas.argmax()] / areas.max()
    normal *= np.sign(normal @ (eye_m - corners[areas.argmax(), 0]))
    is_parallel = abs(normals @ normal) > 0.999 * areas
    if areas[is_parallel].sum() < _MIN_PLANAR_FRACTION * areas.sum():
        return None
    is_large = is_parallel & (areas > 0.5 * areas.max())
    return np.r_[normal, -(corners[is_large, 0] @ normal).max()]
