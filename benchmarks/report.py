"""Compare the CPU time of reporting on a finished run with that of evaluating its images once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import viewsel
from benchmarks.harness import measure_cpu_seconds, parse_job, print_table
from viewsel.stages.evaluate import measure_directory
from viewsel.stages.report_data import CACHE_FILE


class InProcessWorkers(viewsel.Workers):
    """Runs tasks in this process, so that its CPU time includes all the work."""

    def map(
        self, task: Callable[[Any], Any], items: Sequence[Any], gpu: bool = False
    ) -> Iterator[tuple[int, Any]]:
        return enumerate(map(task, items))


def main() -> None:
    job, workers = parse_job(__doc__), InProcessWorkers()
    view_count = len(viewsel.load_views(job.out / "views.parquet").rows)

    def build_uncached_report() -> None:
        (job.out / CACHE_FILE).unlink(missing_ok=True)
        viewsel.report(job, workers)

    build_uncached_report()  # warm-up: import modules and compile kernels
    prior = viewsel.load_prior(job.out / "prior.npz")
    evaluate_s, _ = measure_cpu_seconds(lambda: measure_directory(job.out, prior, workers))
    uncached_s, _ = measure_cpu_seconds(build_uncached_report)
    cached_s, page = measure_cpu_seconds(lambda: viewsel.report(job, workers))
    row = (
        f"{view_count:,}",
        f"{uncached_s:.1f}",
        f"{cached_s:.2f}",
        f"{evaluate_s:.1f}",
        f"{page.stat().st_size / 1e6:.2f}",
    )
    print_table(["Views", "Report, s", "Cached, s", "Evaluate, s", "Page, MB"], [row])


if __name__ == "__main__":
    main()
