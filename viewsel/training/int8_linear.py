"""Linear layers that multiply 8-bit integers during inference on x86 CPUs, about twice as fast as float32.

Each token gets its own scale, so outlier tokens cost no precision elsewhere, and no calibration is needed.
"""

import numpy as np
import torch
from torch import nn

from viewsel.jit import leaf_kernel

_MAX_WEIGHT = 63  # AVX2 adds pairs of products in 16 bits, which 8-bit weights would saturate
_MAX_ACTIVATION, _ZERO_POINT = 127, 128


class Int8Linear(nn.Linear):
    """An `nn.Linear` with the same parameters. With gradients enabled, or on a GPU, it computes in floats."""

    _packed_version = -1  # of `weight`, when it was last quantised

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if torch.is_grad_enabled() or not input.is_cpu:
            return super().forward(input)
        if self._packed_version != self.weight._version:
            self._quantise_weights()
        tokens = input.reshape(-1, self.in_features).float().contiguous()
        quantised, scales = torch.empty(tokens.shape, dtype=torch.uint8), torch.empty(len(tokens), 1)
        _quantise_rows(tokens.numpy(), tokens.numpy().view(np.int32), quantised.numpy(), scales.numpy())
        output = torch.ops.onednn.qlinear_pointwise(
            quantised, 1.0, _ZERO_POINT, *self._packed, None, 1.0, 0, torch.float32, "none", [], ""
        )
        if self.bias is None:
            output *= scales
        else:
            torch.addcmul(self.bias, output, scales, out=output)
        return output.view(*input.shape[:-1], self.out_features)

    def _quantise_weights(self) -> None:
        scales = self.weight.abs().amax(dim=1).clamp(min=1e-12) / _MAX_WEIGHT
        weights = torch.ops.onednn.qlinear_prepack(
            (self.weight / scales[:, None]).round().to(torch.int8), None
        )
        self._packed = weights, scales, torch.zeros(len(scales), dtype=torch.long)
        self._packed_version = self.weight._version


def use_int8_inference(model: nn.Module) -> None:
    """Turn each `nn.Linear` of `model` into an `Int8Linear`, if this CPU has the instructions for it."""
    if torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512") and torch.backends.mkldnn.is_available():
        for layer in model.modules():
            if type(layer) is nn.Linear:
                layer.__class__ = Int8Linear


@leaf_kernel
def _quantise_rows(values: np.ndarray, bits: np.ndarray, quantised: np.ndarray, scales: np.ndarray) -> None:
    """Fill (N, C) uint8 `quantised` and (N, 1) `scales` from float32 `values`, whose int32 view is `bits`."""
    for row in range(len(values)):
        peak_bits = np.int32(
            0x0D000000
        )  # about 4e-31; the maximum of integers vectorises, unlike that of floats
        for column in range(values.shape[1]):
            peak_bits = max(peak_bits, np.int32(bits[row, column] & np.int32(0x7FFFFFFF)))
        scales[row, 0] = np.int32(peak_bits).view(np.float32) / np.float32(_MAX_ACTIVATION)
        gain = np.float32(1) / scales[row, 0]
        for column in range(values.shape[1]):
            quantised[row, column] = np.int32(values[row, column] * gain + np.float32(_ZERO_POINT + 0.5))
