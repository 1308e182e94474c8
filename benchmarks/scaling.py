"""Measure the wall time and peak memory of `viewsel select` at increasing sizes, with one view per room."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.harness import print_table, run_command


def measure_selection(room_count: int, overrides: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as out:
        wall_s, driver_mb = run_command(
            "select", f"scenes.count={room_count}", f"views={room_count}", f"out={out}", *overrides
        )
        manifest = json.loads(Path(out, "manifest.json").read_bytes())
        shards_mb = sum(file.stat().st_size for file in Path(out, "shards").iterdir()) / 2**20
    times_s = wall_s, manifest["timings_s"]["candidates"], manifest["timings_s"]["select"]
    values = (
        manifest["counts"]["views"],
        manifest["counts"]["candidates"],
        *times_s,
        driver_mb,
        manifest["workers"]["peak_mb"],
        shards_mb,
    )
    return [f"{value:,.0f}" for value in values]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="as for `viewsel select`")
    parser.add_argument("--rooms", default="200,2000,20000", help="default: %(default)s")
    arguments = parser.parse_intermixed_args()
    header = [
        "Views",
        "Candidates",
        "Wall time, s",
        "Search, s",
        "Selection, s",
        "Driver memory, MB",
        "Worker memory, MB",
        "Shards, MB",
    ]
    print_table(
        header,
        [
            measure_selection(int(room_count), arguments.overrides)
            for room_count in arguments.rooms.split(",")
        ],
    )


if __name__ == "__main__":
    main()
