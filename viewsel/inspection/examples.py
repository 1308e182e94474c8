"""The inspection page for examples: sample frames, class fractions and camera pose statistics."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from viewsel.errors import UserError
from viewsel.frames.reader import StoredFrame, read_frame
from viewsel.frames.spec import DatasetSpec
from viewsel.inspection.class_proposals import ClassProposals
from viewsel.inspection.page import render_page, to_data_url
from viewsel.inspection.palette import get_class_palette
from viewsel.prior.gravity import estimate_pose
from viewsel.prior.histogram import choose_max_depth
from viewsel.prior.statistics import Prior
from viewsel.prior.summary import MIN_VISIBLE_FRACTION
from viewsel.scenes.label_table import UNDECIDED

_PREVIEW_COUNT, _WIDTH_PX = 12, 280


def colourise_labels(label: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """Return a (H, W, 3) uint8 image of `label`, with unlabelled pixels in black."""
    return get_class_palette(classes)[label]


def colourise_depth(depth_m: np.ndarray) -> np.ndarray:
    """Return a (H, W, 3) uint8 image of `depth_m`: light for near, dark for far, and red for holes."""
    max_depth_m = choose_max_depth(depth_m[depth_m > 0])
    grey = 255 - 235 * np.sqrt(np.minimum(depth_m / max_depth_m, 1))
    return np.where(depth_m[..., None] > 0, grey[..., None], (200, 30, 30)).astype(np.uint8)


def list_visible_classes(label: np.ndarray, classes: Sequence[str]) -> list[str]:
    """Return the names of the classes that are visible in `label`, by descending pixel count."""
    pixel_counts = np.bincount(label.ravel(), minlength=len(classes) + 1)[1:]
    return [
        classes[index]
        for index in np.argsort(-pixel_counts)
        if pixel_counts[index] >= MIN_VISIBLE_FRACTION * label.size
    ]


def format_pose_statistics(prior: Prior) -> list[str]:
    lines = []
    for name, values, unit, digits in (
        ("Height", prior.height_m, "m", 2),
        ("Tilt", prior.tilt_deg, "degrees down", 0),
        ("Roll", prior.roll_deg, "degrees", 0),
    ):
        if len(finite := values[np.isfinite(values)]):
            low, median, high = (f"{value:z.{digits}f}" for value in np.quantile(finite, [0.05, 0.5, 0.95]))
            lines.append(
                f"{name}: median {median} {unit}, 90% between {low} and {high} ({len(finite):,} frames)"
            )
        else:
            lines.append(f"{name}: cannot be estimated from these frames")
    return lines


def list_class_fractions(prior: Prior) -> list[tuple[str, float, float]]:
    """Return (name, fraction of labelled pixels, fraction of frames) per class, by descending pixel count."""
    fractions = prior.summary.pixel_counts / max(prior.summary.pixel_counts.sum(), 1)
    return sorted(
        zip(prior.classes, fractions.tolist(), prior.frame_fractions.tolist(), strict=True),
        key=lambda row: -row[1],
    )


def render_examples_page(
    prior: Prior | None,
    spec: DatasetSpec,
    frames: Sequence[StoredFrame],
    proposals: ClassProposals | None = None,
    overrides: str = "",
) -> str:
    """Return the page's HTML. `prior` is None if no frame has a label. `overrides` apply `proposals`."""
    indices = np.unique(
        np.linspace(0, len(frames) - 1, min(_PREVIEW_COUNT, len(frames))).astype(int)
    ).tolist()
    has_tilt = prior and prior.pose_distribution.has_tilt
    usual_tilt_deg = float(np.nanmedian(prior.tilt_deg)) if prior and has_tilt else None
    return render_page(
        "examples.html",
        spec=spec,
        frame_count=prior.frame_count if prior else len(frames),
        credit=prior.credit if prior else spec.credit,
        pose_statistics=format_pose_statistics(prior) if prior else ["No frame has a label."],
        classes=list_class_fractions(prior) if prior else [],
        frames=[_build_frame_preview(frames[index], spec, usual_tilt_deg) for index in indices],
        proposals=proposals,
        overrides=overrides,
        undecided=UNDECIDED,
    )


def _build_frame_preview(
    stored_frame: StoredFrame, spec: DatasetSpec, usual_tilt_deg: float | None
) -> dict[str, Any]:
    frame, camera, rgb = read_frame(stored_frame, spec), spec.camera, None
    with contextlib.suppress(UserError):  # runs do not need the colour image
        rgb = stored_frame.read_pixels("rgb", spec)
    height_m, tilt_deg, roll_deg = estimate_pose(frame, camera, spec.floor_label, usual_tilt_deg)
    preview_camera = (
        camera.scale_to_size(_WIDTH_PX)
        if camera.width >= camera.height
        else camera.scale_to_size(height=_WIDTH_PX)
    )
    layers = [
        colourise_labels(frame.label, spec.classes),
        *[colourise_depth(frame.depth_m)] * bool(frame.depth_m.any()),
    ]
    images = [
        Image.fromarray(layer).resize((preview_camera.width, preview_camera.height), Image.Resampling.NEAREST)
        for layer in layers
    ]
    if abs(tilt_deg) < 80 and abs(roll_deg) < 80:  # draw the horizon
        tilt, roll = math.radians(tilt_deg), math.radians(roll_deg)
        endpoints = [
            (
                x,
                preview_camera.cy
                - preview_camera.fy
                * (
                    math.tan(tilt) / math.cos(roll)
                    + math.tan(roll) * (x - preview_camera.cx) / preview_camera.fx
                ),
            )
            for x in (0, preview_camera.width)
        ]
        ImageDraw.Draw(images[-1]).line(endpoints, (0, 110, 255), 2)
    if rgb is not None:
        images.insert(0, Image.fromarray(rgb).resize((preview_camera.width, preview_camera.height)))
    pose_labels = [f"height {height_m:.2f} m"] * math.isfinite(height_m) + [
        f"tilt {tilt_deg:z.0f}°"
    ] * math.isfinite(tilt_deg)
    return {
        "name": stored_frame.name,
        "images": list(map(to_data_url, images)),
        "classes": list_visible_classes(frame.label, spec.classes),
        "pose": ", ".join(pose_labels),
    }
