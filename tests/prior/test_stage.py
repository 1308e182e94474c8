from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tests.frames.rooms import SPEC, render_frames
from viewsel.candidates.likelihood import compute_mean_density
from viewsel.errors import UserError
from viewsel.evaluation.metrics import compute_metrics
from viewsel.evaluation.profile import profile_frames
from viewsel.frames.spec import DepthSpec
from viewsel.prior.histogram import choose_max_depth
from viewsel.prior.store import load_prior, save_prior
from viewsel.stages.prior import _fit_prior

SERIAL_WORKERS = SimpleNamespace(map_adaptive=lambda task, batches: enumerate(map(task, batches)))
HALL = {"height_m": 5, "tilt_deg": 10, "room_scale": 7}


def fit_prior(frames, spec=SPEC):
    return _fit_prior(SimpleNamespace(open_frames=lambda: (spec, frames)), None, SERIAL_WORKERS)


def test_frames_are_validated():
    with pytest.raises(UserError, match="not smooth"):
        fit_prior([replace(frame, depth=frame.depth.byteswap()) for frame in render_frames()])


def test_depth_range_follows_a_hall(tmp_path):
    frames = render_frames(**HALL)
    save_prior(fit_prior(frames), tmp_path / "prior.npz")
    prior, depths_m = load_prior(tmp_path / "prior.npz"), np.array([frame.depth for frame in frames]) / 1000
    expected, _ = np.histogram(depths_m.clip(max=prior.max_depth_m), 32, (0, prior.max_depth_m))
    assert 20 <= prior.max_depth_m <= 30 and expected[-1] < 0.01 * expected.sum()
    np.testing.assert_allclose(prior.counts.sum(axis=(0, 1, 2)), expected, atol=2)
    np.testing.assert_array_equal(prior.marginals[:, 40:], prior.counts.sum(axis=(1, 2)))
    assert np.median(prior.height_m) == pytest.approx(5, abs=0.05)
    assert prior.digest != replace(prior, max_depth_m=8.0).digest


def test_emd_distinguishes_depths_beyond_8_m():
    frames = render_frames(**HALL)
    prior = fit_prior(frames)
    matching, doubled = (
        compute_metrics(
            profile_frames(spec, prior.classes, prior.labelled_area, prior.max_depth_m, frames), prior
        )["emd"]["z"]
        for spec in (SPEC, replace(SPEC, depth=DepthSpec("z", 0.002)))
    )
    assert matching == 0 and doubled > 0.5


def test_likelihood_distinguishes_depths_beyond_8_m():
    [frame, *_] = frames = render_frames(**HALL)
    prior, labels = fit_prior(frames), np.arange(41, dtype=np.uint16)
    matching, doubled = (
        compute_mean_density(
            frame.label[None], frame.depth[None] * np.float32(unit), labels, prior.density, prior.max_depth_m
        ).sum()
        for unit in (0.001, 0.002)
    )
    assert matching > 10 * doubled


def test_depth_range_is_8_m_for_a_room_even_with_a_distant_background():
    assert fit_prior(render_frames()).max_depth_m == 8
    assert choose_max_depth(np.r_[np.full(92, 2.5), np.full(8, 60)]) == 8


def test_depth_range_covers_depth_prior_m():
    prior = fit_prior(render_frames(), replace(SPEC, depth=None, depth_prior_m={"wall": (10, 15)}))
    assert prior.max_depth_m == 16 and np.flatnonzero(prior.depth_density[0]).tolist() == list(range(20, 30))


def test_steep_frames_without_floor_get_the_tilt_of_the_set():
    frames = render_frames(height_m=1.0, tilt_deg=80)
    covered = [
        replace(frame, name=f"rug_{frame.name}", label=np.full_like(frame.label, 20)) for frame in frames
    ]
    assert fit_prior([*frames, *covered]).tilt_deg == pytest.approx(80, abs=2)
