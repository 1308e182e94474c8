from dataclasses import replace

import numpy as np
import pytest

from tests.frames.rooms import CAMERA, SPEC, render_frames
from viewsel.camera import compute_tilt_and_roll
from viewsel.frames.hha import estimate_geometry
from viewsel.frames.tilt import estimate_usual_tilt


@pytest.mark.parametrize(("height_m", "tilt_deg"), [(2.3, 50), (1.0, 80), (2.3, 90), (0.4, -55)])
def test_usual_tilt_gives_the_gravity_of_every_frame(height_m, tilt_deg):
    frames = render_frames(height_m=height_m, tilt_deg=tilt_deg)
    usual_tilt_deg = estimate_usual_tilt(SPEC, frames)
    ups = np.array([estimate_geometry(frame.depth / 1000, CAMERA, usual_tilt_deg).up for frame in frames])
    assert usual_tilt_deg == tilt_deg
    assert np.degrees(compute_tilt_and_roll(ups)[0]) == pytest.approx(tilt_deg, abs=2)


def test_usual_tilt_needs_no_floor_class():
    frames = render_frames(height_m=2.3, tilt_deg=65)
    assert estimate_usual_tilt(replace(SPEC, floor="lawn"), frames) == pytest.approx(65, abs=1)


def test_level_or_varying_camera_has_no_usual_tilt():
    steep = render_frames(16, height_m=2.3, tilt_deg=80)
    assert estimate_usual_tilt(SPEC, render_frames()) is None
    assert estimate_usual_tilt(SPEC, render_frames() + steep) is None
    assert estimate_usual_tilt(replace(SPEC, depth=None), steep) is None
