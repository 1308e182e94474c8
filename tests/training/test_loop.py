import dataclasses
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

from tests.training.toy_problem import SCHEDULE, ToyBatchSource, build_toy_network
from viewsel import UserError
from viewsel.training.backbones import create_backbone
from viewsel.training.checkpoint import Checkpoint
from viewsel.training.distributed import DistributedContext
from viewsel.training.loop import fit_model
from viewsel.training.tensor_files import load_tensors, save_tensors
from viewsel.training.tensorboard_logger import TensorBoardLogger

MSE = nn.functional.mse_loss


def test_loss_decreases_and_is_logged(tmp_path):
    fit_model(
        build_toy_network(),
        ToyBatchSource(),
        MSE,
        dataclasses.replace(SCHEDULE, steps=100),
        on_progress=TensorBoardLogger(tmp_path),
    )
    losses = EventAccumulator(str(tmp_path)).Reload().Scalars("loss")
    assert [scalar.step for scalar in losses] == [20, 40, 60, 80, 100]
    assert losses[-1].value < losses[0].value / 5


def test_each_epoch_contains_each_example_once():
    batch_source = ToyBatchSource()
    fit_model(build_toy_network(), batch_source, MSE, dataclasses.replace(SCHEDULE, steps=len(batch_source)))
    epochs = np.reshape(batch_source.requested_indices, (SCHEDULE.batch, len(batch_source)))
    assert (np.sort(epochs) == np.arange(len(batch_source))).all()
    assert len(np.unique(epochs, axis=0)) == len(epochs)


@pytest.mark.parametrize("optimizer", ["adamw", "muon", "sgd"])
def test_resumed_run_equals_uninterrupted_run(tmp_path, optimizer):
    schedule = dataclasses.replace(SCHEDULE, optimizer=optimizer)
    checkpoint = Checkpoint(tmp_path, "toy", "data", interval_s=0)

    def raise_interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_model(
            build_toy_network(0.2),
            ToyBatchSource(),
            MSE,
            schedule,
            checkpoint=checkpoint,
            on_progress=raise_interrupt,
        )
    uninterrupted, resumed, finished = build_toy_network(0.2), build_toy_network(0.2), build_toy_network(0.2)
    fit_model(uninterrupted, ToyBatchSource(), MSE, schedule)
    assert fit_model(resumed, ToyBatchSource(), MSE, schedule, checkpoint=checkpoint) == 20
    assert fit_model(finished, ToyBatchSource(), MSE, schedule, checkpoint=checkpoint) == schedule.steps
    for model in (resumed, finished):
        torch.testing.assert_close(model.state_dict(), uninterrupted.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_muon_uses_bfloat16_only_with_hardware_support(monkeypatch, has_bfloat16):
    monkeypatch.setattr(DistributedContext, "has_bfloat16", has_bfloat16)
    schedule = dataclasses.replace(SCHEDULE, optimizer="muon", steps=1)
    with torch.profiler.profile(record_shapes=True) as profile:
        fit_model(build_toy_network(), ToyBatchSource(), MSE, schedule)
    assert (
        any("BFloat16" in dtype for event in profile.events() for dtype in event.input_dtypes) == has_bfloat16
    )


def test_checkpoint_of_another_run_is_rejected(tmp_path):
    checkpoint, other_checkpoint = (
        Checkpoint(tmp_path, "toy", "data"),
        Checkpoint(tmp_path, "toy", "other data"),
    )
    fit_model(build_toy_network(), ToyBatchSource(), MSE, SCHEDULE, checkpoint=checkpoint)
    assert fit_model(build_toy_network(), ToyBatchSource(), MSE, SCHEDULE, checkpoint=other_checkpoint) == 0
    checkpoint.path.replace(other_checkpoint.path)
    with pytest.raises(UserError, match="other data or settings"):
        fit_model(build_toy_network(), ToyBatchSource(), MSE, SCHEDULE, checkpoint=other_checkpoint)


def test_frozen_parameters_and_learning_rate_scales_are_respected():
    model, initial_model = build_toy_network(), build_toy_network()
    model[0].bias.requires_grad_(False)
    fit_model(model, ToyBatchSource(), MSE, SCHEDULE, learning_rate_scales={"0.": 0.0})
    model.cpu()  # `fit_model` leaves it on the GPU, if there is one
    torch.testing.assert_close(model[0].state_dict(), initial_model[0].state_dict())
    assert not torch.equal(model[-1].weight, initial_model[-1].weight)


def test_divergence_raises_and_saves_no_checkpoint(tmp_path):
    schedule = dataclasses.replace(SCHEDULE, optimizer="sgd", learning_rate=1e9)
    with pytest.raises(UserError, match="diverged"):
        fit_model(
            build_toy_network(),
            ToyBatchSource(),
            MSE,
            schedule,
            checkpoint=Checkpoint(tmp_path, "toy", interval_s=0),
        )
    assert not list(tmp_path.iterdir())


def test_load_tensors_rejects_foreign_and_newer_files(tmp_path):
    path = tmp_path / "model.safetensors"
    save_tensors(path, "toy", {"a": torch.ones(2)}, {"name": "é"})
    assert load_tensors(path, "toy")[1]["name"] == "é"
    with pytest.raises(UserError, match="not a segmenter"):
        load_tensors(path, "segmenter")
    save_tensors(path, "toy", {}, {"format_version": 99})
    with pytest.raises(UserError, match="newer"):
        load_tensors(path, "toy")
    path.write_bytes(pickle.dumps({"a": 1}))
    with pytest.raises(UserError, match="damaged"):
        load_tensors(path, "toy")


def test_backbone_weights_load_from_file_or_directory(tmp_path):
    state_dict = create_backbone("test_resnet", pretrained=False).state_dict()
    safetensors.torch.save_file(state_dict, tmp_path / "model.safetensors")
    for weights in (tmp_path, tmp_path / "model.safetensors"):
        torch.testing.assert_close(create_backbone("test_resnet", weights=weights).state_dict(), state_dict)
    with pytest.raises(UserError, match="does not contain weights"):
        create_backbone("test_convnext", weights=tmp_path)
    with pytest.raises(UserError, match="no model"):
        create_backbone("resnet19")
