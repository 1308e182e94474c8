"""Parser for MTL material files."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from viewsel.scenes.files.material_bindings import MaterialSpec, UvTransform
from viewsel.scenes.files.resolvers import FileResolver, resolve_reference
from viewsel.scenes.materials import Colour, Material, linear_to_srgb, to_colour

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_OPTION = re.compile(
    rf"-(?:(o|s|t|mm)((?:\s+{_NUMBER}){{1,3}})|(?:blend[uv]|cc|clamp|bm|boost|texres|imfchan|type|colorspace)\s+\S+)\s+",
    re.IGNORECASE,
)
# A lower opacity is treated as opaque: exporters confuse opacity with transparency, and the face appears in
# depth images either way.
_MIN_OPACITY = 0.02


@dataclass(frozen=True)
class MtlDefinition:
    """One `newmtl` block. `statements` maps each lower-case keyword to the text that follows it."""

    statements: Mapping[str, str]
    linear: bool  # Blender writes linear colours, and other programs sRGB
    directory: str  # of the MTL file, relative to the resolver's root

    @property
    def colour(self) -> Colour | None:
        if not (values := self._parse_numbers("kd")):
            return None
        channels = np.resize(values, 3) / (255 if max(values) > 2 else 1)
        return to_colour(linear_to_srgb(channels) if self.linear else channels)

    def to_spec(self, resolver: FileResolver, tinted: bool = False) -> MaterialSpec:
        """Convert the definition to a `MaterialSpec`, and look up its texture in `resolver`.

        A texture replaces `Kd` unless `tinted` is set: exporters write a grey or the texture's mean there.
        """
        texture_name, uv_transform = _parse_texture_statement(self.statements.get("map_kd", ""))
        if not texture_name and self.colour is None:
            return MaterialSpec()
        [opacity, *_] = self._parse_numbers("d") or [1 - value for value in self._parse_numbers("tr")] or [1]
        sharpness = math.log1p(max([0, *self._parse_numbers("ns")])) / math.log(200)
        is_specular = self.statements.get("illum") not in ("0", "1")
        material = Material(
            self.colour if self.colour and (tinted or not texture_name) else (1, 1, 1),
            opacity=min(opacity, 1) if opacity > _MIN_OPACITY else 1,
            gloss=is_specular * min(max([0, *self._parse_numbers("ks")]), 1) * min(sharpness, 1),
            glow=min(max([0, *self._parse_numbers("ke")]), 1),
        )
        return MaterialSpec(
            material,
            resolve_reference(resolver, texture_name, self.directory) if texture_name else None,
            uv_transform,
        )

    def _parse_numbers(self, keyword: str) -> list[float]:
        text = self.statements.get(keyword, "").partition("#")[0].lower().replace(",", ".")
        return [value for value in map(float, re.findall(_NUMBER, text)[:3]) if math.isfinite(value)]


def parse_mtl(data: bytes, directory: str) -> dict[str, MtlDefinition]:
    """Return the definitions by material name, in file order. Unrecognised statements are ignored."""
    definitions: dict[str, MtlDefinition] = {}
    statements: dict[str, str] = {}
    linear = b"blender" in data[:40].lower()
    for line in data.decode("utf-8-sig", errors="replace").splitlines():
        keyword, value, *_ = *line.strip().split(maxsplit=1), "", ""
        if keyword.lower() == "newmtl":
            definitions[value] = MtlDefinition(statements := {}, linear, directory)
        else:
            statements[keyword.lower()] = value
    return definitions


def _parse_texture_statement(text: str) -> tuple[str, UvTransform | None]:
    """Return the file name of a `map_Kd` statement, and the UV transform of its options, if any."""
    options: dict[str, list[float]] = {}
    offset = 0
    while option := _OPTION.match(text, offset):
        offset = option.end()
        if option[1]:
            options[option[1].lower()] = [float(token) for token in option[2].split()]
    (scale_u, scale_v), (offset_u, offset_v) = (
        [*options.get("s", ()), 1, 1][:2],
        [*options.get("o", ()), 0, 0][:2],
    )
    uv_transform = scale_u, 0, offset_u, 0, scale_v, offset_v
    return text[offset:], None if uv_transform == (1, 0, 0, 0, 1, 0) else uv_transform
