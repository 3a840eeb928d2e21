"""Count how often columns meet, in bounded memory."""

import numpy as np

_CHUNK = 20_000


def cross_counts(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Count the rows in which each column of one mask meets each column of another."""
    counts = np.zeros((a.shape[1], b.shape[1]))
    for start in range(0, len(a), _CHUNK):
        rows = slice(start, start + _CHUNK)
        counts += a[rows].T.astype(np.float32) @ b[rows].astype(np.float32)
    return counts
