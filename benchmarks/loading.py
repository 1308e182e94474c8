"""Compare scene loading with trimesh, in CPU milliseconds per scene.

To time several sources, list them in `scenes=[...]`. Built-in rooms are also converted to OBJ, GLB and a
scan-like PLY, and loaded from those files.
"""

import functools
import io
import json
import statistics
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import trimesh

from benchmarks.harness import measure_cpu_seconds, parse_job, print_table, use_empty_node_cache
from viewsel.classes import NYU40
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.files.listing import get_collection_directory
from viewsel.scenes.files.models import clear_model_cache
from viewsel.scenes.front3d import Front3d
from viewsel.scenes.labels import compute_instance_labels
from viewsel.scenes.mesh.source import Meshes
from viewsel.scenes.mixed import MixedSource
from viewsel.scenes.source import SceneSource
from viewsel.scenes.suncg import Suncg
from viewsel.scenes.sweethome3d.source import SweetHome3d

REPEAT_COUNT = 5
CONVERTED_ROOM_COUNT = 4
SCAN_EDGE_M = 0.06


def load_with_trimesh(source: SceneSource, scene_id: str) -> None:
    """Read each mesh file of the scene once, without transforming or labelling anything."""
    fast_options: dict[str, Any] = {"process": False, "skip_materials": True}
    if isinstance(source, Meshes):
        trimesh.load_scene(
            get_collection_directory(source.path) / scene_id,
            split_objects=True,
            group_material=False,
            **fast_options,
        )
    elif isinstance(source, Suncg):
        house = json.loads((source.path / "house" / scene_id / "house.json").read_bytes())
        nodes = [node for level in house["levels"] for node in level["nodes"] if node["type"] == "Object"]
        files = {source.path / "object" / node["modelId"] / f"{node['modelId']}.obj" for node in nodes}
        for file in [*files, *(source.path / "room" / house["id"]).glob("*.obj")]:
            trimesh.load_scene(file, **fast_options)
    elif isinstance(source, Front3d):
        house = json.loads((source.path / "3D-FRONT" / f"{scene_id}.json").read_bytes())
        for mesh in house["mesh"]:
            trimesh.Trimesh(
                np.array(mesh["xyz"], float).reshape(-1, 3), np.reshape(mesh["faces"], (-1, 3)), process=False
            )
        for model in {furniture["jid"] for furniture in house["furniture"] if furniture.get("valid")}:
            if (file := source.path / "3D-FUTURE-model" / model / "raw_model.obj").exists():
                trimesh.load_scene(file, **fast_options)
    elif isinstance(source, SweetHome3d):
        archive = zipfile.ZipFile(get_collection_directory(source.path) / f"{scene_id}.sh3d")
        home = ElementTree.fromstring(archive.read("Home.xml"))
        for member in {furniture.attrib["model"] for furniture in home.iterfind(".//*[@model]")}:
            trimesh.load_scene(io.BytesIO(archive.read(member)), "obj", **fast_options)


def convert_rooms(rooms: Builtin, directory: Path) -> Iterator[tuple[str, SceneSource]]:
    for suffix in ("obj", "glb", "ply"):
        (directory / suffix).mkdir()
        for scene_id in rooms.scene_ids()[:CONVERTED_ROOM_COUNT]:
            [storey] = rooms.load(scene_id).storeys
            parts: Any = {
                f"{instance.class_name}_{index}": trimesh.Trimesh(
                    instance.compute_world_vertices(), instance.model.triangles, process=False
                )
                for index, instance in enumerate(storey.instances)
            }
            combined: Any = trimesh.Scene(parts)
            if suffix == "ply":
                subdivided = [part.subdivide_to_size(SCAN_EDGE_M, max_iter=20) for part in parts.values()]
                combined = trimesh.util.concatenate(subdivided)
                combined.vertex_attributes["label"] = np.repeat(
                    compute_instance_labels(storey.instances, NYU40),
                    [len(part.vertices) for part in subdivided],
                )
            combined.export(directory / suffix / f"{scene_id}.{suffix}")
        yield f"built-in as {suffix.upper()}", Meshes(directory / suffix, up="z")


def time_source(name: str, source: SceneSource) -> list[str]:
    scene_ids = source.scene_ids()

    def measure_ms(load: Callable[[str], object], scene_id: str) -> float:
        return 1000 * measure_cpu_seconds(lambda: load(scene_id))[0]

    def time_scene(scene_id: str) -> list[float]:
        with use_empty_node_cache():
            clear_model_cache()
            cold_ms = measure_ms(source.load, scene_id)
            clear_model_cache()
            node_cached_ms = measure_ms(source.load, scene_id)
            worker_cached_ms = measure_ms(source.load, scene_id)
        trimesh_ms = measure_ms(functools.partial(load_with_trimesh, source), scene_id)
        return [trimesh_ms, cold_ms, node_cached_ms, worker_cached_ms]

    scenes = [source.load(scene_id) for scene_id in scene_ids]  # also a warm-up
    triangle_count = statistics.mean(
        sum(len(instance.model.triangles) for storey in scene.storeys for instance in storey.instances)
        for scene in scenes
    )
    times_ms = np.median(
        [[time_scene(scene_id) for scene_id in scene_ids] for _ in range(REPEAT_COUNT)], axis=0
    )
    trimesh_ms, *viewsel_ms = times_ms.mean(axis=0)
    if isinstance(source, Builtin):
        print(
            f"The slowest of {len(scene_ids)} rooms of {name}: "
            f"{times_ms[:, 3].max():.1f} ms with cached models.\n"
        )
        return [name, f"{triangle_count:,.0f}", "", *(f"{ms:.1f}" for ms in viewsel_ms)]
    return [
        name,
        f"{triangle_count:,.0f}",
        f"{trimesh_ms:.1f}",
        *(f"{ms:.1f} ({trimesh_ms / ms:.1f}x)" for ms in viewsel_ms),
    ]


def main() -> None:
    scenes = parse_job(__doc__, "scenes.count=50").scenes
    sources = dict(scenes) if isinstance(scenes, MixedSource) else {type(scenes).__name__: scenes}
    with tempfile.TemporaryDirectory() as directory:
        for rooms in [source for source in sources.values() if isinstance(source, Builtin)][-1:]:
            sources |= dict(convert_rooms(rooms, Path(directory)))
        rows = [time_source(name, source) for name, source in sources.items()]
    print_table(["Source", "Triangles", "trimesh", "Cold", "Node cache", "Worker cache"], rows)


if __name__ == "__main__":
    main()
