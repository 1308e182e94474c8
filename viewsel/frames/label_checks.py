"""Checks that the classes floor, wall and ceiling have the geometry of a floor, a wall and a ceiling."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewsel.classes import NYU40, get_class_labels
from viewsel.errors import UserError, format_setting
from viewsel.frames.planes import Plane, PointCloud
from viewsel.frames.sample import FrameSample, is_widespread

_MIN_FLAT_FRACTION = 0.6  # of a floor's points, in its dominant plane
_MAX_BEHIND_FRACTION = 0.15  # of a frame's points, below the floor
_MAX_DOWNWARD_COMPONENT = 0.5  # of the floor's normal, along the image's y axis
_MIN_UPRIGHT_COMPONENT = 0.7  # the same upward, for a camera within 45 degrees of level
_SAME_DIRECTION = np.cos(np.radians(20))
_MAX_HEIGHT_RATIO = 1.2
_MIN_RIVAL_FRACTION = 0.25  # of the frames, in which another class must behave like the floor
_MIN_UNEXPLAINED_COUNT = 3
_MIN_LOST_FRACTION = 0.2  # of the image, covered by a class whose id is read as unlabelled
_MAX_WALL_SLOPE_DEG = 10
_NOT_FLAT, _NOT_LOWEST = "is not flat", "is not the lowest surface"
# A camera may see one of these in place of the floor.
_HORIZONTAL_CLASSES = ("floor_mat", "table", "desk", "counter", "bed", "furniture", "otherstructure")
# These are never the ground, so they show that the ids come from another class list.
_OBJECT_CLASSES = set(NYU40) - {
    *_HORIZONTAL_CLASSES,
    *("floor", "cabinet", "dresser", "night_stand", "shelves", "box", "paper", "otherfurniture", "otherprop"),
}


@dataclass(frozen=True)
class _UsualPlane:
    """The pose, relative to the camera, that a class's plane has in the most frames."""

    plane: Plane
    is_member: np.ndarray  # (F,) bool: whether the class has that pose in a frame

    @property
    def count(self) -> int:
        return int(self.is_member.sum())


def check_floor(sample: FrameSample) -> None:
    """Reject labels whose floor class is not the floor, in all frames or in a part of them."""
    classes, floor_label = sample.spec.classes, sample.spec.floor_label
    if not floor_label:
        return
    faults = [_find_floor_fault(sample, index) for index in range(len(sample.frames))]
    floors = [None if fault else floor for floor, fault in zip(sample.floors, faults, strict=True)]
    substitutes = _find_floor_substitutes(sample, floors)
    is_faulty = np.array([bool(fault) for fault in faults]) | (substitutes > 0)
    is_valid = np.array([bool(floor) for floor in floors]) & ~is_faulty
    if not is_widespread(is_faulty, is_faulty | is_valid):
        return
    actual_label = _find_actual_floor_label(sample, is_faulty, substitutes)
    # A reflective floor has wrong depth in some real frames, so a few faults need a second sign.
    if actual_label not in _list_suspect_labels(sample) and is_faulty.sum() < _MIN_UNEXPLAINED_COUNT:
        return
    if actual_label not in _list_suspect_labels(sample) and _has_only_steps(
        sample, faults, is_faulty, is_valid
    ):
        return
    first = int(np.argmax(is_faulty))
    symptom = (
        f"the class {classes[floor_label - 1]!r} {faults[first]}"
        if faults[first]
        else f"the class {classes[substitutes[first] - 1]!r} lies where the floor should"
    )
    cause = _format_floor_cause(sample, actual_label, is_valid.sum() >= max(2, is_faulty.sum() * 0.75))
    raise UserError(f"{symptom} in {sample.format_frames(is_faulty, 'label')}: {cause}")


def check_floor_ids(sample: FrameSample) -> None:
    """Reject labels in which the floor has the ids of several classes that are never the ground."""
    spec = sample.spec
    if not spec.floor_label or sample.is_rendered:
        return
    object_labels = set(get_class_labels(_OBJECT_CLASSES, spec.classes).tolist()) - {0, spec.floor_label}
    has_floor = [bool(floor and floor.is_boundary) for floor in sample.floors]
    substitutes = np.zeros(len(has_floor), int)
    for index in np.flatnonzero(np.logical_not(has_floor)).tolist():
        labels = sorted(object_labels.intersection(sample.clouds[index].list_large_labels()))
        substitutes[index] = next(
            (label for label in labels if _fit_floor_like_plane(sample, index, label)), 0
        )
    floor_count = sum(
        bool(_fit_floor_like_plane(sample, index, spec.floor_label)) for index in range(len(has_floor))
    )
    if len(set(substitutes.tolist()) - {0}) >= max(_MIN_UNEXPLAINED_COUNT, floor_count + 1):
        raise UserError(
            "different classes lie where the floor should in "
            f"{sample.format_frames(substitutes > 0, 'label')}, so an id has no fixed class; "
            f"use the ids of {format_setting('examples.classes')} in all frames"
        )


def check_floor_position(sample: FrameSample) -> None:
    """Reject labels in which the floor is lower in the image than the walls only after a shift of the ids.

    This replaces `check_floor` for frames without depth.
    """
    spec, wall_label = sample.spec, sample.get_label("wall")
    if not (spec.floor_label and wall_label) or sample.is_rendered:
        return

    def compute_floor_offsets(shift: int) -> np.ndarray:
        """Return (F,) the floor's mean row minus the walls'; NaN if either is absent."""
        offsets = np.full(len(sample.frames), np.nan)
        for index, frame in enumerate(sample.frames):
            floor, wall = (frame.label == label + shift for label in (spec.floor_label, wall_label))
            if floor.mean() > 0.03 and wall.mean() > 0.1:
                offsets[index] = np.nonzero(floor)[0].mean() - np.nonzero(wall)[0].mean()
        return offsets

    given_count = np.sum(compute_floor_offsets(0) > 0)
    for shift in (-1, 1):
        offsets = compute_floor_offsets(shift)
        if np.sum(offsets > 0) > np.max([2, 0.3 * len(offsets), 4 * given_count, 9 * np.sum(offsets < 0)]):
            raise UserError(
                f"the class {spec.classes[spec.floor_label - 1]!r} is not below the walls in "
                f"{sample.format_frames(offsets > 0, 'label')}: "
                + _format_floor_cause(sample, spec.floor_label + shift, is_partial=False)
            )


def check_walls(sample: FrameSample) -> None:
    """Reject a set whose walls lean in most frames, as they do with a wrong focal length."""
    slopes_deg = [
        np.degrees(np.arcsin(min(1, abs(wall.normal @ floor.normal))))
        for floor, wall in zip(sample.floors, sample.fit_planes(sample.get_label("wall")), strict=True)
        if floor and floor.is_boundary and wall and wall.inlier_fraction > 0.4
    ]
    if len(slopes_deg) >= 5 and np.quantile(slopes_deg, 0.25) > _MAX_WALL_SLOPE_DEG:
        camera = sample.spec.camera
        raise UserError(
            f"with fx={camera.fx:g}, fy={camera.fy:g}, the walls are {np.median(slopes_deg):.0f} degrees "
            f"from perpendicular to the floor; set {format_setting('examples.camera')} to the intrinsics "
            f"of the {camera.width}x{camera.height} frames, and check that depth is proportional to distance"
        )


def _find_floor_fault(sample: FrameSample, index: int) -> str:
    """Return the property of a floor that the floor class lacks in a frame, or an empty string."""
    if not (floor := sample.floors[index]):
        return ""
    if floor.inlier_fraction < _MIN_FLAT_FRACTION:
        return _NOT_FLAT
    if floor.behind_fraction > _MAX_BEHIND_FRACTION:
        return _NOT_LOWEST
    if floor.normal[1] > _MAX_DOWNWARD_COMPONENT and not sample.is_rendered:
        return "is above the camera"
    wall = sample.fit_planes(sample.get_label("wall"))[index]
    if wall and wall.inlier_fraction > 0.8 and wall.normal @ floor.normal > _SAME_DIRECTION:
        return "is parallel to the walls"
    return ""


def _has_only_steps(
    sample: FrameSample, faults: Sequence[str], is_faulty: np.ndarray, is_valid: np.ndarray
) -> bool:
    """Return whether stairs, platforms or reflections explain the `faults` of the `is_faulty` (F,) frames."""
    remaining_faults = set()
    for cloud, floor, fault in itertools.compress(
        zip(sample.clouds, sample.floors, faults, strict=True), is_faulty
    ):
        if not (
            fault == _NOT_LOWEST and floor and not _has_lower_boundary(cloud, floor, sample.get_label("wall"))
        ):
            remaining_faults.add(fault)
    return not remaining_faults or (remaining_faults == {_NOT_FLAT} and is_faulty.sum() <= is_valid.sum())


def _has_lower_boundary(cloud: PointCloud, floor: Plane, wall_label: int) -> bool:
    """Return whether a class other than the wall is a boundary parallel to `floor`, as under a table top."""
    return any(
        plane and plane.is_boundary and plane.normal @ floor.normal > _SAME_DIRECTION
        for plane in map(cloud.fit_plane, set(cloud.list_large_labels()) - {wall_label})
    )


def _find_floor_substitutes(sample: FrameSample, floors: Sequence[Plane | None]) -> np.ndarray:
    """Return (F,) the label of a class that lies where the floor should, or 0.

    `floors` has each frame's floor if it is valid. The floor's usual pose is taken from them, unless another
    class behaves like a floor in more frames.
    """
    spec, substitutes = sample.spec, np.zeros(len(floors), int)
    usual = _find_usual_plane(floors)
    # A wall faces up in a single upward view too, but then little of that view is unlabelled.
    has_lost_class = sample.compute_fraction(0) > _MIN_LOST_FRACTION
    min_count = max(
        _MIN_RIVAL_FRACTION * len(floors), 4 if sample.is_rendered else 1 if has_lost_class else 2
    )
    suspect_labels = _list_suspect_labels(sample)
    object_labels = set(get_class_labels(_OBJECT_CLASSES, spec.classes).tolist()) - {0, spec.floor_label}
    is_floor_rare = not usual or usual.count < max(2, 0.1 * len(floors))
    for label in sorted(suspect_labels) + sorted(object_labels - suspect_labels) * is_floor_rare:
        rival = _find_usual_plane(
            [_fit_floor_like_plane(sample, index, label) for index in range(len(floors))]
        )
        if rival and rival.count >= max(min_count, 0 if label in suspect_labels else _MIN_UNEXPLAINED_COUNT):
            # The floor class wins a tie unless it implies a rolled camera, or is small and a class is lost.
            is_doubtful = usual is not None and (
                np.hypot(usual.plane.normal[0], max(usual.plane.normal[1], 0)) > 0.5
                or (
                    has_lost_class
                    and rival.count > 1
                    and sample.compute_fraction(label) > sample.compute_fraction(spec.floor_label)
                )
            )
            if not usual or rival.count > usual.count * (0.75 if is_doubtful else 1):
                return label * rival.is_member
    if not usual or usual.count < max(2, 0.4 * sum(map(bool, floors))):  # the camera has no usual pose
        return substitutes
    labels = {sample.get_label("wall"), sample.get_label("ceiling")} | _list_raised_labels(
        sample, usual.is_member
    )
    for label in sorted((labels | object_labels) - {0, spec.floor_label}):
        for index, (cloud, floor) in enumerate(zip(sample.clouds, floors, strict=True)):
            if not (floor and floor.normal @ usual.plane.normal > _SAME_DIRECTION):
                plane = cloud.fit_plane(label)
                if plane and plane.is_boundary and _is_same_pose(plane, usual.plane):
                    substitutes[index] = label
    return substitutes


def _list_suspect_labels(sample: FrameSample) -> set[int]:
    """Return the labels that a floor gets from a shift or a swap of ids, and that are not horizontal."""
    floor_label, classes = sample.spec.floor_label, sample.spec.classes
    labels = {sample.get_label("wall"), sample.get_label("ceiling"), floor_label - 1, floor_label + 1}
    return labels - {
        0,
        floor_label,
        len(classes) + 1,
        *get_class_labels(_HORIZONTAL_CLASSES, classes).tolist(),
    }


def _is_same_pose(first: Plane, second: Plane) -> bool:
    height_ratio = max(first.distance_m, second.distance_m) / min(first.distance_m, second.distance_m)
    return height_ratio < _MAX_HEIGHT_RATIO and bool(first.normal @ second.normal > _SAME_DIRECTION)


def _find_usual_plane(planes: Sequence[Plane | None]) -> _UsualPlane | None:
    candidates = (
        _UsualPlane(plane, np.array([other is not None and _is_same_pose(plane, other) for other in planes]))
        for plane in planes
        if plane
    )
    return max(candidates, key=lambda usual: usual.count, default=None)


def _fit_floor_like_plane(sample: FrameSample, index: int, label: int) -> Plane | None:
    """Return the plane of `label` in a frame if it looks like the floor, or None."""
    cloud, ceiling_label = sample.clouds[index], sample.get_label("ceiling")
    if not ((plane := cloud.fit_plane(label)) and plane.is_boundary):
        return None
    if -plane.normal[1] > _MIN_UPRIGHT_COMPONENT:
        # A wall also faces up in the image if the camera looks steeply up at a ceiling.
        ceiling = cloud.fit_plane(ceiling_label) if ceiling_label else None
        return None if ceiling and ceiling.is_boundary and ceiling.normal[2] < -0.6 else plane
    # Under a steep camera, the sign of a floor is that the same shift of ids makes the walls unlabelled.
    if -plane.normal[2] > _MIN_UPRIGHT_COMPONENT and 0 < label == sample.spec.floor_label - sample.get_label(
        "wall"
    ):
        wall = cloud.fit_plane(0)
        return (
            plane if wall and wall.behind_fraction < 0.05 and abs(wall.normal @ plane.normal) < 0.1 else None
        )
    return None


def _list_raised_labels(sample: FrameSample, mask: np.ndarray) -> set[int]:
    """Return the labels that lie well above the floor, unlike a rug, in all the frames in `mask` (F,)."""
    raised: set[int] = set()
    level: set[int] = set()
    for cloud, floor in itertools.compress(zip(sample.clouds, sample.floors, strict=True), mask):
        assert floor is not None
        for label in cloud.list_large_labels():
            height_m = np.quantile(floor.compute_heights_m(cloud.points_m[cloud.labels == label]), 0.75)
            (raised if height_m > 0.1 * floor.distance_m else level).add(label)
    return raised - level


def _find_actual_floor_label(
    sample: FrameSample, is_faulty: np.ndarray, substitutes: np.ndarray
) -> int | None:
    """Return the label, possibly 0, that looks like the floor in many of the `is_faulty` (F,) frames."""
    votes = Counter(
        label
        for index in np.flatnonzero(is_faulty).tolist()
        for label in sample.clouds[index].list_large_labels()
        if label != sample.spec.floor_label
        and (0 < label == substitutes[index] or _fit_floor_like_plane(sample, index, label))
    )
    return next((label for label, count in votes.most_common(1) if count >= 0.3 * is_faulty.sum()), None)


def _format_floor_cause(sample: FrameSample, actual_label: int | None, is_partial: bool) -> str:
    """Name the likely cause and its correction. `is_partial` means that many other frames are valid."""
    spec = sample.spec
    classes_setting, floor_setting = format_setting("examples.classes"), format_setting("examples.floor")
    if actual_label is None:
        return (
            f"their class ids or depth differ from the rest; use the ids of {classes_setting} in all frames"
            if is_partial
            else f"check the ids in {classes_setting}, the class in {floor_setting}, "
            "and that labels and depth are aligned and upright"
        )
    offset = actual_label - spec.floor_label
    is_shifted = abs(offset) == 1 and spec.ids is None and spec.colours is None
    if is_shifted and actual_label == (wall_label := sample.get_label("wall")):
        # After a shift the walls have the next id in turn, but after a swap they have the floor's.
        is_shifted = sample.compute_fraction(wall_label + offset) > sample.compute_fraction(spec.floor_label)
    cause = f"the floor is read as {('unlabelled', *spec.classes)[actual_label]!r}"
    if is_shifted:
        cause += f", so the ids probably start at {1 + offset} (an offset of {offset:+d})"
    if is_partial:
        return f"{cause}, unlike in the other frames; use the ids of {classes_setting} in all frames"
    if is_shifted:
        mapping = ", ".join(f"{index}: {name}" for index, name in enumerate(spec.classes[:2], 1 + offset))
        first_id_setting = format_setting(f"examples.first_id={1 + offset}")
        return f"{cause}; set {first_id_setting}, or {classes_setting} to {{{mapping}, ...}}"
    return f"{cause}; correct {classes_setting} or {floor_setting}"
