"""Parser for PLY files: the mesh with its vertex and face properties. Faces may differ in corner count."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from viewsel.jit import kernel
from viewsel.scenes.files.polygons import repeat_per_triangle, triangulate_faces
from viewsel.scenes.storey import Model, check_triangle_count

# For a list property `p`, column `p` has all items concatenated, and column `p#` has the list lengths.
type Columns = dict[str, np.ndarray]

_DTYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "float": "f4", "double": "f8",
}  # fmt: skip
_BYTE_ORDERS: dict[str, Literal["=", "<", ">"]] = {
    "ascii": "=",
    "binary_little_endian": "<",
    "binary_big_endian": ">",
}
_COLOUR_PROPERTIES = (
    ("red", "green", "blue"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
    ("r", "g", "b"),
)
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?ply\s(.*?)\bend_header[ \t]*\r?\n", re.DOTALL)


@dataclass(frozen=True)
class PlyMesh:
    model: Model
    vertex_properties: Columns  # (V,) each
    triangle_properties: Columns  # (T,) each


@dataclass(frozen=True)
class _Property:
    name: str
    item_dtype: np.dtype
    length_dtype: np.dtype | None  # None unless the property is a list


def parse_ply(data: bytes) -> PlyMesh:
    """Parse an ASCII or binary PLY file. Raises ValueError for a truncated or malformed file."""
    if not (header := _HEADER.match(data[: 2**20])):
        raise ValueError("the file has no PLY header")
    encoding, elements = _parse_header(header[1].decode(errors="replace"))
    body = np.frombuffer(data, np.uint8, offset=header.end())
    if encoding == "ascii":  # convert to doubles, and parse those as a binary file
        body = np.fromstring(data[header.end() :], sep=" ").view(np.uint8)
    tables = {}
    for name, row_count, properties in elements:
        tables[name], size_bytes = _read_element(body, row_count, properties)
        body = body[size_bytes:]
    vertex, face = tables.get("vertex", {}), tables.get("face", {})
    index_properties = [name for name in ("vertex_indices", "vertex_index") if f"{name}#" in face]
    if not index_properties:
        raise ValueError("the file has no faces; a point cloud must be meshed first")
    face_sizes = face[f"{index_properties[0]}#"].astype(np.int64)
    model = triangulate_faces(
        np.stack([vertex[axis] for axis in "xyz"], axis=1), face[index_properties[0]], face_sizes
    )
    scalars = [name for name in face if name[-1] != "#" and f"{name}#" not in face]
    return PlyMesh(model, vertex, {name: repeat_per_triangle(face[name], face_sizes) for name in scalars})


def get_vertex_colours(ply: PlyMesh) -> np.ndarray | None:
    """Return the (V, 3) vertex colours in the file's dtype and range, or None if there are none."""
    for names in _COLOUR_PROPERTIES:
        if all(name in ply.vertex_properties for name in names):
            return np.stack([ply.vertex_properties[name] for name in names], axis=1)
    return None


def _parse_header(text: str) -> tuple[str, list[tuple[str, int, list[_Property]]]]:
    encoding = "ascii"
    elements: list[tuple[str, int, list[_Property]]] = []

    def get_dtype(type_name: str) -> np.dtype:
        dtype = np.dtype("f8" if encoding == "ascii" else _DTYPES.get(type_name, type_name))
        if dtype.kind not in "biuf":  # NumPy would read the bytes of type `O` as pointers
            raise ValueError(f"property type {type_name} is not numeric")
        return dtype.newbyteorder(_BYTE_ORDERS[encoding])

    for line in text.splitlines():
        match line.split():
            case ["format", encoding, _]:
                pass
            case ["element", name, row_count]:
                check_triangle_count(int(row_count) // (3 if name != "face" else 1))
                elements.append((name, int(row_count), []))
            case ["property", "list", length_type, item_type, name]:
                elements[-1][2].append(_Property(name, get_dtype(item_type), get_dtype(length_type)))
            case ["property", item_type, name]:
                elements[-1][2].append(_Property(name, get_dtype(item_type), None))
    return encoding, elements


def _read_element(body: np.ndarray, row_count: int, properties: list[_Property]) -> tuple[Columns, int]:
    """Return the columns of the first `row_count` rows of `body`, and the size of those rows in bytes."""
    if row_count <= 0 or not properties:
        return {}, 0
    # Fast path: if every list is as long as in the first row, the rows form one structured array.
    fields: list[tuple[str, np.dtype, tuple[int, ...]]] = []
    for prop in properties:
        shape: tuple[int, ...] = ()
        if prop.length_dtype is not None:
            shape = (int(_read_values(body, np.array([np.dtype(fields).itemsize]), prop.length_dtype)[0]),)
            fields.append((f"{prop.name}#", prop.length_dtype, ()))
        fields.append((prop.name, prop.item_dtype, shape))
    size_bytes = row_count * np.dtype(fields).itemsize
    if size_bytes <= len(body):
        rows = body[:size_bytes].view(fields)
        if all((rows[name] == rows[name][0]).all() for name, _, _ in fields if name[-1] == "#"):
            return {name: rows[name].reshape(-1) for name, _, _ in fields}, size_bytes
    return _read_ragged_element(body, row_count, properties)


def _read_ragged_element(
    body: np.ndarray, row_count: int, properties: list[_Property]
) -> tuple[Columns, int]:
    layout = [
        (prop.item_dtype.itemsize, 0, 0) if prop.length_dtype is None else
        (prop.item_dtype.itemsize, prop.length_dtype.itemsize, prop.length_dtype.byteorder == ">")
        for prop in properties
    ]  # fmt: skip
    starts = _find_property_offsets(body, min(row_count, len(body)), np.array(layout))
    if len(starts) <= row_count * len(properties):
        raise ValueError("the file is truncated")
    columns = {}
    for index, prop in enumerate(properties):
        offsets = starts[index : -1 : len(properties)]
        if prop.length_dtype is not None:
            lengths = columns[f"{prop.name}#"] = _read_values(body, offsets, prop.length_dtype).astype(
                np.int64
            )
            # The kernel infers a length's dtype from its size, which is wrong for types such as int64.
            list_bytes = starts[index + 1 :: len(properties)] - offsets - prop.length_dtype.itemsize
            if (lengths != list_bytes // prop.item_dtype.itemsize).any():
                raise ValueError(f"property {prop.name} has an invalid or unsupported list length")
            list_offsets = (
                offsets
                + prop.length_dtype.itemsize
                - (np.cumsum(lengths) - lengths) * prop.item_dtype.itemsize
            )
            offsets = np.repeat(list_offsets, lengths) + np.arange(lengths.sum()) * prop.item_dtype.itemsize
        columns[prop.name] = _read_values(body, offsets, prop.item_dtype)
    return columns, int(starts[-1])


def _read_values(body: np.ndarray, offsets: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return the values of type `dtype` at the (N,) byte `offsets` of `body`."""
    if offsets.max(initial=0) + dtype.itemsize > len(body):
        raise ValueError("the file is truncated")
    return np.ndarray((len(body) - dtype.itemsize + 1,), dtype, body, strides=(1,))[offsets]


@kernel
def _find_property_offsets(body: np.ndarray, row_count: int, layout: np.ndarray) -> np.ndarray:
    """Return the byte offset of each property of each row, then the end; empty if `body` is too short.

    Each row of the (P, 3) `layout` has a property's item size in bytes, the size of its length field (0 for a
    scalar), and whether that field is big-endian.
    """
    starts = np.zeros(min(row_count * len(layout), len(body)) + 1, np.int64)
    for index in range(len(starts) - 1):
        item_bytes, length_bytes, is_big_endian = layout[index % len(layout)]
        offset, length = starts[index], 1
        if offset + length_bytes > len(body):
            return starts[:0]
        if length_bytes == 8:  # converted from an ASCII file
            length = int(body[offset : offset + 8].view(np.float64)[0])
        elif length_bytes:
            length = 0
            for byte in range(length_bytes):
                length = length << 8 | body[offset + (byte if is_big_endian else length_bytes - 1 - byte)]
        starts[index + 1] = offset + length_bytes + length * item_bytes
        if not 0 <= length <= len(body) or starts[index + 1] > len(body):
            return starts[:0]
    return starts
