"""The network's exact likelihood: a ratio of two sums over states."""

import numpy as np

from .compiled import Array, edges_of, kernel, linear_predictor, pull_back_predictor
from .states import fold_states, free_field, split_cells, weigh_states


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
    lower triangle of ``d_edges``); they are not touched if every weight is zero.
    """
    n_rows, n_species, _ = log_weights.shape
    logp, chance = np.empty(n_rows), np.empty((n_rows, n_species))
    eta, field, states = np.empty(n_species), np.empty(n_species), np.empty(1 << n_species)
    square = (n_species, n_species)
    theta, expected, given, score = (
        np.empty(square),
        np.empty(square),
        np.empty(square),
        np.empty(square),
    )
    free = np.empty(n_species, np.int64)

    for c in range(len(contexts) - 1):
        first = contexts[c]
        linear_predictor(eta, x[first], levels[first], fixed, groups)
        for j in range(n_species):
            free[j] = j
            edges_of(theta[j], j, x_edge[first], edges)
            for k in range(j + 1):
                score[j, k] = 0.0
        log_z = weigh_states(n_species, eta, theta, free, states)
        log_z += fold_states(n_species, states, expected)

        weighted = False
        for i in range(first, contexts[c + 1]):
            present = chance[i]
            n_free, total = split_cells(log_weights[i], present, free)
            for j in range(n_species):
                if present[j]:
                    total += eta[j]
                    for k in range(j):
                        total += theta[j, k] * present[k]
            if n_free:
                for a in range(n_free):
                    j = free[a]
                    field[a] = free_field(eta[j], theta[j], present, log_weights[i, j])
                total += weigh_states(n_free, field, theta, free, states)
                total += fold_states(n_free, states, given)
                for a in range(n_free):
                    present[free[a]] = given[a, a]
            logp[i] = total - log_z

            # The score is the moments given the row's records less the moments given none.
            if weight[i]:
                weighted = True
                for j in range(n_species):
                    score[j, j] += weight[i] * (present[j] - expected[j, j])
                    for k in range(j):
                        score[j, k] += weight[i] * (present[j] * present[k] - expected[j, k])
                for a in range(n_free):
                    for b in range(a):
                        covariance = given[a, b] - given[a, a] * given[b, b]
                        score[free[a], free[b]] += weight[i] * covariance

        if weighted:
            for j in range(n_species):
                field[j] = score[j, j]
                for e in range(x_edge.shape[1]):
                    for k in range(j):
                        d_edges[e, j, k] += x_edge[first, e] * score[j, k]
            pull_back_predictor(field, x[first], levels[first], d_fixed, d_groups)
    return logp, chance
