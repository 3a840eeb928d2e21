"""The sum over the states of a Markov network, which every exact quantity goes through.

A state is a bit pattern over ``n`` species. Its weight is
``exp(sum_j field[j] y[j] + sum_{k<j} theta[j,k] y[j] y[k])``. Weights are built by doubling, one
species at a time, and moments by folding them back, so the cost is a few products for each of the
``2**n`` states, with no ``exp`` among them. The numbers may be floats, or vectors that hold a
network in each lane.
"""

import numpy as np

from .compiled import Array, exp, set_scaled, step

# Weights are scaled down by at most this many logs, which doubles the range before overflow.
_MAX_SHIFT = 650.0


@step
def split_cells(log_weights: Array, present: Array, free: Array) -> tuple[int, float]:
    """Sort one row's cells into those whose record settles presence and those left free.

    ``present`` gets 1 for cells that must be present and 0 for the rest, and ``free`` the indices
    of the free cells. Returns their number, and the log weight of the row with all of them absent.
    """
    n, base = 0, 0.0
    for j in range(len(present)):
        if log_weights[j, 0] == -np.inf:
            present[j] = 1.0
            base += log_weights[j, 1]
        else:
            present[j] = 0.0
            base += log_weights[j, 0]
            if log_weights[j, 1] != -np.inf:
                free[n] = j
                n += 1
    return n, base


@step
def free_field(eta: float, theta: Array, present: Array, log_weights: Array) -> float:
    """Return a free cell's log odds given its own record and the cells known to be present."""
    total = eta + log_weights[1] - log_weights[0]
    for k in range(len(present)):
        total += theta[k] * present[k]
    return total


@step
def pull_on(first: float, theta: Array, others: Array, odds: Array) -> None:
    """Set a species' ``odds`` in each state of some ``others``, given those with all absent."""
    odds[0] = first
    for k in range(len(others)):
        set_scaled(odds[1 << k : 2 << k], exp(theta[others[k]]), odds)


@step
def weigh_states(n: int, field: Array, theta: Array, free: Array, weights: Array) -> float:
    """Fill ``weights[:2**n]`` for the species ``free[:n]``; return the log of the factor left out.

    ``field`` runs over those species, and ``theta`` over all of them.
    """
    bound = 0.0
    for j in range(n):
        most = field[j]
        for k in range(j):
            most += max(theta[free[j], free[k]], 0.0)
        bound += max(most, 0.0)
    shift = min(max(bound - 100.0, 0.0), _MAX_SHIFT)
    weights[0] = exp(0.0 - shift)
    for j in range(n):
        size = 1 << j
        upper = weights[size : 2 * size]
        pull_on(exp(min(field[j], _MAX_SHIFT)), theta[free[j]], free[:j], upper)
        for s in range(size):
            upper[s] *= weights[s]
    return shift


@step
def _fold(lower: Array, upper: Array) -> float:
    total = 0.0
    for s in range(len(upper)):
        total += upper[s]
        lower[s] += upper[s]
    return total


@step
def fold_species(n: int, weights: Array, present: Array) -> None:
    """Set the summed weight of the states with each of ``n`` species, using the weights up."""
    for k in range(n - 1, -1, -1):
        present[k] = _fold(weights, weights[1 << k : 2 << k])


@step
def fold_states(n: int, weights: Array, moments: Array) -> float:
    """Return the sum of the weights, using them up.

    ``moments[j, k]``, for ``k <= j < n``, gets the probability that both are present.
    """
    for j in range(n - 1, -1, -1):
        upper = weights[1 << j : 2 << j]
        moments[j, j] = _fold(weights, upper)
        fold_species(j, upper, moments[j])
    share = 1.0 / weights[0]
    for j in range(n):
        for k in range(j + 1):
            moments[j, k] *= share
    return weights[0]
