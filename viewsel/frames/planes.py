"""Robust plane fits to the pixels of one class. No threshold depends on the depth unit."""

from dataclasses import dataclass

import numpy as np

from viewsel.camera import Intrinsics

_POINTS_ACROSS = 80
_MIN_IMAGE_FRACTION = 0.03  # of the pixels that have depth
_MIN_POINT_COUNT = 30
_MAX_FIT_POINTS = 300
_INLIER_TOLERANCE = 0.05  # distance from the plane, relative to the camera's distance from it
_DEPTH_TOLERANCE = 0.01  # additional distance, relative to the point's depth
_BEHIND_TOLERANCE = 3  # in multiples of the inlier tolerance
_TRIPLES = np.random.default_rng(0).random((24, 3))  # RANSAC samples, as fractions of the point count


@dataclass(frozen=True, eq=False)
class Plane:
    """The dominant plane of a class in one frame."""

    normal: np.ndarray  # (3,) unit vector in camera axes, facing the camera
    distance_m: float  # from the camera
    inlier_fraction: float  # of the class's points
    behind_fraction: float  # of all points in the frame

    @property
    def is_boundary(self) -> bool:
        """Whether the class is flat and has next to nothing behind it, as a floor or a ceiling does."""
        return self.inlier_fraction >= 0.8 and self.behind_fraction <= 0.05

    def compute_heights_m(self, points_m: np.ndarray) -> np.ndarray:
        """Return the (N,) signed distances of (N, 3) `points_m`, positive on the camera's side."""
        return points_m @ self.normal + self.distance_m


class PointCloud:
    """The N points of a frame's subsampled pixels that have depth."""

    def __init__(self, label: np.ndarray, depth_m: np.ndarray, camera: Intrinsics) -> None:
        step = max(1, max(depth_m.shape) // _POINTS_ACROSS)
        x, y = camera.compute_ray_slopes(step)
        label, depth_m = label[::step, ::step], depth_m[::step, ::step]
        rows, columns = np.nonzero(depth_m > 0)
        self.labels = label[rows, columns]  # (N,)
        self._rays = np.column_stack([x[columns], y[rows], np.ones(len(rows))])
        self.points_m = self._rays * depth_m[rows, columns, None]  # (N, 3) in camera axes
        self._min_count = max(_MIN_POINT_COUNT, _MIN_IMAGE_FRACTION * len(rows))
        self._planes: dict[int, Plane | None] = {}

    def list_large_labels(self) -> list[int]:
        """Return the labels, including 0, that have enough points for `fit_plane`."""
        return np.flatnonzero(np.bincount(self.labels) >= self._min_count).tolist()

    def fit_plane(self, label: int) -> Plane | None:
        """Return the plane that contains the most points with `label`; None if there are too few points."""
        if label not in self._planes:
            self._planes[label] = self._run_ransac(np.flatnonzero(self.labels == label))
        return self._planes[label]

    def _run_ransac(self, indices: np.ndarray) -> Plane | None:
        if len(indices) < self._min_count:
            return None
        indices = indices[np.linspace(0, len(indices) - 1, min(len(indices), _MAX_FIT_POINTS)).astype(int)]
        rays, points_m = self._rays[indices], self.points_m[indices]
        # A plane is the vector p with p . point = 1, so p . ray is the inverse depth.
        triples = (_TRIPLES * len(indices)).astype(int)
        triples = triples[abs(np.linalg.det(rays[triples])) > 1e-9]
        if not len(triples):
            return None
        candidates = np.linalg.solve(points_m[triples], np.ones((len(triples), 3, 1)))[..., 0]
        errors = _compute_errors(points_m, candidates)
        plane = candidates[np.minimum(abs(errors), 1).sum(axis=0).argmin()]
        for _ in range(2):
            is_inlier = abs(_compute_errors(points_m, plane[None])[:, 0]) < 1
            plane = np.linalg.lstsq(rays[is_inlier], 1 / points_m[is_inlier, 2])[0]
        if not (length := float(np.linalg.norm(plane))):
            return None
        is_behind = _compute_errors(self.points_m, plane[None]) > _BEHIND_TOLERANCE
        return Plane(-plane / length, 1 / length, float(is_inlier.mean()), float(is_behind.mean()))


def _compute_errors(points_m: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Return (N, P) distances of (N, 3) `points_m` behind (P, 3) `planes`, in multiples of the tolerance."""
    tolerance = _INLIER_TOLERANCE + _DEPTH_TOLERANCE * points_m[:, 2:] * np.linalg.norm(planes, axis=1)
    return (points_m @ planes.T - 1) / tolerance
