"""Calling a torch module on traced arrays, which copies its operators and weights into their graph."""

import contextlib
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import optimizer
from torch import nn

from viewsel.deployment.graph import OPSET_VERSION, GraphBuilder
from viewsel.deployment.traced_array import TracedArray


class _FunctionModule(nn.Module):
    def __init__(self, network: nn.Module, function: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.network, self._function = network, function

    def forward(self, tensors: list[torch.Tensor]) -> torch.Tensor:
        return self._function(*tensors)


def call_torch_function(
    function: Callable[..., torch.Tensor],
    network: nn.Module,
    arrays: Sequence[Any],
    dynamic_axes: Sequence[int] = (),
) -> Any:
    """Return `function` of the traced `arrays`. It uses the weights of `network`. Call this once per graph.

    `dynamic_axes` are those of the first array whose sizes vary. The result's sample is all zeros.
    """
    graph, input_names = arrays[0].graph, [f"torch_input_{index}" for index in range(len(arrays))]
    tensors = [torch.tensor(array.sample, device=next(network.parameters()).device) for array in arrays]
    shapes = [dict.fromkeys(dynamic_axes, torch.export.Dim.DYNAMIC), *[None] * (len(arrays) - 1)]
    with _silence_exporter(), torch.no_grad():
        program = torch.onnx.export(
            _FunctionModule(network, function).eval(),
            (tensors,),
            input_names=input_names,
            opset_version=OPSET_VERSION,
            dynamic_shapes=(shapes,) if dynamic_axes else None,
            optimize=False,  # its rewrite rules are slow, and onnxruntime applies its own
            verbose=False,
        )
        assert program is not None
        optimizer.fold_constants(program.model)
        optimizer.remove_unused_nodes(program.model)
    exported = program.model_proto.graph
    for array, name in zip(arrays, input_names, strict=True):
        graph.add_alias(array.name, name)
    for tensor in exported.initializer:
        _add_weights(graph, tensor)
    for node in exported.node:
        node.ClearField("metadata_props")  # stack traces, with this machine's paths
        graph.nodes.append(node)
    tensor_type = exported.output[0].type.tensor_type
    sample = np.zeros(
        [dimension.dim_value for dimension in tensor_type.shape.dim],  # 0 if it is dynamic
        onnx.helper.tensor_dtype_to_np_dtype(tensor_type.elem_type),
    )
    return TracedArray(graph, exported.output[0].name, sample)


def _add_weights(graph: GraphBuilder, tensor: onnx.TensorProto) -> None:
    """Add `tensor` under its own name. A matrix is stored in half precision if that loses nothing."""
    values = onnx.numpy_helper.to_array(tensor)
    if values.dtype == np.float32 and values.ndim == 2:
        halves = torch.tensor(values).half()  # much faster than NumPy's conversion
        if np.array_equal(halves.float(), values):
            name = graph.add_node("Cast", graph.add_constant(halves.numpy()), to=onnx.TensorProto.FLOAT)
            return graph.add_alias(name, tensor.name)
    graph.add_alias(graph.add_constant(values), tensor.name)


@contextlib.contextmanager
def _silence_exporter() -> Iterator[None]:
    """Hide the exporter's warnings, which concern its own internals."""
    previous_level = logging.root.manager.disable
    logging.disable(max(previous_level, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(previous_level)
