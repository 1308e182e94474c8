"""People in random poses, with clothes and hair. They face +y."""

from collections.abc import Sequence
from random import Random

import numpy as np

from viewsel.scenes.builtin.modelling.mesh import (
    Mesh,
    Variation,
    add_wrinkles,
    make_axis_rotation,
    merge_meshes,
    triangulate_grid,
)
from viewsel.scenes.builtin.modelling.primitives import build_loft, build_solid, build_tube

_TOP, _TROUSERS, _HAIR, _SHOES, _FACE = range(1, 6)  # colour indices; the skin has 0
# Rings for `build_loft`, with z measured from the hip joints.
_TORSO = (
    (-9, 0, 0, 0), (-8, 0, 18.5, 12.5), (2, 0, 18, 12.5), (12, 0.5, 16.5, 11.5), (22, 1, 16.5, 12),
    (32, 1.5, 17.5, 13), (41, 0.5, 19, 12), (48, -1, 19.5, 9), (52, -1.5, 14, 7), (55, -1, 6.5, 6),
    (55.5, -1, 0, 0),
)  # fmt: skip
# Forward angles of the upper arm and the forearm, and the forearm's inward angle, in degrees.
_ARM_POSES = ((0, 12, 0), (-8, 25, 5), (10, 85, 35), (15, 100, 65), (30, 75, 15), (25, 140, 25), (55, 80, 0))


def build_person(variation: Variation, pose: str) -> Mesh:
    """Return a person about 172 cm tall whose `pose` is standing, walking, bending or sitting."""
    rng = variation.rng
    girth = rng.uniform(0.9, 1.18)
    lean_deg = {"bending": rng.uniform(25, 60), "sitting": rng.uniform(-2, 20)}.get(pose, rng.uniform(-2, 7))
    upper_body = _build_upper_body(rng, pose, lean_deg).apply_transform(
        make_axis_rotation("x", -lean_deg) @ make_axis_rotation("z", rng.uniform(-15, 15))
    )
    meshes, stride_deg = [upper_body], rng.uniform(10, 20) if pose == "walking" else rng.uniform(-5, 5)
    for side in (-1, 1):
        thigh_deg, shin_deg = (
            (rng.uniform(80, 86), rng.uniform(-12, 15))
            if pose == "sitting"
            else (side * stride_deg + 3, side * stride_deg - rng.uniform(2, 12))
        )
        hip = np.array([side * 8.5, 0, 0])
        knee = hip + 43 * _compute_direction(thigh_deg, side * rng.uniform(0, 7))
        ankle = knee + 41 * _compute_direction(shin_deg, 0)
        leg = _build_limb([np.add(hip, (0, 0, 3)), knee, ankle], (9.5, 9, 6.8, 6.5, 5.2), rng)
        shoe = build_solid("sack", (-5, 5, -7, 19, -8, 2)).apply_transform(offset=ankle)
        meshes += [leg.apply_colour(_TROUSERS), shoe.apply_colour(_SHOES)]
    return merge_meshes(meshes).apply_transform(np.diag([girth, girth**0.5, 1]))


def _build_upper_body(rng: Random, pose: str, lean_deg: float) -> Mesh:
    """Return the torso, arms and head, with the origin between the hip joints."""
    head = _build_head(rng).apply_transform(
        make_axis_rotation("z", rng.uniform(-40, 40)) @ make_axis_rotation("x", rng.uniform(-18, 5)),
        (0, 1.5, 69),
    )
    meshes = [
        add_wrinkles(build_loft(_TORSO, 18, 0.2), 1.2, (14, 14, 24), rng).apply_colour(_TOP),
        build_tube([(0, -1, 52), (0, 0.5, 64)], 5, sides=10),
        head,
    ]
    has_long_sleeves, arm_pose = rng.random() < 0.55, rng.choice(_ARM_POSES[2 * (pose == "sitting") :])
    for side in (-1, 1):
        if rng.random() < 0.35:
            arm_pose = rng.choice(_ARM_POSES)
        upper_deg, lower_deg, inward_deg = (angle + rng.uniform(-7, 7) for angle in arm_pose)
        shoulder = np.array([side * 18, -1, 46])
        elbow = shoulder + 28 * _compute_direction(upper_deg + lean_deg / 2, side * rng.uniform(7, 16))
        forearm = _compute_direction(lower_deg + lean_deg / 2, -side * inward_deg)
        wrist = elbow + 25 * forearm
        joints = [np.add(shoulder, (-side * 2, 0, 3)), elbow, wrist]
        if has_long_sleeves:
            meshes.append(_build_limb(joints, (5.8, 5.8, 5, 4.6, 3.5), rng).apply_colour(_TOP))
        else:
            sleeve = build_tube([joints[0], shoulder, (shoulder + 2 * elbow) / 3], (5.2, 6.6, 5.8), sides=10)
            meshes += [_build_limb(joints, (2.5, 4.6, 3.9, 3.9, 2.7), rng, 0), sleeve.apply_colour(_TOP)]
        hand = [wrist + length * forearm for length in (-1, 5, 11, 17)]
        meshes.append(build_tube(hand, [(2.3, 2.6), (2.4, 4.2), (2, 4), (1, 2)], sides=8))
    return merge_meshes(meshes)


def _build_head(rng: Random) -> Mesh:
    """Return a head that is centred on the origin."""
    azimuth, polar = np.meshgrid(np.linspace(-np.pi, np.pi, 19)[:-1], np.linspace(0, np.pi, 11))

    def compute_ellipsoid(polar: np.ndarray, radii: Sequence[float]) -> np.ndarray:
        sine = np.sin(polar) ** 0.8
        return np.stack([sine * np.sin(azimuth), sine * np.cos(azimuth), np.cos(polar)], axis=-1) * radii

    skull = compute_ellipsoid(polar, (7.7, 9.4, 11.6))
    skull[..., 1] += 2.2 * (polar / np.pi) ** 2  # the chin
    skull[6, 9, 1] += 2  # the nose
    face = triangulate_grid(skull[2:, 5:14] * 1.01).apply_colour(_FACE)
    face.uv[:] = (face.vertices[face.triangles][..., [0, 2]] / (-15.6, 23.4) + 0.5).clip(0, 1)

    hairline = np.interp(np.abs(azimuth), (0, 0.7, 1.3, 2, np.pi), (0.3, 0.33, 0.52, 0.62, 0.7))
    hair = compute_ellipsoid(polar * hairline, (8.9, 10.9, 12.8))
    length = rng.choice((0, 0, 10, 24)) * (np.abs(azimuth[0]) > 1.1)
    hair[-2:, :, 2] -= length * np.array([[0.5], [1]])
    hair[-2:, :, :2] *= 1 + length[:, None] / 110
    hair_mesh = add_wrinkles(triangulate_grid(hair, True), 0.6, (7, 7, 30), rng)
    return merge_meshes([triangulate_grid(skull, True), face, hair_mesh.apply_colour(_HAIR)])


def _build_limb(
    joints: Sequence[np.ndarray], radii: Sequence[float], rng: Random, wrinkles: float = 0.8
) -> Mesh:
    """Return a limb through three `joints`, with five `radii`: at the joints and halfway between them."""
    first, second, third = joints
    path = [first, (first + second) / 2, second, (second + third) / 2, third]
    return add_wrinkles(build_tube(path, radii, smooth=1, sides=10), wrinkles, 14, rng)


def _compute_direction(forward_deg: float, right_deg: float) -> np.ndarray:
    """Return the (3,) downward unit vector, rotated towards +x by `right_deg`, then towards +y."""
    return make_axis_rotation("x", forward_deg) @ make_axis_rotation("y", -right_deg) @ (0, 0, -1)
