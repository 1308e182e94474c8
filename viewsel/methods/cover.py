"""Views whose per-class backbone features cover those of the examples."""

from viewsel.candidates.aimed import ExampleProposer
from viewsel.candidates.parts import Proposer
from viewsel.candidates.scorers import VarietyScorer
from viewsel.candidates.search import Budget, Scorer
from viewsel.methods.method import Method
from viewsel.selection.cover import CoverSelector
from viewsel.selection.selectors import Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("cover")
@settings
class Cover(Method):
    proposer: Proposer = ExampleProposer()
    scorer: Scorer = VarietyScorer()
    selector: Selector = CoverSelector()
    budget: Budget = Budget(cameras=48, keep=8, rescore_factor=1, draft_width=24, exact_width=60)
