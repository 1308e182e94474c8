"""Holding out whole recordings, so that no held-out frame has a neighbour among the training frames."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from viewsel.errors import UserError
from viewsel.frames.layout import normalise_frame_name
from viewsel.frames.recording_names import parse_recording_names
from viewsel.hashing import compute_digest
from viewsel.tables import read_table

_COLUMN_LAYOUTS = [
    (frame, recording) for recording in ("recording", "scene") for frame in ("frame", "id", "name")
]


def infer_recordings(names: Sequence[str]) -> list[str] | None:
    """Return the recording of each frame in `names`, or None unless they identify several recordings."""
    recordings = parse_recording_names(names)
    return recordings if recordings and 1 < len(set(recordings)) <= len(names) / 2 else None


def read_recordings(table: Path, names: Sequence[str]) -> list[str]:
    """Return the recording of each frame in `names`, from a CSV `table` with the columns frame,recording."""
    recording_by_frame: dict[str, str] = {}
    for frame, recording in read_table(table, *_COLUMN_LAYOUTS):
        recording = " ".join(unicodedata.normalize("NFC", recording).casefold().split())
        if recording_by_frame.setdefault(normalise_frame_name(frame), recording) != recording:
            raise UserError(f"{table} assigns the frame {frame!r} to two recordings; keep one")
    if unlisted_names := [name for name in names if not recording_by_frame.get(normalise_frame_name(name))]:
        raise UserError(f"{table} gives no recording for the frame {unlisted_names[0]!r}; add it")
    return [recording_by_frame[normalise_frame_name(name)] for name in names]


def choose_held_out_recordings(recordings: Sequence[str], fraction: float) -> set[str]:
    """Return recordings that have about `fraction` of the frames, given the recording of each frame.

    There must be at least two recordings. At least one is held out, and at least one is not.
    """
    frame_counts, remaining_count = Counter(recordings), fraction * len(recordings)
    held_out: set[str] = set()
    for name in sorted(frame_counts, key=compute_digest):
        # Add a recording only if that moves the number of frames closer to the requested fraction.
        if frame_counts[name] < 2 * remaining_count and len(held_out) < len(frame_counts) - 1:
            held_out.add(name)
            remaining_count -= frame_counts[name]
    return held_out or {min(frame_counts, key=frame_counts.__getitem__)}
