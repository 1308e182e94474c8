"""Measure one process's memory while it renders one small view per room with both OpenGL passes."""

import numpy as np
import psutil

from benchmarks.harness import parse_job, print_table
from viewsel.camera import Intrinsics
from viewsel.candidates.standing import make_room_poses
from viewsel.classes import NYU40
from viewsel.prior.pose_distribution import Pose
from viewsel.render.gl.geometry import GeometryPass
from viewsel.render.gl.scene import GlScene
from viewsel.render.layers import RenderContext, RoomRenderer
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.floors import sample_floor_points


def main() -> None:
    job = parse_job(__doc__, "scenes.count=2000")
    render_context = RenderContext(Intrinsics(80, 60, 65, 65, 39.5, 29.5), gpu=job.render.gpu)
    rng = np.random.default_rng(0)
    scene_ids, memory_mb = job.scenes.scene_ids(), []
    for scene_id in scene_ids:
        storey = job.scenes.load(scene_id).storeys[0]
        prepared_storey, room = PreparedStorey(storey, NYU40), storey.rooms[0]
        [pose] = make_room_poses(
            room,
            sample_floor_points(room, 1, rng),
            np.array([1.5]),
            rng.uniform(0, 7, 1),
            np.array([15]),
            Pose(),
            rng,
        )
        with RoomRenderer(
            render_context,
            prepared_storey,
            scene_id,
            room,
            [resolve_appearance(instance) for instance in storey.instances],
        ) as renderer:
            list(renderer.render_layers(pose, ["rgb"]))
        with GlScene(storey, prepared_storey.packed, render_context.camera, render_context.gpu) as gl_scene:
            GeometryPass(gl_scene, normals=True).draw_view(pose)
        memory_mb.append(psutil.Process().memory_info().rss / 2**20)
    room_counts = [max(1, len(scene_ids) * eighths // 8) for eighths in (1, 2, 4, 6, 8)]
    print_table(
        ["Rooms", *(f"{count:,}" for count in room_counts)],
        [["MB", *(f"{memory_mb[count - 1]:.0f}" for count in room_counts)]],
    )


if __name__ == "__main__":
    main()
