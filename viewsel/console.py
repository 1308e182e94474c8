"""Messages and progress for the user, and the formatting of numbers in them. No text is read as markup."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

_LOG_INTERVAL_S = 10


def print_message(*lines: str, file: TextIO | None = None) -> None:
    """Print `lines` to standard error, escaping the control characters that users' names can hold."""
    escaped = ("".join(char if char.isprintable() else ascii(char)[1:-1] for char in line) for line in lines)
    print(*escaped, sep="\n", file=file or sys.stderr, flush=True)


def track_progress[T](results: Iterable[T], total: int, title: str) -> Iterator[T]:
    """Yield `results`, showing a progress bar on a terminal and periodic lines in a log."""
    if not total:
        return
    if sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = title, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
        with progress.Progress(
            progress.SpinnerColumn(), *columns, console=Console(stderr=True), transient=True
        ) as bar:
            yield from bar.track(results, total)
        return
    print_message(f"{title}: 0/{total}")
    logged_s = start_s = time.monotonic()
    for done_count, result in enumerate(results, start=1):
        yield result
        if done_count == 1:
            start_s = time.monotonic()  # the first result includes the workers' start-up
        elif time.monotonic() - logged_s > _LOG_INTERVAL_S:
            logged_s = time.monotonic()
            remaining = format_duration((logged_s - start_s) / (done_count - 1) * (total - done_count))
            print_message(f"{title}: {done_count}/{total}, about {remaining} left")


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_most_common(counts: Counter[str], limit: int | None) -> str:
    """List the `limit` most common names with their counts, and how many others there are."""
    listed = [f"{name} ({count:,})" for name, count in counts.most_common(limit)]
    return ", ".join(listed + [f"and {len(counts) - len(listed):,} more"] * (len(counts) > len(listed)))


def format_names(names: Sequence[str], limit: int = 20) -> str:
    """List the first `limit` of `names`, and how many others there are."""
    return ", ".join([*names[:limit], *[f"and {len(names) - limit:,} more"] * (len(names) > limit)])


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def format_bytes(byte_count: float) -> str:
    return f"{max(byte_count / 1e6, 1):.0f} MB" if byte_count < 1e9 else f"{byte_count / 1e9:,.1f} GB"
