"""All candidates of a run as plain arrays: the input of a selector."""

from dataclasses import dataclass

import numpy as np

from viewsel.prior.regions import Regions

HISTOGRAM_SCALE = 65_000  # the whole image in `CandidatePool.cumulative`; below 2 ** 16, to allow rounding


@dataclass(frozen=True, eq=False)
class CandidatePool:
    """N candidates and C classes. A candidate has a histogram only for the classes in its view: E in all."""

    scene: np.ndarray  # (N,) int, equal for the candidates of one scene
    room: np.ndarray  # (N,) int, ascending, equal for the candidates of one room
    cam_to_world: np.ndarray  # (N, 4, 4) metres, in each scene's own axes
    score: np.ndarray  # (N,) float32
    class_scores: np.ndarray  # (N, C) float32
    class_shares: np.ndarray  # (N, C) float32 pixel fractions
    histogram_starts: np.ndarray  # (N + 1,) int64; candidate n has the rows from starts[n] to starts[n + 1]
    histogram_classes: np.ndarray  # (E,) uint16 indices in the class list
    cumulative: np.ndarray  # (E, MARGINAL_BINS) uint16 labelled-area pixels, cumulative along x, y and depth
    regions: Regions | None = None  # normalised; only for selectors that compare features

    def __len__(self) -> int:
        return len(self.room)

    def slice_rows(self, start: int, end: int) -> CandidatePool:
        """Return the candidates from `start` up to `end`, without copying their arrays."""
        rows, starts = slice(start, end), self.histogram_starts[start : end + 1]
        entries = slice(starts[0], starts[-1])
        per_candidate = (
            self.scene,
            self.room,
            self.cam_to_world,
            self.score,
            self.class_scores,
            self.class_shares,
        )
        scene, room, poses, score, class_scores, class_shares = (array[rows] for array in per_candidate)
        return CandidatePool(
            scene,
            room,
            poses,
            score,
            class_scores,
            class_shares,
            starts - starts[0],
            self.histogram_classes[entries],
            self.cumulative[entries],
            None if self.regions is None else self.regions.slice_frames(start, end),
        )


def find_similar_views(
    pool: CandidatePool, apart_m: float, apart_deg: float
) -> tuple[np.ndarray, np.ndarray]:
    """Find the near-duplicates of each candidate: views of its scene within `apart_m` and `apart_deg`.

    Return (N + 1,) `starts` and `rows`, where those of candidate n are rows[starts[n] : starts[n + 1]].
    """
    from scipy.spatial import KDTree

    positions = np.column_stack([pool.cam_to_world[:, :3, 3], pool.scene * (2 * apart_m + 1)])
    first, second = KDTree(positions).query_pairs(apart_m, output_type="ndarray").T
    directions = pool.cam_to_world[:, :3, 2]
    similar = np.einsum("ij,ij->i", directions[first], directions[second]) > np.cos(np.radians(apart_deg))
    rows, similar_rows = np.r_[first[similar], second[similar]], np.r_[second[similar], first[similar]]
    order = np.argsort(rows)
    return np.searchsorted(rows[order], np.arange(len(pool) + 1)), similar_rows[order]
