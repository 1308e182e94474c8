"""The check that each changed `method.*` and `pose.*` setting has an effect with the method's parts."""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any

from viewsel.candidates.aimed import ExampleProposer
from viewsel.candidates.likelihood import LikelihoodScorer
from viewsel.candidates.scorers import CoverageScorer, NoScorer, VarietyScorer
from viewsel.candidates.standing import GridProposer, RandomProposer
from viewsel.candidates.voxels import VoxelProposer
from viewsel.classes import to_class_array
from viewsel.errors import UserError
from viewsel.methods.method import Method
from viewsel.prior.pose_distribution import Pose
from viewsel.prior.statistics import Prior
from viewsel.selection.matching import MatchSelector

_CLASS_WEIGHTED_PARTS = ExampleProposer, VoxelProposer, VarietyScorer, LikelihoodScorer


def check_effective_settings(method: Method, pose: Pose, prior: Prior) -> None:
    """Raise `UserError` if a setting differs from its default, but cannot affect the views of `method`."""
    proposer = method.proposer
    if not (getattr(proposer, "follows_pose", False) or getattr(proposer, "follows_examples", False)):
        for name in (name for name, value in vars(pose).items() if value):
            raise UserError(
                f"pose.{name} has no effect, as {type(proposer).__name__} sets the camera's height and "
                f"angles itself; set pose.{name}=null, or choose another method"
            )
    for key, reason in _list_ineffective_settings(method, pose, prior):
        value, default = _get_value_and_default(method, key)
        if value != default:
            default_text = json.dumps(default, separators=(",", ":")).strip('"')
            raise UserError(
                f"method.{key} has no effect, as {reason}; restore its default, method.{key}={default_text}"
            )
    if isinstance(method.scorer, CoverageScorer):
        weights, default_weights = _get_value_and_default(method, "scorer.weights")
        added_weights = {name: weight for name, weight in weights.items() if name not in default_weights}
        to_class_array(added_weights, prior.classes, 1, "method.scorer.weights")


def _list_ineffective_settings(method: Method, pose: Pose, prior: Prior) -> Iterator[tuple[str, str]]:
    """Yield (key below `method`, reason) for each setting that the search and the selection do not use."""
    proposer, scorer, budget = method.proposer, method.scorer, method.budget
    if method.class_weights != "uniform" and not any(map(_can_use_class_weights, (proposer, scorer))):
        yield (
            "class_weights",
            f"neither {type(proposer).__name__} nor {type(scorer).__name__} weights classes",
        )
    if isinstance(proposer, RandomProposer | GridProposer):
        for name in ("height_m", "tilt_deg"):
            if getattr(pose, name):
                yield f"proposer.{name}", f"pose.{name} replaces it"
    if isinstance(proposer, GridProposer) and pose.height_m:
        yield "proposer.height_jitter_m", "pose.height_m replaces it"
    if isinstance(proposer, VoxelProposer) and not prior.counts.any():
        yield "proposer.rays_per_voxel", "the examples have no depth"
    if isinstance(scorer, LikelihoodScorer) and not prior.counts.any():
        yield "scorer.depth_blur", "the examples have no depth"
    if isinstance(scorer, NoScorer):
        yield "budget.refine_rounds", "NoScorer gives every pose the same score"
    if budget.refine_rounds and not budget.keep_per_group:
        yield "budget.rescore_factor", "method.budget.refine_rounds refines only method.budget.keep cameras"
    if budget.keep > _get_value_and_default(method, "budget.keep")[1] >= budget.cameras:
        yield "budget.keep", f"a room has only method.budget.cameras={budget.cameras} cameras"
    if isinstance(selector := method.selector, MatchSelector) and not selector.apart_m and selector.apart_deg:
        yield "selector.apart_deg", "method.selector.apart_m=0 allows near-duplicates"


def _can_use_class_weights(part: object) -> bool:
    """Return whether `part` reads `SearchTarget.class_weights`. A custom part is assumed to."""
    return isinstance(part, _CLASS_WEIGHTED_PARTS) or not type(part).__module__.startswith("viewsel.")


def _get_value_and_default(method: Method, key: str) -> tuple[Any, Any]:
    """Return the value and the default of `key`, which is `FIELD` or `FIELD.SUBFIELD` of `method`."""
    name, _, subfield = key.partition(".")
    value, default = getattr(method, name), _get_field_default(method, name)
    if not subfield:
        return value, default
    if type(default) is type(value):
        return getattr(value, subfield), getattr(default, subfield)
    return getattr(value, subfield), _get_field_default(value, subfield)


def _get_field_default(instance: Any, name: str) -> Any:
    [field] = (field for field in dataclasses.fields(instance) if field.name == name)
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
