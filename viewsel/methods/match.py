"""Views with many classes, which together match the examples' positions, depths and class shares."""

from viewsel.candidates.aimed import ExampleProposer
from viewsel.candidates.parts import Proposer
from viewsel.candidates.scorers import VarietyScorer
from viewsel.candidates.search import Budget, Scorer
from viewsel.methods.method import Method
from viewsel.selection.matching import MatchSelector
from viewsel.selection.selectors import Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("match")
@settings
class Match(Method):
    proposer: Proposer = ExampleProposer()
    scorer: Scorer = VarietyScorer()
    selector: Selector = MatchSelector()
    budget: Budget = Budget(cameras=240, keep=40, rescore_factor=1, draft_width=24, exact_width=60)
