"""The checks of a set of frames against geometry. Every command that reads frames runs them."""

from collections.abc import Sequence

from viewsel.errors import UserError, format_setting
from viewsel.frames.depth_checks import check_direction, check_kind, check_smoothness
from viewsel.frames.label_checks import check_floor, check_floor_ids, check_floor_position, check_walls
from viewsel.frames.normalisation_checks import check_shared_depth_scale, check_shared_ids
from viewsel.frames.palettes import check_colour_palettes
from viewsel.frames.reader import FrameFiles, StoredFrame
from viewsel.frames.sample import FrameSample, read_sample
from viewsel.frames.scale_checks import check_scale
from viewsel.frames.spec import DatasetSpec


def validate_frames(spec: DatasetSpec, frames: Sequence[StoredFrame]) -> None:
    """Raise a `UserError` that names the likely cause if `frames` contradict `spec` or each other."""
    validate_sample(read_sample(spec, frames))


def validate_sample(sample: FrameSample) -> None:
    """Run the checks of `validate_frames` on a sample that was already read."""
    if not (sample.spec.cropped or sample.is_rendered):  # a render has the camera of examples that passed
        _check_principal_point(sample.spec)
    if sample.spec.colours is None and not sample.is_rendered:
        _check_palettes(sample)
    if not sample.spec.check_geometry:
        return
    labelled = sample.labelled
    if not (sample.is_rendered or sample.spec.unannotated):  # annotation files name the class of each id
        check_shared_ids(labelled)
    if not sample.spec.depth:
        check_floor_position(labelled)
    else:
        # Each check assumes that the earlier ones passed, so the first error names the root cause.
        for check, checked_sample in (
            (check_smoothness, sample),
            (check_kind, sample),
            (check_direction, sample),
            (check_shared_depth_scale, sample),
            (check_floor, labelled),
            (check_floor_ids, labelled),
            (check_scale, sample),
            (check_walls, labelled),
        ):
            if checked_sample.frames:
                check(checked_sample)


def require_colour(frames: Sequence[StoredFrame], user: str, alternative: str) -> None:
    """Raise a `UserError`, which names the `user` of colour and an `alternative`, if a frame has none."""
    for frame in frames:
        if isinstance(frame, FrameFiles) and not frame.rgb:
            raise UserError(
                f"{user} needs colour images, but {frame.primary_path} has none; "
                f"add one with the same stem to rgb/, or {alternative}"
            )


def _check_palettes(sample: FrameSample) -> None:
    palettes = {
        frame.get_location("label"): palette
        for frame in sample.stored_frames
        if isinstance(frame, FrameFiles) and (palette := frame.read_label_palette())
    }
    check_colour_palettes(palettes, len(sample.spec.classes))


def _check_principal_point(spec: DatasetSpec) -> None:
    camera = spec.raw_camera
    if camera.has_central_principal_point:
        return
    implied_width, implied_height = 2 * camera.cx + 1, 2 * camera.cy + 1
    scale = round(4 * implied_width / camera.width) / 4
    if abs(implied_height - scale * camera.height) < 0.1 * implied_height:
        implied_width, implied_height = scale * camera.width, scale * camera.height
    raise UserError(
        f"cx={camera.cx:g}, cy={camera.cy:g} is far from the centre of the {camera.width}x{camera.height} "
        f"frames, and suits a size of about {implied_width:.0f}x{implied_height:.0f}; "
        f"scale fx, fy, cx and cy in {format_setting('examples.camera')} to the frames' size, "
        f"or set {format_setting('examples.cropped=true')} if the frames are cropped"
    )
