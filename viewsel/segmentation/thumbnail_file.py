"""The file next to a model that holds the fingerprints of its training frames, with their thumbnails.

Thumbnails reveal image content, so they are kept out of the model file, which users share.
"""

import contextlib
from pathlib import Path

import numpy as np
import torch

from viewsel.errors import UserError
from viewsel.segmentation.fingerprints import FINGERPRINT_DTYPE, Fingerprints
from viewsel.segmentation.provenance import Provenance
from viewsel.storage.ownership import check_replaceable
from viewsel.training.tensor_files import load_tensors, read_metadata, save_tensors

THUMBNAIL_FILE, _KIND = "thumbnails.safetensors", "thumbnails"


def check_thumbnail_file(model_path: Path) -> None:
    """Raise `OverwriteError` if `save_thumbnails` would replace a file that viewsel did not write."""
    check_replaceable(model_path.with_name(THUMBNAIL_FILE), lambda path: read_metadata(path, _KIND))


def save_thumbnails(model_path: Path, provenance: Provenance) -> None:
    tensors = {
        layer: torch.tensor(values.view(np.uint8)) for layer, values in provenance.fingerprints.items()
    }
    save_tensors(model_path.with_name(THUMBNAIL_FILE), _KIND, tensors, {"model_key": provenance.key})


def load_thumbnails(model_path: Path, model_key: str) -> Fingerprints | None:
    """Return the fingerprints next to `model_path`, unless they are missing, damaged or of another model."""
    with contextlib.suppress(UserError, TypeError, ValueError):
        tensors, metadata = load_tensors(model_path.with_name(THUMBNAIL_FILE), _KIND)
        if metadata.get("model_key") == model_key:
            return {layer: tensor.numpy().copy().view(FINGERPRINT_DTYPE) for layer, tensor in tensors.items()}
    return None
