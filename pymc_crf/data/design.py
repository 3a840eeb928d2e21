"""The numbers that the model reads for each row."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Design:
    """Encoded covariates, groups, offsets and trials, with a row per row of a table.

    Attributes
    ----------
    x, x_edge, x_count : ndarray of float
        Covariates of the main effects, the edges and the counts; zero at the reference point.
    groups, count_groups : ndarray of int
        A level code per grouping; -1 is a new group.
    offset, trials : ndarray of float
        Rows by species. They may be read-only broadcast views.
    """

    x: np.ndarray
    x_edge: np.ndarray
    x_count: np.ndarray
    groups: np.ndarray
    count_groups: np.ndarray
    offset: np.ndarray
    trials: np.ndarray

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Any) -> Self:
        """Return the design of some rows, given as positions, a mask or a slice."""
        positions = np.atleast_1d(np.arange(len(self))[rows])
        return type(self)(*(_take(getattr(self, f.name), positions) for f in fields(self)))


def _take(array: np.ndarray, positions: np.ndarray) -> np.ndarray:
    if array.size and array.strides == (0, 0):  # one number stays one number
        return np.broadcast_to(array[0, 0], (len(positions), array.shape[1]))
    return np.ascontiguousarray(array[positions])
