"""Measure training throughput with no input pipeline, with viewsel's, and with a plain one.

    python -m benchmarks.training_input train.finetune=DIR [train=modern ...]

The plain pipeline works like a typical `Dataset`: it decodes and encodes a frame each time it is sampled.
"""

import dataclasses
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.harness import parse_job, print_table
from viewsel.segmentation.batches import BalancedCrossEntropy, BatchBuilder
from viewsel.segmentation.dataset import SegmentationDataset, encode_frame
from viewsel.segmentation.networks import SegmentationNetwork
from viewsel.training.distributed import DistributedContext
from viewsel.training.loop import BatchSource, TensorBatch, fit_model

STEP_COUNT, ROUND_COUNT = 20, 5


class UncachedDataset(SegmentationDataset):
    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        return encode_frame(self.frames[index], self.spec, self.model_config)


class ConstantBatchSource:
    """Always returns the same batch, which is already on the device."""

    def __init__(self, batch: TensorBatch, device: torch.device) -> None:
        self._batch = batch[0].to(device), batch[1].to(device)

    def __len__(self) -> int:
        return len(self._batch[0])

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> TensorBatch:
        return self._batch


def main() -> None:
    train = parse_job(__doc__).train
    device = DistributedContext.get_current().device
    rng = np.random.default_rng(0)
    if not train.finetune:
        raise SystemExit("train.finetune is not set; set train.finetune=DIR")
    torch.set_num_threads(1)
    clock = time.process_time if device.type == "cpu" else time.perf_counter
    with tempfile.TemporaryDirectory() as cache_directory:
        dataset, uncached_dataset = (
            dataset_class(train.finetune, "train.finetune", train.model_config, Path(cache_directory))
            for dataset_class in (SegmentationDataset, UncachedDataset)
        )
        uncached_dataset[0]  # warm-up: compile kernels
        start = clock()
        for chunk in dataset.chunks:
            chunk.write()
        print(f"Encoding, once: {len(dataset) / (clock() - start):,.0f} frames per second\n")
        network = SegmentationNetwork(train.model_config, dataset.spec.classes)
        batch_builder = BatchBuilder(dataset, train.augment, train.model_config.mirror)
        loss = BalancedCrossEntropy(dataset.count_class_pixels(), train.balance, device)
        schedule = dataclasses.replace(train.build_schedule("finetune", len(dataset)), steps=STEP_COUNT)
        sources: dict[str, BatchSource] = {
            "none": ConstantBatchSource(
                batch_builder.build_batch(rng.integers(len(dataset), size=train.batch), rng), device
            ),
            "viewsel's": batch_builder,
            "plain": BatchBuilder(uncached_dataset, train.augment, train.model_config.mirror),
        }
        seconds = np.zeros((ROUND_COUNT, len(sources), 2))
        for round_seconds in seconds:
            for row, source in zip(round_seconds, sources.values(), strict=True):
                start = clock()
                fit_model(network, source, loss, schedule)
                row[0], start = clock() - start, clock()
                for _ in range(STEP_COUNT):
                    source.build_batch(rng.integers(len(source), size=train.batch), rng)
                row[1] = clock() - start
    speeds = STEP_COUNT * train.batch / np.median(seconds, axis=0)
    print_table(
        [
            "Input pipeline",
            "Training, images/s",
            "Relative to the model alone",
            "The pipeline alone, images/s",
        ],
        [
            [
                name,
                f"{training_speed:,.1f}",
                f"{training_speed / speeds[0, 0]:.0%}",
                f"{pipeline_speed:,.0f}" * (name != "none"),
            ]
            for name, (training_speed, pipeline_speed) in zip(sources, speeds, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
