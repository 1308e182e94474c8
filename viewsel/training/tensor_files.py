"""Save and load tensors as safetensors files with JSON metadata. Loading executes no code from the file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from viewsel.errors import UserError
from viewsel.storage.atomic import write_atomically

FORMAT_VERSION = 1


def save_tensors(
    path: Path, kind: str, tensors: Mapping[str, torch.Tensor], metadata: Mapping[str, Any]
) -> None:
    """Write `tensors` and the JSON values `metadata`. `kind` is the file type, such as `segmenter`."""
    header = {"format": f"viewsel-{kind}", "format_version": FORMAT_VERSION, **metadata}
    cpu_tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(cpu_tensors, {"viewsel": json.dumps(header)}))


def read_metadata(path: Path, kind: str) -> dict[str, Any]:
    """Return the metadata of a file that `save_tensors` wrote, without reading its tensors."""
    if not path.is_file():
        raise UserError(f"{path} is not a file; give the path of a {kind} that viewsel saved")
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = json.loads((file.metadata() or {})["viewsel"])
        file_format, is_newer = metadata["format"], metadata["format_version"] > FORMAT_VERSION
    except safetensors.SafetensorError, KeyError, TypeError, ValueError:
        file_format, is_newer = None, False
    if file_format != f"viewsel-{kind}":
        raise UserError(
            f"{path} is damaged or is not a {kind} file that viewsel saved; move it, or give another path"
        )
    if is_newer:
        raise UserError(f"{path} is from a newer viewsel; upgrade viewsel to read it")
    return metadata


def load_tensors(path: Path, kind: str, prefix: str = "") -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """Return the tensors whose names start with `prefix`, and the metadata."""
    metadata = read_metadata(path, kind)
    with safetensors.safe_open(path, "pt") as file:
        names = file.keys()
        return {name: file.get_tensor(name) for name in names if name.startswith(prefix)}, metadata
