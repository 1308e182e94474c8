import numpy as np
import pytest
import shapely
import trimesh

from tests.scenes.samples import write_ply
from viewsel.errors import UserError
from viewsel.scenes.files.access import MAX_FILE_BYTES
from viewsel.scenes.files.models import load_model
from viewsel.scenes.files.obj import parse_obj
from viewsel.scenes.files.ply import parse_ply

SQUARE = b"v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"


def test_real_files_agree_with_trimesh(data):
    files = [*data.glob("suncg/*/*/*.obj"), *data.glob("scenenet/**/*.obj")]
    assert len(files) > 40
    for file in files:
        model = load_model(file)
        actual = trimesh.Trimesh(model.vertices, model.triangles, process=False)
        expected = trimesh.load_mesh(file, process=False, skip_materials=True)
        assert len(actual.faces) == len(expected.faces)
        np.testing.assert_allclose(actual.bounds, expected.bounds)
        assert actual.area == pytest.approx(expected.area, rel=0.02)


@pytest.mark.parametrize(
    "text",
    [
        SQUARE + b"f 1 2 3 4",
        SQUARE + b"f 1 2\nl 1 3\nf 1 2 3 4\n",
        (SQUARE + b"f 1 2 3 4\n").replace(b"\n", b"\r"),
        SQUARE + b"vt 0 0\nvn 0 0 1\nf  1/1/1 2/1/1 3/1/1\n\tf 1//1 3//1 4//1 # last\n",
        SQUARE + b"f -4 -3 -2\nv 9 9 9\nf -5 3 -2\n",
        SQUARE + b"f 1 2 \\\n3 4\n",
        SQUARE.replace(b"\n", b" 0.5 0.5 0.5\n") + b"f 1 2 3 4\n",
        b"\xef\xbb\xbf" + (SQUARE + b"o caf\xe9\nf 1 2 3 4\n").replace(b"\n", b"\r\n"),
    ],
)
def test_obj_syntax_variants_parse_to_the_same_square(text):
    model = parse_obj(text)
    assert model.triangles.tolist() == [[0, 1, 2], [0, 2, 3]]
    assert model.vertices[:4].tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    "text",
    [
        b"",
        SQUARE,
        SQUARE + b"f 1 2",
        SQUARE + b"f 1 2 9",
        SQUARE + b"f 1 2 -9",
        SQUARE + b"f 0 1 2",
        SQUARE + b"f 1 2 x",
        b"v 0 nan 0\n" + SQUARE + b"f 1 2 3",
        b"v 0 0\n" + SQUARE + b"f 1 2 3",
        b"v 0,5 0 0\n" + SQUARE + b"f 1 2 3",
    ],
)
def test_error_names_the_malformed_file(tmp_path, text):
    (tmp_path / "bad.obj").write_bytes(text)
    with pytest.raises(UserError, match=r"bad\.obj"):
        load_model(tmp_path / "bad.obj")


def test_oversized_file_is_rejected_before_reading(tmp_path):
    with (tmp_path / "huge.obj").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(UserError, match="larger than"):
        load_model(tmp_path / "huge.obj")


def test_number_parsing_matches_python_float():
    rng = np.random.default_rng(0)
    values = rng.normal(size=900) * 10.0 ** rng.integers(-20, 9, 900)
    tokens = [
        number_format.format(value)
        for value, number_format in zip(values, ["{}", "{:.4f}", "{:+E}", "{:.25f}"] * 225, strict=True)
    ]
    text = "".join(f"v {' '.join(tokens[start : start + 3])}\n" for start in range(0, 900, 3)) + "f 1 2 3\n"
    np.testing.assert_allclose(
        parse_obj(text.encode()).vertices.ravel(), list(map(float, tokens)), rtol=1e-15
    )


@pytest.mark.parametrize("seed", range(20))
def test_triangulation_preserves_area_of_concave_face(seed):
    rng = np.random.default_rng(seed)
    corner_count = rng.integers(4, 12)
    angles = (np.arange(corner_count) + rng.uniform(0, 0.9, corner_count)) * 2 * np.pi / corner_count
    polygon = rng.uniform(0.1, 1, (corner_count, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    points = polygon @ np.linalg.qr(rng.normal(size=(3, 3)))[0][:2]
    text = (
        "".join(f"v {x} {y} {z}\n" for x, y, z in points)
        + f"f {' '.join(map(str, range(1, corner_count + 1)))}\n"
    )
    model = parse_obj(text.encode())
    assert trimesh.Trimesh(model.vertices, model.triangles).area == pytest.approx(
        shapely.Polygon(polygon).area, rel=2e-3
    )


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize(
    "faces", [[[0, 1, 2, 3], [0, 1, 4], [1, 2, 4]], [[0, 1, 4], [0, 1, 2, 3], [1, 2, 4]], [[0, 1, 2, 3]] * 3]
)
def test_ply_faces_of_any_size_keep_their_labels(tmp_path, encoding, faces):
    vertices = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0.5, 0.5, 1]]
    ply = parse_ply(
        write_ply(
            tmp_path / "a.ply", vertices, faces, {"v": range(5)}, {"f": [7, 8, 300]}, encoding
        ).read_bytes()
    )
    fans = [
        ([face[0], *face[index : index + 2]], label)
        for face, label in zip(faces, [7, 8, 300], strict=True)
        for index in range(1, len(face) - 1)
    ]
    assert list(zip(ply.model.triangles.tolist(), ply.triangle_properties["f"].tolist(), strict=True)) == fans
    assert ply.model.vertices.tolist() == vertices and ply.vertex_properties["v"].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("name", ["a.obj", "a.ply", "text.ply"])
def test_corrupt_file_yields_model_or_error_with_file_name(tmp_path, name):
    faces = [[0, 1, 2, 3], [0, 1, 2]] * 4
    write_ply(tmp_path / "a.ply", np.eye(4)[:, :3], faces)
    write_ply(tmp_path / "text.ply", np.eye(4)[:, :3], faces, encoding="ascii")
    (tmp_path / "a.obj").write_bytes(SQUARE + b"o a\nf 1/1 2/1 \\\n3/1 4/1\nf -1 -2 -3\n")
    original, rng, rejected_count = (tmp_path / name).read_bytes(), np.random.default_rng(0), 0
    for index in range(300):
        data = bytearray(original[: rng.integers(len(original)) + 1] if index % 3 == 0 else original)
        data[rng.integers(len(data))] = rng.choice(list(b"\0\xff-9e \n\\"))
        (path := tmp_path / f"{index}{name}").write_bytes(data)
        try:
            assert np.isfinite(load_model(path).bounds).all()
        except UserError as error:
            rejected_count += path.name in str(error)
    assert 100 < rejected_count < 300


def test_triangle_limit_is_checked_from_the_header(tmp_path):
    (tmp_path / "a.ply").write_text("ply\nformat ascii 1.0\nelement face 900000000\nend_header\n")
    with pytest.raises(UserError, match="over 30,000,000 triangles"):
        load_model(tmp_path / "a.ply")
