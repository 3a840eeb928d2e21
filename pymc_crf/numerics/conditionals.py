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
# Short rows are scored several at a time, to fill the SIMD registers.
_BATCH_CELLS = 192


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
def _score_cells(field: Array, odds: Array, sign: Array) -> None:
    # Leaves the gradient in field, and one over the record's probability in odds.
    for j in range(len(field)):
        against = odds[j] * exp32(-sign[j] * field[j]) * abs(sign[j])
        odds[j] = _ONE + against
        field[j] = sign[j] * against / odds[j]


@step
def _log_product(factors: Array) -> float:
    product = 1.0
    for j in range(len(factors)):
        product *= factors[j]
    if product < np.inf:
        return np.log(product)
    total = 0.0
    for j in range(len(factors)):
        total += np.log(factors[j])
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
    ``d_groups``, and to ``d_edges`` for the part that does not pass through ``field``. With
    no columns in ``d_groups``, there is no gradient.
    """
    n_rows, n_species = field.shape
    batch = max(1, _BATCH_CELLS // n_species)
    logp = np.empty(n_rows)
    odds, q = np.empty(batch * n_species, f32), np.empty(batch * n_species, f32)
    by_gap = np.empty((batch * n_species, n_species), f32)
    flat_field, flat_sign = field.reshape(-1), sign.reshape(-1)
    for start in range(0, n_rows, batch):
        stop, base = min(start + batch, n_rows), gap_starts[start]
        for j in range(len(odds)):
            odds[j] = _ONE
        for i in range(start, stop):
            row, here = field[i], odds[(i - start) * n_species :]
            for g in range(levels.shape[1]):
                add_scaled(row, _ONE, groups[levels[i, g]])
            for a in range(gap_starts[i], gap_starts[i + 1]):
                q[a - base] = _ONE / (_ONE + exp32(-row[gap_species[a]]))
            for a in range(gap_starts[i], gap_starts[i + 1]):
                j = gap_species[a]
                edges_of(by_gap[a - base], j, x_edge[i], edges)
                _sum_gap_out(by_gap[a - base], q[a - base], fill[j], sign[i], row, here)

        cells = slice(start * n_species, stop * n_species)
        _score_cells(flat_field[cells], odds, flat_sign[cells])

        for i in range(start, stop):
            logp[i] = -_log_product(odds[(i - start) * n_species : (i - start + 1) * n_species])
            if d_groups.shape[1] == 0:
                continue
            row, scale = field[i], f32(weight[i])
            if scale != _ONE:
                for j in range(n_species):
                    row[j] *= scale
            for a in range(gap_starts[i], gap_starts[i + 1]):
                j = gap_species[a]
                q[a - base] = _pull_back_gap(by_gap[a - base], q[a - base], fill[j], sign[i], row)
                for c in range(x_edge.shape[1]):
                    add_scaled(d_edges[c, j], x_edge[i, c], by_gap[a - base])
            for a in range(gap_starts[i], gap_starts[i + 1]):
                row[gap_species[a]] = q[a - base]
            for g in range(levels.shape[1]):
                add_scaled(d_groups[levels[i, g]], _ONE, row)
    return logp
