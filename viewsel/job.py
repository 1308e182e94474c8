"""The `Job`: the settings of every command."""

import dataclasses
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, PlainValidator, PositiveInt

from viewsel.export.settings import Export
from viewsel.given_fields import get_given_fields, set_given_fields, track_given_fields
from viewsel.learning.settings import Learn, Suggest
from viewsel.methods.match import Match
from viewsel.methods.method import Method
from viewsel.orientation.settings import Orient
from viewsel.prior.examples import Examples, Nyuv2
from viewsel.prior.pose_distribution import Pose
from viewsel.render.settings import Render
from viewsel.reporting.settings import Report, Study
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.mixed import MixedSource, Scenes, validate_scenes
from viewsel.segmentation.predict_settings import Predict
from viewsel.segmentation.settings import Train
from viewsel.settings import StoredPath, settings
from viewsel.stages.select_settings import DEFAULT_VIEW_COUNT


def _construct_from_dict(cls: type) -> BeforeValidator:
    """Return a validator that passes a dictionary to the constructor of `cls`, which records its keys."""
    return BeforeValidator(lambda value: cls(**value) if isinstance(value, dict) else value)


@settings
class Evaluate:
    path: StoredPath | None = None  # the labelled directory or run that `evaluate` measures; None: `out`


@track_given_fields
@settings
class Job:
    """The fields are the command line's settings. A command restores omitted ones from the run in `out`."""

    INHERITED_INTEGERS: ClassVar = ("views", "seed")

    # These defaults are recorded as not given, so that they remain so after `dataclasses.replace`.
    scenes: Annotated[Scenes, PlainValidator(validate_scenes)] = field(
        default_factory=lambda: set_given_fields(Builtin(), ())
    )
    examples: Examples = field(default_factory=lambda: set_given_fields(Nyuv2(), ()))
    method: Method = field(default_factory=lambda: set_given_fields(Match(), ()))
    render: Annotated[Render, _construct_from_dict(Render)] = field(default_factory=Render)
    pose: Annotated[Pose, _construct_from_dict(Pose)] = field(default_factory=Pose)
    evaluate: Evaluate = field(default_factory=Evaluate)
    export: Export = field(default_factory=Export)
    report: Report = field(default_factory=Report)
    study: Study = field(default_factory=Study)
    train: Train = field(default_factory=Train)
    learn: Learn = field(default_factory=Learn)
    suggest: Suggest = field(default_factory=Suggest)
    predict: Predict = field(default_factory=Predict)
    orient: Orient = field(default_factory=Orient)
    views: PositiveInt = DEFAULT_VIEW_COUNT
    per_room: PositiveInt | None = None  # number of views per room; overrides `views`
    seed: int = 0  # also the default of `scenes.seed` and `render.seed`
    out: StoredPath = Path("out")
    overwrite: bool = False  # allows replacing a finished dataset or model with one of other data
    sweep: StoredPath | None = None  # the parent of `out`, if the jobs in it share their shards

    def __post_init__(self) -> None:
        for name in ("scenes", "render"):
            object.__setattr__(self, name, _inherit_seed(getattr(self, name), self.seed))


def _inherit_seed(value: Any, seed: int) -> Any:
    """Return the settings `value` with `seed`, if they have a seed that was not given."""
    given_fields = get_given_fields(value)
    if isinstance(value, MixedSource):
        result = MixedSource({name: _inherit_seed(source, seed) for name, source in value.items()})
    elif given_fields is None or "seed" in given_fields or getattr(value, "seed", seed) == seed:
        return value
    else:
        result = dataclasses.replace(value, seed=seed)
    return result if given_fields is None else set_given_fields(result, given_fields)
