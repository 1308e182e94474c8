"""The base class of methods, which combine a proposer, a scorer and a selector."""

from dataclasses import field

from viewsel.candidates.parts import Proposer
from viewsel.candidates.search import Budget, Scorer, Search
from viewsel.candidates.validity import Validity
from viewsel.candidates.weights import ClassWeights
from viewsel.selection.selectors import Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("method")
@settings
class Method:
    proposer: Proposer
    scorer: Scorer
    selector: Selector
    class_weights: ClassWeights = "uniform"
    validity: Validity = field(default_factory=Validity)
    budget: Budget = field(default_factory=Budget)

    @property
    def search(self) -> Search:
        return Search(self.proposer, self.scorer, self.validity, self.budget)
