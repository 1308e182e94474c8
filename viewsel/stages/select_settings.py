"""The settings of the select stage."""

from dataclasses import dataclass

from viewsel.methods.method import Method
from viewsel.prior.pose_distribution import Pose
from viewsel.scenes.mixed import Scenes

DEFAULT_VIEW_COUNT = 200


@dataclass(frozen=True)
class SelectSettings:
    scenes: Scenes
    method: Method
    pose: Pose
    views: int
    per_room: int | None  # number of views per room; overrides `views`
    seed: int
