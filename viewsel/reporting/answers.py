"""Parsing of the answer files that the study page saves, and each method's pick rate."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import AwareDatetime, BaseModel, Field, StrictInt, model_validator

from viewsel.errors import UserError

ANSWERS_FORMAT, ANSWERS_VERSION = "viewsel-answers", 1
KEY_FORMAT, KEY_VERSION = "viewsel-study-key", 1
_MAX_FILE_BYTES = 2**20
_BOOTSTRAP_SAMPLES, _MIN_BOOTSTRAP_PARTICIPANTS = 2000, 5


class StudySlot(BaseModel):
    method: str
    run: str
    view_id: str


class StudyKey(BaseModel):
    """The method, run and view in each slot of each round. The page must not reveal this."""

    format: str = KEY_FORMAT
    format_version: Annotated[int, Field(le=KEY_VERSION)] = KEY_VERSION
    study: str
    rounds_each: int
    rounds: Annotated[list[list[StudySlot]], Field(min_length=1)]

    @property
    def methods(self) -> list[str]:
        return sorted({slot.method for slots in self.rounds for slot in slots})


class _Answer(BaseModel):
    round: Annotated[StrictInt, Field(ge=0)]
    picked: set[Annotated[StrictInt, Field(ge=0)]]


class Answers(BaseModel):
    participant: Annotated[str, Field(min_length=1)]
    saved: AwareDatetime
    answers: list[_Answer]

    @model_validator(mode="after")
    def _check_distinct_rounds(self) -> Self:
        if len({answer.round for answer in self.answers}) < len(self.answers):
            raise ValueError("a round occurs twice")
        return self


@dataclass(frozen=True)
class MethodPickRate:
    method: str
    shown: int
    picked: int
    share: float | None  # picked / shown; None if shown is 0
    low: float | None  # bounds of the 95% confidence interval; None with too few participants
    high: float | None


@dataclass
class StudyResults:
    participant_count: int = 0
    pick_rates: list[MethodPickRate] = field(default_factory=list)  # highest rate first
    excluded_files: dict[Path, str] = field(default_factory=dict)  # file -> reason


def count_answers(key: StudyKey, files: Sequence[Path]) -> StudyResults:
    """Count the picks in `files`. Only each participant's most recently saved file is counted."""
    result, parsed = StudyResults(), []
    for file in files:
        try:
            parsed.append((file, _read_answers(file, key)))
        except UserError as error:
            result.excluded_files[file] = str(error)
    latest: dict[str, tuple[Path, Answers]] = {}
    for file, answers in sorted(parsed, key=lambda pair: pair[1].saved, reverse=True):
        if (latest_file := latest.setdefault(answers.participant, (file, answers))[0]) != file:
            result.excluded_files[file] = f"superseded by {latest_file.name}, from the same participant"
    methods = key.methods
    counts = np.zeros((len(latest), 2, len(methods)), int)  # axis 1: shown, picked
    for participant_counts, participant in zip(counts, sorted(latest), strict=True):
        for answer in latest[participant][1].answers:
            for slot_index, slot in enumerate(key.rounds[answer.round]):
                participant_counts[:, methods.index(slot.method)] += 1, slot_index in answer.picked
    pick_rates = [_estimate_pick_rate(method, counts[..., index]) for index, method in enumerate(methods)]
    result.participant_count = len(latest)
    result.pick_rates = sorted(pick_rates, key=lambda rate: -(rate.share or 0))
    return result


def _estimate_pick_rate(method: str, counts: np.ndarray) -> MethodPickRate:
    """Return the pick rate from `counts` (P, 2): the views shown to and picked by each participant.

    One participant's picks are correlated, so the bootstrap resamples participants.
    """
    shown, picked = counts.sum(axis=0).tolist()
    low = high = None
    if len(counts := counts[counts[:, 0] > 0]) >= _MIN_BOOTSTRAP_PARTICIPANTS:
        rng = np.random.default_rng(0)
        sums = np.array([rng.choice(counts, len(counts)).sum(axis=0) for _ in range(_BOOTSTRAP_SAMPLES)])
        low, high = np.quantile(sums[:, 1] / sums[:, 0], [0.025, 0.975]).tolist()
    return MethodPickRate(method, shown, picked, picked / shown if shown else None, low, high)


def _read_answers(file: Path, key: StudyKey) -> Answers:
    try:
        stored = json.loads(file.read_bytes()) if file.stat().st_size <= _MAX_FILE_BYTES else None
    except OSError as error:
        raise UserError(f"cannot be read ({error.strerror})") from error
    except (ValueError, RecursionError) as error:
        raise UserError("not valid JSON") from error
    if not isinstance(stored, dict) or stored.get("format") != ANSWERS_FORMAT:
        raise UserError("not an answer file")
    if stored.get("study") != key.study or stored.get("format_version") != ANSWERS_VERSION:
        raise UserError("belongs to another study")
    try:
        answers = Answers.model_validate(stored)
    except ValueError as error:
        raise UserError("missing or invalid fields") from error
    if len(answers.answers) != key.rounds_each:
        raise UserError(f"contains {len(answers.answers):,} rounds; expected {key.rounds_each}")
    for answer in answers.answers:
        if answer.round >= len(key.rounds) or max(answer.picked, default=0) >= len(key.rounds[answer.round]):
            raise UserError("refers to a round or view that is not in the study")
    return answers
