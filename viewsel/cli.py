"""The `viewsel` command. Everything but the registry is imported on use, so that `--help` is fast."""

import argparse
import importlib
import itertools
import signal
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from viewsel.commands.registry import COMMANDS, COMMON_HELP, Command
from viewsel.version import __version__

if TYPE_CHECKING:
    from viewsel.config.build import Config


class _Terminated(KeyboardInterrupt):
    """Raised on SIGTERM, which a batch scheduler sends at its time limit, to stop as Ctrl-C does."""


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"viewsel: error: {message}; see `{self.prog} --help`\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv` (default: this process's), and return the exit status."""
    argv = list(sys.argv[1:] if argv is None else argv)
    parser, command_parsers = _create_parsers()
    if not argv or argv[0] not in command_parsers:
        parser.parse_args(argv)
        parser.print_help()
        return 0
    arguments = command_parsers[argv[0]].parse_intermixed_args(argv[1:])
    return run_with_exit_status(lambda: _execute_command(COMMANDS[argv[0]], arguments))


def configure(*overrides: str) -> Config:
    """Return the job and the workers that the command-line settings `overrides` specify."""
    from viewsel.config.build import build_config

    return build_config(_compose_settings(overrides), overrides)


def run_with_exit_status(function: Callable[[], object]) -> int:
    """Call `function` and return an exit status. A user error or an interruption prints one line."""
    from viewsel.console import print_message
    from viewsel.errors import UserError

    previous_handler = signal.signal(signal.SIGTERM, _handle_sigterm)
    try:
        function()
    except (UserError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}; correct that and run the same command again"
        else:
            message = " ".join(str(error).splitlines())
        print_message(f"viewsel: error: {message}")
        return 1
    except KeyboardInterrupt as interrupt:
        print_message("viewsel: interrupted; run the same command again to resume")
        return 128 + (signal.SIGTERM if isinstance(interrupt, _Terminated) else signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return 0


def _handle_sigterm(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, lambda *_: None)  # a second signal must not interrupt the cleanup
    raise _Terminated


def _create_parsers() -> tuple[_ArgumentParser, dict[str, _ArgumentParser]]:
    """Return the top-level parser, and each command's parser by name."""
    parser = _ArgumentParser(
        prog="viewsel",
        description="Choose cameras in 3D rooms so that the rendered training set matches your real images.",
        epilog="Start with `viewsel run`: it needs no data, and writes to out/.\n"
        "Settings follow a command as key=value, as in `viewsel run views=500 out=runs/a`.\n"
        "`viewsel COMMAND --help` lists the main ones.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"viewsel {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    command_parsers = {}
    for name, command in COMMANDS.items():
        subparser = command_parsers[name] = subparsers.add_parser(
            name,
            help=command.summary,
            description=f"{command.summary[0].upper()}{command.summary[1:]}.",
            epilog=f"main settings:\n{command.settings_help}{COMMON_HELP}\n"
            f"example:\n  viewsel {name} {command.example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subparser.add_argument("overrides", nargs="*", metavar="key=value", help="settings, in any order")
        subparser.add_argument(
            "-m",
            "--multirun",
            action="store_true",
            help="run each combination of values such as seed=0,1,2, in its own directory under out",
        )
        subparser.add_argument("--show", action="store_true", help="print every setting, and run nothing")
    return parser, command_parsers


def _compose_settings(
    overrides: Sequence[str], job_name: str = "", default_method: str = ""
) -> dict[str, Any]:
    from viewsel.config.build import get_output_path
    from viewsel.config.compose import compose_settings
    from viewsel.runs.stored_settings import read_stored_settings
    from viewsel.runtime.cluster import restore_home
    from viewsel.serialization import TYPE_KEY

    restore_home()
    defaults = {"method": {TYPE_KEY: default_method}} if default_method else {}
    return compose_settings(overrides, defaults | read_stored_settings(get_output_path(overrides) / job_name))


def _execute_command(command: Command, arguments: argparse.Namespace) -> None:
    import yaml

    from viewsel.config.build import build_config
    from viewsel.config.sweep import expand_sweep, get_varied_settings
    from viewsel.console import print_message
    from viewsel.errors import UserError

    if arguments.multirun and not command.can_sweep:
        raise UserError(f"`viewsel {command.name}` works on one directory; to sweep, use `viewsel run -m`")
    jobs = expand_sweep(arguments.overrides) if arguments.multirun else {"": arguments.overrides}
    composed = {
        name: _compose_settings(overrides, name, command.default_method) for name, overrides in jobs.items()
    }
    if arguments.show:
        documents = (_add_restored_settings(command, composed[name], jobs[name], name) for name in jobs)
        print(yaml.safe_dump_all(documents, sort_keys=False, allow_unicode=True), end="")
        return
    configs = {name: build_config(composed[name], jobs[name], name) for name in jobs}
    _note_ignored_settings(command, arguments.overrides)
    function, summary = getattr(importlib.import_module(command.module_name), command.function_name), None
    if command.summarises_sweep and (sweep := next(iter(configs.values())).job.sweep):
        from viewsel.commands.sweep import SweepSummary

        summary = SweepSummary(sweep, get_varied_settings(jobs))
    # Consecutive jobs with the same worker settings share one Ray.
    for _, group in itertools.groupby(jobs, lambda name: (composed[name]["workers"], composed[name]["ray"])):
        names = list(group)
        with configs[names[0]].workers as workers:
            for name in names:
                if name:
                    print_message(f"Job {name}")
                function(configs[name].job, workers)
                if summary:
                    summary.update(name, configs[name].job.report, workers)


def _note_ignored_settings(command: Command, overrides: Sequence[str]) -> None:
    from viewsel.console import print_message

    used_names = {*command.restored_settings, *command.other_settings, "out", "workers", "ray"}
    keys = [override.partition("=")[0].lstrip("+") for override in overrides]
    if ignored_keys := [key for key in keys if key.partition(".")[0] not in used_names]:
        print_message(f"Note: `viewsel {command.name}` ignores {', '.join(ignored_keys)}.")


def _add_restored_settings(
    command: Command, values: dict[str, Any], overrides: Sequence[str], job_name: str
) -> dict[str, Any]:
    """Return the composed `values`, updated with what `command` takes from `out`."""
    from viewsel.commands.context import restore_job
    from viewsel.config.build import build_config, get_output_path
    from viewsel.config.compose import MISSING, iterate_leaves
    from viewsel.serialization import serialize_settings

    is_incomplete = any(value == MISSING for _, value in iterate_leaves(values))
    if is_incomplete or not (command.default_method or (get_output_path(overrides) / job_name).is_dir()):
        return values
    job = build_config(values, overrides, job_name).job
    restored_job = restore_job(job, command.name, needs_scenes=False)
    return values | {
        name: serialize_settings(value)
        for name in command.restored_settings
        if (value := getattr(restored_job, name)) != getattr(job, name)
    }
