"""An asymmetric test chair with an identifiable front and right side, and settings that train in seconds."""

import io

import numpy as np
from PIL import Image

import viewsel
from viewsel.orientation.backgrounds import Backgrounds
from viewsel.orientation.synthesis import synthesise_renders
from viewsel.scenes.solids import boxes

# Axes: right, forward, up. The boxes are the seat, the backrest, and a tall post on the right side.
CHAIR = boxes(np.array([[-2, -2, 0, 2, 2, 3], [-2, -2, 3, 2, -1.5, 6], [1.5, -2, 6, 2, -1.5, 9]]))

TINY_OVERRIDES = (
    "orient.network.backbone=test_resnet",
    "orient.network.pretrained=false",
    "orient.network.depth=1",
    "orient.network.opened=9",
    "orient.network.head=dense",
    "orient.framing.size=32",
    "orient.synthesis.images=24",
    "orient.held_out=12",
    "orient.training.epochs=1",
    "orient.training.batch=8",
)


def write_chair(path, right="x", front="y", up="z"):
    """Write the chair as OFF or OBJ. The axes must be right-handed, or the chair would be mirrored."""
    axes = np.array(
        [np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1) for axis in (right, front, up)]
    )
    assert np.linalg.det(axes) > 0
    vertices = 37 * CHAIR.vertices @ axes + 100
    if path.suffix == ".off":
        lines = [
            "OFF",
            f"{len(vertices)} {len(CHAIR.triangles)} 0",
            *(f"{x} {y} {z}" for x, y, z in vertices),
        ]
        lines += [f"3 {a} {b} {c}" for a, b, c in CHAIR.triangles]
    else:
        lines = [f"v {x} {y} {z}" for x, y, z in vertices] + [
            f"f {a} {b} {c}" for a, b, c in CHAIR.triangles + 1
        ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def render_views(mesh, count, *overrides, backgrounds=None, seed=0):
    settings, rng = viewsel.configure(*overrides).job.orient, np.random.default_rng(seed)
    return list(
        synthesise_renders(
            mesh, count, settings.synthesis, settings.framing, Backgrounds.from_path(backgrounds), rng
        )
    )


def decode_pixels(render):
    return np.asarray(Image.open(io.BytesIO(render.jpeg)))


def create_noise_image(width, height, seed=0):
    """Return low-frequency colour noise, which JPEG compression preserves."""
    coarse = np.random.default_rng(seed).integers(256, size=(6, 6, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)
