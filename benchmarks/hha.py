"""Benchmark HHA encoding and the sensor model.

Reports speed against plain NumPy, agreement with Gupta's code, and the accuracy of gravity estimation.
"""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter
from threadpoolctl import threadpool_limits

from benchmarks.harness import measure_cpu_seconds, print_table
from viewsel.camera import Intrinsics, make_poses
from viewsel.frames.gravity import compute_up_vector
from viewsel.frames.hha import encode_hha, estimate_geometry
from viewsel.frames.normals import estimate_normals
from viewsel.frames.sensor import KINECT, simulate_sensor
from viewsel.render.packed import pack_storey
from viewsel.render.raster import rasterise_facets
from viewsel.scenes.builtin.source import Builtin

NYU_CAMERA = Intrinsics(640, 480, 518.8579, 519.4696, 324.5824, 252.7362)


def estimate_baseline_normals(depth_m: np.ndarray, rays: np.ndarray, radius: int) -> np.ndarray:
    """Return (H, W, 3) normals of least-squares planes in square windows (box filters, Cramer's rule)."""
    x, y, ones = np.moveaxis(rays, -1, 0)
    terms = np.stack([x * x, x * y, x, y * y, y, ones, x / depth_m, y / depth_m, ones / depth_m])
    sums = uniform_filter(terms, 2 * radius + 1, mode="constant", axes=(1, 2))
    a, b, c = sums[[0, 1, 2]], sums[[1, 3, 4]], sums[[2, 4, 5]]
    planes = sum(np.cross(p, q, axis=0) * t for p, q, t in zip((b, c, a), (c, a, b), sums[6:], strict=True))
    return np.moveaxis(-planes / np.linalg.norm(planes, axis=0), 0, -1)


def encode_baseline_hha(depth_m: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """Encode HHA with the published method's windows and thresholds. `depth_m` must have no holes."""
    rays, up = camera.compute_ray_directions(), compute_up_vector(0)
    smooth_normals = estimate_baseline_normals(depth_m, rays, 10).reshape(-1, 3)
    for tolerance in np.radians([45] * 5 + [15] * 5):
        alignment = abs(smooth_normals @ up)
        sign = (alignment < np.sin(tolerance)) * 1.0 - (alignment > np.cos(tolerance))
        eigenvector = np.linalg.eigh((smooth_normals.T * sign) @ smooth_normals)[1][:, 0]
        up = eigenvector * np.sign(eigenvector @ up)
    height_cm = 100 * depth_m * (rays @ up)
    height_cm -= height_cm.min() if height_cm.min() <= -90 else -130
    angle = np.degrees(np.arccos(np.clip(estimate_baseline_normals(depth_m, rays, 3) @ up, -1, 1)))
    channels = np.stack([310 / np.maximum(depth_m, 1), height_cm, angle + 38], axis=-1)
    return np.rint(channels).clip(0, 255).astype(np.uint8)


def measure_median_ms(function: Callable[..., object], *arguments: object) -> float:
    return 1e3 * float(
        np.median([measure_cpu_seconds(functools.partial(function, *arguments))[0] for _ in range(9)])
    )


def report_speed(depth_m: np.ndarray) -> None:
    rows = []
    for width in (320, 640, 1280):
        camera = NYU_CAMERA.scale_to_size(width)
        depth = np.array(Image.fromarray(depth_m).resize((width, camera.height), Image.Resampling.NEAREST))
        baseline_ms, viewsel_ms = (
            measure_median_ms(encode, depth, camera) for encode in (encode_baseline_hha, encode_hha)
        )
        normals, rng = estimate_normals(depth, camera), np.random.default_rng(0)
        sensor_ms = measure_median_ms(simulate_sensor, depth, normals, camera, KINECT, rng)
        rows.append(
            [
                f"{width}x{camera.height}",
                f"{baseline_ms:.0f}",
                f"{viewsel_ms:.1f}",
                f"{baseline_ms / viewsel_ms:.0f}x",
                f"{sensor_ms:.1f}",
            ]
        )
    print_table(["Size", "HHA in NumPy, ms", "viewsel, ms", "Speedup", "Sensor, ms"], rows)


def report_agreement(depth_m: np.ndarray, raw_m: np.ndarray, expected: np.ndarray) -> None:
    rows = []
    for name, encode in (("viewsel", encode_hha), ("NumPy", encode_baseline_hha)):
        channels = (encode(depth_m, NYU_CAMERA) - expected.astype(float)).reshape(-1, 3).T
        rows.append(
            [name, *(f"{abs(difference).mean():.2f} ({difference.mean():+.2f})" for difference in channels)]
        )
    print_table(["Mean absolute (and signed) difference", "Disparity", "Height, cm", "Angle, degrees"], rows)
    valid_region, normals = np.s_[45:471, 41:601], estimate_normals(depth_m, NYU_CAMERA)
    simulated_m = np.array(
        [
            simulate_sensor(depth_m, normals, NYU_CAMERA, KINECT, np.random.default_rng(seed))[valid_region]
            for seed in range(20)
        ]
    )
    print(
        f"Holes inside margins: {np.mean(raw_m[valid_region] == 0):.1%} real, "
        f"{np.mean(simulated_m == 0):.1%} modelled\n"
    )


def report_gravity_accuracy() -> None:
    scenes, camera, rng = Builtin(count=20, seed=1), NYU_CAMERA.scale_to_size(160), np.random.default_rng(1)
    tilts = (-20, 0, 15, 30, 45, 60, 75, 90)
    successes_by_tilt: dict[int, list[list[bool]]] = {tilt: [] for tilt in tilts}
    for scene_id in scenes.scene_ids():
        [storey] = scenes.load(scene_id).storeys
        packed, (x0, y0, x1, y1) = pack_storey(storey), storey.rooms[0].floor.bounds
        for tilt in tilts * 5:
            min_height_m, max_height_m = (1.1, 1.7) if tilt < 45 else (1.6, 2.3)
            position = rng.uniform(
                (x0 + 0.7, y0 + 0.7, min_height_m), (x1 - 0.7, y1 - 0.7, max_height_m), (1, 3)
            )
            angles = rng.uniform(0, 360), rng.normal(tilt, 3), rng.normal(0, 3)
            [pose] = make_poses(position, *np.radians(angles)[:, None])
            view = rasterise_facets(packed, pose, camera)
            if np.median(view.depth_m) > 1:
                depth_m = simulate_sensor(view.depth_m, view.normal[view.facet], camera, KINECT, rng)
                up_vectors = (estimate_geometry(depth_m, camera, tilt_hint).up for tilt_hint in (None, tilt))
                successes_by_tilt[tilt].append(
                    [up @ pose[2, :3] > np.cos(np.radians(5)) for up in up_vectors]
                )
    success_rates = np.array([np.mean(successes, axis=0) for successes in successes_by_tilt.values()]).T
    names = "Up within 5 degrees", "The same, given `tilt_deg`"
    rows = [[name, *(f"{rate:.0%}" for rate in row)] for name, row in zip(names, success_rates, strict=True)]
    print_table(["Tilt, degrees", *map(str, tilts)], rows)


def main() -> None:
    threadpool_limits(1)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "directory",
        type=Path,
        help="contains hha.png, and depth_filled.png and depth_raw.png in units of 0.1 mm",
    )
    directory = parser.parse_args().directory
    filled, raw, expected = (
        np.asarray(Image.open(directory / f"{name}.png")) for name in ("depth_filled", "depth_raw", "hha")
    )
    depth_m = (filled / 1e4).astype(np.float32)
    report_speed(depth_m)
    report_agreement(depth_m, raw / 1e4, expected)
    report_gravity_accuracy()


if __name__ == "__main__":
    main()
