"""Migration of the settings that earlier versions of viewsel stored."""

from typing import Any

from viewsel.scenes.room_fit import FITTED_FIELD
from viewsel.serialization import CUSTOM_PREFIX, TYPE_KEY

# Format version 1 tagged every object with its module path. These must not follow the code when it moves.
_TYPE_NAMES_BY_PATH = {
    "viewsel.candidates.aimed.ExampleProposer": "example_proposer",
    "viewsel.candidates.aimed.RingProposer": "ring_proposer",
    "viewsel.candidates.likelihood.LikelihoodScorer": "likelihood_scorer",
    "viewsel.candidates.scorers.CloseUpScorer": "close_up_scorer",
    "viewsel.candidates.scorers.CoverageScorer": "coverage_scorer",
    "viewsel.candidates.scorers.DepthSpreadScorer": "depth_spread_scorer",
    "viewsel.candidates.scorers.NoScorer": "no_scorer",
    "viewsel.candidates.scorers.ObjectScorer": "object_scorer",
    "viewsel.candidates.scorers.VarietyScorer": "variety_scorer",
    "viewsel.candidates.standing.GridProposer": "grid_proposer",
    "viewsel.candidates.standing.InfinigenProposer": "infinigen_proposer",
    "viewsel.candidates.standing.RandomProposer": "random_proposer",
    "viewsel.candidates.voxels.VoxelProposer": "voxel_proposer",
    "viewsel.candidates.walks.WalkProposer": "walk_proposer",
    "viewsel.methods.blenderproc.BlenderProc": "blenderproc",
    "viewsel.methods.cat.Cat": "cat",
    "viewsel.methods.datamatch.DataMatch": "datamatch",
    "viewsel.methods.heur.Heur": "heur",
    "viewsel.methods.hum.Hum": "hum",
    "viewsel.methods.infinigen.Infinigen": "infinigen",
    "viewsel.methods.match.Match": "match",
    "viewsel.methods.method.Method": "method",
    "viewsel.methods.rand.Rand": "rand",
    "viewsel.methods.single.Single": "single",
    "viewsel.methods.topk.TopK": "topk",
    "viewsel.methods.traj.Traj": "traj",
    "viewsel.methods.zhang.Zhang": "zhang",
    "viewsel.prior.examples.ExampleFolder": "folder",
    "viewsel.prior.examples.NyuMat": "nyu_mat",
    "viewsel.prior.examples.Nyuv2": "nyuv2",
    "viewsel.prior.examples.SavedPrior": "prior",
    "viewsel.scenes.builtin.source.Builtin": "builtin",
    "viewsel.scenes.front3d.Front3d": "front3d",
    "viewsel.scenes.mesh.source.Meshes": "mesh",
    "viewsel.scenes.suncg.Suncg": "suncg",
    "viewsel.scenes.sweethome3d.source.SweetHome3d": "sweethome3d",
    "viewsel.selection.matching.MatchSelector": "match_selector",
    "viewsel.selection.selectors.BestSelector": "best_selector",
    "viewsel.selection.selectors.ClassTurnSelector": "class_turn_selector",
    "viewsel.selection.selectors.GreedySelector": "greedy_selector",
    "viewsel.selection.selectors.RandomSelector": "random_selector",
}


def migrate_settings(value: Any) -> Any:
    """Return version 1 settings with a type name, or no tag, instead of each `_target_` path."""
    if isinstance(value, list):
        return [migrate_settings(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {name: migrate_settings(item) for name, item in value.items()}
    path = str(fields.pop("_target_", ""))
    if path in _TYPE_NAMES_BY_PATH:
        return {TYPE_KEY: _TYPE_NAMES_BY_PATH[path], **fields}
    if path and not path.startswith("viewsel."):
        return {TYPE_KEY: f"{CUSTOM_PREFIX}{path.rpartition('.')[2]}", **fields}
    return fields


def add_generator_version(settings: Any) -> Any:
    """Return a view table's `settings`, with generator version 1 for built-in rooms that record none."""
    if not isinstance(settings, dict):
        return settings
    if settings.get(TYPE_KEY) == "builtin":
        return {FITTED_FIELD: {"generator": 1}} | settings
    return {name: add_generator_version(item) for name, item in settings.items()}
