import numpy as np
import pytest

from tests.orientation.samples import CHAIR, decode_pixels, render_views, write_chair
from viewsel import UserError
from viewsel.orientation.meshes import find_meshes, normalize_mesh, split_held_out
from viewsel.scenes.files.off import parse_off
from viewsel.scenes.storey import Model

LEVEL_VIEW_OVERRIDES = "orient=randlight", "orient.synthesis.azimuths=4", "orient.synthesis.elevation_deg=0"


def measure_top_positions(mesh, top_fraction):
    """Return, per azimuth, the mean x of the object in the top `top_fraction` of the image (0 is left)."""
    positions = {}
    for render in render_views(mesh.load(), 4, *LEVEL_VIEW_OVERRIDES):
        pixels = decode_pixels(render)
        positions[render.azimuth_deg] = np.nonzero(pixels[: int(top_fraction * len(pixels))] < 225)[
            1
        ].mean() / len(pixels)
    return positions


@pytest.mark.parametrize(
    ("name", "right", "front", "up", "explicit_axes"),
    [
        ("chair/train/chair_0001.off", "-x", "-y", "z", False),
        ("loose.off", "-x", "-y", "z", False),
        ("03001627/1a2b/model.obj", "z", "x", "y", False),
        ("03001627/1a2b/models/model_normalized.obj", "x", "-z", "y", False),
        ("mine/a.obj", "-x", "z", "y", True),
        ("mine/a.obj", "y", "x", "-z", True),
        ("mine/a.off", "z", "x", "y", True),
    ],
)
def test_azimuth_convention_holds_for_each_layout(tmp_path, name, right, front, up, explicit_axes):
    write_chair(tmp_path / name, right, front, up)
    [mesh] = find_meshes([tmp_path], *(up, front) * explicit_axes)
    post_positions = measure_top_positions(mesh, 0.2)
    # At 90 the chair faces image left, so its back is on the right.
    assert post_positions[90] > 0.8 and post_positions[270] < 0.2
    # It is not mirrored: seen from the front, its right side is on the left.
    assert post_positions[0] < 0.2 and post_positions[180] > 0.8


@pytest.mark.parametrize("layout", ["modelnet10", "shapenet-v1", "shapenet-v2"])
def test_real_chairs_face_image_left_at_90(data, layout):
    backs = [measure_top_positions(mesh, 0.2) for mesh in find_meshes([data / "chairs" / layout])[:4]]
    assert all(back[90] > 0.6 and back[270] < 0.4 for back in backs)


def test_built_in_chairs_face_image_left_at_90():
    assert all(measure_top_positions(mesh, 0.15)[90] > 0.6 for mesh in find_meshes(None)[:6])


@pytest.mark.parametrize(
    ("names", "axes", "expected_message"),
    [
        (["mine/model.obj"], (), "orient.up=y orient.front=-z"),
        (["a.obj"], ("y", "-y"), "up axis y and the front axis -y are parallel"),
        (["chair/train/a.off", "bed/train/a.off"], (), "2 categories"),
        (["03001627/a/model.obj", "02958343/a/model.obj"], (), "2 categories"),
    ],
)
def test_ambiguous_mesh_collections_are_rejected(tmp_path, names, axes, expected_message):
    for name in names:
        write_chair(tmp_path / name)
    with pytest.raises(UserError, match=expected_message):
        find_meshes([tmp_path], *axes)


def test_held_out_meshes_are_test_directory_or_every_tenth(tmp_path):
    for name in ("train/a.off", "train/b.off", "test/c.off"):
        write_chair(tmp_path / "chair" / name)
    assert [[mesh.path.stem for mesh in part] for part in split_held_out(find_meshes([tmp_path]))] == [
        ["a", "b"],
        ["c"],
    ]
    training_meshes, held_out_meshes = split_held_out(find_meshes(None))
    assert (len(training_meshes), len(held_out_meshes)) == (180, 20) and not set(training_meshes) & set(
        held_out_meshes
    )


def test_duplicate_triangles_and_unused_vertices_are_removed():
    vertices = np.vstack([CHAIR.vertices, CHAIR.vertices, [[900, 900, 900]]])
    doubled = Model(vertices, np.vstack([CHAIR.triangles, CHAIR.triangles[:, ::-1] + len(CHAIR.vertices)]))
    normalized, expected = normalize_mesh(doubled, "z", "y"), normalize_mesh(CHAIR, "z", "y")
    assert sum(len(part.triangles) for part in normalized.parts) == len(CHAIR.triangles)
    np.testing.assert_allclose(normalized.size_m, expected.size_m)


SQUARE_VERTICES = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n"


@pytest.mark.parametrize(
    "text",
    [
        f"OFF\n4 2 0\n{SQUARE_VERTICES}3 0 1 2\n3 0 2 3\n",
        f"OFF4 1 0\n{SQUARE_VERTICES}4 0 1 2 3",
        f"\ufeff# made by me\nOFF\n\n4 2 0 # counts\n{SQUARE_VERTICES}\n3 0 1 2 255 0 0\n3 0 2 3\n".replace(
            "\n", "\r\n"
        ),
        "COFF\n4 1 0\n" + SQUARE_VERTICES.replace("\n", " 9 9 9 255\n") + "4 0 1 2 3\n",
    ],
)
def test_off_format_variants_are_parsed(text):
    model = parse_off(text.encode())
    assert model.triangles.tolist() == [[0, 1, 2], [0, 2, 3]] and model.vertices[2].tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ply",
        f"OFF\n4 2 0\n{SQUARE_VERTICES}3 0 1 2\n",
        f"OFF\n4 1 0\n{SQUARE_VERTICES}3 0 1 7\n",
        f"OFF\n4 1 0\n{SQUARE_VERTICES}999999999 0\n",
    ],
)
def test_malformed_off_file_is_named_in_error(tmp_path, text):
    (tmp_path / "bad.off").write_text(text)
    with pytest.raises(UserError, match=r"bad\.off is not a usable mesh"):
        find_meshes([tmp_path])[0].load()
