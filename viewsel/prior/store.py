"""The prior's file format: a compressed `.npz` of arrays and one JSON header, without pickles."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.frames.colour_profile import ColourProfile
from viewsel.frames.depth_profile import DepthProfile
from viewsel.frames.distortion import Distortion
from viewsel.frames.sensor import Coverage
from viewsel.prior.histogram import DEFAULT_MAX_DEPTH_M, DEPTH_BINS, IMAGE_BINS
from viewsel.prior.marginals import MARGINAL_BINS
from viewsel.prior.statistics import Prior
from viewsel.storage.atomic import write_atomically
from viewsel.storage.paths import resolve_run_file

PRIOR_FILE = "prior.npz"
PRIOR_VERSION = 2  # adds max_depth_m
_MAX_UNCOMPRESSED_BYTES = 2**30


def save_prior(prior: Prior, path: Path) -> None:
    header = {
        # A reader of version 1 assumes the default depth range, so it must reject any other.
        "viewsel_prior": 1 if prior.max_depth_m == DEFAULT_MAX_DEPTH_M else PRIOR_VERSION,
        "max_depth_m": prior.max_depth_m,
        "label_ids": prior.label_ids,
        "alias_ids": prior.alias_ids,
        "classes": prior.classes,
        "camera": asdict(prior.camera),
        "background": prior.background,
        "credit": prior.credit,
        "source": prior.source,
        "coverage": prior.coverage and asdict(prior.coverage),
        "depth_profile": prior.depth_profile and asdict(prior.depth_profile),
        "colour_profile": prior.colour_profile and asdict(prior.colour_profile),
        "distortion": prior.distortion and asdict(prior.distortion),
    }
    arrays: dict[str, Any] = {"header": np.array(json.dumps(header)), **prior.get_arrays()}
    data = io.BytesIO()
    np.savez_compressed(data, **arrays)
    write_atomically(path, data.getvalue())


def load_prior(path: str | Path) -> Prior:
    """Load a prior. `path` is a run's directory or its `prior.npz`."""
    path = resolve_run_file(path, PRIOR_FILE)
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > _MAX_UNCOMPRESSED_BYTES:
                raise ValueError("its uncompressed size exceeds 1 GB")
            header = json.loads(str(stored["header"]))
            if header["viewsel_prior"] > PRIOR_VERSION:
                raise UserError(f"{path} is from a newer viewsel; upgrade viewsel to read it")
            arrays: dict[str, Any] = {name: stored[name] for name in stored.files if name != "header"}
            prior = Prior(
                classes=tuple(header["classes"]),
                camera=Intrinsics(**header["camera"]),
                background=header["background"],
                credit=header["credit"],
                source=header["source"],
                coverage=Coverage(**header["coverage"]) if header.get("coverage") else None,
                max_depth_m=float(header.get("max_depth_m", DEFAULT_MAX_DEPTH_M)),
                label_ids=tuple(header.get("label_ids", ())),
                alias_ids=tuple(header.get("alias_ids", ())),
                depth_profile=DepthProfile(**fields) if (fields := header.get("depth_profile")) else None,
                colour_profile=ColourProfile(**fields) if (fields := header.get("colour_profile")) else None,
                distortion=Distortion(**header["distortion"]) if header.get("distortion") else None,
                **arrays,
            )
        # The kernels index these arrays without bounds checks.
        if not 0 < prior.max_depth_m < np.inf:
            raise ValueError(f"its max_depth_m is {prior.max_depth_m}")
        if prior.counts.shape != (len(prior.classes), IMAGE_BINS, IMAGE_BINS, DEPTH_BINS):
            raise ValueError(f"its histogram has the shape {prior.counts.shape}")
        if prior.marginals.shape != (len(prior.classes), MARGINAL_BINS):
            raise ValueError(f"its marginals have the shape {prior.marginals.shape}")
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        cause = " ".join(str(error).split())
        raise UserError(
            f"{path} is not a readable prior ({cause}); create one with `viewsel prior`"
        ) from error
    return prior
