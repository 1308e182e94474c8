"""The choice of a pretrained backbone. This module must not import torch: settings use it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from viewsel.errors import UserError
from viewsel.hashing import compute_digest

DEFAULT_BACKBONE = "vit_base_patch14_dinov2.lvd142m"
_WEIGHTS_FILE_NAMES = ("model.safetensors", "pytorch_model.bin")


@dataclass(frozen=True)
class BackboneSource:
    name: str  # of a timm model
    weights: Path | None = None  # a file, or a directory in the hub's layout; None: the hub's weights

    @cached_property
    def digest(self) -> str:
        """A digest of the name and of the content of `weights`."""
        return compute_digest(self.name, self.weights and find_weights_file(self.weights).read_bytes())


def find_weights_file(weights: Path) -> Path:
    weights_path = next(
        (path for path in (weights, *(weights / name for name in _WEIGHTS_FILE_NAMES)) if path.is_file()),
        None,
    )
    if not weights_path:
        raise UserError(
            f"{weights} is neither a weights file nor a directory that contains {_WEIGHTS_FILE_NAMES[0]}"
        )
    return weights_path
