"""Infer the recording of each frame from its name. In doubt, frames are assigned to the same recording."""

import contextlib
import datetime
import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Sequence

_SEPARATORS = "-_.:/ "
_DATE_TIME_PATTERN = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3]\d)"
    r"(?:\D{0,4}([01]\d|2[0-3])[-_.:h]?([0-5]\d)|(?!\d))"
)
# A date whose day and month precede the year, in either order.
_YEAR_LAST_DATE_PATTERN = re.compile(r"(?<!\d)[0-3]?\d([-_.])[0-3]?\d\1(?:19|20)\d\d(?=\D)")
# Seconds since 1970, optionally followed by the digits of milliseconds, microseconds or nanoseconds.
_UNIX_TIME_PATTERN = re.compile(r"(?<!\d)(?<!\d\.)([12]\d{9})(?:\d{3}){0,3}(?!\d)")
# A time without a known date: `10-00-01`, `10h00m01s`, `100001_033`, or seconds with a fraction
# or with nanoseconds.
_RELATIVE_TIME_PATTERN = re.compile(
    r"(?<!\d)\d\d?([-_.:])\d\d\1\d\d(?!\d)|(?<!\d)\d\d?h\d\dm|(?<!\d)(?!00)[0-2]\d(?:[0-5]\d){2}[-_.]\d{3}$"
    r"|(?<=[-_ ])\d+(?:\.\d+|[-_]\d{9})$"
)
# A recording name that contains a letter, followed by a separator and the frame number.
_NUMBERED_NAME_PATTERN = re.compile(r"(.*[^\W\d_].*?)[-_. ]+\d+")
# A new recording starts after a pause that exceeds both of these.
_MIN_PAUSE_S, _MIN_PAUSE_INTERVALS = 3600, 10


def parse_recording_names(names: Sequence[str]) -> list[str] | None:
    """Return the recording of each frame in `names`, or None if a name does not identify one.

    The recording is the frame's sequence directory, if there are several. Otherwise it is the part of the
    name before the timestamp or frame number, and absolute timestamps divide it at long pauses.
    """
    if len(set(directories := [name.rpartition("/")[0] for name in names])) > 1:
        return directories
    recordings: list[str] = []
    timestamps: dict[str, list[tuple[float, int]]] = defaultdict(list)  # (seconds, frame index), by prefix
    for index, name in enumerate(names):
        prefix, time_s = _split_frame_name(name)
        if prefix is None:
            return None
        recordings.append(prefix)
        if time_s is not None:
            timestamps[prefix].append((time_s, index))
    for prefix, entries in timestamps.items():
        entries.sort()
        intervals_s = [later[0] - earlier[0] for earlier, later in itertools.pairwise(entries)]
        min_pause_s = max(_MIN_PAUSE_S, _MIN_PAUSE_INTERVALS * statistics.median_low(intervals_s or [0]))
        pause_counts = itertools.accumulate(
            (interval_s > min_pause_s for interval_s in intervals_s), initial=0
        )
        for (_, index), pause_count in zip(entries, pause_counts, strict=True):
            recordings[index] = f"{prefix} (after pause {pause_count})" if pause_count else prefix
    return recordings


def _split_frame_name(name: str) -> tuple[str | None, float | None]:
    """Return the part of `name` that identifies a recording, and its absolute time in seconds, if any."""
    if match := _UNIX_TIME_PATTERN.search(name):
        return name[: match.start()].rstrip(_SEPARATORS), float(match[1])
    if match := _YEAR_LAST_DATE_PATTERN.search(name):  # the order is unknown, so a day is one recording
        return name[: match.end()], None
    if match := _DATE_TIME_PATTERN.search(name):
        with contextlib.suppress(ValueError):  # the day does not exist
            year, month, day, hour, minute = map(int, match.groups("0"))
            time = datetime.datetime(year, month, day, hour, minute, tzinfo=datetime.UTC)
            return name[: match.start()].rstrip(_SEPARATORS), time.timestamp()
    if match := _RELATIVE_TIME_PATTERN.search(name):
        return name[: match.start()].rstrip(_SEPARATORS), None
    match = _NUMBERED_NAME_PATTERN.fullmatch(name)
    return match and match[1], None
