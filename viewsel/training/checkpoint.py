"""Checkpoints of training stages. The file name is a digest of the stage's data and settings."""

from collections import defaultdict
from pathlib import Path

import torch

from viewsel.errors import UserError
from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.training.tensor_files import load_tensors, save_tensors


class Checkpoint:
    """The saved model and optimizer state of one training stage.

    `depends_on` lists, as arrays and JSON values, everything that determines the stage's result: the content
    of the data, the model and its initial weights, the loss, the schedule and the seed. A stage that starts
    from another stage's weights includes that stage's `key`. `interval_s` is the minimum time between saves.
    """

    def __init__(self, directory: Path, stage: str, *depends_on: object, interval_s: float = 60) -> None:
        self.key = compute_digest(stage, compute_code_digest("viewsel.training"), *depends_on)
        self.path = directory / f"{stage}-{self.key}.safetensors"
        self.interval_s = interval_s

    def save(self, step: int, model: torch.nn.Module, optimizer: torch.optim.Optimizer | None) -> None:
        tensors = {f"model.{name}": tensor for name, tensor in model.state_dict().items()}
        for index, state in (optimizer.state_dict()["state"] if optimizer else {}).items():
            tensors |= {f"{index}.{name}": value for name, value in state.items() if torch.is_tensor(value)}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        save_tensors(self.path, "checkpoint", tensors, {"key": self.key, "step": step})

    def restore(self, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> int:
        """Load the saved state and return the number of completed steps; 0 if there is no checkpoint yet."""
        if not self.path.exists():
            return 0
        tensors, metadata = load_tensors(self.path, "checkpoint")
        if metadata.get("key") != self.key:
            raise UserError(f"{self.path} belongs to a run with other data or settings; move or delete it")
        tensors_by_prefix: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        for name, tensor in tensors.items():
            prefix, _, tensor_name = name.partition(".")
            tensors_by_prefix[prefix][tensor_name] = tensor
        model.load_state_dict(tensors_by_prefix.pop("model"))
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        states = {
            int(index): {
                name: _match_memory_format(parameters[int(index)], value) for name, value in state.items()
            }
            for index, state in tensors_by_prefix.items()
        }
        optimizer.load_state_dict(optimizer.state_dict() | {"state": states})
        return metadata["step"]


def _match_memory_format(parameter: torch.Tensor, state: torch.Tensor) -> torch.Tensor:
    """Return the optimizer `state` in the memory format of `parameter`, if their shapes match.

    Fused optimizers iterate in memory order, so a channels-last kernel needs channels-last moments.
    """
    return torch.empty_like(parameter).copy_(state) if state.shape == parameter.shape else state
