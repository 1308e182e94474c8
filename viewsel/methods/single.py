"""The paper's variant for one or a few example frames (appendix B), with pose refinement."""

from viewsel.candidates.likelihood import LikelihoodScorer
from viewsel.candidates.parts import Proposer
from viewsel.candidates.search import Budget, Scorer
from viewsel.candidates.voxels import VoxelProposer
from viewsel.methods.method import Method
from viewsel.selection.selectors import BestSelector, Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("single")
@settings
class Single(Method):
    proposer: Proposer = VoxelProposer()
    scorer: Scorer = LikelihoodScorer(depth_blur=0.1, per_pixel=False)
    selector: Selector = BestSelector(apart=(0.5, 20))
    budget: Budget = Budget(cameras=3500, refine_rounds=8)
