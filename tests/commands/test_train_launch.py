"""Tests of training with two real CPU workers on Ray Train."""

import json
import os
import re
import signal

import numpy as np
import pytest
import torch

from tests.commands.test_cluster import sandbox  # noqa: F401
from tests.segmentation.datasets import write_labelled_dataset
from tests.training.toy_problem import SCHEDULE, ToyBatchSource, build_toy_network
from viewsel import Job, UserError, Workers, train
from viewsel.runtime.ray_train import launch_training
from viewsel.segmentation.settings import Train
from viewsel.training.checkpoint import Checkpoint
from viewsel.training.distributed import DistributedContext
from viewsel.training.loop import fit_model


def test_two_replicas_resume_after_a_kill_and_match_one_replica(workers, tmp_path):
    def run_task():
        def crash_once(progress):
            if not (marker_file := tmp_path / "killed").exists():
                marker_file.touch()
                os.kill(os.getpid(), signal.SIGKILL)

        model, checkpoint = build_toy_network(), Checkpoint(tmp_path, "toy", interval_s=0)
        start_step = fit_model(
            model,
            ToyBatchSource(),
            torch.nn.functional.mse_loss,
            SCHEDULE,
            checkpoint=checkpoint,
            on_progress=crash_once,
        )
        context = DistributedContext.get_current()
        shard_counts = context.all_reduce_sum(np.bincount(context.get_shard(7), minlength=7))
        return start_step, context.world_size, shard_counts, model.state_dict()

    handler = signal.getsignal(signal.SIGINT)
    start_step, world_size, shard_counts, weights = launch_training(
        run_task, workers, tmp_path, SCHEDULE.batch
    )
    assert (start_step, world_size, shard_counts.tolist()) == (20, 2, [1] * 7)
    fit_model(
        reference_model := build_toy_network(), ToyBatchSource(), torch.nn.functional.mse_loss, SCHEDULE
    )
    torch.testing.assert_close(weights, reference_model.state_dict(), rtol=1e-3, atol=1e-4)
    assert signal.getsignal(signal.SIGINT) is handler
    assert not list(tmp_path.glob(".viewsel*"))


def test_user_error_in_one_replica_stops_the_run(workers, tmp_path):
    def run_task():
        if DistributedContext.get_current().rank == 1:
            raise UserError("frame 7 is damaged")
        DistributedContext.get_current().all_reduce_sum(np.zeros(1))

    with pytest.raises(UserError, match=r"^frame 7 is damaged$"):
        launch_training(run_task, workers, tmp_path, SCHEDULE.batch)


def test_two_worker_command_counts_each_frame_once_and_uses_only_loopback(sandbox, tmp_path):  # noqa: F811
    # Five frames cannot be split evenly between two workers.
    frames = write_labelled_dataset(tmp_path / "frames", range(5, 50, 10))
    command = (
        "strace -f -qq --seccomp-bpf -e trace=bind,connect,sendto,sendmsg,sendmmsg -o trace viewsel train "
        "train.finetune=frames train.test=frames train.size=48 train.finetune_steps=20 workers=2 "
        "train.allow_test_overlap=true"
    )
    assert "2 CPU workers" in sandbox.run_command(*command.split())
    metrics = json.loads((tmp_path / "out/metrics.json").read_bytes())
    reference_metrics = train(
        Job(
            train=Train(start=tmp_path / "out", test=frames, allow_test_overlap=True), out=tmp_path / "single"
        ),
        Workers(1),
    )
    assert (metrics["frames"], metrics["class_pixels"]) == (5, reference_metrics["class_pixels"])
    assert metrics["class_iou"] == pytest.approx(reference_metrics["class_iou"], abs=1e-3)
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text()))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not list((tmp_path / "home").iterdir())
