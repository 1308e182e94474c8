"""An array that records the NumPy operations on it as ONNX nodes, so that preprocessing is written once.

Traced code must not branch on values, index with a mask, or assign to elements. It may call the ufuncs in
this module and the functions in `array_functions`; anything else raises `TypeError`.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from viewsel.deployment.graph import GraphBuilder, get_tensor_type

_OPERATORS: dict[Any, str] = {
    np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.divide: "Div", np.matmul: "MatMul",
    np.negative: "Neg", np.absolute: "Abs", np.sign: "Sign", np.floor: "Floor", np.ceil: "Ceil",
    np.sqrt: "Sqrt", np.log: "Log", np.exp: "Exp", np.maximum: "Max", np.minimum: "Min",
    np.greater: "Greater", np.greater_equal: "GreaterOrEqual", np.less: "Less", np.less_equal: "LessOrEqual",
    np.equal: "Equal", np.bitwise_and: "And", np.bitwise_or: "Or", np.invert: "Not", np.rint: "Round",
    np.sin: "Sin", np.cos: "Cos", np.arcsin: "Asin", np.arctan: "Atan", np.arcsinh: "Asinh",
}  # fmt: skip
_FLOAT32_OPERATORS = ("Sin", "Cos", "Asin", "Atan", "Asinh")  # onnxruntime may lack them for float64
_COMPOSITE_UFUNCS: dict[Any, Callable[..., Any]] = {
    np.power: lambda base, exponent: math.prod([base] * (exponent - 1), start=base),
    np.hypot: lambda x, y: np.sqrt(x * x + y * y),
    np.degrees: lambda angle: angle * (180 / math.pi),
    np.remainder: lambda value, divisor: value - np.floor(value / divisor) * divisor,
    np.arctan2: lambda y, x: np.where((x < 0) & (y == 0), math.pi, 2 * np.arctan(y / (np.hypot(x, y) + x))),
}


class TracedArray(NDArrayOperatorsMixin):
    """The value `name` of `graph`. NumPy computes `sample` alongside, which gives the dtype and the shape."""

    functions: ClassVar[dict[Any, Callable[..., Any]]] = {}  # NumPy function -> its traced version

    def __init__(self, graph: GraphBuilder, name: str, sample: Any) -> None:
        self.graph, self.name, self.sample = graph, name, np.asarray(sample)
        self.shape, self.ndim, self.dtype = self.sample.shape, self.sample.ndim, self.sample.dtype

    def add_node(self, operator: str, *inputs: Any, sample: Any, dtype: Any = None, **attributes: Any) -> Any:
        """Return the output of `operator` for traced or constant `inputs`, converted to any `dtype`."""
        names = [self.get_name(value, dtype) for value in inputs]
        return TracedArray(self.graph, self.graph.add_node(operator, *names, **attributes), sample)

    def get_name(self, value: Any, dtype: Any = None) -> str:
        """Return the name of `value` in this array's graph. None is an omitted optional input."""
        if isinstance(value, TracedArray):
            return str(value.astype(dtype or value.dtype).name)
        return "" if value is None else self.graph.add_constant(value, dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc not in _OPERATORS | _COMPOSITE_UFUNCS:
            return NotImplemented
        with np.errstate(all="ignore"):
            if ufunc in _COMPOSITE_UFUNCS:
                return _COMPOSITE_UFUNCS[ufunc](*inputs)
            sample = ufunc(*(samples := get_samples(inputs)))
        dtype = np.result_type(*samples) if sample.dtype == bool else sample.dtype
        if (operator := _OPERATORS[ufunc]) in _FLOAT32_OPERATORS:
            dtype = np.float32
        elif dtype == np.uint8:  # onnxruntime lacks some 8-bit arithmetic; the cast back wraps as NumPy does
            dtype = np.int32
        computed = sample if sample.dtype == bool else sample.astype(dtype)
        return self.add_node(operator, *inputs, sample=computed, dtype=dtype).astype(sample.dtype)

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        return (
            self.functions[function](*arguments, **options) if function in self.functions else NotImplemented
        )

    def __bool__(self) -> bool:
        raise TypeError("traced code must not branch on the values of an array")

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise TypeError("a traced array cannot be converted to a NumPy array")

    def __len__(self) -> int:
        return len(self.sample)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        """Index with integers, slices of positive step, None and an ellipsis."""
        keys = list(key) if isinstance(key, tuple) else [key]
        if Ellipsis in keys:
            position, axis_count = keys.index(Ellipsis), len(keys) - keys.count(None) - 1
            keys[position : position + 1] = [slice(None)] * (self.ndim - axis_count)
        result, axis = self, 0
        for item in keys:
            if isinstance(item, int):
                result = result.take(item, axis)
                continue
            if item is None:
                result = result.add_node(
                    "Unsqueeze", result, [axis], sample=np.expand_dims(result.sample, axis)
                )
            elif item != slice(None):
                start, stop, step = item.indices(result.shape[axis])
                sample = result.sample[(*[slice(None)] * axis, item)]
                result = result.add_node("Slice", result, [start], [stop], [axis], [step], sample=sample)
            axis += 1
        return result

    def astype(self, dtype: Any, **_: Any) -> Any:
        if dtype == self.dtype:
            return self
        return self.add_node("Cast", self, sample=self.sample.astype(dtype), to=get_tensor_type(dtype))

    def reshape(self, *shape: int) -> Any:
        return self.add_node("Reshape", self, shape, sample=self.sample.reshape(shape), allowzero=1)

    def transpose(self, *axes: int) -> Any:
        return self.add_node("Transpose", self, sample=self.sample.transpose(axes), perm=axes)

    def swapaxes(self, first: int, second: int) -> Any:
        axes = list(range(self.ndim))
        axes[first], axes[second] = axes[second], axes[first]
        return self.transpose(*axes)

    @property
    def T(self) -> Any:
        return self.transpose(*reversed(range(self.ndim)))

    def take(self, indices: Any, axis: int = 0) -> Any:
        """As in NumPy, but an array of several dimensions is not flattened if `axis` is omitted."""
        sample = self.sample.take(get_samples([indices])[0], axis)
        indices = indices if isinstance(indices, TracedArray) else np.asarray(indices, np.int32)
        return self.add_node("Gather", self, indices, sample=sample, axis=axis)

    def sum(self, axis: Any = None, keepdims: bool = False) -> Any:
        return self._reduce("ReduceSum", np.sum, axis, keepdims)

    def mean(self, axis: Any = None, keepdims: bool = False) -> Any:
        return self._reduce("ReduceMean", np.mean, axis, keepdims)

    def max(self, axis: Any = None, keepdims: bool = False, initial: float | None = None) -> Any:
        largest = self._reduce("ReduceMax", np.max, axis, keepdims)
        return largest if initial is None else np.maximum(largest, initial)

    def any(self) -> Any:
        return self.sum() > 0

    def argmax(self, axis: int) -> Any:
        return self.add_node("ArgMax", self, sample=self.sample.argmax(axis), axis=axis, keepdims=0)

    def argmin(self, axis: int) -> Any:
        return (-self).argmax(axis)

    def _reduce(self, operator: str, function: Any, axis: Any, keepdims: bool) -> Any:
        sample = function(self.sample, axis, keepdims=keepdims)
        axes = None if axis is None else np.ravel(axis)
        return self.add_node(operator, self.astype(sample.dtype), axes, sample=sample, keepdims=int(keepdims))


def get_samples(values: Any) -> list[Any]:
    """Return `values`, with each traced array replaced by its sample."""
    return [value.sample if isinstance(value, TracedArray) else value for value in values]
