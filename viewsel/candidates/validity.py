"""Validity checks for cameras. Each check returns one (N,) mask per rejection reason."""

import dataclasses
from collections import Counter

import numpy as np
import shapely
from pydantic import NonNegativeFloat

from viewsel.render.packed import PackedStorey
from viewsel.render.proximity import is_inside_object, is_near_geometry
from viewsel.render.raster import RasterBatch
from viewsel.scenes.storey import Room
from viewsel.settings import Fraction, settings

type RejectionMasks = dict[str, np.ndarray]

_LOW_CAMERA_HEIGHT_M = 0.35
_SETTING_BY_REASON = {
    "near_geometry": "method.validity.clearance_m",
    "empty_view": "method.validity.min_surface_share and min_surface_share_open",
    "scorer": "method.scorer",
    "close_up": "method.validity.min_mean_depth_m",
}


@settings
class Validity:
    clearance_m: NonNegativeFloat = 0.2
    min_surface_share: Fraction = 0.9
    min_surface_share_open: Fraction = 0.7  # in a room with holes or no ceiling
    min_mean_depth_m: NonNegativeFloat = 0.5

    def adapt_to_height(self, height_m: float) -> Validity:
        """Reduce the clearance for a low camera, such as a floor robot's, which the floor would violate."""
        adapted = dataclasses.replace(self, clearance_m=min(self.clearance_m, 0.6 * height_m))
        return adapted if height_m < _LOW_CAMERA_HEIGHT_M else self

    def find_invalid_positions(self, eyes_m: np.ndarray, room: Room, storey: PackedStorey) -> RejectionMasks:
        """Return the rejection masks of the (N, 3) camera positions `eyes_m`."""
        within_height = (room.floor_z_m < eyes_m[:, 2]) & (eyes_m[:, 2] < room.ceiling_z_m)
        return {
            "outside_room": ~(shapely.contains_xy(room.floor, eyes_m[:, :2]) & within_height),
            "inside_object": is_inside_object(storey, eyes_m),
            "near_geometry": is_near_geometry(storey, eyes_m, self.clearance_m),
        }

    def find_invalid_views(self, views: RasterBatch, room: Room) -> RejectionMasks:
        min_fraction = self.min_surface_share_open if room.open else self.min_surface_share
        depth_m = views.depth_m.reshape(len(views.depth_m), -1)
        surface_pixel_counts = np.add.reduce(depth_m > 0, axis=1, dtype=np.int32)
        return {
            "empty_view": surface_pixel_counts < min_fraction * depth_m.shape[1],
            "close_up": depth_m.sum(axis=1) < self.min_mean_depth_m * surface_pixel_counts,
        }


def format_rejection_reason(rejection_counts: Counter[str]) -> str:
    """Format the most common rejection reason, with the setting that controls it."""
    if not rejection_counts.total():
        return "because the proposer returned no poses"
    [(reason, _)] = rejection_counts.most_common(1)
    return f"mostly {reason}" + (
        f" (see {_SETTING_BY_REASON[reason]})" if reason in _SETTING_BY_REASON else ""
    )
