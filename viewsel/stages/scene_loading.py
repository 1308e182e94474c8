"""Loading a scene on a worker, so that an invalid scene does not stop the run."""

from dataclasses import dataclass

from viewsel.errors import UserError
from viewsel.scenes.mixed import Scenes, get_generator_error, get_source
from viewsel.scenes.revision import READER_REVISIONS, use_reader_revision
from viewsel.scenes.storey import Scene


@dataclass(frozen=True)
class SceneLoadFailure:
    reason: str


def try_load_scene(scenes: Scenes, scene_id: str) -> Scene | SceneLoadFailure:
    if scene_id.encode(errors="replace").decode() != scene_id:
        return SceneLoadFailure("its name is not valid UTF-8; rename it")
    try:
        return _validate_scene(scenes.load(scene_id), scene_id)
    except OSError as error:
        return SceneLoadFailure(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:  # a reader may raise anything for a malformed file
        return SceneLoadFailure(
            str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        )


def try_get_scene_digest(scenes: Scenes, scene_id: str) -> str | SceneLoadFailure:
    scene = try_load_scene(scenes, scene_id)
    return scene if isinstance(scene, SceneLoadFailure) else scene.digest


def _validate_scene(scene: Scene, scene_id: str) -> Scene:
    """Check the invariants that views rely on, which a custom reader may violate."""
    room_ids = [room.id for storey in scene.storeys for room in storey.rooms]
    if not any(storey.instances for storey in scene.storeys):
        raise UserError("it is empty")
    if scene.id != scene_id or len(set(room_ids)) < len(room_ids):
        raise UserError("its reader must give it the requested id, and each of its rooms a unique id")
    return scene


def try_load_stored_scene(scenes: Scenes, scene_id: str, scene_digest: str) -> Scene | SceneLoadFailure:
    """Return the scene as read by the reader revision that gives `scene_digest`, else by the current one."""
    results = []
    for revision in READER_REVISIONS:
        with use_reader_revision(revision):
            results.append(scene := try_load_scene(scenes, scene_id))
        if isinstance(scene, Scene) and scene.digest == scene_digest:
            return scene
    return results[0]


def load_unchanged_scene(scenes: Scenes, scene_id: str, scene_digest: str) -> Scene:
    """Load a scene, and raise `UserError` unless its digest is `scene_digest`."""
    if error := get_generator_error(get_source(scenes, scene_id)):
        raise UserError(error)
    scene = try_load_stored_scene(scenes, scene_id, scene_digest)
    if isinstance(scene, SceneLoadFailure):
        raise UserError(f"scene {scene_id} cannot be read again: {scene.reason}; check scenes.path")
    if scene.digest != scene_digest:
        raise UserError(
            f"scene {scene_id} is not what its views were chosen in; give the same scenes settings, "
            "or select new views with `viewsel run`"
        )
    return scene
