"""The textures of `render.frame_textures`, for the commands that render."""

from collections.abc import Sequence

import numpy as np

from viewsel.console import print_message
from viewsel.errors import UserError
from viewsel.frames.reader import StoredFrame, read_label
from viewsel.frames.sample import sample_evenly
from viewsel.frames.spec import DatasetSpec
from viewsel.prior.examples import Examples, has_frames
from viewsel.render.frame_textures import crop_frame_textures
from viewsel.render.settings import Render
from viewsel.scenes.texture_library import TextureLibrary

_MAX_FRAME_COUNT = 200


def read_example_textures(examples: Examples, render: Render) -> TextureLibrary | None:
    """Return crops of the labelled `examples`, or None if `render` uses none."""
    if not (render.frame_textures and "rgb" in render.layers):
        return None
    if not has_frames(examples):
        raise UserError(
            "render.frame_textures needs the examples' images, and a camera or a prior has none; "
            "set examples=folder examples.path=DIR, or render.frame_textures=0"
        )
    spec, frames = examples.open_frames()
    print_message("Note: the colour images will contain crops of your frames; check them before sharing.")
    labelled_frames = ((frame, read_label(frame, spec)) for frame in sample_evenly(frames, _MAX_FRAME_COUNT))
    return crop_frame_textures(spec, labelled_frames, render.frame_textures)


def read_training_textures(
    spec: DatasetSpec, labelled_frames: Sequence[tuple[StoredFrame, np.ndarray]], render: Render
) -> TextureLibrary | None:
    """Return crops of frames with true or predicted labels, or None if `render` uses none."""
    if not render.frame_textures:
        return None
    return crop_frame_textures(spec, sample_evenly(labelled_frames, _MAX_FRAME_COUNT), render.frame_textures)
