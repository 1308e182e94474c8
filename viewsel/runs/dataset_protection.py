"""Protects a run's images and exports from being replaced by those of other scenes or examples."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from viewsel.console import format_count
from viewsel.prior.statistics import Prior
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.stored_settings import read_stored_settings
from viewsel.scenes.mixed import Scenes, get_generator_error
from viewsel.scenes.room_fit import FITTED_FIELD
from viewsel.serialization import TYPE_KEY, serialize_settings
from viewsel.storage.ownership import OverwriteError

# The path settings. The scene digests show whether the content at a new path is the same.
_PATH_KEYS = ("path", "models", "categories", "labels", "furniture", "props")


class DatasetGuard:
    """Each check raises `OverwriteError` if the locked `directory` has results that a selection would lose.

    With `overwrite`, or if the run has neither images nor exports, every check passes.
    Views of an earlier room generator cannot be selected again, so they are protected even without images.
    """

    def __init__(self, directory: RunDirectory, overwrite: bool) -> None:
        self._directory, self._overwrite = directory, overwrite
        self._results = [
            f"{path.name}/" for path in (directory.dataset, directory.exports) if any(path.glob("[!.]*"))
        ]
        self._is_active = bool(self._results) and not overwrite
        self.scene_digests: dict[str, str] = {}  # by id, of the scenes that the protected views show
        if self._is_active and directory.existing_views:
            columns = directory.existing_views.rows.select(["scene_id", "scene_digest"]).to_pydict()
            self.scene_digests = dict(zip(*columns.values(), strict=True))

    def check_scene_settings(self, scenes: Scenes, scene_ids: Collection[str]) -> None:
        if not self._overwrite:
            require_current_generator(scenes, self._directory.out)
        if not self._is_active:
            return
        # Without the view table there are no digests, so the paths have to be equal too.
        ignored_keys = _PATH_KEYS if self.scene_digests else ()
        stored_scenes = read_stored_settings(self._directory.out).get("scenes", {})
        if change := describe_change(
            {"scenes": stored_scenes}, {"scenes": serialize_settings(scenes)}, ignored_keys
        ):
            self._raise_error(f"other scenes ({change})")
        if missing_ids := self.scene_digests.keys() - set(scene_ids):
            self._raise_error(f"other scenes (scene {min(missing_ids)} is missing)")

    def check_scene_digests(self, digests: Mapping[str, str | None]) -> None:
        """`digests` are the current ones by scene id, with None for a scene that cannot be read."""
        for scene_id, digest in digests.items():
            if self.scene_digests.get(scene_id, digest) != digest:
                change = "has changed" if digest else "cannot be read"
                self._raise_error(f"other scenes (scene {scene_id} {change})")

    def check_prior(self, prior: Prior) -> None:
        existing = self._directory.existing_prior
        if self._is_active and not (existing and existing.digest == prior.digest):
            self._raise_error("other examples")

    def _raise_error(self, difference: str) -> None:
        out, views = self._directory.out, self._directory.existing_views
        files = [name for name in ("views.parquet", "metrics.json", "report.html") if (out / name).exists()]
        dataset = f"a dataset of {format_count(len(views.rows), 'view')}" if views else "a dataset"
        raise OverwriteError(
            f"{out} contains {dataset}, and this command has {difference}, so "
            f"{', '.join(self._results + files)} would be lost; change out=, or add overwrite=true"
        )


def require_current_generator(scenes: Scenes, out: Path) -> None:
    """Raise `OverwriteError` if the rooms of the run in `out`, which has `scenes`, no longer exist."""
    if error := get_generator_error(scenes):
        raise OverwriteError(
            f"{error}, so {out} cannot be rendered or selected again, and is unchanged; change out=, or "
            f"replace its views and images with `viewsel run out={out} overwrite=true`"
        )


def describe_change(
    stored: Mapping[str, Any], given: Mapping[str, Any], ignored_keys: Collection[str] = ()
) -> str | None:
    """Describe the first serialised setting that differs, apart from the fields `ignored_keys`, if any."""
    old, new = (_flatten_settings(settings, "", ignored_keys) for settings in (stored, given))
    key = next((key for key in new | old if old.get(key) != new.get(key)), None)
    return key and f"{key} was {old.get(key)}, and is now {new.get(key)}"


def _flatten_settings(
    settings: Mapping[str, Any], prefix: str, ignored_keys: Collection[str]
) -> dict[str, Any]:
    """Return serialised settings by dotted key, except for `ignored_keys`. A type has its group's key."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        key = f"{prefix}.{name}".lstrip(".")
        if name == FITTED_FIELD and TYPE_KEY in settings:  # it follows from the settings and the examples
            continue
        if isinstance(value, Mapping):
            flat |= _flatten_settings(value, key, ignored_keys)
        elif name not in ignored_keys:
            flat[prefix if name == TYPE_KEY else key] = value
    return flat
