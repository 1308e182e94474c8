"""The ONNX equivalents of the library functions that traced code calls: NumPy's, and Pillow's resizing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from viewsel.deployment.graph import GraphBuilder, TensorSpec, get_item_name
from viewsel.deployment.traced_array import TracedArray, get_samples
from viewsel.segmentation.inputs import resize_bilinear


def trace_input(graph: GraphBuilder, spec: TensorSpec, sample: np.ndarray) -> Any:
    """Return one item of the input `spec` as an array that records operations in `graph`."""
    return TracedArray(graph, get_item_name(spec), sample)


def _find_traced(values: Sequence[Any]) -> TracedArray:
    return next(value for value in values if isinstance(value, TracedArray))


def _select_values(condition: Any, *choices: Any) -> Any:
    traced, sample = _find_traced([condition, *choices]), np.where(*get_samples([condition, *choices]))
    names = traced.get_name(condition), *(traced.get_name(choice, sample.dtype) for choice in choices)
    return TracedArray(traced.graph, traced.graph.add_node("Where", *names), sample)


def _concatenate_arrays(arrays: Sequence[Any], axis: int = 0) -> Any:
    sample = np.concatenate(get_samples(arrays), axis)
    return _find_traced(arrays).add_node("Concat", *arrays, sample=sample, dtype=sample.dtype, axis=axis)


def _stack_arrays(arrays: Sequence[Any], axis: int = 0) -> Any:
    # onnxruntime concatenates along the last axis slowly, so this stacks along the first and transposes.
    stacked = _concatenate_arrays([array[None] for array in arrays])
    axes = list(range(1, stacked.ndim))
    axes.insert(axis % stacked.ndim, 0)
    return stacked.transpose(*axes)


def _sort_vector(vector: TracedArray) -> Any:
    return vector.add_node(
        "TopK", vector, [len(vector)], sample=np.sort(vector.sample), output_count=2, largest=0
    )


def _compute_cross_product(a: Any, b: Any) -> Any:
    return a.take([1, 2, 0], -1) * b.take([2, 0, 1], -1) - a.take([2, 0, 1], -1) * b.take([1, 2, 0], -1)


def _compute_matrix_power(matrices: Any, exponent: int) -> Any:
    if exponent == 1:
        return matrices
    even_power = _compute_matrix_power(matrices @ matrices, exponent // 2)
    return even_power @ matrices if exponent % 2 else even_power


@resize_bilinear.register
def _resize_traced_image(rgb: TracedArray, shape: tuple[int, int]) -> Any:  # type: ignore[misc]
    """With these attributes, onnxruntime computes Pillow's bytes; at odd ratios, 0.1% differ by 1."""
    planes = rgb.transpose(2, 0, 1)[None]
    resized = rgb.add_node(
        "Resize",
        *(planes, None, None, [1, 3, *shape]),
        sample=resize_bilinear(rgb.sample, shape).transpose(2, 0, 1)[None],
        mode="linear",
        antialias=1,
        exclude_outside=1,
    )
    return resized[0].transpose(1, 2, 0)


def resample_axis(image: Any, start: Any, stop: Any, size: int, fill_value: int) -> Any:
    """Resize the range `start` to `stop` of the last axis of a traced uint8 `image` to `size` pixels.

    This is one pass of Pillow's bicubic filter. The operator Resize cannot start at a fraction of a pixel.
    The range may extend beyond `image`, where pixels have `fill_value`.
    """
    first, last = np.floor(start).astype(np.int64), np.ceil(stop).astype(np.int64)
    positions = image.add_node("Range", first, last, 1, sample=np.arange(*get_samples([first, last])))
    side = image.add_node("Shape", image, sample=image.shape)[-1]
    indices = np.clip(positions, 0, side - 1)
    pixels = np.where(indices == positions, image.take(indices, axis=-1).astype(np.float32), fill_value)
    step = (stop - start) / size
    x = abs(positions[:, None] + 0.5 - (start + (np.arange(size) + 0.5) * step)) / np.maximum(step, 1)
    weights = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, (x < 2) * (((2.5 - 0.5 * x) * x - 4) * x + 2))
    resized = pixels @ (weights / weights.sum(axis=0)).astype(np.float32)
    return np.clip(resized + 0.5, 0, 255).astype(np.uint8)


TracedArray.functions |= {
    np.where: _select_values,
    np.clip: lambda values, low, high: np.minimum(np.maximum(values, low), high),
    np.concatenate: _concatenate_arrays,
    np.stack: _stack_arrays,
    np.sort: _sort_vector,
    np.cross: _compute_cross_product,
    np.linalg.matrix_power: _compute_matrix_power,
}
