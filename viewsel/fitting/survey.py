"""The survey: statistics of coarse random views in a fixed sample of a generator's rooms."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from viewsel.camera import make_poses
from viewsel.candidates.validity import Validity
from viewsel.hashing import create_rng
from viewsel.prior.marginals import AXES, compute_coarse_weights, compute_marginals
from viewsel.prior.pose_distribution import HANDHELD_HEIGHT_M, HANDHELD_TILT_DEG, Pose, PoseDistribution
from viewsel.prior.statistics import Prior
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_views
from viewsel.scenes.floors import sample_floor_points
from viewsel.scenes.room_fit import RoomGenerator

_ROOMS_PER_TYPE = 6
_VIEWS_PER_ROOM = 32
_LONGER_SIDE_PX, _TOLERANCE_PX = 32, 1.5

type TaskMapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]  # like `map`, in order


@dataclass(frozen=True, eq=False)
class Survey:
    """V views in R rooms with N objects, and the K of the examples' classes that these rooms contain."""

    class_indices: np.ndarray  # (K,) int indices into `Prior.classes`
    room_types: np.ndarray  # (R,) int indices into `RoomGenerator.type_shares`
    room_classes: np.ndarray  # (R, K) bool: whether a room contains a class
    view_rooms: np.ndarray  # (V,) int
    class_fractions: np.ndarray  # (V, K) float32 fractions of the image
    depth_fractions: np.ndarray  # (V, K, DEPTH_BINS) float32 fractions of the image
    object_names: np.ndarray  # (N,) str
    object_labels: np.ndarray  # (N,) uint16 labels in `Prior.classes`

    @property
    def view_types(self) -> np.ndarray:
        return self.room_types[self.view_rooms]

    def compute_view_weights(self, type_shares: np.ndarray) -> np.ndarray:
        """Return (V,) probabilities of the views, for rooms with the (T,) `type_shares`.

        Within a room they grow with the square of the mean depth, because people and robots face open space.
        """
        histograms = self.depth_fractions.sum(axis=1, dtype=np.float64) + 1e-9
        weights = (histograms @ (np.arange(histograms.shape[1]) + 0.5) / histograms.sum(axis=1)) ** 2
        weights /= np.bincount(self.view_rooms, weights)[self.view_rooms]
        weights *= type_shares[self.view_types] / np.bincount(self.view_types, weights)[self.view_types]
        return weights / weights.sum()


class _RoomSample(NamedTuple):
    """V views of one room with N objects, for all C classes."""

    class_fractions: np.ndarray  # (V, C) float32
    depth_fractions: np.ndarray  # (V, C, DEPTH_BINS) float32
    object_names: list[str]
    object_labels: np.ndarray  # (N,) uint16
    member_labels: np.ndarray  # of the objects in the room itself, as opposed to those visible from it


def survey_rooms(generator: RoomGenerator, prior: Prior, map_tasks: TaskMapper) -> Survey:
    """Render views with the examples' camera, heights and tilts in some rooms of each type."""
    keys = list(itertools.product(generator.type_shares, range(_ROOMS_PER_TYPE)))
    rooms: list[_RoomSample] = list(map_tasks(functools.partial(_sample_room, generator, prior), keys))
    object_labels = np.concatenate([room.object_labels for room in rooms])
    labels = np.unique(object_labels[object_labels > 0])
    class_indices = labels.astype(int) - 1
    return Survey(
        class_indices,
        np.repeat(np.arange(len(generator.type_shares)), _ROOMS_PER_TYPE),
        np.array([np.isin(labels, room.member_labels) for room in rooms]),
        np.repeat(np.arange(len(rooms)), [len(room.class_fractions) for room in rooms]),
        np.concatenate([room.class_fractions[:, class_indices] for room in rooms]),
        np.concatenate([room.depth_fractions[:, class_indices] for room in rooms]),
        np.concatenate([room.object_names for room in rooms]),
        object_labels,
    )


def _sample_room(generator: RoomGenerator, prior: Prior, key: tuple[str, int]) -> _RoomSample:
    """Generate and measure the room with the type and the sample index in `key`."""
    storey, poses = generator.generate_room(*key), prior.pose_distribution
    fallback = Pose(
        None if poses.has_height else HANDHELD_HEIGHT_M, None if poses.has_tilt else HANDHELD_TILT_DEG
    )
    poses = dataclasses.replace(poses, overrides=fallback)
    prepared = PreparedStorey(storey, prior.classes, prior.background)
    marginals = _render_marginals(prepared, prior, poses, create_rng(key[1], key[0], "survey"))
    return _RoomSample(
        marginals[..., AXES["x"]].sum(axis=2, dtype=np.float32),
        marginals[..., AXES["z"]].astype(np.float32),
        [instance.name for instance in storey.instances],
        prepared.labels[1:],
        prepared.labels[1:][list(storey.rooms[0].members)],
    )


def _render_marginals(
    prepared: PreparedStorey, prior: Prior, poses: PoseDistribution, rng: np.random.Generator
) -> np.ndarray:
    """Return the (views, C, MARGINAL_BINS) histograms of the valid ones of some random views."""
    room, camera = prepared.storey.rooms[0], prior.camera.scale_to_longer_side(_LONGER_SIDE_PX)
    validity = Validity().adapt_to_height(poses.low_height_m)
    height_m, tilt, roll = poses.sample(_VIEWS_PER_ROOM, rng, room.ceiling_z_m - room.floor_z_m)
    eyes_m = np.column_stack([sample_floor_points(room, _VIEWS_PER_ROOM, rng), room.floor_z_m + height_m])
    cam_to_world = make_poses(eyes_m, rng.uniform(0, math.tau, _VIEWS_PER_ROOM), tilt, roll)
    is_invalid = np.any(list(validity.find_invalid_positions(eyes_m, room, prepared.packed).values()), axis=0)
    views = rasterise_views(prepared.packed, cam_to_world[~is_invalid], camera, _TOLERANCE_PX)
    weights = compute_coarse_weights(prior.labelled_area, camera.width, camera.height)
    return compute_marginals(
        views.instance, views.depth_m, prepared.labels, weights, len(prior.classes), prior.max_depth_m
    )
