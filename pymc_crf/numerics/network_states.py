"""Conditioning and drawing from the network: exact for few free cells, Gibbs sampling beyond."""

import numpy as np

from .compiled import Array, add_scaled, edges_of, kernel, linear_predictor, step
from .states import fold_states, free_field, split_cells, weigh_states

#: Gibbs sampling stops early once a cell's error is proved to be below this.
_TOLERANCE = 1e-4


@step
def _sweeps_to_mix(n: int, theta: Array, free: Array, among: Array) -> float:
    # Copies the free cells' edges to among. Flipping a cell moves another's chance by at most a
    # quarter of their edge, so each sweep shrinks the error by the factor `pull` (Dobrushin).
    pull = _TOLERANCE
    for a in range(n):
        total = 0.0
        for b in range(n):
            among[a, b] = theta[free[a], free[b]]
            total += abs(among[a, b]) / 4
        pull = max(pull, total)
    return 2 + np.log(_TOLERANCE) / np.log(pull) if pull < 1 else np.inf


@step
def _gibbs(n: int, field: Array, among: Array, sweeps: int, state: Array, chance: Array) -> None:
    # Starts with every cell absent. Leaves the last state, and each cell's conditional
    # chance averaged over the later half of the sweeps. Uses up field.
    burn = sweeps // 2
    for a in range(n):
        state[a] = chance[a] = 0.0
    for sweep in range(sweeps):
        for a in range(n):
            p = 1.0 / (1.0 + np.exp(-field[a]))
            if sweep >= burn:
                chance[a] += p / (sweeps - burn)
            change = (np.random.random() < p) - state[a]
            if change:
                state[a] += change
                add_scaled(field[:n], change, among[a])


@step
def pick(cumulative: Array, size: int) -> int:
    """Draw an index below ``size`` from running totals of weights."""
    target = np.random.random() * cumulative[size - 1]
    low, high = 0, size - 1
    while low < high:
        middle = (low + high) // 2
        if cumulative[middle] > target:
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def network_states(
    x: Array,
    levels: Array,
    x_edge: Array,
    log_weights: Array,
    rows: Array,
    fixed: Array,
    groups: Array,
    edges: Array,
    draw: bool,
    max_exact: int,
    sweeps: int,
    seed: int,
) -> Array:
    """Return, for each of ``rows``, the chances of presence given its records, or a ``draw``.

    A row with up to ``max_exact`` free cells is enumerated, and one with more gets Gibbs sampling,
    for at most ``sweeps`` sweeps. Chances use the same random numbers in every row, so that a row's
    answer does not depend on its neighbours. Drawing is fastest when repeats in ``rows`` are
    adjacent.
    """
    n_species = log_weights.shape[1]
    result = np.empty((len(rows), n_species))
    eta, field = np.empty(n_species), np.empty(n_species)
    state, chance = np.empty(n_species), np.empty(n_species)
    theta, moments = np.empty((n_species, n_species)), np.empty((n_species, n_species))
    among, states = np.empty((n_species, n_species)), np.empty(1 << min(n_species, max_exact))
    free = np.empty(n_species, np.int64)
    np.random.seed(seed)

    for r in range(len(rows)):
        i, present = rows[r], result[r]
        n, _ = split_cells(log_weights[i], present, free)
        if n == 0:
            continue
        if not (draw and n <= max_exact and r and rows[r - 1] == i):
            linear_predictor(eta, x[i], levels[i], fixed, groups)
            for a in range(n):
                j = free[a]
                edges_of(theta[j], j, x_edge[i], edges)
                field[a] = free_field(eta[j], theta[j], present, log_weights[i, j])
            if n <= max_exact:
                weigh_states(n, field, theta, free, states)
                if draw:
                    for s in range(1, 1 << n):
                        states[s] += states[s - 1]

        if n > max_exact:
            if not draw:
                np.random.seed(seed)
            # A chance is a mean over sweeps, so it goes on after the start is forgotten.
            needed = _sweeps_to_mix(n, theta, free, among) * (1 if draw else 2)
            _gibbs(n, field, among, int(min(needed, sweeps)), state, chance)
            for a in range(n):
                present[free[a]] = state[a] if draw else chance[a]
        elif draw:
            bits = pick(states, 1 << n)
            for a in range(n):
                present[free[a]] = (bits >> a) & 1
        else:
            fold_states(n, states, moments)
            for a in range(n):
                present[free[a]] = moments[a, a]
    return result
