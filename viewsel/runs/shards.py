"""Shards: one Arrow file of candidates for each scene, named `<search key>-<scene key>.arrow`."""

import dataclasses
import hashlib
import itertools
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from viewsel.candidates.search import Candidates
from viewsel.errors import UserError
from viewsel.prior.marginals import AXES, MARGINAL_BINS
from viewsel.prior.regions import Regions
from viewsel.scenes.storey import Room, Scene
from viewsel.selection.pool import HISTOGRAM_SCALE, CandidatePool
from viewsel.storage.atomic import write_atomically
from viewsel.storage.paths import map_files

_EMPTY_CHECKSUM = b"viewsel shard, sealed by sha256:" + b"0" * 64
_SHARDS_PER_BATCH = 256


@dataclass
class SceneReport:
    """The outcome of one scene's search. It is stored in the shard, so a resumed run reports the same."""

    rooms: int = 0  # number of rooms that have candidates
    attempts: int = 0
    rendered: int = 0
    rejected: dict[str, int] = field(default_factory=dict)  # cameras, by reason
    skipped_rooms: dict[str, str] = field(default_factory=dict)  # reasons, by room id
    unlabelled: dict[str, int] = field(default_factory=dict)  # instances without a class, by source name
    notes: dict[str, int] = field(default_factory=dict)  # counts, by the text of a note for the user
    labels: list[int] = field(default_factory=list)  # present in the rooms that passed the filter
    candidates: int = 0
    histograms: int = 0


def get_shard_name(search_key: str, scene: Scene) -> str:
    return f"{search_key}-{scene.digest}.arrow"


def get_scene_digest(shard_name: str) -> str:
    return Path(shard_name).stem.partition("-")[2]


def get_column_array(table: pa.Table, name: str) -> np.ndarray:
    """Return a column of fixed-size lists as an (N, length) array."""
    column = table[name].combine_chunks()
    return column.flatten().to_numpy().reshape(len(table), column.type.list_size)


def write_shard(
    path: Path,
    scene: Scene,
    room_candidates: Sequence[tuple[int, Room, Candidates]],
    class_count: int,
    report: SceneReport,
    regions: Regions | None = None,
) -> None:
    """Write each (storey index, room, candidates). Poses are stored in the scene's source axes.

    The frames of `regions` are the scene's candidates, in the same order.
    """
    tables = [_build_room_table(scene, *entry) for entry in room_candidates]
    shapes = (
        (0, 4, 4),
        (0,),
        (0,),
        (0, class_count),
        (0, class_count),
        (0, class_count, MARGINAL_BINS),
        (0, 0),
    )
    no_candidates = Candidates(*(np.empty(shape) for shape in shapes))
    table = pa.concat_tables(tables or [_build_table(scene, 0, "", "", no_candidates)]).combine_chunks()
    if regions is not None:
        table = table.append_column("regions", _build_region_column(regions, len(table)))
    report.candidates, report.histograms = (
        len(table),
        len(table["histogram_classes"].combine_chunks().flatten()),
    )
    table = table.replace_schema_metadata(
        {"viewsel_shard": _EMPTY_CHECKSUM, "report": json.dumps(vars(report))}
    )
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_file(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    data = sink.getvalue().to_pybytes()
    write_atomically(path, data.replace(_EMPTY_CHECKSUM, _compute_checksum(path, data)))


def _build_region_column(regions: Regions, candidate_count: int) -> pa.Array:
    vectors = pa.FixedSizeListArray.from_arrays(regions.vectors.ravel(), regions.vectors.shape[1])
    entries = pa.StructArray.from_arrays(
        [regions.classes, regions.areas, vectors], ["class", "area", "vector"]
    )
    starts = np.searchsorted(regions.frames, np.arange(candidate_count + 1))
    return pa.LargeListArray.from_arrays(starts, entries)


def _read_region_column(table: pa.Table) -> Regions:
    column = table["regions"].combine_chunks()
    classes, areas, vectors = column.flatten().flatten()
    return Regions(
        column.value_parent_indices().to_numpy(),
        classes.to_numpy(),
        areas.to_numpy(),
        vectors.flatten().to_numpy().reshape(-1, vectors.type.list_size),
    )


def _build_room_table(scene: Scene, storey_index: int, room: Room, candidates: Candidates) -> pa.Table:
    poses = scene.storeys[storey_index].source_to_world.T @ candidates.cam_to_world
    return _build_table(
        scene, storey_index, room.id, room.type, dataclasses.replace(candidates, cam_to_world=poses)
    )


def _build_table(
    scene: Scene, storey_index: int, room_id: str, room_type: str, candidates: Candidates
) -> pa.Table:
    def repeat_string(value: str) -> pa.Array:
        return pa.repeat(pa.scalar(value, pa.string()), len(candidates))

    def to_fixed_lists(rows: np.ndarray, dtype: type) -> pa.Array:
        return pa.FixedSizeListArray.from_arrays(rows.astype(dtype).ravel(), int(np.prod(rows.shape[1:])))

    def to_sparse_lists(mask: np.ndarray, values: pa.Array | None = None) -> pa.Array:
        starts = np.r_[0, np.count_nonzero(mask, axis=1).cumsum()].astype(np.int32)
        return pa.ListArray.from_arrays(
            starts, np.nonzero(mask)[1].astype(np.uint16) if values is None else values
        )

    is_visible = candidates.marginals[..., AXES["x"]].sum(axis=2) > 0
    return pa.table(
        {
            "scene_id": repeat_string(scene.id),
            "room_id": repeat_string(room_id),
            "room_type": repeat_string(room_type),
            "cam_to_world": to_fixed_lists(candidates.cam_to_world, np.float64),
            "score": candidates.score.astype(np.float32),
            "class_scores": to_fixed_lists(candidates.class_scores, np.float32),
            "class_shares": to_fixed_lists(candidates.class_shares, np.float32),
            "storey": np.full(len(candidates), storey_index, np.int32),
            "objects": to_sparse_lists(candidates.objects),
            "scene_digest": repeat_string(scene.digest),
            "histogram_classes": to_sparse_lists(is_visible),
            "histograms": to_sparse_lists(
                is_visible,
                to_fixed_lists(np.rint(candidates.marginals[is_visible] * HISTOGRAM_SCALE), np.uint16),
            ),
        }
    )


def read_shard(path: Path) -> pa.Table:
    return pa.ipc.open_file(path.read_bytes(), options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def read_report(path: Path) -> SceneReport | None:
    """Return a shard's report, or None unless `path` is an intact shard written under this name."""
    try:
        data = path.read_bytes()
        metadata = pa.ipc.open_file(data).schema.metadata or {}
        checksum = metadata[b"viewsel_shard"]
    except OSError, ValueError, KeyError:
        return None
    is_valid = len(checksum) == len(_EMPTY_CHECKSUM) and checksum == _compute_checksum(
        path, data.replace(checksum, _EMPTY_CHECKSUM)
    )
    return SceneReport(**json.loads(metadata[b"report"])) if is_valid else None


def read_pool(shards: Sequence[tuple[Path, SceneReport]]) -> tuple[CandidatePool, pa.Table]:
    """Return the shards' candidates as arrays, and as a table without the histograms."""
    histogram_count = sum(report.histograms for _, report in shards)
    histograms, tables, filled_count = np.empty((histogram_count, MARGINAL_BINS), np.uint16), [], 0
    for start in range(
        0, len(shards), _SHARDS_PER_BATCH
    ):  # the histograms are large, so they are copied only once
        paths = [path for path, _ in shards[start : start + _SHARDS_PER_BATCH]]
        batch = [table.replace_schema_metadata() for table in map_files(read_shard, paths)]
        table = pa.concat_tables(batch).combine_chunks()
        rows = table["histograms"].combine_chunks().flatten().flatten().to_numpy().reshape(-1, MARGINAL_BINS)
        for bins in AXES.values():
            histograms[filled_count : filled_count + len(rows), bins] = rows[:, bins].cumsum(
                axis=1, dtype=np.uint16
            )
        filled_count += len(rows)
        tables.append(table.drop_columns("histograms"))
    table = pa.concat_tables(tables).combine_chunks()
    del tables
    scene_indices = np.repeat(np.arange(len(shards)), [report.candidates for _, report in shards])
    room_ids = table["room_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    room_indices = (
        np.cumsum((np.diff(scene_indices, prepend=-1) != 0) | (np.diff(room_ids, prepend=-1) != 0)) - 1
    )
    classes = table["histogram_classes"].combine_chunks()
    # The selectors' kernels index with these, without bounds checks.
    is_out_of_range = (
        classes.flatten().to_numpy().max(initial=0) >= table.schema.field("class_shares").type.list_size
    )
    if is_out_of_range or not len(classes.flatten()) == filled_count == histogram_count:
        raise UserError(f"the shards in {shards[0][0].parent} are damaged; delete them, and run again")
    regions = None
    if "regions" in table.column_names:
        regions, table = _read_region_column(table).normalise_vectors(), table.drop_columns("regions")
    pool = CandidatePool(
        scene_indices,
        room_indices,
        get_column_array(table, "cam_to_world").reshape(-1, 4, 4),
        table["score"].to_numpy(),
        get_column_array(table, "class_scores"),
        get_column_array(table, "class_shares"),
        classes.offsets.to_numpy().astype(np.int64),
        classes.flatten().to_numpy(),
        histograms,
        regions,
    )
    return pool, table.drop_columns("histogram_classes")


def _compute_checksum(path: Path, data: bytes) -> bytes:
    """Return the checksum field for a shard's name and its `data`, which holds `_EMPTY_CHECKSUM`."""
    return _EMPTY_CHECKSUM[:-64] + hashlib.sha256(path.name.encode() + data).hexdigest().encode()


def remove_stale_shards(directory: Path, used_names: Collection[str], other_keys: Collection[str]) -> None:
    """Remove viewsel's shards, except for `used_names` and those with a search key in `other_keys`."""
    unprotected = (
        path for path in directory.glob("*-*.arrow") if path.name.partition("-")[0] not in other_keys
    )
    unused = [path for path in unprotected if path.name not in used_names]
    generated = itertools.compress(unused, map_files(read_report, unused))
    list(map_files(lambda path: path.unlink(), generated))
