"""Assembly of an ONNX model from the nodes that process one item of a batch."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from viewsel.errors import UserError
from viewsel.hashing import compute_digest
from viewsel.version import __version__

OPSET_VERSION = 20
_IR_VERSION = 9  # the first that has this opset
_MAX_WEIGHT_BYTES = 2 * 10**9  # a protobuf message is limited to 2 GiB


@dataclass(frozen=True)
class TensorSpec:
    """An input or output of a model. A string in `shape` is a dynamic dimension."""

    name: str
    dtype: Any
    shape: tuple[int | str, ...]


def get_tensor_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class GraphBuilder:
    """The nodes and constants of a graph. Values are referred to by name."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self._names = (f"viewsel_{index}" for index in itertools.count())
        self._constant_names: dict[tuple[Any, ...], str] = {}

    def add_node(self, operator: str, *inputs: str, output_count: int = 1, **attributes: Any) -> str:
        """Add a standard `operator`, and return the name of its first output."""
        outputs = list(itertools.islice(self._names, output_count))
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs[0]

    def add_alias(self, name: str, alias: str) -> None:
        self.nodes.append(helper.make_node("Identity", [name], [alias]))

    def add_constant(self, values: Any, dtype: Any = None) -> str:
        array = np.asarray(values, dtype)
        if (key := (array.dtype, array.shape, compute_digest(array.tobytes()))) not in self._constant_names:
            self._constant_names[key] = next(self._names)
            self.initializers.append(numpy_helper.from_array(array, self._constant_names[key]))
        return self._constant_names[key]

    def build_model(self, inputs: Sequence[TensorSpec], outputs: Mapping[str, TensorSpec]) -> onnx.ModelProto:
        """Return a model that runs the nodes once for each index of the dimension `N`.

        An item's result then cannot depend on its batch, and memory does not grow with the batch. The nodes
        read an input with the dimension `N` by `get_item_name`. `outputs` are keyed by the item's value.
        """
        if (byte_count := sum(len(tensor.raw_data) for tensor in self.initializers)) > _MAX_WEIGHT_BYTES:
            raise UserError(
                f"the weights take {byte_count / 1e9:.1f} GB, and one ONNX file holds at most 2 GB; "
                "train with a smaller backbone"
            )
        batched_inputs = [spec for spec in inputs if spec.shape[0] == "N"]
        item_nodes = [
            helper.make_node("Gather", [spec.name, "item_index"], [get_item_name(spec)])
            for spec in batched_inputs
        ]
        item_nodes.append(helper.make_node("Identity", ["continue_in"], ["continue_out"]))
        item_inputs = [TensorSpec("item_index", np.int64, ()), TensorSpec("continue_in", bool, ())]
        item_outputs = [TensorSpec("continue_out", bool, ())]
        item_outputs += [TensorSpec(name, spec.dtype, spec.shape[1:]) for name, spec in outputs.items()]
        body = _make_graph("item", [*item_nodes, *self.nodes], item_inputs, item_outputs, self.initializers)
        counts = [f"{spec.name}_count" for spec in batched_inputs]
        nodes = [
            *(
                helper.make_node("Shape", [spec.name], [count], end=1)
                for spec, count in zip(batched_inputs, counts, strict=True)
            ),
            helper.make_node("Max", counts, ["item_count"]),  # Gather then rejects batches of different sizes
            helper.make_node("Loop", ["item_count", ""], [spec.name for spec in outputs.values()], body=body),
        ]
        return helper.make_model(
            _make_graph("viewsel", nodes, inputs, list(outputs.values())),
            opset_imports=[helper.make_opsetid("", OPSET_VERSION)],
            ir_version=_IR_VERSION,
            producer_name="viewsel",
            producer_version=__version__,
        )


def _make_graph(
    name: str,
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[TensorSpec],
    outputs: Sequence[TensorSpec],
    initializers: Sequence[onnx.TensorProto] = (),
) -> onnx.GraphProto:
    input_infos, output_infos = (
        [helper.make_tensor_value_info(spec.name, get_tensor_type(spec.dtype), spec.shape) for spec in specs]
        for specs in (inputs, outputs)
    )
    return helper.make_graph(nodes, name, input_infos, output_infos, initializers)


def get_item_name(spec: TensorSpec) -> str:
    """Return the name by which the nodes read the input `spec`."""
    return f"{spec.name}_item" if spec.shape[0] == "N" else spec.name
