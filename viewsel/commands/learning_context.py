"""The steps that `learn` and `suggest` share: their settings, their frames, and the first pseudo-labels."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from viewsel.backbone import BackboneSource
from viewsel.classes import get_class_labels
from viewsel.commands.class_notice import print_class_notice
from viewsel.commands.training_views import TrainingViews
from viewsel.console import format_count, format_duration, print_message
from viewsel.errors import UserError
from viewsel.frames.spec import DatasetSpec
from viewsel.frames.tilt import estimate_usual_tilt
from viewsel.job import Job
from viewsel.learning.encoded_frames import EncodedFrames
from viewsel.learning.frame_priors import estimate_initial_prior
from viewsel.learning.head_training import HeadTrainer, TrainingData, compute_pseudo_labels
from viewsel.learning.real_frames import (
    HeldOutFrames,
    RealFrames,
    choose_held_out_frames,
    find_test_copies,
    open_test_frames,
    open_training_frames,
)
from viewsel.prior.examples import ExampleFolder, has_frames, load_frameless_prior
from viewsel.prior.statistics import Prior
from viewsel.runtime.workers import Workers
from viewsel.segmentation.settings import ModelConfig
from viewsel.stages.features import FrameEncoder
from viewsel.stages.prior import apply_floor_class
from viewsel.stages.select import find_extra_classes

# Seconds, without the backbone, to search for and render a view, to render a candidate and to train a head.
_VIEW_S, _CANDIDATE_S, _HEAD_S = 0.15, 0.03, 15
_FINETUNING_COST = 5  # of a training step in floats, relative to inference in 8 bits


@dataclass(frozen=True, eq=False)
class LearningInputs:
    """The checked inputs of a job. Exactly one of `real` and `prior` is set."""

    real: RealFrames | None
    prior: Prior | None
    test: RealFrames | None
    held_out: HeldOutFrames | None  # of `real`
    spec: DatasetSpec  # of the frames that the model is for
    model_config: ModelConfig
    classes: tuple[str, ...]  # those of `spec`, followed by the classes of props


def open_learning_inputs(job: Job) -> LearningInputs:
    """Read and check the examples and `learn.test`. Training frames that are also test frames are dropped."""
    settings, examples = job.learn, apply_floor_class(job.examples, job.scenes)
    real = prior = None
    if has_frames(examples):
        real, omitted_count = open_training_frames(examples, settings)
        spec, has_depth = real.spec, real.spec.depth is not None
        if omitted_count:
            print_message(
                f"Note: {omitted_count:,} unlabelled frames are omitted; learn.max_unlabelled sets the limit."
            )
    else:
        prior = load_frameless_prior(examples)
        spec, has_depth = prior.to_spec(), bool(prior.counts.any())
        if isinstance(examples, ExampleFolder):  # a camera without frames has depth only if the user says so
            depth = examples.read_camera_spec().depth
            spec = dataclasses.replace(spec, depth=depth or spec.depth)
            has_depth = bool(depth) or settings.inputs == "rgbd"
    if settings.inputs == "rgbd" and not has_depth:
        raise UserError("learn.inputs=rgbd needs examples with depth; add depth/, or set learn.inputs=rgb")
    has_depth &= settings.inputs != "rgb"
    test = open_test_frames(settings.test, examples, spec, has_depth) if settings.test else None
    classes = spec.classes + find_extra_classes(job.scenes, spec.classes)
    if test and not get_class_labels(classes, test.spec.classes).any():
        raise UserError(f"learn.test={settings.test} has none of the model's classes, such as {classes[0]!r}")
    if real and test and len(copies := find_test_copies(real, test)):
        if len(copies) == len(real.frames):
            raise UserError(
                f"every example is also in learn.test={settings.test}; give other frames, or omit it"
            )
        print_message(
            f"Note: {format_count(len(copies), 'example')}, such as {real.frames[copies[0]].name!r}, "
            "also in learn.test, will not be trained on."
        )
        real = real.drop_frames(copies)
    held_out = tilt_deg = None
    if real:
        held_out = choose_held_out_frames(real, settings.recordings)
        tilt_deg = estimate_usual_tilt(
            spec, (real.drop_frames(held_out.indices) if held_out else real).frames
        )
    model_config = ModelConfig(
        "rgbd" if has_depth else "rgb", settings.size, tilt_deg, settings.backbone, "patch", False
    )
    return LearningInputs(real, prior, test, held_out, spec, model_config, classes)


class LearningContext:
    """The backbone, the trainer and the renderer of a job, whose output directory must be locked."""

    def __init__(self, job: Job, inputs: LearningInputs, workers: Workers) -> None:
        self.job, self.inputs, self.workers = job, inputs, workers
        self.backbone = BackboneSource(job.learn.backbone, job.learn.weights)
        self.encoder = FrameEncoder(inputs.model_config, inputs.classes, self.backbone, job.out, workers)
        self.trainer = HeadTrainer(job.learn, len(inputs.classes), int(job.seed), job.out / "checkpoints")
        self.views = TrainingViews(job, inputs.classes, inputs.model_config.inputs == "rgbd", workers)

    @cached_property
    def is_rendered_class(self) -> np.ndarray:
        """(C,) bool: the classes of the model that the scenes show. With none, nothing is rendered."""
        if not self.job.learn.render_weight:
            return np.zeros(len(self.inputs.classes), bool)
        print_class_notice(self.job, self.inputs.spec.classes, self.inputs.spec.background, self.workers)
        is_rendered = self.views.find_scene_classes()
        if not is_rendered.any():
            print_message(
                "Note: nothing is rendered, because the scenes show none of the examples' classes. "
                "scenes.labels maps their names to yours, and scenes.props adds your own objects."
            )
        return is_rendered

    def check_learnable_classes(self) -> None:
        """Raise `UserError` unless the labels and the scenes show at least two classes between them."""
        inputs = self.inputs
        labels = {
            *(inputs.real.shown_labels if inputs.real else ()),
            *(np.flatnonzero(self.is_rendered_class) + 1),
        }
        if not labels:
            raise UserError(
                "nothing to learn from, because no frame has a label and nothing is rendered; "
                "label some frames, which `viewsel suggest` can choose"
            )
        if len(labels) == 1 and not (inputs.spec.background and self.is_rendered_class.any()):
            raise UserError(
                f"the labels and the scenes show only the class {inputs.classes[min(labels) - 1]!r}, so the "
                "model would predict it everywhere; label another class, or name the id of all other pixels "
                "in dataset.yaml, as in classes: {0: background, 1: cup}"
            )

    def print_time_estimate(
        self, view_count: int, candidate_count: int, head_count: int, finetuned_count: int = 0
    ) -> None:
        """Print the time for the uncached frames, the renders, the candidates' images, and training heads.

        `finetuned_count` is the number of examples in finetuning.
        """
        inputs, size = self.inputs, self.job.learn.size
        frame_sets = [frames for frames in (inputs.real, inputs.test) if frames]
        frame_count = sum(
            self.encoder.count_uncached_frames(frames.spec, frames.frames) for frames in frame_sets
        )
        camera = inputs.spec.camera.scale_to_longer_side(size)
        frame_s = self.encoder.measure_pixel_seconds() * camera.width * camera.height
        candidate_s = frame_s * (getattr(self.job.method.selector, "size", 0) / size) ** 2 + _CANDIDATE_S
        worker_s = frame_count * frame_s + view_count * (frame_s + _VIEW_S) + candidate_count * candidate_s
        core_count = self.workers.get_core_count()
        print_message(
            f"Expect about {format_duration(worker_s / core_count + head_count * _HEAD_S)} on "
            f"{format_count(core_count, 'worker')}, or less if earlier renders are reused."
        )
        if finetuned_count and self.workers.is_local and not self.encoder.has_local_gpu:
            duration = format_duration(finetuned_count * frame_s * _FINETUNING_COST / core_count)
            print_message(
                f"Warning: there is no GPU, so finetuning adds about {duration}; learn=cpu omits it."
            )

    def encode_real_frames(self) -> TrainingData:
        if not (real := self.inputs.real):
            return TrainingData((), None, np.empty(0, int), np.empty(0, int))
        encoded = self.encoder.encode_frames(real.spec, real.frames, "Computing features of real frames")
        return TrainingData((), encoded, np.flatnonzero(real.is_labelled), np.flatnonzero(~real.is_labelled))

    def encode_renders(self, dataset: Path) -> EncodedFrames:
        spec, frames = ExampleFolder(dataset).open_frames()
        return self.encoder.encode_frames(spec, frames, "Computing features of renders")

    def label_real_frames(self, data: TrainingData) -> tuple[TrainingData, np.ndarray, np.ndarray]:
        """Pseudo-label the unlabelled frames of `data`, with a head that a first round of renders trains.

        Returns `data` with those renders, the indices of its real frames, and their true or predicted labels.
        """
        assert data.real
        indices = np.union1d(data.labelled, data.unlabelled)
        labels = data.real.labels[indices]
        if len(data.unlabelled):
            if self.is_rendered_class.any():
                frames = [data.real.frames[index] for index in indices]
                prior = estimate_initial_prior(data.real.spec, frames, self.inputs.model_config.tilt_deg)
                data = dataclasses.replace(
                    data, renders=[self.encode_renders(self.views.render_first_round(prior))]
                )
            head, _ = self.trainer.train_head(data, rounds=0)
            assert data.real
            labels[np.isin(indices, data.unlabelled)] = compute_pseudo_labels(
                head, data.real, data.unlabelled
            )
        return data, indices, labels
