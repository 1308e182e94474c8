"""A tiny backbone with random weights in a local directory, so that tests download nothing."""

import safetensors.torch
import torch

from viewsel.training.backbones import create_backbone

TINY_BACKBONE = "test_vit"


def write_backbone_weights(directory, seed=0):
    torch.manual_seed(seed)
    directory.mkdir(parents=True, exist_ok=True)
    state = create_backbone(TINY_BACKBONE, pretrained=False).state_dict()
    safetensors.torch.save_file(state, directory / "model.safetensors")
    return directory
