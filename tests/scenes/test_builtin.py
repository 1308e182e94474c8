import dataclasses
import itertools
import zipfile
from collections import Counter, defaultdict
from random import Random

import numpy as np
import pytest
import shapely

from tests.scenes.samples import STEP_OBJ, make_meshes, write_mesh
from viewsel.classes import NYU40
from viewsel.errors import UserError
from viewsel.render.rays import RayCaster, import_open3d
from viewsel.scenes.builtin.layout import RoomLayout
from viewsel.scenes.builtin.shapes import VARIANT_COUNT, build_shape, load_shape
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.builtin.specs import load_data_file, load_palette, load_piece_specs, load_room_types
from viewsel.scenes.labels import compute_instance_labels
from viewsel.scenes.mixed import MixedSource

SOFT_CLASSES = {"bed", "sofa", "chair", "ottoman"}  # classes and names that objects may sink into
ALLOWED_INTERSECTIONS = [
    *({"wall", name} for name in ("door", "window", "wall")),
    {"door", "floor"},
    {"sink", "counter"},
    *({"chair", name} for name in ("table", "desk", "clothes")),
    *({"person", name} for name in ("chair", "sofa", "table", "desk")),
]


def load_storeys(source):
    return [source.load(scene_id).storeys[0] for scene_id in source.scene_ids()]


@pytest.fixture(scope="module")
def rooms():
    return load_storeys(Builtin(count=200))


def find_instances(storey, class_name):
    """Return the instances of `class_name` in the camera room."""
    members = (storey.instances[index] for index in storey.rooms[0].members)
    return [instance for instance in members if instance.class_name == class_name]


def count_triangles(storey):
    return sum(len(instance.model.triangles) for instance in storey.instances)


def compute_gap_m(a, b):
    return np.maximum(a.world_bounds[0] - b.world_bounds[1], b.world_bounds[0] - a.world_bounds[1]).max()


def test_room_depends_on_seed_but_not_on_count():
    name = Builtin().scene_ids()[3]
    digests = [source.load(name).digest for source in (Builtin(count=5), Builtin(count=900), Builtin(seed=1))]
    assert digests[0] == digests[1] != digests[2]


def test_specs_reference_only_defined_pieces_palettes_and_shapes():
    steps = [
        step
        for spec in (*load_room_types().values(), *load_piece_specs().values())
        for step in getattr(spec, "steps", None) or spec.brings
    ]
    assert {name for step in steps for name in step.put} == set(load_piece_specs())
    for piece in load_piece_specs().values():
        assert piece.class_name in NYU40 and all(map(load_palette, piece.colours))
        assert all(build_shape(name).paint.max() < len(piece.colours) for name in piece.shapes), piece.name
    shapes = load_data_file("shapes")["shapes"]
    included = {name for parts in shapes.values() for part in parts for name in np.ravel(part.get("use", []))}
    assert included | {name for piece in load_piece_specs().values() for name in piece.shapes} == set(shapes)
    assert {name for spec in load_room_types().values() for name in spec.neighbours} <= set(load_room_types())


def test_only_random_shapes_have_variants():
    def count_variants(name):
        return len({load_shape(name, variant).model.digest for variant in range(VARIANT_COUNT)})

    assert [count_variants(name) for name in ("table_legs", "person", "bed_divan")] == [1, 8, 8]


def test_class_factors_and_size_scale_change_the_layout():
    def measure_bedrooms(**options):
        room_type = load_room_types()["bedroom"]
        layouts = [RoomLayout(room_type, Random(seed), {}, **options) for seed in range(25)]
        for layout in layouts:
            layout.run_steps(room_type.steps)
        classes = [placed.piece.class_name for layout in layouts for placed in layout.placed_pieces]
        return classes.count("bag"), np.mean([layout.plan.size_m for layout in layouts])

    (bag_count, side_m), (scaled_bag_count, scaled_side_m) = (
        measure_bedrooms(),
        measure_bedrooms(size_scale=1.2, class_factors={"bag": 0.1}),
    )
    assert scaled_bag_count < bag_count / 3 and scaled_side_m == pytest.approx(1.2 * side_m)


def test_all_types_shapes_and_classes_occur(rooms, prior):
    assert {storey.rooms[0].type for storey in rooms} == set(load_room_types())
    assert {len(storey.rooms[0].floor.exterior.coords) - 1 for storey in rooms} == {4, 6}
    counts = Counter(name for storey in rooms for name in NYU40 if find_instances(storey, name))
    # A frame shows only part of a room, so a class's fraction of rooms should exceed its fraction of frames.
    ratios = np.array([counts[name] for name in NYU40]) / len(rooms) / prior.frame_fractions
    assert (ratios > 0.7).all() and (ratios < 6).all(), dict(zip(NYU40, ratios, strict=True))
    assert 10_000 < np.mean([count_triangles(storey) for storey in rooms]) < 40_000


def test_sizes_and_colours_vary_and_models_are_shared(rooms):
    sofas = [instance for storey in rooms for instance in find_instances(storey, "sofa")]
    assert len({instance.colours for instance in sofas}) > 40
    assert 20 < len({instance.model for instance in sofas}) < 0.7 * len(sofas)
    assert np.std([np.ptp(instance.world_bounds, axis=0).max() for instance in sofas]) > 0.1


def test_related_furniture_is_adjacent(rooms):
    checks = defaultdict(list)
    for storey in rooms:
        for name, neighbour_class, max_gap_m in (
            ("bed", "wall", 0.18),
            ("night_stand", "bed", 0.12),
            ("counter", "cabinet", 0.02),
        ):
            checks[name] += [
                min(compute_gap_m(a, b) for b in find_instances(storey, neighbour_class)) < max_gap_m
                for a in find_instances(storey, name)
            ]
        for parent_name, name in (("bed", "pillow"), ("bookshelf", "books"), ("dining_table", "chair")):
            members = (storey.instances[index] for index in storey.rooms[0].members)
            parents = [instance for instance in members if instance.name == parent_name]
            checks[parent_name, name] += [
                any(compute_gap_m(a, b) < 0.15 for b in find_instances(storey, name)) for a in parents
            ]
    for name, results in checks.items():
        assert len(results) > 10 and np.mean(results) > 0.97, name


def test_rooms_are_closed_and_doors_and_windows_have_wall_openings(rooms):
    rng = np.random.default_rng(0)
    for storey in rooms[:30]:
        eye = [*storey.rooms[0].floor.point_on_surface().coords[0], 2.2]
        rays = np.hstack([np.tile(eye, (3000, 1)), rng.normal(size=(3000, 3))])
        assert RayCaster(storey).cast_rays(rays)[1].all()
        shell = dataclasses.replace(
            storey, instances=tuple(wall for wall in find_instances(storey, "wall") if wall.shell)
        )
        for instance in find_instances(storey, "door") + find_instances(storey, "window"):
            if instance.name in ("open_door", "ajar_door"):
                continue
            normal = 0.2 * instance.to_world[:3, 1] / np.linalg.norm(instance.to_world[:3, 1])
            distance = RayCaster(shell).cast_rays(
                np.array([[*(instance.world_bounds.mean(axis=0) + normal), *(-5 * normal)]])
            )[0]
            assert distance == 0 or distance > 1


def test_doorways_lead_to_furnished_rooms_that_get_no_cameras(rooms):
    doorway_count = 0
    for storey in rooms[:40]:
        [room] = storey.rooms
        scenery = [instance for index, instance in enumerate(storey.instances) if index not in room.members]
        doorways = [
            wall for wall in find_instances(storey, "wall") if wall.name in ("doorway", "open_archway")
        ]
        floors = [instance for instance in scenery if instance.name == "floor"]
        assert len(floors) == len(doorways) and sum(not instance.shell for instance in scenery) >= 3 * len(
            floors
        )
        assert not any(
            room.floor.contains(shapely.Point(item.world_bounds.mean(axis=0)[:2])) for item in scenery
        )
        shell = RayCaster(
            dataclasses.replace(storey, instances=tuple(i for i in storey.instances if i.shell))
        )
        for doorway in doorways:
            outwards = -doorway.to_world[:3, 1] / np.linalg.norm(doorway.to_world[:3, 1])
            distance = shell.cast_rays(np.array([[*doorway.world_bounds.mean(axis=0), *outwards]]))[0]
            assert distance == 0 or distance > 1.2  # 0: the ray leaves through a window
        doorway_count += len(doorways)
    assert doorway_count > 15


def assert_physically_plausible(storey):
    """Assert with Open3D that no objects intersect and that contacts connect every object to the shell."""
    open3d, instances = import_open3d(), storey.instances
    casters, samples = [], []
    for instance in instances:
        casters.append(open3d.t.geometry.RaycastingScene())
        casters[-1].add_triangles(
            instance.compute_world_vertices().astype(np.float32), instance.model.triangles.astype(np.uint32)
        )
        corners = instance.compute_world_triangles()
        samples.append(
            np.concatenate([instance.compute_world_vertices(), corners.mean(axis=1)]).astype(np.float32)
        )
    low, high = np.array([instance.world_bounds for instance in instances]).transpose(1, 0, 2)
    gaps_m = np.maximum(low[:, None] - high, low - high[:, None]).max(axis=2)
    touching = defaultdict(set)
    for (i, a), (j, b) in itertools.permutations(enumerate(instances), 2):
        if a.shell or gaps_m[i, j] > 0.03:
            continue
        is_soft = bool({a.class_name, b.class_name, a.name, b.name} & SOFT_CLASSES)
        if casters[j].compute_distance(samples[i]).numpy().min() < (0.03 if is_soft else 0.015):
            touching[i].add(j), touching[j].add(i)
        # Objects that only touch are separated by at least one of eight small translations.
        shifts = np.array(list(itertools.product((-1, 1), repeat=3))) * (
            0.004,
            0.004,
            0.12 if is_soft else 0.006,
        )
        start, edge = (
            a.compute_world_triangles(),
            np.roll(a.compute_world_triangles(), 1, axis=1) - a.compute_world_triangles(),
        )
        rays = (np.concatenate([start + shift, edge], axis=2).astype(np.float32) for shift in shifts)
        intersects = all(
            casters[j].test_occlusions(shifted_rays, tfar=1).numpy().any() for shifted_rays in rays
        )
        may_intersect = {a.class_name, b.class_name} in ALLOWED_INTERSECTIONS or {a.name, b.name} == {
            "hanging_clothes",
            "clothes_rail",
        }
        assert may_intersect or not intersects, (a.name, b.name)
    supported = [i for i, instance in enumerate(instances) if instance.shell]
    for i in supported:
        supported += touching[i] - set(supported)
    assert [instance.name for i, instance in enumerate(instances) if i not in supported] == []


@pytest.mark.slow
@pytest.mark.parametrize("type_name", load_room_types())
def test_no_object_floats_or_intersects(type_name):
    for storey in load_storeys(Builtin(count=2, types=type_name)):
        assert_physically_plausible(storey)


def test_catalogue_rooms_are_plausible_and_have_about_120_000_triangles(furniture):
    furnished = load_storeys(Builtin(count=80, furniture=furniture))
    assert 85_000 < np.mean([count_triangles(storey) for storey in furnished]) < 140_000
    assert {instance.class_name for storey in furnished for instance in storey.instances} == set(NYU40)
    small_models = {
        instance.model
        for storey in furnished
        for instance in storey.instances
        if instance.name not in load_piece_specs() and np.ptp(instance.world_bounds, axis=0).max() < 0.6
    }
    assert len(small_models) > 80
    for storey in furnished[:4]:
        assert_physically_plausible(storey)


def test_catalogue_model_keeps_its_size_and_faces_the_room(tmp_path):
    with zipfile.ZipFile(tmp_path / "custom.sh3f", "w") as archive:
        rows = "name#1=Bed\nmodel#1=/m/a.obj\nwidth#1=160\ndepth#1 = 200\nheight#1=100\n"
        archive.writestr("PluginFurnitureCatalog.properties", rows)
        archive.writestr("m/a.obj", STEP_OBJ)
    beds = [
        (storey, instance)
        for storey in load_storeys(Builtin(count=20, types="bedroom", furniture=tmp_path))
        for instance in storey.instances
        if instance.name == "Bed"
    ]
    assert len(beds) > 3
    for storey, instance in beds:
        post_top = instance.compute_world_vertices()[instance.model.vertices[:, 1] == 1].mean(axis=0)
        assert (
            post_top[2] == pytest.approx(1, abs=0.05)
            and storey.rooms[0].floor.exterior.distance(shapely.Point(post_top[:2])) < 0.4
        )
    (tmp_path / "custom.sh3f").write_bytes(b"PK")
    with pytest.raises(UserError, match=r"custom\.sh3f"):
        Builtin(furniture=tmp_path).scene_ids()


def test_props_are_placed_unscaled_on_floors_and_furniture(tmp_path, rooms):
    write_mesh(tmp_path / "shoes/left.obj", make_meshes({"a": [(5, 5, 5, 5.1, 5.25, 5.08)]}))
    write_mesh(tmp_path / "widget/deep/a.glb", make_meshes({"a": [(0, 0, 0, 0.1, 0.1, 0.08)]}))
    heights = []
    for storey, without_props in zip(load_storeys(Builtin(count=6, props=tmp_path)), rooms, strict=False):
        first_prop_index = len(without_props.instances)
        assert [(instance.name, instance.colours) for instance in storey.instances[:first_prop_index]] == [
            (instance.name, instance.colours) for instance in without_props.instances
        ]
        assert len(storey.instances) == first_prop_index + 8
        heights += [instance.world_bounds[:, 2] for instance in storey.instances[first_prop_index:]]
        expected_labels = [
            1 if instance.name == "shoes" else 2 for instance in storey.instances[first_prop_index:]
        ]
        assert (
            compute_instance_labels(storey.instances, ["Shoes", "otherprop"])[first_prop_index:].tolist()
            == expected_labels
        )
        assert_physically_plausible(storey)
    assert (
        np.ptp(heights, axis=1) == pytest.approx(0.08) and 0.2 < np.mean(np.min(heights, axis=1) > 0.05) < 0.7
    )


def test_invalid_props_fail_when_scenes_are_listed(tmp_path):
    path = write_mesh(tmp_path / "shoe/a.obj", make_meshes({"a": [(0, 0, 0, 100, 250, 80)]}))
    with pytest.raises(UserError, match=r"a\.obj is 250 m long.*props_unit"):
        Builtin(props=tmp_path).scene_ids()
    assert Builtin(props=tmp_path, props_unit="mm").scene_ids()
    with pytest.raises(UserError, match="named after its class"):
        Builtin(props=path.parent).scene_ids()


@pytest.mark.parametrize(
    ("name", "file_type", "scale"),
    [("a.stl", "stl", 1000), ("a.STL", "stl_ascii", 1000), ("a.stl", "stl", 1), ("a.off", "off", 1)],
)
def test_stl_and_off_props_are_read_with_z_up(tmp_path, name, file_type, scale):
    (tmp_path / "router").mkdir()
    [mesh] = make_meshes({"a": [(0, 0, 0, 0.2, 0.1, 0.05)]}, np.eye(3), scale).values()
    mesh.export(tmp_path / "router" / name, file_type)
    source = Builtin(count=1, props=tmp_path)
    prop = load_storeys(source)[0].instances[-1]
    assert (prop.name, np.ptp(prop.world_bounds[:, 2])) == ("router", pytest.approx(0.05))
    assert MixedSource(a=source, b=Builtin(), c=source).list_extra_classes() == ("router",)


def test_label_table_renames_the_class_of_a_prop(tmp_path):
    for name in ("acme_router", "shoe", "wrapper"):
        write_mesh(tmp_path / name / "a.obj", make_meshes({"a": [(0, 0, 0, 0.1, 0.2, 0.1)]}))
    (table := tmp_path / "t.csv").write_text("name,class\nacme_router,router\nshoe,otherprop\nwrapper,void\n")
    assert Builtin(props=tmp_path, labels=table).list_extra_classes() == ("router",)


def test_unsupported_prop_files_are_named(tmp_path, capsys):
    write_mesh(tmp_path / "shoe/a.obj", make_meshes({"a": [(0, 0, 0, 0.1, 0.2, 0.1)]}))
    for name in ("a.mtl", "a.JPG", "LICENSE", "b.fbx", "c.step"):
        (tmp_path / "shoe" / name).touch()
    Builtin(props=tmp_path).scene_ids()
    assert "skipped 2 files in scenes.props: shoe/b.fbx, shoe/c.step;" in capsys.readouterr().err


def test_truncated_stl_prop_is_rejected(tmp_path):
    (tmp_path / "router").mkdir()
    (tmp_path / "router/a.stl").write_bytes(make_meshes()["Gizmo"].export(file_type="stl")[:-20])
    with pytest.raises(UserError, match=r"a\.stl"):
        Builtin(props=tmp_path).scene_ids()
