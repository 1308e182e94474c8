"""The notice, before a search, that the scenes do not use the examples' class names."""

from viewsel.commands.command_lines import format_overrides
from viewsel.console import format_names, print_message
from viewsel.job import Job
from viewsel.learning.settings import Learn
from viewsel.runtime.workers import Workers
from viewsel.scenes.label_usage import get_label_tables
from viewsel.stages.inspect_classes import find_foreign_classes, find_unmatched_classes


def print_class_notice(job: Job, classes: tuple[str, ...], background: str, workers: Workers) -> None:
    """Name the `classes` that need rows in `scenes.labels`, and the command that proposes them."""
    if foreign_classes := find_foreign_classes(job.scenes, classes):
        print_message(
            f"Warning: scenes.labels gives classes that the examples lack: {format_names(foreign_classes)}."
        )
    if not (unmatched_classes := find_unmatched_classes(job.scenes, classes, background, workers)):
        return
    print_message(
        "Warning: the scenes do not use these class names, so the renders will lack all or most of their "
        f"objects: {format_names(unmatched_classes)}."
    )
    if get_label_tables(job.scenes):
        backbone = Learn(backbone=job.learn.backbone, weights=job.learn.weights, size=job.learn.size)
        settings = {"examples": job.examples, "scenes": job.scenes, "learn": backbone, "out": job.out}
        print_message(
            "This command writes a table that maps the scenes' objects to them, to pass as scenes.labels:",
            f"  viewsel inspect {format_overrides(settings)}",
        )
