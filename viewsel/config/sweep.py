"""Expanding comma-separated values into the jobs of a sweep."""

import itertools
import re
from collections.abc import Mapping, Sequence

from viewsel.config.overrides import expand_override, split_override
from viewsel.hashing import compute_digest

_MAX_NAME_LENGTH = 120


def expand_sweep(overrides: Sequence[str]) -> dict[str, list[str]]:
    """Return the overrides of each combination of values, by the name of its directory."""
    choices = [expand_override(override) for override in overrides]
    jobs = {}
    for combination in itertools.product(*choices):
        varied = [
            override for override, options in zip(combination, choices, strict=True) if len(options) > 1
        ]
        name = ",".join(varied or [item for item in combination if not item.startswith("out=")]) or "default"
        safe_name = re.sub(r"[^\w.,=+-]", "_", name)
        if safe_name != name or len(name) > _MAX_NAME_LENGTH:
            name = f"{safe_name[-100:]}-{compute_digest(name)[:8]}"
        jobs[name] = list(combination)
    return jobs


def get_varied_settings(jobs: Mapping[str, Sequence[str]]) -> dict[str, dict[str, str]]:
    """Return, for each job of a sweep, the settings that differ between the jobs."""
    settings = {name: dict(map(split_override, overrides)) for name, overrides in jobs.items()}
    keys = [key for key in next(iter(settings.values())) if len({job[key] for job in settings.values()}) > 1]
    return {name: {key: job[key] for key in keys} for name, job in settings.items()}
