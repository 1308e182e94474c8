"""Choose cameras in 3D rooms so that the rendered training set matches real images."""

import importlib
from typing import TYPE_CHECKING, Any

from viewsel.commands.registry import COMMANDS
from viewsel.version import __version__ as __version__

if TYPE_CHECKING:  # type checkers and editors cannot follow `__getattr__`
    from viewsel.cli import configure as configure
    from viewsel.commands.doctor import doctor as doctor
    from viewsel.commands.evaluate import evaluate as evaluate
    from viewsel.commands.export import export_views as export_views
    from viewsel.commands.inspect import inspect as inspect
    from viewsel.commands.inspect import inspect_examples as inspect_examples
    from viewsel.commands.learn import learn as learn
    from viewsel.commands.orient import orient as orient
    from viewsel.commands.predict import predict as predict
    from viewsel.commands.prior import fit_prior as fit_prior
    from viewsel.commands.render import render_views as render_views
    from viewsel.commands.report import report as report
    from viewsel.commands.run import run as run
    from viewsel.commands.select import select as select
    from viewsel.commands.study import make_study as make_study
    from viewsel.commands.suggest import suggest as suggest
    from viewsel.commands.tally import tally_study as tally_study
    from viewsel.commands.train import train as train
    from viewsel.errors import UserError as UserError
    from viewsel.job import Job as Job
    from viewsel.orientation.predictor import load_orienter as load_orienter
    from viewsel.prior.store import load_prior as load_prior
    from viewsel.render.settings import Render as Render
    from viewsel.runs.candidates import load_candidates as load_candidates
    from viewsel.runs.frame_dataset import FrameDataset as FrameDataset
    from viewsel.runs.stored_settings import load_scenes as load_scenes
    from viewsel.runs.view_table import load_views as load_views
    from viewsel.runtime.workers import Workers as Workers
    from viewsel.segmentation.predictor import load_segmenter as load_segmenter

# Each is imported on first use, so that `viewsel --help` does not wait for numba and Arrow.
_MODULES_BY_NAME = {
    "configure": "viewsel.cli",
    "FrameDataset": "viewsel.runs.frame_dataset",
    "Job": "viewsel.job",
    "Render": "viewsel.render.settings",
    "UserError": "viewsel.errors",
    "Workers": "viewsel.runtime.workers",
    "load_candidates": "viewsel.runs.candidates",
    "load_orienter": "viewsel.orientation.predictor",
    "load_prior": "viewsel.prior.store",
    "load_scenes": "viewsel.runs.stored_settings",
    "load_segmenter": "viewsel.segmentation.predictor",
    "load_views": "viewsel.runs.view_table",
} | {
    name: command.module_name
    for command in COMMANDS.values()
    for name in command.exported_functions or [command.function_name]
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'viewsel' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES_BY_NAME[name]), name)


def __dir__() -> list[str]:
    return sorted(_MODULES_BY_NAME)
