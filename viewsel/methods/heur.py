"""The views with the most and largest objects, ranked across all rooms (Genova et al. 2017, section 4.1)."""

from viewsel.candidates.parts import Proposer
from viewsel.candidates.scorers import ObjectScorer
from viewsel.candidates.search import Budget, Scorer
from viewsel.candidates.standing import GridProposer
from viewsel.methods.method import Method
from viewsel.selection.selectors import BestSelector, Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("heur")
@settings
class Heur(Method):
    proposer: Proposer = GridProposer(sectors=4, avoid_footprints=False)
    scorer: Scorer = ObjectScorer()
    selector: Selector = BestSelector(round_size=4)
    budget: Budget = Budget(rescore_factor=2, exact_width=80)
