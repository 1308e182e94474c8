"""Views along a walk through each room (Genova et al. 2017, section 4.1)."""

from viewsel.candidates.parts import Proposer
from viewsel.candidates.scorers import NoScorer
from viewsel.candidates.search import Budget, Scorer
from viewsel.candidates.walks import WalkProposer
from viewsel.methods.method import Method
from viewsel.selection.selectors import RandomSelector, Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("traj")
@settings
class Traj(Method):
    proposer: Proposer = WalkProposer()
    scorer: Scorer = NoScorer()
    selector: Selector = RandomSelector()
    budget: Budget = Budget(cameras=20, rescore_factor=1, attempts_per_camera=50, exact_width=80)
