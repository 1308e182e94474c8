"""The public building blocks of experiments, which the scripts in `workflows/` use."""

from viewsel.console import format_count, print_message
from viewsel.experiments.conditions import (
    NO_PRETRAINING,
    add_training_defaults,
    check_condition,
    check_same_views,
    fit_shared_prior,
    render_condition,
    train_condition,
)
from viewsel.experiments.frame_matching import compare_with_example
from viewsel.experiments.results import (
    check_result_files,
    format_difference_table,
    format_methods_table,
    render_emd_figure,
    write_markdown,
)
from viewsel.experiments.split import split_dataset
from viewsel.experiments.verdict import compute_verdict
from viewsel.methods.rand import get_paper_overrides
from viewsel.segmentation.dataset import find_dataset_directory
from viewsel.storage.atomic import write_atomically
from viewsel.storage.paths import require_local_output

__all__ = [
    "NO_PRETRAINING",
    "add_training_defaults",
    "check_condition",
    "check_result_files",
    "check_same_views",
    "compare_with_example",
    "compute_verdict",
    "find_dataset_directory",
    "fit_shared_prior",
    "format_count",
    "format_difference_table",
    "format_methods_table",
    "get_paper_overrides",
    "print_message",
    "render_condition",
    "render_emd_figure",
    "require_local_output",
    "split_dataset",
    "train_condition",
    "write_atomically",
    "write_markdown",
]
