"""A product of logistic terms, one for each recorded cell, with gaps summed out.

Write ``s = 2 y - 1``. The odds against cell ``j``'s record, given the rest of its row, are
``exp(-s field[j])`` times, for each gap ``g``, ``1 - q[g] + q[g] exp(-s theta[j, g])``, where
``q[g]`` is the gap's chance of presence given the row. That factor sums the gap out and takes the
target's own pull on it away. It is exact for one gap; gaps see each other at their prevalences.

The arithmetic is single precision, which doubles the speed. Row totals are double.
"""

import numpy as np

from .compiled import Array, add_scaled, edges_of, exp32, f32, kernel, step

_ONE = f32(1)


@step
def _sum_gap_out(
    theta: Array, q: np.float32, fill: np.float32, sign: Array, field: Array, odds: Array
) -> None:
    # Leaves in theta the gap's chance of presence were each target's record the other one.
    for j in range(len(theta)):
        flipped = q * exp32(-sign[j] * theta[j])
        ratio = _ONE - q + flipped
        field[j] -= fill * theta[j]
        odds[j] *= ratio
        theta[j] = flipped / ratio


@step
def _score_cells(field: Array, odds: Array, sign: Array, weight: np.float32) -> float:
    # Leaves the weighted gradient in field.
    for j in range(len(field)):
        against = odds[j] * exp32(-sign[j] * field[j]) * abs(sign[j])
        odds[j] = _ONE + against
        field[j] = weight * sign[j] * against / odds[j]
    product = 1.0
    for j in range(len(field)):
        product *= odds[j]
    if product < np.inf:
        return -np.log(product)
    total = 0.0
    for j in range(len(field)):
        total -= np.log(odds[j])
    return total


@step
def _pull_back_gap(
    flipped: Array, q: np.float32, fill: np.float32, sign: Array, score: Array
) -> np.float32:
    # Leaves the gradient for the gap's edges in flipped, and returns that for its field.
    total = f32(0)
    for j in range(len(flipped)):
        total += sign[j] * score[j] * (q - flipped[j])
        flipped[j] = score[j] * (flipped[j] - fill)
    return total


@kernel
def conditional_rows(
    field: Array,
    sign: Array,
    levels: Array,
    gap_starts: Array,
    gap_species: Array,
    fill: Array,
    x_edge: Array,
    weight: Array,
    groups: Array,
    edges: Array,
    d_groups: Array,
    d_edges: Array,
) -> Array:
    """Return each row's sum of log conditionals.

    ``field`` holds the log odds without group effects, with gaps read as ``fill``. It is replaced
    by the gradient of ``weight @ result``. ``sign`` is 0 for cells that are not scored. Row ``i``
    sums out the species ``gap_species[gap_starts[i]:gap_starts[i + 1]]``. Gradients are added to
    ``d_groups``, and to ``d_edges`` for the part that does not pass through ``field``.
    """
    n_rows, n_species = field.shape
    logp = np.empty(n_rows)
    odds, q = np.empty(n_species, f32), np.empty(n_species, f32)
    by_gap = np.empty((n_species, n_species), f32)
    for i in range(n_rows):
        row, gaps = field[i], gap_species[gap_starts[i] : gap_starts[i + 1]]
        for g in range(levels.shape[1]):
            add_scaled(row, _ONE, groups[levels[i, g]])
        for j in range(n_species):
            odds[j] = _ONE
        for a in range(len(gaps)):
            q[a] = _ONE / (_ONE + exp32(-row[gaps[a]]))
        for a in range(len(gaps)):
            edges_of(by_gap[a], gaps[a], x_edge[i], edges)
            _sum_gap_out(by_gap[a], q[a], fill[gaps[a]], sign[i], row, odds)

        logp[i] = _score_cells(row, odds, sign[i], f32(weight[i]))

        if weight[i]:
            for a in range(len(gaps)):
                q[a] = _pull_back_gap(by_gap[a], q[a], fill[gaps[a]], sign[i], row)
                for c in range(x_edge.shape[1]):
                    add_scaled(d_edges[c, gaps[a]], x_edge[i, c], by_gap[a])
            for a in range(len(gaps)):
                row[gaps[a]] = q[a]
            for g in range(levels.shape[1]):
                add_scaled(d_groups[levels[i, g]], _ONE, row)
    return logp
