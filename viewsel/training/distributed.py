"""The device, rank and world size of this process in data-parallel training."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.distributed as dist


@dataclass(frozen=True)
class DistributedContext:
    device: torch.device
    rank: int = 0
    world_size: int = 1

    @classmethod
    def get_current(cls) -> Self:
        """Return the context of this process.

        The device is the current GPU, or the CPU if there is none. The rank and world size come from the
        process group that Ray Train or torchrun has initialised, if any.
        """
        has_gpu = torch.cuda.is_available()
        device = torch.device("cuda", torch.cuda.current_device()) if has_gpu else torch.device("cpu")
        return cls(device, dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else cls(device)

    @property
    def has_bfloat16(self) -> bool:
        """Whether the device supports bfloat16 in hardware."""
        if self.device.type == "cuda":
            return torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.cpu._is_avx512_bf16_supported()

    def get_shard(self, item_count: int) -> range:
        """Return this rank's indices out of `item_count`. Shards are disjoint and are not padded."""
        return range(self.rank, item_count, self.world_size)

    def all_reduce_sum(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of `values` over all ranks. Every rank must call this method."""
        if self.world_size == 1:
            return values
        tensor = torch.tensor(values, device=self.device)
        dist.all_reduce(tensor)
        return tensor.cpu().numpy()

    def create_autocast(self, enabled: bool = True) -> torch.autocast:
        """Return a mixed-precision context. It is off on CPUs that emulate bfloat16, which is slower."""
        if self.device.type == "cuda":
            return torch.autocast("cuda", torch.bfloat16 if self.has_bfloat16 else torch.float16, enabled)
        return torch.autocast("cpu", torch.bfloat16, enabled and self.has_bfloat16)


@contextlib.contextmanager
def use_torch_threads(thread_count: int) -> Iterator[None]:
    previous_count = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)
