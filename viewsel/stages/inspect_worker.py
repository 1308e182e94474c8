"""The worker side of `inspect`: analyse one scene and draw its plan."""

import dataclasses
import re
from pathlib import Path

from viewsel.frames.writer import write_image
from viewsel.hashing import compute_digest
from viewsel.inspection.findings import SceneFinding, analyse_scene
from viewsel.inspection.plans import draw_scene
from viewsel.scenes.label_usage import get_label_usage
from viewsel.scenes.mixed import Scenes, get_room_filter
from viewsel.stages.scene_loading import SceneLoadFailure, try_load_scene


def inspect_scene(scenes: Scenes, directory: Path, scene_id: str) -> SceneFinding:
    scene = try_load_scene(scenes, scene_id)
    if isinstance(scene, SceneLoadFailure):
        return SceneFinding(scene_id, scene.reason)
    finding = analyse_scene(scene, get_room_filter(scenes, scene_id))
    pixels = draw_scene(scene, {room.id: room.drop_reason for room in finding.rooms})
    write_image(get_plan_path(directory, scene_id), pixels, scene.digest)
    return dataclasses.replace(finding, label_usage=get_label_usage(scenes, scene))


def get_plan_path(directory: Path, scene_id: str) -> Path:
    """Return a path named after the scene, with a digest where names could collide on some file system."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", scene_id)[-80:]
    suffix = "" if stem.lower() == scene_id else f"-{compute_digest(scene_id)[:6]}"
    return directory / "plans" / f"{stem}{suffix}.png"
