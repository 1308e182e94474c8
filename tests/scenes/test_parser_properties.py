"""Property tests of the OBJ and PLY parsers: a corrupt file gives a valid model or a UserError."""

import faulthandler
import itertools
import re
import struct
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scenes.samples import write_ply
from viewsel.errors import UserError
from viewsel.scenes.files.looks import file_look
from viewsel.scenes.files.models import load_model

TIMEOUT_S = 300  # includes compiling the kernels
VERTICES = [(0, 0, 0), (2, 0, 0), (2, 2, 0), (1, 0.5, 0), (0, 2, 0)]
CONCAVE_FACE = [0, 1, 2, 3, 4]
OBJ = (
    b"mtllib a.mtl\no a\nv 0 0 0 1 0 0\nv 2 0 0 0 1 0\nv 2 2 0 0 0 1\nv 1 .5 0 1 1 0\nv 0 2e0 0 0 1 1\r\n"
    b"vt 0 0\nvt 1 1\nusemtl m\nf 1/1 2/2 \\\n3/1 4/2 5/1 # concave\ng b\nf -1//1 -2//1 -3//1\n"
)
TOKENS = [
    *b"0 -1 3 255 1.5 nan inf -inf 1e200 1e999 2147483648 99999999999999999999 / \\ # f v vt o".split(),
    *b"element property list vertex face char int64 float double O ascii binary_big_endian".split(),
    *(b"", b"\n", b"\r", b"\\\n", b"\0", b"\xff\xff\xff\xff", b"\x7f\xff\xff\x7f"),
]
FILE_INDICES = itertools.count()


@pytest.fixture(autouse=True)
def timeout():
    """End the process if a parser hangs. A signal handler cannot interrupt a compiled kernel."""
    faulthandler.dump_traceback_later(TIMEOUT_S, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture(
    scope="module",
    params=[
        "obj",
        *map(
            "-".join,
            itertools.product(("ascii", "binary_little_endian", "binary_big_endian"), ("uniform", "ragged")),
        ),
    ],
)
def valid_file(request, tmp_path_factory):
    """An OBJ file, or a PLY file with equal or different face sizes, which take separate code paths."""
    directory = tmp_path_factory.mktemp("meshes")
    if request.param == "obj":
        (directory / "valid.obj").write_bytes(OBJ)
        return directory / "valid.obj"
    encoding, layout = request.param.split("-")
    faces = [CONCAVE_FACE, CONCAVE_FACE if layout == "uniform" else [0, 1, 2]]
    colours = {channel: range(5) for channel in ("red", "green", "blue")}
    return write_ply(directory / "valid.ply", VERTICES, faces, colours, {"label": [1, 2]}, encoding)


@st.composite
def mutate_bytes(draw, data):
    """Replace up to three tokens or byte ranges of `data`, and optionally truncate it."""
    for _ in range(draw(st.integers(1, 3))):
        spans = [token.span() for token in re.finditer(rb"[^\s/]+", data)]
        byte_ranges = st.tuples(st.integers(0, len(data)), st.integers(0, 4))
        start, end = draw(st.sampled_from(spans[::-1]) | byte_ranges.map(lambda pair: (pair[0], sum(pair))))
        same_size = st.binary(min_size=end - start, max_size=end - start)
        data = data[:start] + draw(st.sampled_from(TOKENS) | same_size) + data[end:]
    return data[: draw(st.none() | st.integers(0, len(data)))]


def assert_loads_or_is_rejected(valid_file, data):
    path = valid_file.with_stem(str(next(FILE_INDICES)))  # a new path, so that no cache applies
    path.write_bytes(data)
    try:
        model = load_model(path)
    except UserError as error:
        assert path.name in str(error)
        return
    assert model.vertices.shape[1:] == model.triangles.shape[1:] == (3,)
    assert np.isfinite(model.vertices).all()
    assert 0 <= model.triangles.min() <= model.triangles.max() < len(model.vertices)
    appearance = file_look(path, path.parent)
    surface = appearance.surface
    assert surface.uv is None or surface.uv.shape == (len(model.triangles), 3, 2)
    assert surface.vertex_colours is None or surface.vertex_colours.shape == model.vertices.shape
    if surface.material_indices is not None:
        assert len(surface.material_indices) == len(model.triangles)
        assert surface.material_indices.max() < len(appearance.materials)


def test_every_truncation_loads_or_is_rejected(valid_file):
    assert len(load_model(valid_file).triangles) in (4, 6)
    data = valid_file.read_bytes()
    for size_bytes in range(len(data) + 1):
        assert_loads_or_is_rejected(valid_file, data[:size_bytes])


def test_every_number_replaced_by_an_extreme_value_loads_or_is_rejected(valid_file):
    data = valid_file.read_bytes()
    for token in re.finditer(rb"-?\d+", data):
        for number in (b"-1", b"nan", b"1e199", b"2147483648"):
            assert_loads_or_is_rejected(valid_file, data[: token.start()] + number + data[token.end() :])


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(data=st.data())
def test_mutated_file_loads_or_is_rejected(valid_file, data):
    assert_loads_or_is_rejected(valid_file, data.draw(mutate_bytes(valid_file.read_bytes())))


@pytest.mark.parametrize(
    ("encoding", "face_properties", "body", "cause"),
    [
        ("ascii", ["list uchar int vertex_indices"], b"0 " * 9 + b"4 0 1 2 nan", "out of range"),
        (
            "binary_little_endian",
            ["list uchar int vertex_indices", "list int64 int extra"],
            bytes(36) + struct.pack("<B3iq", 3, 0, 1, 2, 0) + struct.pack("<B4iq", 4, 0, 1, 2, 0, 2**40),
            "list length",
        ),
        ("binary_little_endian", ["list O int vertex_indices"], b"\x01" * 64, "not numeric"),
    ],
    ids=["nan_index", "huge_list", "object_type"],
)
def test_ply_with_invalid_lists_is_rejected(tmp_path, encoding, face_properties, body, cause):
    header = [
        "ply",
        f"format {encoding} 1.0",
        "element vertex 3",
        *(f"property float {axis}" for axis in "xyz"),
    ]
    header.append(f"element face {1 if encoding == 'ascii' else 2}")
    header += [*(f"property {declaration}" for declaration in face_properties), "end_header", ""]
    (tmp_path / "a.ply").write_bytes("\n".join(header).encode() + body)
    with pytest.raises(UserError, match=cause):
        load_model(tmp_path / "a.ply")
