"""Finding finished runs, and opening them for a report or a study."""

from collections.abc import Sequence
from pathlib import Path

from viewsel.errors import UserError
from viewsel.frames.spec import SPEC_FILE, read_spec
from viewsel.frames.writer import get_image_path
from viewsel.hashing import create_rng
from viewsel.prior.store import load_prior
from viewsel.reporting.report_data import RunSnapshot
from viewsel.runs.manifest import read_manifest
from viewsel.runs.run_directory import METRICS_FORMAT, RunDirectory
from viewsel.runs.view_table import ViewTable, load_views

MAX_RUNS = 500


def list_runs(directory: Path) -> list[Path]:
    """Return the subdirectories of `directory` that hold a run."""
    return [path for path in sorted(directory.glob("*/")) if RunDirectory(path).views.is_file()]


def find_runs(paths: Sequence[Path], setting: str) -> list[Path]:
    """Return the runs at `paths`, each a run or a directory of runs. Errors name `setting`."""
    runs = []
    for path in paths:
        if not (path_runs := [path] if RunDirectory(path).views.is_file() else list_runs(path)):
            raise UserError(f"{path} contains no run; correct {setting}, or make one with `viewsel run`")
        runs += path_runs
    if len(runs := list(dict.fromkeys(runs))) > MAX_RUNS:
        raise UserError(f"{setting} gives {len(runs):,} runs; name at most {MAX_RUNS}")
    return runs


def open_run(directory: RunDirectory) -> tuple[RunSnapshot, ViewTable]:
    views, manifest = load_views(directory.views), directory.manifest or read_manifest(directory.out)
    prior, rows = load_prior(directory.prior), views.rows
    view_ids = rows["view_id"].to_pylist()
    is_rendered = (directory.dataset / SPEC_FILE).exists()
    layers = tuple(
        layer
        for layer in ("rgb", "depth", "label")
        if is_rendered and get_image_path(directory.dataset, layer, view_ids[0]).parent.is_dir()
    )
    # `viewsel evaluate` may since have measured the run against other examples.
    metrics = METRICS_FORMAT.read(directory.metrics)
    is_current = metrics.get("examples_digest") == prior.digest and metrics["frames"] == len(rows)
    run = RunSnapshot(
        path=directory.out,
        manifest=manifest,
        prior=prior,
        metrics=metrics if is_current else None,
        view_ids=view_ids,
        scene_ids=rows["scene_id"].to_pylist(),
        room_ids=rows["room_id"].to_pylist(),
        room_types=rows["room_type"].to_pylist() if "room_type" in rows.column_names else [""] * len(rows),
        shuffled_rows=create_rng(0, "report").permutation(len(rows)),
        spec=read_spec(directory.dataset, "depth" in layers) if is_rendered else None,
        layers=layers,
    )
    return run, views
