"""Random cameras at eye height (Genova et al. 2017, section 4.1)."""

from viewsel.candidates.parts import Proposer
from viewsel.candidates.scorers import NoScorer
from viewsel.candidates.search import Budget, Scorer
from viewsel.candidates.standing import RandomProposer
from viewsel.methods.method import Method
from viewsel.selection.selectors import RandomSelector, Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("hum")
@settings
class Hum(Method):
    proposer: Proposer = RandomProposer((1.55, 1.55), (0, 22))
    scorer: Scorer = NoScorer()
    selector: Selector = RandomSelector()
    budget: Budget = Budget(cameras=20, rescore_factor=1, attempts_per_camera=50, exact_width=80)
