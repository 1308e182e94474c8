"""Choosing a few rooms, views or frames that together show every class several times."""

import numpy as np

_FULL_AREA_FRACTION = 0.02  # of an image; a larger region is no better as a sample of its class


def choose_covering_rows(area_fractions: np.ndarray, count: int) -> list[int]:
    """Return the sorted indices of at most `count` rows of the (N, classes) `area_fractions`.

    Rows are chosen greedily to maximise the sum over the classes of log(1 + number of samples).
    """
    samples = np.minimum(area_fractions / _FULL_AREA_FRACTION, 1)
    totals, rows = np.ones(samples.shape[1]), list[int]()
    for _ in range(count):
        gains = np.log1p(samples / totals).sum(axis=1)
        if not gains.any():
            break
        rows.append(row := int(gains.argmax()))
        totals += samples[row]
        samples[row] = 0
    return sorted(rows)
