"""The rejection loop of BlenderProc's 3D-FRONT example."""

from viewsel.candidates.parts import Proposer
from viewsel.candidates.scorers import CoverageScorer
from viewsel.candidates.search import Budget, Scorer
from viewsel.candidates.standing import RandomProposer
from viewsel.methods.method import Method
from viewsel.selection.selectors import RandomSelector, Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("blenderproc")
@settings
class BlenderProc(Method):
    proposer: Proposer = RandomProposer((1.4, 1.8), (13, 20))
    scorer: Scorer = CoverageScorer()
    selector: Selector = RandomSelector()
    budget: Budget = Budget(
        cameras=10, keep=10, attempts_per_camera=1000, draft_width=20, rescore_factor=1, exact_width=60
    )
