"""Images that an earlier viewsel rendered with other materials, lighting or sensor noise."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from viewsel.console import format_count
from viewsel.render.settings import Render
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.view_table import ViewTable
from viewsel.storage.ownership import OverwriteError

# The start of each image's cache key. Increase it if the same view and settings get a visibly different
# colour image or sensor depth. The keys of version 1 have no such prefix.
IMAGE_VERSION_PREFIX = "000002"


def is_earlier_key(key: str | None) -> bool:
    """Return whether an image with the cache `key` is from an earlier version. A truncated one has no key."""
    return bool(key and not key.startswith(IMAGE_VERSION_PREFIX))


class EarlierImages:
    """What a command with `views` and `render` does with the earlier versions among a dataset's images."""

    def __init__(
        self,
        keys_by_path: Mapping[Path, str | None],
        views: ViewTable,
        render: Render,
        reusable_layers: Collection[str],
        directory: RunDirectory,
    ) -> None:
        """`reusable_layers` are those that `render` requests with the settings of the existing images."""
        self._out = directory.out
        view_ids_by_layer = defaultdict(set)
        for path, key in keys_by_path.items():
            if is_earlier_key(key):
                view_ids_by_layer[path.parent.name].add(path.stem)
        view_ids = set(views.rows["view_id"].to_pylist())
        # A layer is kept as a whole or not at all, so that it never has images of two versions.
        self.kept_layers = {layer for layer in reusable_layers if view_ids_by_layer.get(layer) == view_ids}
        existing_views = directory.existing_views
        has_sensor = not existing_views or existing_views.settings["render"]["sensor"] != "none"
        sensor_layers = {"depth", "hha"} if has_sensor else set()
        if not sensor_layers.intersection(render.layers) <= self.kept_layers:  # both show one measurement
            self.kept_layers -= sensor_layers
        # The other layers show only geometry, so rendering them again loses nothing.
        self._lost_counts = {
            layer: len(view_ids_by_layer[layer])
            for layer in sorted(view_ids_by_layer.keys() & {"rgb", *sensor_layers} - self.kept_layers)
        }

    def check_replaceable(self) -> None:
        """Raise `OverwriteError` if images would be deleted that this version cannot render again."""
        if self._lost_counts:
            images = " and ".join(format_count(n, f"{layer} image") for layer, n in self._lost_counts.items())
            raise OverwriteError(
                f"{self._out} has {images} from an earlier viewsel, whose materials, lighting and sensor "
                "noise differ, and this command would have to replace them; change out=, or add "
                "overwrite=true to render all images again"
            )
