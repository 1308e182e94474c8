"""The export of the models in an output directory to ONNX. Importing this module needs the train extra."""

from pathlib import Path

import torch

from viewsel.console import format_bytes, print_message
from viewsel.deployment.orienter import build_orienter_model
from viewsel.deployment.segmenter import build_segmenter_model
from viewsel.deployment.verification import (
    RUNTIME_ERRORS,
    measure_orienter_agreement,
    measure_segmenter_agreement,
)
from viewsel.errors import UserError
from viewsel.export.model_files import ONNX_FILE, ORIENTER_ONNX_FILE, list_model_paths, open_model_exports
from viewsel.orientation.predictor import load_orienter
from viewsel.prior.examples import ExampleFrames, Examples
from viewsel.segmentation.predictor import load_segmenter
from viewsel.segmentation.settings import MODEL_FILE

# This detects a wrong translation of an operator. A synthetic frame has many more near ties than a real one.
_MIN_AGREEMENT = 0.9


def write_onnx_models(out: Path, examples: Examples) -> Path:
    """Export each model in the locked directory `out`. Return the first file's path.

    `examples` gives the camera of a segmentation model that does not record one.
    """
    exports = open_model_exports(out)
    model_paths = dict(zip((ONNX_FILE, ORIENTER_ONNX_FILE), list_model_paths(out), strict=False))
    for name, path in model_paths.items():
        exports.check_unedited(name)
        print_message(f"Converting {path} to ONNX")
        try:
            model, agreement = (
                _convert_segmenter(path, examples) if path.name == MODEL_FILE else _convert_orienter(path)
            )
        except (torch.onnx.OnnxExporterError, *RUNTIME_ERRORS) as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
            raise UserError(
                f"the backbone of {path} has no ONNX form ({cause}); train with another"
            ) from error
        if agreement < _MIN_AGREEMENT:
            raise UserError(
                f"the ONNX form of {path} agrees with it on only {agreement:.1%} of the outputs for a "
                "synthetic frame, so it was not written; train with another backbone"
            )
        exports.write_file(name, model)
        print_message(f"Wrote {exports.root / name} ({format_bytes(len(model))}), checked in onnxruntime")
    return exports.root / ONNX_FILE


def _convert_segmenter(path: Path, examples: Examples) -> tuple[bytes, float]:
    """Return the serialised ONNX model and its agreement with the original."""
    segmenter = load_segmenter(path)
    if not (spec := segmenter.spec):
        if not isinstance(examples, ExampleFrames):
            raise UserError(
                f"{path} does not record the camera of its training frames; "
                "add examples=folder examples.path=FRAMES"
            )
        spec = examples.open_frames(include_unlabelled=True)[0]
    model = build_segmenter_model(segmenter, spec.camera, spec.distortion).SerializeToString()
    return model, measure_segmenter_agreement(model, segmenter, spec.camera, spec.distortion)


def _convert_orienter(path: Path) -> tuple[bytes, float]:
    predictor = load_orienter(path)
    model = build_orienter_model(predictor).SerializeToString()
    return model, measure_orienter_agreement(model, predictor)
