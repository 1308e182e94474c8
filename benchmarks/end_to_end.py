"""Measure the wall time of each command and of the Python API, including process start-up."""

import subprocess
import sys
import tempfile
import time

from benchmarks.harness import parse_job, print_table, run_command

API_SCRIPT = "import sys, viewsel; viewsel.run(viewsel.configure(*sys.argv[1:]).job)"


def main() -> None:
    parse_job(__doc__)
    overrides, times_s = sys.argv[1:], {}
    with tempfile.TemporaryDirectory() as directory:
        run_out, stages_out, other_out = (f"out={directory}/{name}" for name in ("run", "stages", "other"))
        examples = "examples=folder", f"examples.path={directory}/run/dataset"
        for name, arguments in {
            "--help": ["--help"],
            "doctor": ["doctor", *overrides, other_out],
            "run": ["run", *overrides, run_out],
            "run, again": ["run", *overrides, run_out],
            "select": ["select", *overrides, stages_out],
            "render": ["render", stages_out],
            "evaluate": ["evaluate", stages_out],
            "report": ["report", stages_out],
            "export": ["export", stages_out],
            "inspect": ["inspect", *overrides, other_out],
            "prior, of those views": ["prior", *examples, other_out],
        }.items():
            times_s[name] = run_command(*arguments)[0]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", API_SCRIPT, *overrides, f"out={directory}/api"], check=True)
        times_s["viewsel.run()"] = time.perf_counter() - start
    print_table(["Command", "Wall time, s"], [[name, f"{seconds:.1f}"] for name, seconds in times_s.items()])


if __name__ == "__main__":
    main()
