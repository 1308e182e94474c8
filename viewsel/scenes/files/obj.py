"""Parser for OBJ files: geometry, object names, texture coordinates and vertex colours.

Parsing is one compiled pass over the bytes. General-purpose loaders parse a file that mixes triangles and
quads line by line, which takes longer than searching the room for views.
"""

import re

import numpy as np

from viewsel.jit import kernel, leaf_kernel
from viewsel.scenes.files.parts import MeshPart, split_model, strip_material_suffix
from viewsel.scenes.files.polygons import repeat_per_triangle, triangulate_faces
from viewsel.scenes.storey import Model

_V, _F, _O, _G, _E, _MINUS, _PLUS, _POINT, _ZERO, _HASH, _SLASH, _BACKSLASH, _LF, _CR, _SPACE = (
    b"vfoge-+.0#/\\\n\r "
)
_T, _U, _M = b"tum"
_MATERIAL_STATEMENT = re.compile(rb"usemtl[ \t]+([^\r\n]+)")
_LOWER_CASE_BIT = 0x20
_POWERS_OF_TEN = 10.0 ** np.arange(309)


def parse_obj(data: bytes) -> Model:
    """Return all faces as one model. Raises ValueError for a truncated or malformed file."""
    return ParsedObj(data).model


def parse_obj_parts(data: bytes) -> list[MeshPart]:
    """Return one part per `o` statement, or per `g` name if there are fewer than two `o` statements."""
    obj = ParsedObj(data)
    part_indices, names, groups = obj.assign_parts()
    materials = {name.decode(errors="replace").strip() for name in set(_MATERIAL_STATEMENT.findall(data))}
    return [
        MeshPart(
            model, (names[index],), groups=groups, stems=(strip_material_suffix(names[index], materials),)
        )
        for index, model in split_model(obj.model, part_indices)
    ]


class ParsedObj:
    """A parsed OBJ file: its model, each face corner's vertex index, and each face's corner count."""

    def __init__(self, data: bytes) -> None:
        # Pad the text, because the kernels look ahead without bounds checks.
        self.text = text = data.removeprefix(b"\xef\xbb\xbf") + b"\n\n\n"
        vertices, self.corners, self.face_sizes, self._statements, error_offset = _scan_geometry(
            np.frombuffer(text, np.uint8)
        )
        if error_offset >= 0:
            line = text[error_offset : error_offset + 60].splitlines()[0].decode(errors="replace")
            raise ValueError(
                f"line {text.count(_LF, 0, error_offset) + 1:,} has a missing or non-finite number: {line!r}"
            )
        self.model = triangulate_faces(vertices.copy(), self.corners, self.face_sizes)
        if not data[-1:].isspace() and (self.face_sizes[-1] < 3 or self.corners.max() < len(vertices) - 1):
            raise ValueError("the file is truncated: its last line has no newline, and faces are missing")

    def assign_parts(self) -> tuple[np.ndarray, tuple[str, ...], tuple[str, ...]]:
        """Return each triangle's part index (T,), the part names, and the enclosing object's name, if any."""
        statements = [
            (self.text[start], face, self.text[start + 1 : end].decode(errors="replace").strip())
            for face, start, end in self._statements.tolist()
        ]
        objects = [(face, name) for keyword, face, name in statements if keyword == _O]
        groups = [(face, name) for keyword, face, name in statements if keyword == _G]
        by_object = len(objects) > 1 or not groups
        first_faces, names = zip((0, ""), *(objects if by_object else groups), strict=True)
        index_by_name = dict(zip(names, range(len(names)), strict=True))
        run_parts = range(len(names)) if by_object else [index_by_name[name] for name in names]
        part_indices = repeat_per_triangle(
            np.repeat(run_parts, np.diff([*first_faces, len(self.face_sizes)])), self.face_sizes
        )
        return part_indices, names, () if by_object else tuple(name for _, name in objects)


def scan_surface_attributes(obj: ParsedObj) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Parse the attributes that only materials need, in a second pass over the text.

    Returns (N, 2) texture coordinates; each corner's index into them, or -1; (V, 3) vertex colours, empty
    unless every vertex has one; and (M, 3) statements: for each line that may name an object, group or
    material, the number of preceding faces and the line's start and end offsets.
    """
    uv, uv_indices = np.empty((len(obj.text) // 3, 2), np.float32), np.full(len(obj.corners), -1, np.int32)
    colours = np.empty((len(obj.model.vertices), 3), np.float32)
    statements = np.empty((len(obj.text) // 2, 3), np.int32)
    uv_count, colour_count, statement_count = _fill_surface_attributes(
        np.frombuffer(obj.text, np.uint8), uv, uv_indices, colours, statements
    )
    return (
        uv[:uv_count].clip(-1e6, 1e6),
        uv_indices,
        colours[: colour_count * (colour_count == len(colours))],
        statements[:statement_count],
    )


@kernel
def _scan_geometry(text: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """Return vertices, corners, face sizes, `o` and `g` statements, and an invalid line's offset, or -1."""
    # Allocate for the worst case of this text length. Pages that are never written use no memory.
    vertices, statements = np.empty((len(text) // 8 + 1, 3)), np.empty((len(text) // 2, 3), np.int32)
    corners, face_sizes = np.empty(len(text) // 2, np.int32), np.empty(len(text) // 2, np.int32)
    vertex_count, corner_count, face_count, statement_count, error_offset = _fill_geometry(
        text, vertices, corners, face_sizes, statements
    )
    return (
        vertices[:vertex_count],
        corners[:corner_count],
        face_sizes[:face_count],
        statements[:statement_count],
        error_offset,
    )


@leaf_kernel
def _fill_geometry(
    text: np.ndarray,
    vertices: np.ndarray,
    corners: np.ndarray,
    face_sizes: np.ndarray,
    statements: np.ndarray,
) -> tuple[int, int, int, int, int]:
    """Fill the output arrays. Return their four row counts, and an invalid line's offset, or -1."""
    vertex_count = corner_count = face_count = statement_count = offset = 0
    while offset < len(text) - 3:
        start = offset = _skip_blanks(text, offset)
        keyword = text[offset] if text[offset + 1] <= _SPACE else 0
        if keyword == _V:  # a weight or a colour may follow the three coordinates
            offset += 1
            for axis in range(3):
                vertices[vertex_count, axis], offset = _parse_number(text, _skip_blanks(text, offset))
                if offset < 0 or text[offset] > _SPACE:
                    return vertex_count, corner_count, face_count, statement_count, start
            vertex_count += 1
        elif keyword == _F:
            first_corner, offset = corner_count, _skip_blanks(text, offset + 1)
            while not _is_line_end(text[offset]) and text[offset] != _HASH:
                index, offset = _parse_number(text, offset)
                if offset < 0 or abs(index) > 2e9 or (text[offset] > _SPACE and text[offset] != _SLASH):
                    return vertex_count, corner_count, face_count, statement_count, start
                corners[corner_count] = int(index) - 1 if index >= 0 else vertex_count + int(index)
                corner_count += 1
                # Skip the texture and normal indices.
                while text[offset] > _SPACE and text[offset] != _BACKSLASH:
                    offset += 1
                offset = _skip_blanks(text, offset)
            face_sizes[face_count] = corner_count - first_corner
            face_count += 1
        while not _is_line_end(text[offset]):
            offset += 1
        if keyword in (_O, _G):
            statements[statement_count, 0], statements[statement_count, 1], statements[statement_count, 2] = (
                face_count,
                start,
                offset,
            )
            statement_count += 1
        offset += 1
    return vertex_count, corner_count, face_count, statement_count, -1


@leaf_kernel
def _fill_surface_attributes(
    text: np.ndarray, uv: np.ndarray, uv_indices: np.ndarray, colours: np.ndarray, statements: np.ndarray
) -> tuple[int, int, int]:
    """Fill the output arrays, visiting the same vertices and corners that `_fill_geometry` has validated."""
    uv_count = vertex_count = corner_count = face_count = statement_count = offset = 0
    while offset < len(text) - 3:
        start = offset = _skip_blanks(text, offset)
        keyword = text[offset] if text[offset + 1] <= _SPACE else 0
        if keyword == _V:
            offset += 1
            for column in range(6):
                value, end = _parse_number(text, _skip_blanks(text, offset))
                if end < 0 or vertex_count == len(colours):
                    break
                colours[vertex_count, column % 3], offset = value, end
                vertex_count += column == 5
        elif keyword == _F:
            offset = _skip_blanks(text, offset + 1)
            while not _is_line_end(text[offset]) and text[offset] != _HASH and corner_count < len(uv_indices):
                offset = _parse_number(text, offset)[1]
                if offset < 0:
                    return uv_count, vertex_count, statement_count
                index, end = _parse_number(text, offset + 1) if text[offset] == _SLASH else (0.0, -1)
                if end >= 0 and abs(index) < 2e9:
                    uv_indices[corner_count] = int(index) - 1 if index >= 0 else uv_count + int(index)
                corner_count += 1
                while text[offset] > _SPACE and text[offset] != _BACKSLASH:
                    offset += 1
                offset = _skip_blanks(text, offset)
            face_count += 1
        elif text[offset] == _V and text[offset + 1] == _T and text[offset + 2] <= _SPACE:
            end = offset + 2
            for axis in range(2):
                uv[uv_count, axis], end = (
                    _parse_number(text, _skip_blanks(text, end)) if end >= 0 else (0.0, -1)
                )
            uv_count += 1
        while not _is_line_end(text[offset]):
            offset += 1
        if text[start] in (_O, _G, _U, _M):
            statements[statement_count, 0], statements[statement_count, 1], statements[statement_count, 2] = (
                face_count,
                start,
                offset,
            )
            statement_count += 1
        offset += 1
    return uv_count, vertex_count, statement_count


@leaf_kernel
def _is_line_end(byte: int) -> bool:
    return byte in (_LF, _CR)


@leaf_kernel
def _skip_blanks(text: np.ndarray, offset: int) -> int:
    """Return the offset after the spaces, tabs and backslash line continuations at `offset`."""
    while True:
        if text[offset] == _BACKSLASH and _is_line_end(text[offset + 1]) and offset < len(text) - 5:
            offset += 3 if text[offset + 1] == _CR and text[offset + 2] == _LF else 2
        elif text[offset] <= _SPACE and not _is_line_end(text[offset]):
            offset += 1
        else:
            return offset


@leaf_kernel
def _parse_number(text: np.ndarray, offset: int) -> tuple[float, int]:
    """Parse the decimal number at `offset`. Return it and its end offset, which is -1 if it is not finite."""
    is_negative = text[offset] == _MINUS
    offset += is_negative or text[offset] == _PLUS
    mantissa = digit_count = exponent = 0
    in_fraction = False
    while _ZERO <= text[offset] <= _ZERO + 9 or (text[offset] == _POINT and not in_fraction):
        if text[offset] == _POINT:
            in_fraction = True
        elif mantissa < 10**17:
            mantissa, digit_count, exponent = (
                10 * mantissa + text[offset] - _ZERO,
                digit_count + 1,
                exponent - in_fraction,
            )
        else:
            exponent += not in_fraction
        offset += 1
    if text[offset] | _LOWER_CASE_BIT == _E:
        sign, power = -1 if text[offset + 1] == _MINUS else 1, 0
        offset += 1 + (sign < 0 or text[offset + 1] == _PLUS)
        while _ZERO <= text[offset] <= _ZERO + 9:
            power, offset = min(10 * power + text[offset] - _ZERO, 9999), offset + 1
        exponent += sign * power
    if digit_count == 0 or exponent > 200:
        return 0.0, -1
    value = (
        mantissa * _POWERS_OF_TEN[exponent]
        if exponent >= 0
        else mantissa / _POWERS_OF_TEN[min(-exponent, 308)]
    )
    return -value if is_negative else value, offset
