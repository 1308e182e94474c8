"""Benchmark the fitted depth sensor in a closed loop.

Each simulated sensor records 24 rooms, to which a profile is fitted. The sensor and the profile are then
compared in 24 other rooms.
"""

import argparse
import functools

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import measure_cpu_seconds, print_table
from tests.prior import sensor_models as models

_VIEW_COUNT = 24
_LABEL_CONVERSIONS = {"labels": np.asarray, "coarse labels": models.coarsen_label, "no labels": np.zeros_like}


def report_sensor(name: str) -> None:
    simulate, *pose = models.SENSORS[name]
    examples, views = (models.render_views(_VIEW_COUNT, *pose, seed) for seed in (0, 1))
    example_depths_m, subsets = models.record_frames(simulate, examples), models.make_subsets(views)
    depths_by_row = {"simulated sensor": models.record_frames(simulate, views, 1)}
    for row_name, convert_label in _LABEL_CONVERSIONS.items():
        profile = models.fit_profile(examples, example_depths_m, convert_label)
        seconds, depths_m = measure_cpu_seconds(functools.partial(models.imitate_frames, profile, views))
        depths_by_row[f"fit, {row_name}"] = depths_m
    rows = []
    for row_name, depths_m in depths_by_row.items():
        error_per_m, correlation = models.measure_errors(views, depths_m, ~subsets["edges"])
        rates = (f"{100 * np.mean(depths_m[mask] == 0):.0f}" for mask in subsets.values())
        width_px = models.measure_hole_width(depths_m)
        rows.append([row_name, *rates, f"{width_px:.1f}", f"{1e3 * error_per_m:.2f}", f"{correlation:z.2f}"])
    print(f"{name}: holes in percent; {1e3 * seconds / _VIEW_COUNT:.1f} ms per view")
    print_table(["", *subsets, "hole width, px", "error, 1 / km", "correlation"], rows)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    threadpool_limits(1)
    for name in models.SENSORS:
        report_sensor(name)


if __name__ == "__main__":
    main()
