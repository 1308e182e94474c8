"""Compare the rasteriser's depth and label images with Open3D's ray casting, on the best candidates.

Open3D's time excludes generating the rays.
"""

import functools
from collections.abc import Callable

import numpy as np

from benchmarks.harness import build_target, iterate_rooms, measure_cpu_seconds, parse_job, print_table
from viewsel.render.raster import RasterBatch, rasterise_views
from viewsel.render.rays import RayCaster, compute_pixel_rays


def cast_view(caster: RayCaster, rays: np.ndarray) -> RasterBatch:
    return RasterBatch(*caster.cast_rays(rays))


def render_depth_and_label(
    render: Callable[[], RasterBatch], labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    views = render()
    return views.depth_m, labels.take(views.instance)


def main() -> None:
    job = parse_job(__doc__, "scenes.count=4")
    target = build_target(job)
    rooms = [
        (prepared_storey, search.rescore_best(search.score_coarse()))
        for prepared_storey, _, search in iterate_rooms(job, target)
    ]
    rows = []
    for width in (160, 320, 640, 1280):
        camera = target.prior.camera.scale_to_size(width)
        measurements = []
        for prepared_storey, candidates in rooms:
            for pose in candidates.cam_to_world[:, None]:
                cast = functools.partial(cast_view, prepared_storey.rays, compute_pixel_rays(pose, camera))
                render = functools.partial(rasterise_views, prepared_storey.packed, pose, camera)
                open3d_s, (expected_depth, expected_label) = measure_cpu_seconds(
                    functools.partial(render_depth_and_label, cast, prepared_storey.labels)
                )
                viewsel_s, (depth, label) = measure_cpu_seconds(
                    functools.partial(render_depth_and_label, render, prepared_storey.labels)
                )
                measurements.append(
                    [
                        open3d_s,
                        viewsel_s,
                        np.mean(label == expected_label),
                        np.mean(abs(depth - expected_depth) < 1e-3),
                    ]
                )
        open3d_s, viewsel_s, label_agreement, depth_agreement = np.mean(measurements, axis=0)
        times = [f"{open3d_s * 1e3:.1f}", f"{viewsel_s * 1e3:.2f}", f"{open3d_s / viewsel_s:.1f}x"]
        rows.append(
            [f"{camera.width}x{camera.height}", *times, f"{label_agreement:.3%}", f"{depth_agreement:.3%}"]
        )
    print_table(["Size", "Open3D, ms", "viewsel, ms", "Speedup", "Equal labels", "Depth within 1 mm"], rows)


if __name__ == "__main__":
    main()
