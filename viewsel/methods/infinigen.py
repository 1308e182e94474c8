"""Infinigen Indoors: keep the views with the largest depth spread, from ten proposals per view."""

from viewsel.candidates.parts import Proposer
from viewsel.candidates.scorers import DepthSpreadScorer
from viewsel.candidates.search import Budget, Scorer
from viewsel.candidates.standing import InfinigenProposer
from viewsel.methods.method import Method
from viewsel.selection.selectors import RandomSelector, Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("infinigen")
@settings
class Infinigen(Method):
    proposer: Proposer = InfinigenProposer()
    scorer: Scorer = DepthSpreadScorer()
    selector: Selector = RandomSelector()
    budget: Budget = Budget(cameras=200, rescore_factor=1, exact_width=80)
