"""The exports of the models in an output directory, which must not outlive those models."""

from pathlib import Path

from viewsel.console import print_message
from viewsel.export.directory import ExportDirectory
from viewsel.hashing import compute_digest

ONNX_FILE = "model.onnx"
ORIENTER_ONNX_FILE = "orienter.onnx"  # in a directory that also holds a segmentation model
_EXPORT_DIRECTORY = "export"
_MANIFEST_FILE = ".viewsel-models"  # apart from that of a run's exports, which depend on its views
_MODEL_FILES = ("model.safetensors", "orienter.safetensors")


def list_model_paths(out: Path) -> list[Path]:
    """Return the files of the segmentation model and of the orientation model in `out`, where they exist."""
    return [path for name in _MODEL_FILES if (path := out / name).is_file()]


def open_model_exports(out: Path) -> ExportDirectory:
    """Return the export directory of `out`, after removing what was exported from other models."""
    key = compute_digest(*(path.read_bytes() for path in list_model_paths(out)))
    exports = ExportDirectory(out / _EXPORT_DIRECTORY, key, _MANIFEST_FILE)
    paths = [path for name in exports.list_files(("",)) if (path := exports.root / name).exists()]
    exports.remove_stale_files()
    for path in paths:
        if not path.exists():
            print_message(f"Removed {path}, which held an earlier model; `viewsel export` writes it again.")
        elif not exports.list_files((path.name,)):
            print_message(f"Note: {path} was edited and is kept, but it holds an earlier model.")
    return exports


def remove_stale_model_exports(out: Path) -> None:
    """Remove the exports of earlier models. Call this after saving a model in `out`."""
    if (out / _EXPORT_DIRECTORY / _MANIFEST_FILE).exists():
        open_model_exports(out)
