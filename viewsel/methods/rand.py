"""Random cameras with the examples' heights, tilts and rolls (after Genova et al. 2017, section 4.1)."""

from viewsel.candidates.parts import Proposer
from viewsel.candidates.scorers import NoScorer
from viewsel.candidates.search import Budget, Scorer
from viewsel.candidates.standing import RandomProposer
from viewsel.methods.method import Method
from viewsel.selection.selectors import RandomSelector, Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("rand")
@settings
class Rand(Method):
    proposer: Proposer = RandomProposer(follows_examples=True)
    scorer: Scorer = NoScorer()
    selector: Selector = RandomSelector()
    budget: Budget = Budget(cameras=20, rescore_factor=1, attempts_per_camera=50, exact_width=80)


def get_paper_overrides(method_name: str) -> list[str]:
    """Return the overrides that select a method as the paper defines it: `rand` has any height and tilt."""
    return [f"method={method_name}", *["method.proposer.follows_examples=false"] * (method_name == "rand")]
