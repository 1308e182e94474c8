"""Choosing the frames to label next, and drawing them on a contact sheet."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from viewsel.frames.reader import StoredFrame
from viewsel.frames.sample import sample_evenly
from viewsel.frames.spec import DatasetSpec
from viewsel.hashing import create_rng
from viewsel.learning.encoded_frames import EncodedFrames
from viewsel.selection.facility_location import select_covering_frames

_CLUSTER_COUNT, _CLUSTERED_FRAME_COUNT = 32, 50
_THUMBNAIL_PX, _CAPTION_PX, _MAX_SHEET_FRAMES = 200, 18, 400


def suggest_frames(
    real: EncodedFrames, labels: np.ndarray, labelled: np.ndarray, count: int, channel_count: int, seed: int
) -> np.ndarray:
    """Return the indices of `count` frames that, with the `labelled` ones, best cover all frames' regions.

    `labels` has the true or predicted label image of each frame of `real`.
    """
    regions = real.compute_regions(np.arange(len(real)), labels, channel_count)
    return select_covering_frames(regions, regions, len(real), count, create_rng(seed, "suggest"), labelled)


def cluster_patches(real: EncodedFrames, seed: int) -> np.ndarray:
    """Return (N, rows, columns) cluster numbers from 1, which replace labels if no head can be trained."""
    from sklearn.cluster import MiniBatchKMeans

    indices = sample_evenly(range(len(real)), _CLUSTERED_FRAME_COUNT)
    patches = np.concatenate([real.get_features(index) for index in indices]).reshape(
        -1, real.scales.shape[1]
    )
    random_state = int(create_rng(seed, "clusters").integers(2**31))
    clusters = MiniBatchKMeans(min(_CLUSTER_COUNT, len(patches)), random_state=random_state).fit(patches)
    numbers = [
        clusters.predict(real.get_features(index).reshape(-1, patches.shape[1])) for index in range(len(real))
    ]
    return np.reshape(numbers, real.values.shape[:3]).astype(np.uint16) + 1


def draw_contact_sheet(spec: DatasetSpec, frames: Sequence[StoredFrame]) -> np.ndarray:
    """Return a (H, W, 3) uint8 grid of the first 400 `frames`, each above its rank and name."""
    frames, camera = frames[:_MAX_SHEET_FRAMES], spec.camera.scale_to_longer_side(_THUMBNAIL_PX)
    column_count = math.ceil(math.sqrt(len(frames)))
    cell_width, cell_height = camera.width + 4, camera.height + _CAPTION_PX
    sheet = Image.new(
        "RGB", (column_count * cell_width, math.ceil(len(frames) / column_count) * cell_height), "white"
    )
    font = ImageFont.load_default(13)
    for index, frame in enumerate(frames):
        rgb, cell = frame.read_pixels("rgb", spec), Image.new("RGB", (cell_width, cell_height), "white")
        assert rgb is not None
        cell.paste(Image.fromarray(rgb).resize((camera.width, camera.height)), (2, 0))
        ImageDraw.Draw(cell).text((2, camera.height + 1), f"{index + 1}. {frame.name[-24:]}", "black", font)
        sheet.paste(cell, (index % column_count * cell_width, index // column_count * cell_height))
    return np.asarray(sheet)
