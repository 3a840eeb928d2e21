"""What the kernels of logistic terms share. A row's species lie side by side in vectors.

The arithmetic is single precision, which doubles the speed. Row totals are double.
"""

import numpy as np

from .compiled import Array, aligned_zeros, exp, f32, kernel, step
from .lanes import SINGLES, lane_product

_LOG_SCALE = 60 * np.log(2)


@kernel
def padded(matrix: Array) -> Array:
    """Return a single-precision copy, with columns of zeros to fill the last vector."""
    width = (matrix.shape[1] + SINGLES - 1) // SINGLES * SINGLES
    result = aligned_zeros(len(matrix), width, f32)
    add_rows(result, matrix)
    return result


@step
def add_rows(target: Array, source: Array) -> None:
    """Add one matrix to another, either of which may be padded or have no rows."""
    for i in range(min(len(target), len(source))):
        into, row = target[i], source[i]
        for j in range(min(len(into), len(row))):
            into[j] += row[j]


@step
def score_cells(field: Array, odds: Array, sign: Array, weight: float) -> float:
    """Return a row's log probability, and turn ``field`` into the gradient of ``weight`` times it.

    The odds against a record are ``odds * exp(-sign * field)``. Cells with no sign are left out.
    """
    logp, product = 0.0, 1.0
    for b in range(len(field)):
        against = odds[b] * sign[b] * sign[b] * exp((0 - sign[b]) * field[b])
        field[b] = weight * sign[b] * (against / (1 + against))
        grown = product * lane_product(1 + against)
        if grown > 1e100:  # it may have overflowed, which it can't once each lane is scaled down
            scaled = lane_product((1 + against) * np.exp(-_LOG_SCALE))
            logp -= np.log(product) + np.log(scaled) + SINGLES * _LOG_SCALE
            grown = 1.0
        product = grown
    return logp - np.log(product)
