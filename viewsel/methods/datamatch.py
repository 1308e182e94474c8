"""Algorithm 1 of Genova, Savva, Chang and Funkhouser, "Learning Where to Look" (2017)."""

from dataclasses import field

from viewsel.candidates.likelihood import LikelihoodScorer
from viewsel.candidates.parts import Proposer
from viewsel.candidates.search import Scorer
from viewsel.candidates.voxels import VoxelProposer
from viewsel.candidates.weights import ClassWeights
from viewsel.methods.method import Method
from viewsel.selection.selectors import GreedySelector, Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("datamatch")
@settings
class DataMatch(Method):
    proposer: Proposer = field(default_factory=VoxelProposer)
    scorer: Scorer = field(default_factory=LikelihoodScorer)
    selector: Selector = field(default_factory=GreedySelector)
    class_weights: ClassWeights = "rebalance"
