"""Decorators that compile numba kernels: single-threaded, and cached on disk.

numba's cache does not detect changes in other files, so a kernel may call only kernels of its own module.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

_FASTMATH_FLAGS = {"nnan", "ninf", "nsz", "contract", "reassoc"}
_njit = functools.partial(numba.njit, cache=True, nogil=True, error_model="numpy")
# Threads that make the first call of an `elementwise_kernel` together each request its compilation.
warnings.filterwarnings("ignore", "Compilation requested for previously compiled argument types")


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` with fast-math flags. Its arguments must be finite."""
    return _njit(fastmath=_FASTMATH_FLAGS)(function)


@numba.extending.intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Prefetch the element of `array` at the flat `index`, which may be out of bounds. For kernels only."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        llvm_prefetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(
            llvm_prefetch, [address, *map(cgutils.int32_t, (0, 3, 1))]
        )  # read, high locality, data cache

    return numba.void(array, numba.int64), generate_code


def leaf_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` without reference counting. It must not allocate or return an array.

    Reference counting of array arguments otherwise costs more than a short inner loop.
    """
    return _njit(fastmath=_FASTMATH_FLAGS, _nrt=False)(function)


def ordered_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a `leaf_kernel` without reassociation, so that its sums round identically in every caller."""
    return _njit(fastmath=_FASTMATH_FLAGS - {"reassoc"}, _nrt=False)(function)


def elementwise_kernel[F: Callable[..., Any]](function: F) -> F:
    """Fuse the elementwise NumPy `function` into one loop. Its arguments must be finite.

    Arguments that only imitate arrays, such as those of the ONNX export, run `function` itself.
    """
    ufunc = numba.vectorize(cache=True, fastmath=_FASTMATH_FLAGS - {"reassoc"})(function)

    @functools.wraps(function)
    def apply_elementwise(*arrays: Any) -> Any:
        return (ufunc if all(isinstance(array, np.ndarray) for array in arrays) else function)(*arrays)

    return cast(F, apply_elementwise)
