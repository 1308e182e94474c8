"""The training stage of `learn`: heads with and without renders, and their comparison."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewsel.console import format_count, print_message
from viewsel.learning.encoded_frames import EncodedFrames
from viewsel.learning.evaluation import Evaluation, EvaluationSet
from viewsel.learning.head_training import HeadTrainer, TrainingData
from viewsel.learning.patch_batches import PatchSource
from viewsel.learning.real_frames import HeldOutFrames
from viewsel.learning.render_errors import RenderErrors
from viewsel.learning.settings import Learn
from viewsel.segmentation.patch_network import PatchHead

# The delivered model omits the renders if their harm on the held-out frames is more probable than this. With
# few labels the renders usually add much and the measurement is noisy, so stronger evidence is needed.
_MAX_HARM_PROBABILITY, _MAX_HARM_PROBABILITY_OF_FEW, _FEW_FRAME_COUNT = 0.7, 0.975, 40


@dataclass(frozen=True, eq=False)
class LearningResult:
    classes: Sequence[str]
    data: TrainingData
    head: PatchHead  # trained on all labelled frames
    sources: Sequence[PatchSource]  # of `head`
    uses_renders: bool
    evaluation: Evaluation | None  # on the test frames, or else on the held-out frames
    is_test: bool
    render_errors: RenderErrors | None  # None without renders, or without labelled frames
    checkpoint_names: set[str]


def train_and_compare(
    trainer: HeadTrainer,
    data: TrainingData,
    held_out: HeldOutFrames | None,
    test: EncodedFrames | None,
    classes: Sequence[str],
    settings: Learn,
) -> LearningResult:
    """Train the delivered head. Only `held_out` decides whether it uses the renders; `test` never does."""
    heads: dict[tuple[bool, bool], tuple[PatchHead, list[PatchSource]]] = {}

    def get_head(with_renders: bool, with_held_out: bool) -> tuple[PatchHead, list[PatchSource]]:
        if (with_renders, with_held_out) not in heads:
            subset = data if with_held_out or not held_out else data.drop_real_frames(held_out.indices)
            print_message(
                f"Training {'with' if with_renders else 'without'} renders, "
                f"on {format_count(len(subset.labelled), 'labelled frame')}"
            )
            subset = subset if with_renders else subset.drop_renders()
            heads[with_renders, with_held_out] = trainer.train_head(subset, settings.rounds)
        return heads[with_renders, with_held_out]

    def evaluate_heads(frames: EvaluationSet, with_held_out: bool) -> Evaluation:
        conditions = [True] * bool(data.renders) + [False] * bool(len(data.labelled))
        return Evaluation.from_heads(frames, {key: get_head(key, with_held_out)[0] for key in conditions})

    uses_renders, evaluation = bool(data.renders), None
    if held_out and (data.renders or not test):
        assert data.real
        indices = np.intersect1d(held_out.indices, data.labelled)
        description = f"{format_count(len(indices), 'held-out frame')}"
        description += " of other recordings" if held_out.has_recordings else " in consecutive blocks"
        recordings = held_out.recordings and [held_out.recordings[index] for index in indices]
        evaluation = evaluate_heads(
            EvaluationSet(data.real, indices, classes, description, recordings), with_held_out=False
        )
        limit = _MAX_HARM_PROBABILITY_OF_FEW if len(indices) < _FEW_FRAME_COUNT else _MAX_HARM_PROBABILITY
        uses_renders &= evaluation.comparison.get("harm_probability", 0) <= limit
    if test:
        frames = EvaluationSet(test, np.arange(len(test)), classes, format_count(len(test), "test frame"))
        evaluation = evaluate_heads(frames, with_held_out=True)
    head, sources = get_head(uses_renders, with_held_out=True)
    render_errors = _measure_render_errors(trainer, data, held_out, evaluation, classes)
    names = {path.name for path in trainer.checkpoint_paths}
    return LearningResult(
        classes, data, head, sources, uses_renders, evaluation, test is not None, render_errors, names
    )


def _measure_render_errors(
    trainer: HeadTrainer,
    data: TrainingData,
    held_out: HeldOutFrames | None,
    evaluation: Evaluation | None,
    classes: Sequence[str],
) -> RenderErrors | None:
    """Test a head without real labels, on the frames of `evaluation` or else on the labelled ones."""
    if not data.renders or not (evaluation or len(data.labelled)):
        return None
    if evaluation and not len(data.labelled):
        return RenderErrors(evaluation.frames, evaluation.heads[True], evaluation.counts[True])
    assert data.real
    description = format_count(len(data.labelled), "labelled frame")
    frames = (
        evaluation.frames if evaluation else EvaluationSet(data.real, data.labelled, classes, description)
    )
    subset = data.drop_real_frames(held_out.indices) if held_out else data
    head, _ = trainer.train_head(subset.drop_labels(), rounds=0)
    return RenderErrors(frames, head, frames.evaluate_head(head))
