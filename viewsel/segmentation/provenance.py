"""The record, in a model file, of the data that the model was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from viewsel.errors import UserError
from viewsel.segmentation.fingerprints import DIGEST_DTYPE, Fingerprints, expand_digests, extract_digests

DIGEST_PREFIX = "frame_digests."  # of tensor names in a model file

# By source (`start`, `pretrain`, `finetune`), then by layer.
type DataDigests = dict[str, dict[str, str]]


@dataclass(frozen=True, eq=False)
class Provenance:
    key: str  # of the data, settings and code that produced the weights
    data_digests: DataDigests
    learned_classes: tuple[str, ...]  # the classes that had labelled pixels in training
    fingerprints: Fingerprints  # of all training frames, including those of the initial model

    def serialize(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
        """Return the tensors and the metadata for a model file. Users share it, so it gets no thumbnails."""
        tensors = {
            DIGEST_PREFIX + layer: torch.tensor(extract_digests(values).view(np.uint8))
            for layer, values in self.fingerprints.items()
        }
        entries = {"key": self.key, "data": self.data_digests, "learned_classes": self.learned_classes}
        return tensors, {"provenance": entries}


def deserialize_provenance(
    tensors: Mapping[str, torch.Tensor], metadata: Mapping[str, Any], path: Path
) -> Provenance | None:
    """Return the provenance in the contents of the model file at `path`, or None if it records none."""
    if not (entries := metadata.get("provenance")):
        return None
    try:
        fingerprints = {
            name.removeprefix(DIGEST_PREFIX): expand_digests(tensor.numpy().view(DIGEST_DTYPE))
            for name, tensor in tensors.items()
            if name.startswith(DIGEST_PREFIX)
        }
        return Provenance(entries["key"], entries["data"], tuple(entries["learned_classes"]), fingerprints)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path} is damaged: its provenance cannot be read") from error


def list_changed_sources(old: DataDigests, new: DataDigests) -> list[str]:
    """Return the sources that only one side has, or that differ in a layer that both sides used."""
    return [
        source
        for source in old | new
        if source not in old
        or source not in new
        or any(new[source].get(layer, digest) != digest for layer, digest in old[source].items())
    ]
