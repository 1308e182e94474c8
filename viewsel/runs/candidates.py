"""Loading the candidates of a finished run."""

from pathlib import Path

from viewsel.errors import UserError
from viewsel.runs.manifest import read_manifest
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.shards import read_pool, read_report
from viewsel.selection.pool import CandidatePool
from viewsel.storage.paths import parse_path


def load_candidates(out: str | Path) -> CandidatePool:
    """Load the candidates that a run's views were selected from.

    `out` is the run's directory or a file in it, such as `views.parquet`. A shard gives its own candidates.
    """
    path = parse_path(out)
    if path.suffix == ".arrow" and path.is_file():
        shard_paths = [path]
    else:
        run = RunDirectory(path.parent if path.is_file() else path)
        shard_directory = run.shards if run.shards.is_dir() else run.out.resolve().parent / "shards"
        shard_paths = [shard_directory / Path(name).name for name in read_manifest(run.out).get("shards", [])]
    shards = [(shard_path, report) for shard_path in shard_paths if (report := read_report(shard_path))]
    if not shards or len(shards) < len(shard_paths):
        raise UserError(f"{out} lacks its shards; run `viewsel select` there first")
    return read_pool(shards)[0]
