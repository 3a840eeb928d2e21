"""The network's exact likelihood: a ratio of two sums over states.

The sum over all states is taken for several rows at once, one in each lane of a vector.
"""

import numpy as np

from .compiled import (
    Array,
    aligned_zeros,
    inner,
    kernel,
    linear_predictor,
    pull_back_predictor,
    step,
)
from .lanes import DOUBLES, lane_sum, lanes
from .states import fold_states, free_field, split_cells, weigh_states
from .thirds import MIN_SPECIES, sum_in_thirds, table_side

_LEAST_TOTAL = 1e-200


@step
def _given_records(
    log_weights: Array,
    weight: float,
    eta: Array,
    theta: Array,
    chance: Array,
    score: Array,
    work: tuple[Array, Array, Array, Array, Array],
) -> float:
    """Return the log weight of a row's records; add ``weight`` times its moments to ``score``."""
    free, present, field, states, given = work
    n_free, total = split_cells(log_weights, chance, free)
    n_present = 0
    for j in range(len(chance)):
        present[n_present] = j
        n_present += chance[j] > 0
    for a in range(n_present):
        j = present[a]
        total += eta[j]
        score[j, j] += weight
        for b in range(a):
            total += theta[j, present[b]]
            score[j, present[b]] += weight
    if not n_free:
        return total

    for a in range(n_free):
        field[a] = free_field(eta[free[a]], theta[free[a]], chance, log_weights[free[a]])
    total += weigh_states(n_free, field, theta, free, states)
    total += np.log(fold_states(n_free, states, given))
    for a in range(n_free):
        j = free[a]
        chance[j] = given[a, a]
        for b in range(a + 1):
            score[j, free[b]] += weight * given[a, b]
        for b in range(n_present):
            score[max(j, present[b]), min(j, present[b])] += weight * given[a, a]
    return total


@step
def _given_nothing(
    x_edge: Array,
    edges: Array,
    eta: Array,
    theta: Array,
    species: Array,
    tables: Array,
    expected: Array,
    totals: Array,
) -> None:
    """Set ``theta``, the moments of all states, and ``totals``: their log scale and their sum."""
    n = len(species)
    for j in range(n):
        for k in range(j):
            total = 0.0
            for c in range(len(x_edge)):
                total += x_edge[c] * edges[c, j, k]
            theta[j, k] = theta[k, j] = total
    if n >= MIN_SPECIES:
        totals[0], totals[1] = sum_in_thirds(eta, theta, species, tables, expected)
    else:
        states = tables.reshape(-1)
        totals[0] = weigh_states(n, eta, theta, species, states)
        totals[1] = fold_states(n, states, expected)


@step
def _pull_back_edges(
    x_edge: Array, mass: float, expected: Array, score: Array, d_eta: Array, d_edges: Array
) -> None:
    # The score is the moments given the records less the moments given none. Clears it.
    for j in range(len(score)):
        d_eta[j], score[j, j] = score[j, j] - mass * expected[j, j], 0
        for k in range(j):
            d_theta, score[j, k] = score[j, k] - mass * expected[j, k], 0
            for c in range(len(x_edge)):
                d_edges[c, j, k] += x_edge[c] * d_theta


@inner
def _room(n: int, n_rows: int, n_columns: int) -> tuple[Array, Array]:
    """Return ``n`` matrices of vectors of zeros, first as floats and then as vectors."""
    floats = aligned_zeros(n * n_rows, n_columns * DOUBLES, np.float64)
    return floats.reshape(n, n_rows, n_columns, DOUBLES), lanes(floats.reshape(n, n_rows, -1))


@kernel
def exact_rows(
    x: Array,
    levels: Array,
    x_edge: Array,
    contexts: Array,
    log_weights: Array,
    weight: Array,
    fixed: Array,
    groups: Array,
    edges: Array,
    d_fixed: Array,
    d_groups: Array,
    d_edges: Array,
) -> tuple[Array, Array]:
    """Return each row's log-likelihood and each cell's chance of presence given its row.

    Rows ``contexts[c]:contexts[c + 1]`` share their covariates and groups, and so their
    normaliser. The gradient of ``weight @ log-likelihood`` is added to the ``d_`` arrays (to the
    lower triangle of ``d_edges``), unless they have no rows.
    """
    (n_rows, n, _), n_terms = log_weights.shape, len(edges)
    logp, chance = np.empty(n_rows), np.empty((n_rows, n))
    species, side = np.arange(n), table_side(n)
    work = species.copy(), species.copy(), np.empty(n), np.empty(1 << n), np.empty((n, n))
    # Each of these is read both as floats, with a last axis of lanes, and as vectors.
    lines, line_vectors = _room(4, 1, max(n, n_terms, 3))
    squares, square_vectors = _room(3 + n_terms, n, n)
    eta, d_eta, here, totals = lines[0, 0, :n], lines[1, 0, :n], lines[2, 0], lines[3, 0]
    eta_vectors, d_eta_vectors = line_vectors[0, 0], line_vectors[1, 0]
    x_vectors, total_vectors = line_vectors[2, 0, :n_terms], line_vectors[3, 0]
    theta, score, expected = square_vectors[0], square_vectors[1], square_vectors[2]
    tables, edge_vectors = _room(5, side, side)[1], square_vectors[3:]

    for start in range(0, len(contexts) - 1, DOUBLES):
        firsts = contexts[start : start + DOUBLES + 1]
        eta_vectors[:], x_vectors[:] = 0, 0  # for the lanes that the last rows leave over
        for lane in range(len(firsts) - 1):
            i = firsts[lane]
            linear_predictor(eta[:, lane], x[i], levels[i], fixed, groups)
            for c in range(n_terms):
                here[c, lane] = x_edge[i, c]
        _given_nothing(
            x_vectors, edges, eta_vectors, theta, species, tables, expected, total_vectors
        )

        total_vectors[2] = 0
        for lane in range(len(firsts) - 1):
            log_z = totals[0, lane] + np.log(totals[1, lane])
            own_theta, own_score = squares[0, :, :, lane], squares[1, :, :, lane]
            if not _LEAST_TOTAL < totals[1, lane] < np.inf:
                # Three tables have less range than one list of states, which a blank row uses.
                moments = squares[2, :, :, lane]
                moments[:] = 0.0
                log_z = _given_records(
                    np.zeros((n, 2)), 1.0, eta[:, lane], own_theta, np.empty(n), moments, work
                )
            for i in range(firsts[lane], firsts[lane + 1]):
                totals[2, lane] += weight[i]
                logp[i] = -log_z + _given_records(
                    log_weights[i], weight[i], eta[:, lane], own_theta, chance[i], own_score, work
                )
        if len(d_fixed):
            mass = total_vectors[2]
            _pull_back_edges(x_vectors, mass, expected, score, d_eta_vectors, edge_vectors)
            for lane in range(len(firsts) - 1):
                i = firsts[lane]
                pull_back_predictor(d_eta[:, lane], x[i], levels[i], d_fixed, d_groups)

    for c in range(len(d_edges)):
        for j in range(n):
            for k in range(j):
                d_edges[c, j, k] += lane_sum(edge_vectors[c, j, k])
    return logp, chance
