"""Comparing the views of a run with the one example frame that they were selected for."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from viewsel.frames.reader import Frame, read_frame
from viewsel.inspection.examples import colourise_depth, colourise_labels
from viewsel.prior.examples import ExampleFolder, Examples
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.view_table import load_views
from viewsel.segmentation.inputs import resize_nearest
from viewsel.storage.atomic import write_atomically

_PANEL_WIDTH_PX = 240


def compare_with_example(examples: Examples, out: Path, image_path: Path) -> list[float]:
    """Draw the single frame of `examples` next to the views of the run in `out`, as a PNG at `image_path`.

    Returns, for each view, the fraction of the example's labelled pixels that have the same class.
    """
    assert isinstance(examples, ExampleFolder)
    spec, [stored_frame] = examples.open_frames()
    example, views = read_frame(stored_frame, spec), load_views(out)
    spec, rendered = ExampleFolder(RunDirectory(out).dataset).open_frames()
    frames_by_name = {frame.name: frame for frame in rendered}
    panels, agreements = [_draw_panel(example, views.classes, "example")], []
    for view_id in views.rows["view_id"].to_pylist():
        view = read_frame(frames_by_name[view_id], spec)
        is_equal = resize_nearest(view.label, example.label.shape) == example.label
        agreements.append(float(is_equal[example.label > 0].mean()))
        panels.append(_draw_panel(view, views.classes, f"{agreements[-1]:.0%} agree"))
    height = min(map(len, panels))
    Image.fromarray(np.hstack([panel[:height] for panel in panels])).save(data := io.BytesIO(), "png")
    write_atomically(image_path, data.getvalue())
    return agreements


def _draw_panel(frame: Frame, classes: tuple[str, ...], title: str) -> np.ndarray:
    """Return an (H, W, 3) uint8 image of the frame's labels above its depth."""
    image = Image.fromarray(
        np.vstack([colourise_labels(frame.label, classes), colourise_depth(frame.depth_m)])
    )
    size = _PANEL_WIDTH_PX, round(_PANEL_WIDTH_PX * image.height / image.width)
    image = image.resize(size, Image.Resampling.NEAREST)
    ImageDraw.Draw(image).text((4, 2), title, "black", font_size=13, stroke_width=2, stroke_fill="white")
    return np.pad(np.asarray(image), ((2, 2), (2, 2), (0, 0)), constant_values=255)
