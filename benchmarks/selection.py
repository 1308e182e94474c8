"""Compare lazy greedy selection in numba with the same algorithm in `heapq` and NumPy.

The candidates are sampled with replacement from real search results, with each score perturbed by about 30%.
"""

import functools

import numpy as np

from benchmarks import plain
from benchmarks.harness import build_target, iterate_rooms, measure_cpu_seconds, parse_job, print_table
from viewsel.selection.greedy import select_lazy_greedy


def main() -> None:
    job = parse_job(__doc__, "scenes.count=100", "method=datamatch")
    target = build_target(job)
    real_scores = np.concatenate(
        [
            search.rescore_best(search.score_coarse()).class_scores
            for _, _, search in iterate_rooms(job, target)
        ]
    )
    class_count = real_scores.shape[1]
    select_lazy_greedy(real_scores, 2, np.ones(class_count, dtype=int))  # warm-up: compile the kernel
    rng = np.random.default_rng(job.seed)
    rows = []
    for view_count, candidate_count in ((2_000, 40_000), (20_000, 400_000)):
        scores = (
            rng.choice(real_scores, candidate_count) * rng.lognormal(0, 0.3, (candidate_count, class_count))
        ).astype(np.float32)
        heap_size = round(view_count / class_count)
        baseline_s, (expected, evaluation_count) = measure_cpu_seconds(
            functools.partial(plain.select_lazy_greedy, scores, view_count, heap_size)
        )
        viewsel_s, selected = measure_cpu_seconds(
            functools.partial(select_lazy_greedy, scores, view_count, np.full(class_count, heap_size))
        )
        times = [f"{baseline_s:.2f}", f"{viewsel_s:.3f}", f"{baseline_s / viewsel_s:.1f}x"]
        equal_text = "yes" if selected.tolist() == expected else "no"
        rows.append([f"{view_count:,} of {candidate_count:,}", f"{evaluation_count:,}", *times, equal_text])
    print_table(
        ["Views", "heapq gain evaluations", "heapq, s", "viewsel, s", "Speedup", "Same views and order"], rows
    )


if __name__ == "__main__":
    main()
