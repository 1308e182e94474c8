"""The scn2cam rule used by Zhang et al. (2017), without their later filter on ray-traced images."""

from viewsel.candidates.parts import Proposer
from viewsel.candidates.scorers import ObjectScorer
from viewsel.candidates.search import Budget, Scorer
from viewsel.candidates.standing import GridProposer
from viewsel.methods.method import Method
from viewsel.selection.selectors import RandomSelector, Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("zhang")
@settings
class Zhang(Method):
    proposer: Proposer = GridProposer()
    scorer: Scorer = ObjectScorer(least_objects=4, scn2cam=True)
    selector: Selector = RandomSelector()
    budget: Budget = Budget(keep_per_group=1, exact_width=80)
