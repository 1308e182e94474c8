"""The files that summarise a sweep of `viewsel run`: `metrics.csv` and `report.html`."""

from collections.abc import Mapping
from pathlib import Path

from viewsel.console import print_message
from viewsel.reporting.settings import Report
from viewsel.runs.result_tables import SWEEP_TABLE_FILE, check_sweep_table, write_sweep_table
from viewsel.runs.stored_runs import list_runs
from viewsel.runtime.workers import Workers
from viewsel.stages.report import check_report, write_comparison


class SweepSummary:
    """Construct this before the first job; it raises if `directory` has a user's file of either name."""

    def __init__(self, directory: Path, varied_settings: Mapping[str, Mapping[str, str]]) -> None:
        check_sweep_table(directory)
        check_report(directory)
        self._directory, self._varied_settings = directory, varied_settings

    def update(self, job_name: str, settings: Report, workers: Workers) -> None:
        """Write the table after each job, because the next may fail, and the report after the last."""
        write_sweep_table(self._directory, self._varied_settings)
        if job_name == list(self._varied_settings)[-1]:
            print_message(f"Wrote {self._directory / SWEEP_TABLE_FILE}")
            write_comparison(settings, list_runs(self._directory), self._directory, workers)
