"""Close-ups of objects, with an equal number for each class (Genova et al. 2017, section 4.1)."""

from viewsel.candidates.aimed import RingProposer
from viewsel.candidates.parts import Proposer
from viewsel.candidates.scorers import CloseUpScorer
from viewsel.candidates.search import Budget, Scorer
from viewsel.methods.method import Method
from viewsel.selection.selectors import ClassTurnSelector, Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("cat")
@settings
class Cat(Method):
    proposer: Proposer = RingProposer()
    scorer: Scorer = CloseUpScorer()
    selector: Selector = ClassTurnSelector()
    budget: Budget = Budget(keep=60, keep_per_group=1, rescore_factor=1, exact_width=80)
