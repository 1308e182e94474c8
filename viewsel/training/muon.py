"""A variant of timm's Muon optimizer for CPUs without bfloat16 support."""

from collections.abc import Callable
from typing import Any

import torch
from timm.optim.muon import Muon
from torch.overrides import TorchFunctionMode


class Float32Muon(Muon):
    """Muon with its orthogonalisation in float32.

    timm hard-codes bfloat16, and emulating it takes longer than the network's forward and backward passes.
    """

    def step(self, closure: Any = None) -> Any:
        with _Bfloat16ToFloat32Mode():
            return super().step(closure)


class _Bfloat16ToFloat32Mode(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if kwargs.get("dtype") == torch.bfloat16:
            kwargs = kwargs | {"dtype": torch.float32}
        return func(*args, **kwargs)
