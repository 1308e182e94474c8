"""The report stage: write a page about one run, or a page that compares several."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from viewsel.console import print_message
from viewsel.inspection.page import is_generated_page
from viewsel.reporting.comparison import render_comparison_page, shorten_run_names
from viewsel.reporting.headline import build_headline
from viewsel.reporting.report_data import ReportData, RunSnapshot
from viewsel.reporting.run_page import render_run_page
from viewsel.reporting.settings import Report
from viewsel.runs.pages import check_page
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.stored_runs import open_run
from viewsel.runtime.workers import Workers
from viewsel.scenes.mixed import Scenes
from viewsel.stages.report_data import load_or_collect_report_data
from viewsel.storage.atomic import write_text_atomically

_PAGE_FILE, _PAGE_KIND = "report.html", "report"


def write_report(settings: Report, scenes: Scenes | None, directory: RunDirectory, workers: Workers) -> Path:
    """Write the report on the run in a locked `directory`. `scenes` default to the run's."""
    check_report(directory.out)
    run, views = open_run(directory)
    data = load_or_collect_report_data(run, views, scenes, settings, workers, save_cache=True)
    write_text_atomically(page := directory.out / _PAGE_FILE, render_run_page(run, data, settings.gallery))
    notes, headline = list(data.warnings), build_headline(run, data)
    if set(settings.runs) - {directory.out}:
        notes.append("This command ignores report.runs; `viewsel report` compares runs.")
    summary = " ".join(dict.fromkeys([headline.title, headline.comparison]))
    print_message(*(f"Note: {text}" for text in notes), summary, f"Wrote {page}")
    return page


def write_comparison(settings: Report, paths: Sequence[Path], out: Path, workers: Workers) -> Path:
    """Write a page in `out` that compares the runs at `paths`."""
    page = out / ("comparison.html" if RunDirectory(out).views.exists() else _PAGE_FILE)
    check_page(page, _PAGE_KIND)

    def open_runs() -> Iterator[tuple[RunSnapshot, ReportData]]:
        for run, views in (open_run(RunDirectory(path)) for path in paths):
            yield run, load_or_collect_report_data(run, views, None, settings, workers, save_cache=False)

    write_text_atomically(
        page, render_comparison_page(shorten_run_names(paths), open_runs(), settings.gallery)
    )
    if settings.plans != Report().plans:
        print_message("Note: a comparison has no floor plans; report.plans applies to the report on one run.")
    print_message(f"Wrote {page}")
    return page


def check_report(out: Path) -> None:
    """Raise `OverwriteError` if `out` has a `report.html` that viewsel did not generate."""
    check_page(out / _PAGE_FILE, _PAGE_KIND)


def remove_report(out: Path) -> None:
    """Remove the `report.html` in `out`, if viewsel generated it."""
    if is_generated_page(out / _PAGE_FILE, _PAGE_KIND):
        (out / _PAGE_FILE).unlink()
