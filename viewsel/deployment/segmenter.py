"""The ONNX graph of a segmentation model: from a frame's raw colour and depth to its labels."""

import json
from typing import Any

import numpy as np
import onnx
import torch

from viewsel.camera import Intrinsics
from viewsel.deployment.array_functions import trace_input
from viewsel.deployment.graph import GraphBuilder, TensorSpec
from viewsel.deployment.torch_modules import call_torch_function
from viewsel.frames.distortion import Distortion, fit_pinhole_camera
from viewsel.frames.normals import sanitize_depth
from viewsel.frames.resampling import distort_label
from viewsel.frames.spec import serialize_raw_camera
from viewsel.segmentation.inputs import LAYERS, encode_raw_frame
from viewsel.segmentation.predictor import Segmenter, find_candidate_classes, select_best_classes


def build_segmenter_model(
    segmenter: Segmenter, camera: Intrinsics, distortion: Distortion | None
) -> onnx.ModelProto:
    """Return the graph of `segmenter.label_values[segmenter.predict(...)]` for frames of `camera`.

    Labels have the size of the colour image, if the model uses one. That size is dynamic unless there is
    `distortion`, whose pixel maps are constants.
    """
    camera, distortion = fit_pinhole_camera(camera, distortion)
    graph, layers = GraphBuilder(), LAYERS[segmenter.model_config.inputs]
    shape, is_dynamic = (camera.height, camera.width), "rgb" in layers and not distortion
    label_shape = ("N", "H", "W") if is_dynamic else ("N", *shape)
    inputs, rgb, depth_m = [], None, None
    if "rgb" in layers:
        inputs.append(TensorSpec("rgb", np.uint8, (*label_shape, 3)))
        rgb = trace_input(graph, inputs[-1], np.zeros((*shape, 3), np.uint8))
    if "depth" in layers:
        inputs.append(TensorSpec("depth_m", np.float32, ("N", *shape)))
        depth_m = sanitize_depth(trace_input(graph, inputs[-1], np.ones(shape, np.float32)), camera)
    views = segmenter.list_views(
        encode_raw_frame(segmenter.model_config, depth_m, rgb, camera, distortion)[None]
    )

    def compute_class_indices(image: torch.Tensor, *views: torch.Tensor) -> torch.Tensor:
        scores = segmenter.sum_view_scores(views)[0]
        return select_best_classes(scores, find_candidate_classes(scores), image.shape[:2])[1]

    class_indices = call_torch_function(
        compute_class_indices,
        segmenter.network,
        [depth_m if rgb is None else rgb, *views],
        dynamic_axes=(0, 1) if is_dynamic else (),
    )
    values = segmenter.label_values
    raw_labels: Any = distort_label(class_indices + 1, camera, distortion)
    label_name = graph.add_node("Gather", graph.add_constant(values), raw_labels.name)
    model = graph.build_model(
        inputs, {label_name: TensorSpec("label", values.dtype, (*label_shape, *values.shape[1:]))}
    )
    metadata = {
        "classes": segmenter.classes,
        "label_values": values[1:].tolist(),
        **serialize_raw_camera(camera, distortion),
    }
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    return model
