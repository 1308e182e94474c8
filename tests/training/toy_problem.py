"""A regression problem that a tiny network learns in a few steps."""

import numpy as np
import torch
from torch import nn

from viewsel.training.schedule import TrainingSchedule

SCHEDULE = TrainingSchedule(steps=50, batch=9, learning_rate=0.02, weight_decay=0.01, mixed_precision=False)


class ToyBatchSource:
    def __init__(self):
        self.inputs = torch.from_numpy(np.random.default_rng(0).normal(size=(31, 3, 2, 2)).astype("f4"))
        self.requested_indices = []

    def __len__(self):
        return len(self.inputs)

    def build_batch(self, indices, rng):
        self.requested_indices += indices.tolist()
        return self.inputs[indices], self.inputs[indices, 0].sum((1, 2))[:, None]


def build_toy_network(dropout=0.0):
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 8, 2), nn.Flatten(), nn.Dropout(dropout), nn.Linear(8, 1))
