"""The loss functions of the orientation network, and the decoding of its outputs to angles.

Outputs are (B, K + 1): K azimuth values (class logits, or one angle in radians), then the elevation. Targets
are (B, 2) azimuth and elevation in degrees. An unknown elevation is NaN.
"""

import math

import numpy as np
import torch
from scipy.special import expit

from viewsel.orientation.metrics import BIN_COUNT, TOLERANCE_DEG, subtract_angles_deg
from viewsel.orientation.settings import AzimuthLoss, NetworkSettings

AZIMUTH_OUTPUT_COUNTS: dict[AzimuthLoss, int] = {
    "soft": 72,
    "classes": BIN_COUNT,
    "periodic_l1": 1,
    "periodic_l2": 1,
    "cosine": 1,
}
_SOFT_TARGET_STD_DEG = 12  # standard deviation of the Gaussian soft target
_AZIMUTH_STEP_DEG = 0.5
_ELEVATION_UNIT_DEG = 20
_ELEVATION_WEIGHT = 3


def compute_loss(
    network_settings: NetworkSettings, outputs: torch.Tensor, targets: torch.Tensor
) -> torch.Tensor:
    loss = _compute_azimuth_loss(network_settings.loss, outputs[:, :-1], targets[:, 0])
    if not network_settings.elevation:
        return loss
    target_elevation = targets[:, 1] / _ELEVATION_UNIT_DEG
    errors = torch.nn.functional.smooth_l1_loss(
        outputs[:, -1], target_elevation.nan_to_num(), reduction="none", beta=0.25
    )
    return loss + _ELEVATION_WEIGHT * (errors * target_elevation.isfinite()).mean()


def _compute_azimuth_loss(
    loss_name: AzimuthLoss, outputs: torch.Tensor, azimuth_deg: torch.Tensor
) -> torch.Tensor:
    if (output_count := AZIMUTH_OUTPUT_COUNTS[loss_name]) > 1:
        centres = torch.arange(output_count, device=outputs.device) * (360 / output_count)
        difference = subtract_angles_deg(azimuth_deg[:, None], centres)
        class_targets = (
            (-0.5 * (difference / _SOFT_TARGET_STD_DEG) ** 2).softmax(1)
            if loss_name == "soft"
            else difference.abs().argmin(1)
        )
        return torch.nn.functional.cross_entropy(outputs, class_targets)
    difference = subtract_angles_deg(outputs[:, 0].rad2deg(), azimuth_deg) * (math.pi / 180)
    return {"periodic_l1": difference.abs(), "periodic_l2": difference**2, "cosine": 1 - difference.cos()}[
        loss_name
    ].mean()


def decode_outputs(
    network_settings: NetworkSettings, outputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return azimuth, elevation and confidence, each (B,), from (V, B, K + 1) outputs.

    Values that the network does not predict are NaN. If V is 2, `outputs[1]` is for the mirror images.
    The ONNX export traces this code.
    """
    elevation = outputs[:, :, -1].mean(axis=0) * (
        _ELEVATION_UNIT_DEG if network_settings.elevation else np.nan
    )
    output_count, signs = AZIMUTH_OUTPUT_COUNTS[network_settings.loss], (1, -1)[: len(outputs)]
    if output_count == 1:
        angles = outputs[:, :, 0].T * np.array(signs)
        azimuth = np.degrees(np.arctan2(np.sin(angles).sum(axis=1), np.cos(angles).sum(axis=1)))
        return azimuth % 360, elevation, np.full(len(azimuth), np.nan)
    logits = np.stack(
        [
            view.take(sign * np.arange(output_count) % output_count, axis=1)
            for view, sign in zip(outputs, signs, strict=True)
        ]
    )
    weights = np.exp(logits - logits.max(axis=2, keepdims=True))
    probabilities = (weights / weights.sum(axis=2, keepdims=True)).mean(axis=0)
    centres = np.arange(output_count) * (360 / output_count)
    azimuth = (
        _select_best_azimuth(probabilities, centres)
        if network_settings.loss == "soft"
        else probabilities.argmax(axis=1) * (360 / output_count)
    )
    is_within_tolerance = np.abs(subtract_angles_deg(azimuth[:, None], centres)) <= TOLERANCE_DEG
    return azimuth, np.clip(elevation, -90, 90), (probabilities * is_within_tolerance).sum(axis=1)


def _select_best_azimuth(probabilities: np.ndarray, centres_deg: np.ndarray) -> np.ndarray:
    """Return the azimuth that is most likely to be within `TOLERANCE_DEG` of the truth, not the mode."""
    angles = np.arange(0, 360, _AZIMUTH_STEP_DEG)
    tolerance_weights = expit((TOLERANCE_DEG - np.abs(subtract_angles_deg(centres_deg[:, None], angles))) / 6)
    return (probabilities @ tolerance_weights).argmax(axis=1) * _AZIMUTH_STEP_DEG
