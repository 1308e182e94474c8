"""Measure views per second for each layer at 640x480, and compare the rasteriser with moderngl.

Times include writing the images. Each room has four views, and is lit and uploaded once for all of them,
as in a run. moderngl's depth and label are timed with the meshes already uploaded, and only the instances
in the frustum are drawn.
"""

import dataclasses
import functools
import io
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image

from benchmarks.harness import build_target, iterate_rooms, measure_cpu_seconds, parse_job, print_table
from viewsel.frames.sensor import KINECT
from viewsel.frames.writer import get_image_path, write_image
from viewsel.render.gl.context import get_renderer_name
from viewsel.render.gl.geometry import GeometryPass
from viewsel.render.gl.scene import GlScene
from viewsel.render.layers import RenderContext, RoomRenderer
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_views
from viewsel.render.settings import Layer
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.storey import Room

type RoomViews = tuple[PreparedStorey, Room, np.ndarray]  # the array holds (V, 4, 4) poses


def render_room(
    render_context: RenderContext, room_views: RoomViews, layers: list[str]
) -> list[list[np.ndarray]]:
    prepared_storey, room, poses = room_views
    appearances = [
        resolve_appearance(instance) for instance in prepared_storey.storey.instances if "rgb" in layers
    ]
    with RoomRenderer(render_context, prepared_storey, "", room, appearances) as renderer:
        return [list(renderer.render_layers(pose, layers)) for pose in poses]


def write_views(views: list[list[np.ndarray]], layers: list[str], directory: Path) -> int:
    paths = [
        get_image_path(directory, layer, str(view_index))
        for view_index in range(len(views))
        for layer in layers
    ]
    for path, pixels in zip(paths, (pixels for images in views for pixels in images), strict=True):
        write_image(path, pixels, "0" * 32)
    return sum(path.stat().st_size for path in paths)


def write_with_pillow(views: list[list[np.ndarray]], layers: list[str]) -> None:
    for images in views:
        for layer, pixels in zip(layers, images, strict=True):
            Image.fromarray(pixels).save(io.BytesIO(), "jpeg" if layer == "rgb" else "png")


def time_layers(render_context: RenderContext, rooms: list[RoomViews], layers: list[str]) -> list[str]:
    render_room(render_context, rooms[0], layers)
    totals = np.zeros(4)
    for room_views in rooms:
        render_s, views = measure_cpu_seconds(
            functools.partial(render_room, render_context, room_views, layers)
        )
        with tempfile.TemporaryDirectory() as directory:
            write_s, size_bytes = measure_cpu_seconds(
                functools.partial(write_views, views, layers, Path(directory))
            )
        totals += (
            render_s,
            write_s,
            measure_cpu_seconds(functools.partial(write_with_pillow, views, layers))[0],
            size_bytes,
        )
    render_s, write_s, pillow_s, size_bytes = totals / sum(len(poses) for *_, poses in rooms)
    name = ", ".join(layers) + " with a Kinect" * bool(render_context.sensor)
    times = [f"{1e3 * seconds:.1f}" for seconds in (render_s, write_s, pillow_s)]
    return [
        name,
        *times,
        f"{write_s / render_s:.2f}",
        f"{size_bytes / 1e3:.0f}",
        f"{1 / (render_s + write_s):.0f}",
    ]


def compare_with_moderngl(render_context: RenderContext, rooms: list[RoomViews]) -> list[str]:
    totals: defaultdict[str, float] = defaultdict(float)
    for prepared_storey, _, poses in rooms:
        with GlScene(
            prepared_storey.storey, prepared_storey.packed, render_context.camera, render_context.gpu
        ) as gl_scene:
            geometry = GeometryPass(gl_scene, normals=False)

            def render_gl_labels(
                pose: np.ndarray,
                gl: GeometryPass = geometry,
                prepared_storey: PreparedStorey = prepared_storey,
            ) -> np.ndarray:
                return prepared_storey.labels.take(gl.draw_view(pose)[1])

            def render_numba_labels(
                pose: np.ndarray, prepared_storey: PreparedStorey = prepared_storey
            ) -> np.ndarray:
                return prepared_storey.labels.take(
                    rasterise_views(prepared_storey.packed, pose[None], render_context.camera).instance[0]
                )

            for pose in poses:
                totals["equal"] += np.mean(render_gl_labels(pose) == render_numba_labels(pose))
                totals["gl"] += measure_cpu_seconds(functools.partial(render_gl_labels, pose))[0]
                totals["numba"] += measure_cpu_seconds(functools.partial(render_numba_labels, pose))[0]
                totals["views"] += 1
    gl_s, numba_s, equal_fraction = (totals[key] / totals["views"] for key in ("gl", "numba", "equal"))
    return [
        get_renderer_name(render_context.gpu),
        f"{gl_s * 1e3:.1f}",
        f"{numba_s * 1e3:.1f}",
        f"{gl_s / numba_s:.1f}x",
        f"{equal_fraction:.2%}",
    ]


def main() -> None:
    job = parse_job(__doc__, "scenes.count=12")
    target = build_target(job)
    rooms = [
        (prepared_storey, room, search.rescore_best(search.score_coarse()).cam_to_world[:4])
        for prepared_storey, room, search in iterate_rooms(job, target)
    ]
    render_context = RenderContext(
        target.prior.camera.scale_to_size(job.render.width or 640, job.render.height), gpu=job.render.gpu
    )
    layer_sets = [*([layer] for layer in get_args(Layer)), ["depth", "label"], list(job.render.layers)]
    rows = [time_layers(render_context, rooms, layers) for layers in layer_sets]
    rows.append(time_layers(dataclasses.replace(render_context, sensor=KINECT), rooms, ["depth"]))
    print_table(
        [
            "Layers",
            "Rendering, ms",
            "Writing, ms",
            "Pillow's default, ms",
            "Writing / rendering",
            "kB",
            "Views per second",
        ],
        rows,
    )
    print_table(
        ["OpenGL", "moderngl, ms", "viewsel, ms", "Speedup", "Equal labels"],
        [compare_with_moderngl(render_context, rooms)],
    )


if __name__ == "__main__":
    main()
