"""Proposers that aim cameras at a room's objects."""

import math
from typing import ClassVar

import numpy as np
import shapely
from pydantic import PositiveFloat, PositiveInt

from viewsel.camera import looking_at, make_poses
from viewsel.candidates.parts import Proposals, Sampler, SearchTarget, create_fixed_sampler
from viewsel.candidates.standing import EYE_HEIGHT_M
from viewsel.prior.histogram import DEPTH_BINS, IMAGE_BINS
from viewsel.prior.smoothing import compute_smoothing_weights
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.floors import sample_floor_points
from viewsel.scenes.storey import Room
from viewsel.serialization import register_type
from viewsel.settings import Fraction, Range, settings

_YAW_COUNT = 8  # yaws tried per aimed camera; most put the camera behind the wall next to the object
_WALL_MARGIN_M = 0.2
_MIN_BROAD_DEPTH_M, _MAX_BROAD_DEPTH_FRACTION = 0.5, 0.75  # the fraction is of `Prior.max_depth_m`


def group_objects_by_label(world: PreparedStorey, room: Room) -> dict[int, list[int]]:
    """Return the instance ids of the room's objects, by label."""
    ids_by_label: dict[int, list[int]] = {}
    for member in room.members:
        if world.is_object[member + 1] and (label := int(world.labels[member + 1])):
            ids_by_label.setdefault(label, []).append(member + 1)
    return ids_by_label


@register_type("example_proposer")
@settings
class ExampleProposer:
    """Samples the examples' heights, tilts and rolls, and aims most cameras at an object.

    An aimed camera shows its object at an image column and depth where the examples show that class.
    """

    follows_examples: ClassVar[bool] = True
    aimed_share: Fraction = 0.85
    group_size: PositiveInt = 6  # cameras per group, which compete to become one candidate

    def sampler(
        self, world: PreparedStorey, room: Room, target: SearchTarget, rng: np.random.Generator
    ) -> Sampler:
        prior = target.prior
        by_class = {
            label: instance_ids
            for label, instance_ids in group_objects_by_label(world, room).items()
            if prior.frame_fractions[label - 1]
        }
        instance_ids = np.array(
            [instance_id for group in by_class.values() for instance_id in group], dtype=int
        )
        boxes = world.packed.world_bounds[instance_ids - 1].reshape(-1, 2, 3)
        # Classes are equally likely regardless of frequency; within a class, larger objects are likelier.
        sizes, labels = np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1) + 1e-6, world.labels[instance_ids]
        weights = sizes / np.bincount(labels, sizes)[labels] * (target.class_weights[labels - 1] + 1e-9)
        inset_floor = room.floor.buffer(-_WALL_MARGIN_M, join_style="mitre")
        shapely.prepare(inset_floor)
        sampled_count = 0

        def sample_poses(count: int) -> Proposals:
            nonlocal sampled_count
            groups = np.arange(count) // self.group_size
            height_m, tilt, roll = target.holds.sample(count, rng, room.ceiling_z_m - room.floor_z_m)
            positions, yaw = sample_floor_points(room, count, rng), rng.uniform(0, math.tau, count)
            if len(instance_ids):
                aimed = np.flatnonzero((rng.random(groups[-1] + 1) < self.aimed_share)[groups])
                object_indices = rng.choice(len(instance_ids), groups[-1] + 1, p=weights / weights.sum())[
                    groups[aimed]
                ]
                points = rng.uniform(boxes[object_indices, 0], boxes[object_indices, 1])
                points[:, 2] -= room.floor_z_m + height_m[aimed]
                eyes, yaws = _aim_at_points(points, labels[object_indices], tilt[aimed], target, rng)
                inside = shapely.contains_xy(inset_floor, eyes)
                rows, first_inside = np.flatnonzero(inside.any(axis=1)), inside.argmax(axis=1)
                positions[aimed[rows]], yaw[aimed[rows]] = (
                    eyes[rows, first_inside[rows]],
                    yaws[rows, first_inside[rows]],
                )
            sampled_count += count
            eyes_m = np.column_stack([positions, room.floor_z_m + height_m])
            return Proposals(make_poses(eyes_m, yaw, tilt, roll), groups + sampled_count - count)

        return sample_poses


def _aim_at_points(
    points_m: np.ndarray,
    labels: np.ndarray,
    tilt_rad: np.ndarray,
    target: SearchTarget,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, _YAW_COUNT, 2) positions and (N, _YAW_COUNT) yaws of cameras aimed at (N, 3) `points_m`.

    Each point appears at a column and depth sampled from its class's histogram, or, the more often the fewer
    frames contain the class, at any column and a log-uniform depth. The z of `points_m` is relative to the
    camera.
    """
    camera, cumulative = target.prior.camera, target.prior.column_depth_cdf
    cells = np.searchsorted(cumulative, labels - 1 + rng.random(len(labels)), side="right") % (
        IMAGE_BINS * DEPTH_BINS
    )
    column, depth = np.divmod(cells, DEPTH_BINS) + rng.random((2, len(cells)))
    depth_m = depth * target.prior.max_depth_m / DEPTH_BINS
    is_broad = rng.random(len(labels)) < compute_smoothing_weights(target.prior, labels - 1)
    low, high = np.log([_MIN_BROAD_DEPTH_M, target.prior.max_depth_m * _MAX_BROAD_DEPTH_FRACTION])
    depth_m[is_broad] = np.exp(rng.uniform(low, high, is_broad.sum()))
    column[is_broad] = rng.uniform(0, IMAGE_BINS, is_broad.sum())
    right_m = (column / IMAGE_BINS * camera.width - 0.5 - camera.cx) / camera.fx * depth_m
    forward_m = (depth_m + points_m[:, 2] * np.sin(tilt_rad)) / np.maximum(np.cos(tilt_rad), 0.2)
    yaw = rng.uniform(0, math.tau, (len(labels), _YAW_COUNT))
    offset = (forward_m - 1j * right_m)[:, None] * np.exp(1j * yaw)
    return points_m[:, None, :2] - np.stack([offset.real, offset.imag], axis=-1), yaw


@register_type("ring_proposer")
@settings
class RingProposer:
    """Proposes rings at eye height around some objects of each class. A camera's group is its object's id."""

    per_class: PositiveInt = 2
    bearings: PositiveInt = 24
    distance: PositiveFloat = 5.0  # ring radius, in multiples of the object's radius
    distance_m: Range = (1.5, 4.0)  # minimum and maximum ring radius

    def sampler(
        self, world: PreparedStorey, room: Room, target: SearchTarget, rng: np.random.Generator
    ) -> Sampler:
        selected_ids = [
            rng.permutation(instance_ids)[: self.per_class]
            for instance_ids in group_objects_by_label(world, room).values()
        ]
        instance_ids = np.repeat(np.concatenate([np.empty(0, int), *selected_ids]), self.bearings)
        low, high = world.packed.world_bounds[instance_ids - 1].reshape(-1, 2, 3).transpose(1, 0, 2)
        centres, radii = (low + high) / 2, np.linalg.norm(high - low, axis=1) / 2
        # Every second camera is on a smaller ring, because the larger one may not fit in a small room.
        ring_radius_m = np.minimum(self.distance * radii, self.distance_m[1]) * np.resize(
            [1, 0.6], len(instance_ids)
        )
        ring_radius_m = np.maximum(ring_radius_m, self.distance_m[0])
        azimuth = (np.arange(len(instance_ids)) + rng.random(len(instance_ids))) * math.tau / self.bearings
        eyes = centres + ring_radius_m[:, None] * np.column_stack(
            [np.cos(azimuth), np.sin(azimuth), 0 * azimuth]
        )
        eyes[:, 2] = room.floor_z_m + EYE_HEIGHT_M
        return create_fixed_sampler(Proposals(looking_at(eyes, centres), instance_ids))
