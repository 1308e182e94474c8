"""The ONNX graph of an orientation model: from a photo and boxes to the angles of the objects in them."""

from typing import Any

import numpy as np
import onnx

from viewsel.deployment.array_functions import resample_axis, trace_input
from viewsel.deployment.graph import GraphBuilder, TensorSpec
from viewsel.deployment.torch_modules import call_torch_function
from viewsel.orientation.objectives import AZIMUTH_OUTPUT_COUNTS, decode_outputs
from viewsel.orientation.photos import LUMA_WEIGHTS, MIN_BOX_SIDE, PADDING_GREY, expand_box
from viewsel.orientation.predictor import OrientationPredictor
from viewsel.orientation.settings import CropSettings

_PHOTO = TensorSpec("rgb", np.uint8, ("H", "W", 3))
_BOXES = TensorSpec("boxes", np.float32, ("N", 4))


def build_orienter_model(predictor: OrientationPredictor) -> onnx.ModelProto:
    """Return the graph of `predictor.predict_boxes`. A box that is too small gets NaN."""
    graph, settings = GraphBuilder(), predictor.network
    photo = trace_input(graph, _PHOTO, np.zeros((8, 8, 3), np.uint8))
    box = trace_input(graph, _BOXES, np.array([0, 0, 8, 8], np.float32)).astype(np.float64)
    limits = photo.add_node("Shape", photo, sample=photo.shape).take([1, 0, 1, 0])
    box = np.clip(box, 0, limits)
    is_valid = (box[2] - box[0] >= MIN_BOX_SIDE) & (box[3] - box[1] >= MIN_BOX_SIDE)
    crop = crop_traced_photo(
        photo, np.where(is_valid, box, limits * np.array([0, 0, 1, 1])), predictor.framing
    )
    outputs = call_torch_function(
        lambda images: predictor.compute_outputs(images)[0], predictor.model, [crop[None]]
    )
    azimuth_deg, elevation_deg, confidence = decode_outputs(settings, outputs.astype(np.float64))
    results: dict[str, Any] = {"azimuth_deg": azimuth_deg}
    if settings.elevation:
        results["elevation_deg"] = elevation_deg
    if AZIMUTH_OUTPUT_COUNTS[settings.loss] > 1:
        results["confidence"] = confidence
    specs = {}
    for name, values in results.items():
        value: Any = np.where(is_valid, values[0], np.nan).astype(np.float32)
        specs[value.name] = TensorSpec(name, np.float32, ("N",))
    return graph.build_model([_PHOTO, _BOXES], specs)


def crop_traced_photo(photo: Any, box: Any, crop_settings: CropSettings) -> Any:
    """Return the traced equivalent of Pillow's operations in `crop_photo`, for a `box` within the photo."""
    x0, y0, x1, y1 = expand_box(box, crop_settings.context)
    planes = photo.transpose(2, 0, 1)
    for start, stop in ((x0, x1), (y0, y1)):
        planes = resample_axis(planes, start, stop, crop_settings.size, PADDING_GREY).swapaxes(1, 2)
    crop = planes.transpose(1, 2, 0)
    if not crop_settings.colour:
        luma = crop.astype(np.float32) @ LUMA_WEIGHTS.astype(np.float32)
        crop = np.rint(luma).astype(np.uint8).take([0, 0, 0], axis=2)
    return crop
