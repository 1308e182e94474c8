"""A run's directory: its paths, its lock and its manifest."""

import contextlib
import importlib.metadata
import platform
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from viewsel.frames.spec import SPEC_FILE, is_generated_dataset
from viewsel.prior.statistics import Prior
from viewsel.prior.store import PRIOR_FILE, load_prior
from viewsel.runs.manifest import MANIFEST_FILE, read_manifest, write_manifest
from viewsel.runs.view_table import VIEWS_FILE, ViewTable, load_views
from viewsel.segmentation.training_record import read_training_record
from viewsel.storage.lock import lock_output_directory
from viewsel.storage.ownership import OverwriteError, check_replaceable
from viewsel.storage.versioned_json import JsonFormat
from viewsel.version import __version__

METRICS_FORMAT = JsonFormat("viewsel-metrics", 2)
_RECORDED_LIBRARIES = ("numba", "numpy", "pyarrow", "ray", "shapely")
_STAGES = ("prior", "candidates", "select", "render", "evaluate", "report")
_TRANSIENT_KEYS = ("rendering", "pending_search_key")  # a new selection replaces the run's other entries
_SUBDIRECTORY_PATTERNS = ("shards", "dataset", "dataset/*", "inspect/**", "orient/*")


class RunDirectory:
    """The paths in the directory `out`. The jobs of a `sweep` keep their shards in its directory."""

    def __init__(self, out: Path, sweep: Path | None = None) -> None:
        self.out = out
        self.prior = out / PRIOR_FILE
        self.views = out / VIEWS_FILE
        self.dataset = out / "dataset"
        self.metrics = out / "metrics.json"
        self.exports = out / "export"
        self.inspection = out / "inspect"
        self.shards = (sweep or out) / "shards"
        # `lock` reads these from the directory.
        self.manifest: dict[str, Any] = {}
        self.existing_prior: Prior | None = None
        self.existing_views: ViewTable | None = None

    @staticmethod
    def from_path(path: Path) -> RunDirectory:
        """Return the run at `path`, or the run whose dataset is at `path`."""
        return RunDirectory(path.parent if path.name == "dataset" else path)

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """Lock the directory, and read the results that it holds."""
        with contextlib.ExitStack() as stack:
            for directory in dict.fromkeys([self.shards.parent, self.out]):
                stack.enter_context(lock_output_directory(directory, *_SUBDIRECTORY_PATTERNS))
            self._read_existing_results()
            yield

    def _read_existing_results(self) -> None:
        """Raise `OverwriteError` if a path that a run replaces holds anything that viewsel did not write."""
        self.manifest = check_replaceable(self.out / MANIFEST_FILE, lambda _: read_manifest(self.out)) or {}
        check_replaceable(self.dataset, self._is_generated_dataset)
        self.existing_prior = check_replaceable(self.prior, load_prior)
        self.existing_views = check_replaceable(self.views, load_views)

    def check_metrics_replaceable(self) -> None:
        """Raise `OverwriteError` unless `metrics.json` is a run's. Call this before work that replaces it."""
        if read_training_record(self.out):
            raise OverwriteError(
                f"{self.out} holds a training, whose {self.metrics.name} would be replaced; change out="
            )
        check_replaceable(self.metrics, METRICS_FORMAT.read)

    def has_run(self) -> bool:
        """Return whether a selection, finished or not, or an evaluation has a claim on `metrics.json`."""
        has_selection = self.views.exists() or "method" in read_manifest(self.out).get("settings", {})
        return has_selection or bool(METRICS_FORMAT.read(self.metrics))

    def _is_generated_dataset(self, dataset: Path) -> bool:
        if (dataset / SPEC_FILE).exists():
            return is_generated_dataset(dataset / SPEC_FILE)
        # An unfinished dataset has no `dataset.yaml` yet, but its view table exists.
        return self.views.exists() or not any(dataset.glob("*"))

    @contextlib.contextmanager
    def time_stage(self, stage: str) -> Iterator[None]:
        start_s = time.perf_counter()
        yield
        self.manifest.setdefault("timings_s", {})[stage] = round(time.perf_counter() - start_s, 3)

    def save_manifest(self, **entries: Any) -> None:
        """Add `entries` to the manifest, and write it."""
        versions = {"viewsel": __version__, "python": platform.python_version()}
        versions |= {name: importlib.metadata.version(name) for name in _RECORDED_LIBRARIES}
        self.manifest |= {"versions": versions, **entries}
        write_manifest(self.out, self.manifest)

    def clear_run_records(self) -> None:
        """Drop what the previous selection and its later stages recorded. Other commands' entries stay."""
        timings_s = self.manifest.get("timings_s", {})
        self.manifest = {key: value for key, value in self.manifest.items() if key not in _TRANSIENT_KEYS}
        self.manifest["timings_s"] = {name: value for name, value in timings_s.items() if name not in _STAGES}

    def record_pending_search(self, search_key: str) -> None:
        """Add an unfinished search to the stored manifest, so that a sweep's other jobs keep its shards."""
        write_manifest(self.out, read_manifest(self.out) | {"pending_search_key": search_key})

    def read_other_search_keys(self) -> set[str]:
        """Return the search keys of the other runs that share this run's shard directory."""
        root = self.shards.parent
        manifests = [read_manifest(path) for path in (root, *root.glob("*/")) if path != self.out]
        return {
            manifest[name]
            for manifest in manifests
            for name in ("search_key", "pending_search_key")
            if name in manifest
        }
