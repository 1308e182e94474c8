"""Create timm backbones, with weights from the Hugging Face hub or from a local file."""

import pickle
from pathlib import Path
from typing import Any

import safetensors
import timm
import torch

from viewsel.backbone import find_weights_file
from viewsel.errors import UserError

# Models whose position embedding depends on `img_size`.
_SIZED_NAME_PREFIXES = ("vit_", "deit", "eva", "beit")


def create_backbone(
    name: str, pretrained: bool = True, weights: Path | None = None, **options: Any
) -> torch.nn.Module:
    """Create the timm model `name`, such as `resnet18.a1_in1k`. `options` are passed to `timm.create_model`.

    `weights` replaces the hub's weights. It is a file, or a directory in the hub's layout. Loading it
    executes no code from the file.
    """
    if not timm.is_model(name):
        raise UserError(
            f"timm has no model {name!r}; `timm.list_models(pretrained=True)` lists the valid names"
        )
    if weights:
        options["pretrained_cfg_overlay"] = {"file": str(find_weights_file(weights)), "custom_load": False}
    try:
        model = timm.create_model(name, pretrained=pretrained or weights is not None, **options)
        if weights:
            _check_weights_loaded(model, find_weights_file(weights))
        return model
    except (
        OSError,
        RuntimeError,
        KeyError,
        EOFError,
        pickle.UnpicklingError,
        safetensors.SafetensorError,
    ) as error:
        cause = " ".join(str(error).split())[:200]
        if weights:
            raise UserError(f"{weights} does not contain weights for {name} ({cause})") from error
        raise UserError(
            f"cannot create the backbone {name} ({cause}); check the name, "
            "and give the weights as a local file if there is no network access"
        ) from error


def _check_weights_loaded(model: torch.nn.Module, weights_path: Path) -> None:
    """Raise `KeyError` unless most matrices of `model` have the size and first value of one in the file.

    For a model without its classifier, timm silently skips the tensors that the file lacks.
    """
    stored, loaded = (
        [(tensor.numel(), tensor.ravel()[0].item()) for tensor in tensors if tensor.ndim > 1]
        for tensors in (timm.models.load_state_dict(str(weights_path)).values(), model.state_dict().values())
    )
    if (missing_count := len(set(loaded) - set(stored))) > len(loaded) / 2:
        raise KeyError(f"{missing_count} of its {len(loaded)} weight matrices are missing")


def create_sized_backbone(
    name: str, pretrained: bool, weights: Path | None, size: int | None, **options: Any
) -> torch.nn.Module:
    """Create a backbone for square inputs of `size` pixels. See `create_backbone`.

    With `size=None`, a model that can resample its position embedding does so for each input.
    """
    if size is None:
        with torch.device("meta"):
            if hasattr(create_backbone(name, False), "dynamic_img_size"):
                options["dynamic_img_size"] = True
    elif name.startswith(_SIZED_NAME_PREFIXES):
        options["img_size"] = size
    return create_backbone(name, pretrained, weights, **options)


def create_rgb_extended_backbone(
    name: str, pretrained: bool, weights: Path | None, in_chans: int, **options: Any
) -> torch.nn.Module:
    """Create a backbone whose first three of `in_chans` input channels are RGB. See `create_backbone`.

    The stem keeps its RGB filters and has zeros for the other channels, so the model initially computes the
    pretrained features. timm would instead scale the filters by 3 / `in_chans` and repeat them.
    """
    rgb_state = create_backbone(name, pretrained, weights, **options).state_dict()
    model = create_backbone(name, False, in_chans=in_chans, **options)
    for key, tensor in model.state_dict().items():
        if (source := rgb_state[key]).shape == tensor.shape:
            tensor.copy_(source)
        elif source.ndim > 1 and source.numel() * in_chans == tensor.numel() * 3 and source.shape[1] % 3 == 0:
            # A stem that rearranges patches into channels has one group of input channels per patch pixel.
            tensor.zero_().unflatten(1, (-1, in_chans))[:, :, :3] = source.unflatten(1, (-1, 3))
        else:
            raise UserError(f"the stem of {name} cannot take {in_chans} channels; choose another backbone")
    return model
