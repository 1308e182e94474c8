"""The tally stage: count the answers to a study."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from viewsel.console import format_count, print_message
from viewsel.errors import UserError
from viewsel.reporting.answers import MethodPickRate, StudyKey, StudyResults, count_answers
from viewsel.runs.result_tables import check_table, write_table
from viewsel.stages.study import ANSWERS_DIRECTORY, KEY_FILE, KEY_JSON_FORMAT
from viewsel.tables import escape_formula

_COLUMNS = [field.name for field in dataclasses.fields(MethodPickRate)]


def read_answers(paths: Sequence[Path], out: Path) -> StudyResults:
    """Count the answers in `paths` (default: `answers/` in `out`) with the study key in `out`."""
    try:
        key = StudyKey.model_validate(KEY_JSON_FORMAT.read(out / KEY_FILE))
    except ValidationError as error:
        raise UserError(
            f"{out / KEY_FILE} is absent, damaged or from a newer viewsel; set out= as for `viewsel study`"
        ) from error
    paths = paths or (out / ANSWERS_DIRECTORY,)
    if missing := [path for path in paths if not path.exists()]:
        raise UserError(
            f"{missing[0]} does not exist; set study.answers= to the saved files or their directory"
        )
    files = {file for path in paths for file in (path, *path.rglob("[!.]*")) if file.is_file()}
    results = count_answers(key, sorted(files))
    if excluded := [f"  {file}: {reason}" for file, reason in results.excluded_files.items()]:
        print_message(f"Warning: left out {format_count(len(excluded), 'file')}:", *excluded)
    if not results.participant_count:
        raise UserError(f"{paths[0]} contains no answers to this study; add them, or set study.answers=")
    return results


def write_tally(results: StudyResults, out: Path) -> None:
    """Write `tally.csv` in the locked directory `out`, and print it."""
    check_table(path := out / "tally.csv", _COLUMNS)
    rows = [(escape_formula(rate.method), *dataclasses.astuple(rate)[1:]) for rate in results.pick_rates]
    write_table(path, [_COLUMNS, *rows])
    title = f"{format_count(results.participant_count, 'participant')}:"
    print_message(title, *map(_format_pick_rate, results.pick_rates), file=sys.stdout)
    print_message(f"Wrote {path}")


def _format_pick_rate(rate: MethodPickRate) -> str:
    share = "" if rate.share is None else f"{rate.share:.3f}, "
    interval = "" if rate.low is None else f" (95%: {rate.low:.3f} to {rate.high:.3f})"
    return f"  {rate.method}: {share}{rate.picked:,} picked of {rate.shown:,} shown{interval}"
