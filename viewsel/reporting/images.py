"""The images embedded in pages: thumbnails, floor plans, heat maps and histogram curves."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from viewsel.camera import Intrinsics
from viewsel.frames.reader import StoredFrame, read_label
from viewsel.frames.spec import DatasetSpec
from viewsel.frames.writer import METRES_PER_UNIT
from viewsel.inspection.examples import colourise_depth, colourise_labels
from viewsel.inspection.page import to_data_url
from viewsel.inspection.plans import render_level, to_plan_pixels
from viewsel.prior.histogram import IMAGE_BINS
from viewsel.reporting.report_data import RoomPlan
from viewsel.scenes.storey import Room, Storey

MAX_FRUSTA = 60
_PLAN_PX, _FRUSTUM_M = 420, 0.8
# in order of increasing lightness
_COLOUR_STOPS = (16, 14, 40), (84, 30, 110), (186, 56, 90), (246, 140, 40), (252, 245, 180)
_COLOUR_COUNT = 32
_COLOURMAP = np.array(
    [
        np.interp(np.linspace(0, len(_COLOUR_STOPS) - 1, _COLOUR_COUNT), range(len(_COLOUR_STOPS)), channel)
        for channel in np.transpose(_COLOUR_STOPS)
    ]
).T.astype(np.uint8)


def compute_thumbnail_size(camera: Intrinsics, side_px: int) -> tuple[int, int]:
    """Return the (width, height) of `camera`, scaled down so that neither exceeds `side_px`."""
    scale = min(1, side_px / max(camera.width, camera.height))
    return max(1, round(camera.width * scale)), max(1, round(camera.height * scale))


def encode_thumbnail(stored_frame: StoredFrame, spec: DatasetSpec, layer: str, size: tuple[int, int]) -> str:
    """Return a data URL of the frame's `rgb`, `label` or rendered `depth`, without the file's metadata."""
    if layer == "label":
        image = Image.fromarray(colourise_labels(read_label(stored_frame, spec), spec.classes))
        return to_data_url(image.resize(size, Image.Resampling.NEAREST).quantize(dither=Image.Dither.NONE))
    pixels = stored_frame.read_pixels(layer, spec)
    assert pixels is not None
    image = Image.fromarray(pixels if layer == "rgb" else colourise_depth(pixels * METRES_PER_UNIT))
    return to_data_url(image.resize(size), "jpeg", quality=80, optimize=True)


def draw_room_plan(
    scene_id: str, storey: Storey, room: Room, cam_to_world: np.ndarray, view_count: int, camera: Intrinsics
) -> RoomPlan:
    """Draw the floor plan of `room` with the frusta of `cam_to_world` (N, 4, 4), given in world axes."""
    image, grid = render_level(storey, [room], _PLAN_PX)
    x, y = (slopes[[0, -1]] for slopes in camera.compute_ray_slopes())
    corners = np.array([(x[0], y[0], 1), (x[1], y[0], 1), (x[1], y[1], 1), (x[0], y[1], 1)])
    frustum_depth_m = (
        _FRUSTUM_M * max(1, np.sqrt(room.floor.area) / 4) / np.linalg.norm(corners, axis=1).max()
    )
    points = np.column_stack([np.vstack([(0, 0, 0), corners * frustum_depth_m]), np.ones(5)])
    frusta = [to_plan_pixels(grid, points @ pose[:2].T).round(1).tolist() for pose in cam_to_world]
    image_url = to_data_url(image.quantize(dither=Image.Dither.NONE))
    return RoomPlan(scene_id, room.id, room.type, view_count, image_url, image.size, 1 / grid.cell_m, frusta)


def encode_heatmap(pixel_counts: Sequence[int]) -> str | None:
    """Return a data URL of one class's heat map, lightest at the highest count; None if all counts are 0."""
    counts = np.reshape(pixel_counts, (IMAGE_BINS, IMAGE_BINS))
    if not counts.any():
        return None
    image = Image.fromarray(np.rint(counts / counts.max() * (_COLOUR_COUNT - 1)).astype(np.uint8))
    image.putpalette(_COLOURMAP.tobytes())
    return to_data_url(image)


def to_svg_polylines(histograms: dict[str, Sequence[int] | np.ndarray]) -> dict[str, str]:
    """Return SVG points in a 100 x 100 box for each non-empty histogram, normalised to equal areas."""
    fractions = {
        name: np.divide(counts, np.sum(counts)) for name, counts in histograms.items() if np.any(counts)
    }
    maximum = max((values.max() for values in fractions.values()), default=1)
    polylines = {}
    for name, values in fractions.items():
        x = np.r_[0, 0, (np.arange(len(values)) + 0.5) / len(values), 1, 1] * 100
        y = 100 - np.r_[0, values[0], values, values[-1], 0] / maximum * 96
        polylines[name] = " ".join(f"{a:.3g},{b:.0f}" for a, b in zip(x, y, strict=True))
    return polylines
