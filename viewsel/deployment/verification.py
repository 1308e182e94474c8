"""Running an exported model in onnxruntime, and comparing it with the original on a synthetic frame."""

import numpy as np
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from viewsel.camera import Intrinsics
from viewsel.frames.distortion import Distortion
from viewsel.orientation.predictor import OrientationPredictor
from viewsel.segmentation.inputs import resize_nearest
from viewsel.segmentation.predictor import Segmenter

RUNTIME_ERRORS = errors.Fail, errors.InvalidGraph, errors.NotImplemented, errors.RuntimeException
_BLOCK_GRID = (6, 8)  # rows and columns of the synthetic frame's coloured blocks
_BOX_COUNT = 8
_TOLERANCES = {"azimuth_deg": 1, "elevation_deg": 0.5, "confidence": 0.01}


def create_session(model: bytes, thread_count: int = 0) -> onnxruntime.InferenceSession:
    """Load the serialised `model` for the CPU. A `thread_count` of 0 uses all cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def predict_labels(session: onnxruntime.InferenceSession, rgb: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
    """Return the output `label` for a batch of frames. A layer that the model does not use is ignored."""
    layers = {"rgb": rgb, "depth_m": depth_m}
    return np.asarray(session.run(None, {spec.name: layers[spec.name] for spec in session.get_inputs()})[0])


def measure_segmenter_agreement(
    model: bytes, segmenter: Segmenter, camera: Intrinsics, distortion: Distortion | None
) -> float:
    """Return the fraction of a synthetic frame's pixels on which `model` and `segmenter` agree."""
    rgb = _create_colour_image((camera.height, camera.width))
    # A wall at 4 m above a floor 1.3 m below the camera, with blocks in front of them and with holes.
    depth_m = 1.3 / np.maximum(camera.compute_ray_directions()[..., 1], 1.3 / 4)
    depth_m = (np.where(rgb[..., 0] > 200, 0.7, 1) * depth_m * (rgb[..., 1] > 20)).astype(np.float32)
    expected = segmenter.label_values[segmenter.predict(depth_m, rgb, camera, distortion=distortion)]
    return float(np.mean(predict_labels(create_session(model), rgb[None], depth_m[None])[0] == expected))


def measure_orienter_agreement(model: bytes, predictor: OrientationPredictor) -> float:
    """Return the fraction of the outputs for boxes in a synthetic photo on which both models agree."""
    rgb, session = _create_colour_image((240, 320)), create_session(model)
    boxes = np.random.default_rng(0).uniform((0, 0, 170, 130), (150, 110, 320, 240), (_BOX_COUNT, 4))
    expected = predictor.predict_boxes(rgb, boxes)
    outputs = session.run(None, {"rgb": rgb, "boxes": boxes.astype(np.float32)})
    is_close = [
        np.isclose(values, [getattr(item, spec.name) for item in expected], atol=_TOLERANCES[spec.name])
        for spec, values in zip(session.get_outputs(), outputs, strict=True)
    ]
    return float(np.mean(is_close))


def _create_colour_image(shape: tuple[int, int]) -> np.ndarray:
    return resize_nearest(
        np.random.default_rng(0).integers(256, size=(*_BLOCK_GRID, 3), dtype=np.uint8), shape
    )
