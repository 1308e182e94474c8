"""Room detection for meshes: a room is a region of floor that walls, doors and windows delimit."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage

from viewsel.scenes.height_maps import Grid, compute_height_map
from viewsel.scenes.mesh.floor_maps import (
    HORIZONTAL_NORMAL_Z,
    VERTICAL_NORMAL_Z,
    ImplausibleGeometryError,
    find_floor_levels,
    find_nearest_regions,
    find_outermost_cells,
    find_regions,
)
from viewsel.scenes.mesh.scale import check_scale
from viewsel.scenes.revision import has_revision_2_rules
from viewsel.scenes.storey import Instance, Room

type GridSlice = tuple[slice, slice]

_CELL_M = 0.05
_GROUND_MARGIN_M = 8.0  # a ground plane is cropped at this distance from the walls
_MIN_HEADROOM_M = 1.5  # a floor with another floor closer above it is not walkable
# A wall divides rooms if it occupies any height in this range, as the lintel above a door does.
_DIVIDER_HEIGHT_RANGE_M = (1.0, 2.2)
_MIN_CEILING_HEIGHT_M, _MIN_SCAN_HEIGHT_M, _STANDING_HEIGHT_M = 1.7, 1.2, 1.9
_UNBOUNDED_M = 1e20
_CEILING_NORMAL_Z = (0.3, 1.0)  # range of the unit normal's |z|


@dataclass(frozen=True)
class _DetectedRoom:
    room: Room
    roofed_fraction: float  # fraction of the floor that has a surface above it
    has_complete_floor: bool  # the floor has no holes, so the mesh is not a scan
    is_sealed: bool  # the room has no objects and no doorway
    is_outside: bool  # over a quarter of the floor lies beyond the outermost walls


def find_rooms(
    instances: Sequence[Instance], nyu40_classes: Sequence[str], max_height_m: float
) -> list[Room]:
    """Return the rooms. `nyu40_classes` has one entry per instance, and must include a floor."""
    mesh = _LabelledMesh(
        instances,
        np.array(nyu40_classes),
        np.array([instance.world_bounds for instance in instances]),
        max_height_m,
    )
    low, high = mesh.compute_extent("floor", "floor_mat")
    if "wall" in nyu40_classes:
        wall_bounds = mesh.compute_extent("wall") + np.array([[-1], [1]]) * _GROUND_MARGIN_M
        low, high = np.clip([low, high], *wall_bounds)
    grid = Grid.from_bounds([*low, *high], _CELL_M, 0.3)
    detected_rooms = [
        detected
        for band in find_floor_levels(mesh.select_instances("floor"))
        for detected in _detect_level_rooms(mesh, grid, band)
    ]
    rejections = [detected.room.unfit for detected in detected_rooms]
    roofed_z = np.array(
        [detected.room.floor_z_m for detected in detected_rooms if detected.roofed_fraction > 0.5]
    )
    is_unroofed = [
        detected.has_complete_floor
        and detected.roofed_fraction < 0.3
        and bool(any(abs(roofed_z - detected.room.floor_z_m) < 1))
        for detected in detected_rooms
    ]
    for reason, matches in (
        ("outside the walls", [detected.is_outside for detected in detected_rooms]),
        ("open to the sky, unlike the rooms beside it", is_unroofed),
        (
            "empty and without a door, like the inside of a wall",
            [detected.is_sealed for detected in detected_rooms],
        ),
    ):
        # No rule may reject every room: a film set may have only one wall, and a layout no door.
        if any(
            not (rejection or is_rejected) for rejection, is_rejected in zip(rejections, matches, strict=True)
        ):
            rejections = [
                rejection or (reason if is_rejected else "")
                for rejection, is_rejected in zip(rejections, matches, strict=True)
            ]
    if has_revision_2_rules():
        inner_rooms = [detected.room for detected in detected_rooms if not detected.is_outside]
        check_scale(inner_rooms, mesh.nyu40_classes, mesh.bounds, max_height_m)
    if all(rejections):
        size = " x ".join(f"{side:.3g}" for side in np.ptp(mesh.compute_extent("floor"), axis=0))
        raise ImplausibleGeometryError(
            rejections[0] if rejections else f"the floor of {size} m contains no room"
        )
    return [
        dataclasses.replace(detected.room, id=str(index), unfit=rejection)
        for index, (detected, rejection) in enumerate(zip(detected_rooms, rejections, strict=True))
    ]


@dataclass(frozen=True)
class _LabelledMesh:
    instances: Sequence[Instance]
    nyu40_classes: np.ndarray  # (N,) str
    bounds: np.ndarray  # (N, 2, 3) metres
    max_height_m: float

    def select_instances(
        self, *classes: str, band_m: tuple[float, float] = (-_UNBOUNDED_M, _UNBOUNDED_M)
    ) -> list[Instance]:
        in_band = (self.bounds[:, 1, 2] >= band_m[0]) & (self.bounds[:, 0, 2] <= band_m[1])
        return [
            self.instances[index]
            for index in np.flatnonzero(np.isin(self.nyu40_classes, classes) & in_band).tolist()
        ]

    def compute_extent(self, *classes: str) -> np.ndarray:
        """Return the (2, 2) minimum and maximum x and y of the instances of `classes`."""
        bounds = self.bounds[np.isin(self.nyu40_classes, classes), :, :2]
        return np.array([bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)])

    def compute_heights(
        self,
        grid: Grid,
        classes: Sequence[str],
        band_m: tuple[float, float],
        normal_z_range: tuple[float, float],
        lowest: bool = False,
    ) -> np.ndarray:
        """Return a map of the highest (or `lowest`) z of `classes` within `band_m`; NaN where absent."""
        height_map = compute_height_map(
            self.select_instances(*classes, band_m=band_m), grid, band_m, normal_z_range, lowest
        )
        return np.where(height_map.instance > 0, height_map.z_m, np.nan)


def _detect_level_rooms(mesh: _LabelledMesh, grid: Grid, band_m: tuple[float, float]) -> list[_DetectedRoom]:
    floor_z = mesh.compute_heights(grid, ("floor", "floor_mat"), band_m, HORIZONTAL_NORMAL_Z)
    blocked = np.isfinite(
        mesh.compute_heights(
            grid, ("floor",), (band_m[1] + 1e-4, band_m[0] + 0.35 + _MIN_HEADROOM_M), HORIZONTAL_NORMAL_Z
        )
    )
    if not (has_floor := np.isfinite(floor_z) & ~blocked).any():
        return []
    z = float(np.median(floor_z[has_floor]))
    walls = np.isfinite(
        mesh.compute_heights(
            grid,
            ("wall", "door", "window"),
            (z + _DIVIDER_HEIGHT_RANGE_M[0], z + _DIVIDER_HEIGHT_RANGE_M[1]),
            VERTICAL_NORMAL_Z,
        )
    )
    regions = find_regions(has_floor, blocked, walls, grid.cell_m)
    boxes = [(region_id, box) for region_id, box in enumerate(ndimage.find_objects(regions), 1) if box]
    if not boxes:
        return []
    level = _LevelMaps(mesh, grid, z, floor_z, walls, regions)
    return [level.build_room(region_id, box) for region_id, box in boxes]


class _LevelMaps:
    """Top-down maps of the geometry on and above the floors at one height."""

    def __init__(
        self,
        mesh: _LabelledMesh,
        grid: Grid,
        z_m: float,
        floor_z: np.ndarray,
        walls: np.ndarray,
        regions: np.ndarray,
    ) -> None:
        self._mesh, self._grid, self._floor_z, self._regions = mesh, grid, floor_z, regions
        self._wall_hull = shapely.convex_hull(shapely.linestrings(find_outermost_cells(walls, grid))).buffer(
            0.3
        )
        ceiling_queries = (
            (("ceiling",), (z_m + 0.3, _UNBOUNDED_M)),
            (("floor",), (z_m + _MIN_HEADROOM_M, _UNBOUNDED_M)),
            # The upper limit excludes a sky box.
            (("otherstructure", ""), (z_m + _MIN_CEILING_HEIGHT_M, z_m + mesh.max_height_m)),
        )
        self._ceiling_z = np.fmin.reduce(
            [
                mesh.compute_heights(grid, classes, band, _CEILING_NORMAL_Z, lowest=True)
                for classes, band in ceiling_queries
            ]
        )
        self._centres = mesh.bounds[:, :, :2].mean(axis=1)
        self._instance_regions = find_nearest_regions(self._centres, regions, grid)
        self._is_shell = np.array([instance.shell for instance in mesh.instances])
        # A doorway is a gap at knee height, so a region with a doorway shares its connected component with
        # the space beyond.
        self._components, _ = ndimage.label(
            np.isnan(mesh.compute_heights(grid, ("wall",), (z_m + 0.3, z_m + 0.6), VERTICAL_NORMAL_Z))
        )

    def build_room(self, region_id: int, box: GridSlice) -> _DetectedRoom:
        bounds, grid = self._mesh.bounds, self._grid
        mask, ceiling = self._regions[box] == region_id, self._ceiling_z[box]
        floor_heights, ceiling_heights = (
            heights[mask & np.isfinite(heights)] for heights in (self._floor_z[box], ceiling)
        )
        floor_z, roofed_fraction = float(np.median(floor_heights)), len(ceiling_heights) / mask.sum()
        low, high = grid.low_m + np.array([(span.start, span.stop) for span in box]).T * grid.cell_m
        is_adjacent = ((bounds[:, 0, :2] < high + 0.3) & (bounds[:, 1, :2] > low - 0.3)).all(axis=1)
        is_near = np.where(self._is_shell, is_adjacent, self._instance_regions == region_id) & (
            bounds[:, 1, 2] > floor_z - 0.05
        )
        if roofed_fraction > 0.3:
            lower, upper = np.quantile(ceiling_heights, [0.2, 0.9]).tolist()
            ceiling_z, min_height_m = (
                max(lower, min(upper, floor_z + _STANDING_HEIGHT_M)),
                _MIN_CEILING_HEIGHT_M,
            )
            # Exclude the area under eaves, where a camera would be above the roof. The opening removes narrow
            # beams.
            headroom = mask & ~ndimage.binary_opening(ceiling < ceiling_z - 0.2, np.ones((5, 5)))
            mask = headroom if headroom.any() else mask
        else:
            ceiling_z, min_height_m = self._estimate_top_z(is_near, floor_z), _MIN_SCAN_HEIGHT_M
        members = np.flatnonzero(is_near & (bounds[:, 0, 2] < ceiling_z + 0.05))
        area = grid.polygonise_mask(mask, (box[0].start, box[1].start)).simplify(grid.cell_m)
        is_plausible = min_height_m <= ceiling_z - floor_z <= self._mesh.max_height_m
        unfit = "" if is_plausible else f"a room's height of {ceiling_z - floor_z:.3g} m is implausible"
        has_complete_floor = len(floor_heights) >= 0.97 * np.count_nonzero(self._regions[box] == region_id)
        room = Room(
            "",
            "",
            area,
            floor_z,
            ceiling_z,
            tuple(members.tolist()),
            bool(roofed_fraction < 0.9 or not has_complete_floor),
            unfit,
        )
        is_furnished = shapely.contains_xy(
            area.buffer(-0.1), self._centres[members[~self._is_shell[members]]]
        ).any()
        component = np.bincount(self._components[box][mask]).argmax()
        is_sealed = (
            not is_furnished
            and np.count_nonzero(self._components == component) * grid.cell_m**2 < 1.5 * area.area
        )
        return _DetectedRoom(
            room,
            roofed_fraction,
            bool(has_complete_floor),
            bool(is_sealed),
            area.difference(self._wall_hull).area > 0.25 * area.area,
        )

    def _estimate_top_z(self, is_near: np.ndarray, floor_z_m: float) -> float:
        """Return the top z of a room with no ceiling: that of its walls or, if low, its tallest object."""
        tops, is_on_floor = self._mesh.bounds[:, 1, 2], is_near & (self._mesh.bounds[:, 0, 2] < floor_z_m + 1)
        walls_z = tops[is_on_floor & (self._mesh.nyu40_classes == "wall")].max(initial=floor_z_m)
        return float(
            walls_z if walls_z > floor_z_m + _MIN_SCAN_HEIGHT_M else tops[is_on_floor].max(initial=floor_z_m)
        )
