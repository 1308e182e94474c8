"""The settings of the report and of the user study."""

from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from viewsel.settings import AbsolutePath, StoredPath, settings, to_list

Paths = Annotated[tuple[StoredPath, ...], BeforeValidator(to_list)]


@settings
class Report:
    runs: Paths = ()  # runs or sweeps to compare; empty: the run or sweep in `out`
    sample: PositiveInt = 1000  # maximum number of views used for heat maps and curves
    scenes: NonNegativeInt = 200  # maximum number of scenes reloaded for random views and floor plans
    gallery: Annotated[int, Field(ge=0, le=500)] = 12
    plans: Annotated[int, Field(ge=0, le=100)] = 8


@settings
class Study:
    runs: Paths = ()  # runs or sweeps whose views are shown
    room_types: AbsolutePath | None = None  # CSV table of each example frame's room type
    rounds: Annotated[int, Field(ge=1, le=100)] = 30
    views: Annotated[int, Field(ge=2, le=10)] = 5  # rendered views per round
    examples: Annotated[int, Field(ge=1, le=12)] = 6  # real frames per round
    pool: Annotated[int, Field(ge=1, le=500)] = 120  # rounds in the page; each participant gets `rounds`
    answers: Paths = ()  # files or directories for `viewsel tally`; empty: answers/ in `out`
