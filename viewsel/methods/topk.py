"""The paper's ablation: the same candidates, selected by highest score instead of by set selection."""

from viewsel.methods.datamatch import DataMatch
from viewsel.selection.selectors import BestSelector, Selector
from viewsel.serialization import register_type
from viewsel.settings import settings


@register_type("topk")
@settings
class TopK(DataMatch):
    selector: Selector = BestSelector()
