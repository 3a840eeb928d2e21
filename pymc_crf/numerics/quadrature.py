"""The factor half's likelihood with one or two latent factors integrated out on a fixed rule."""

from functools import cache

import numpy as np

from .compiled import (
    Array,
    aligned_zeros,
    exp,
    f32,
    kernel,
    linear_predictor,
    pull_back_predictor,
    step,
)
from .lanes import lane_sum, lanes
from .nodes import hermite_rule, lattice_rule, sobol_rule

#: Beyond these sizes a row's posterior for ``LV`` is too narrow for a fixed rule.
MAX_FACTORS, MAX_SPECIES = 2, 10

_ONE = f32(1)
_WIDENING = 1.1


def fits_rule(n_species: int, n_factors: int) -> bool:
    """Say whether a fixed rule integrates this many factors accurately."""
    return n_factors <= MAX_FACTORS and n_species <= MAX_SPECIES


@cache
def factor_rule(n_factors: int, bounded: bool = False) -> tuple[Array, Array]:
    """Return single-precision nodes (factor, node) and weights for ``LV``.

    Loadings that are ``bounded`` by 1 make gentle curves, which need fewer nodes. The sizes are
    multiples of the SIMD width.
    """
    if n_factors == 0:
        nodes, weights = np.zeros((0, 1)), np.ones(1)
    elif n_factors > MAX_FACTORS:
        # Nodes wider than the normal keep importance weights bounded where the posterior is skewed.
        standard, _ = sobol_rule(n_factors, 128)
        nodes = _WIDENING * standard
        weights = np.exp(0.5 * (standard**2 - nodes**2).sum(0))
        weights /= weights.sum()
    elif bounded:
        nodes, weights = hermite_rule(n_factors, 6, keep=32)
    else:
        nodes, weights = lattice_rule(n_factors)
    return np.ascontiguousarray(nodes, f32), weights.astype(f32)


@step
def node_odds(odds: Array, j: int, loadings: Array, nodes: Array) -> None:
    """Set ``odds`` to the factor by which each node multiplies species ``j``'s odds."""
    for m in range(len(odds)):
        odds[m] = 0
    for k in range(len(loadings)):
        loading = f32(loadings[k, j])
        for m in range(len(odds)):
            odds[m] += loading * nodes[k, m]
    for m in range(len(odds)):
        odds[m] = exp(min(odds[m], f32(40)))


@step
def node_chances(absent: Array, present: Array, eta: float, odds: Array) -> None:
    """Set a species' chances of absence and presence at each node."""
    base = exp(f32(min(eta, 40.0)))
    for m in range(len(odds)):
        absent[m] = _ONE / (_ONE + base * odds[m])
        present[m] = base * odds[m] * absent[m]


@step
def scaled_weights(log_weights: Array) -> tuple[np.float32, np.float32, float]:
    """Return a cell's two weights over the larger of them, and the log of that."""
    if_absent, if_present = log_weights[0], log_weights[1]
    if if_absent == -np.inf:
        return f32(0), _ONE, if_present
    if if_present == -np.inf:
        return _ONE, f32(0), if_absent
    top = max(if_absent, if_present)
    return exp(f32(if_absent - top)), exp(f32(if_present - top)), top


@step
def weigh_nodes(mass: Array, w0: np.float32, w1: np.float32, absent: Array, present: Array) -> None:
    """Multiply each node's mass by the probability of one cell's record there."""
    for m in range(len(mass)):
        mass[m] *= w0 * absent[m] + w1 * present[m]


@step
def _residuals(
    d_nodes: Array,
    scale: np.float32,
    mass: Array,
    w0: np.float32,
    w1: np.float32,
    absent: Array,
    present: Array,
) -> np.float32:
    # Adds scale * mass * (chance given the record - chance) to d_nodes, and returns its sum.
    total = f32(0)
    if w0 == 0 or w1 == 0:
        other = absent if w0 == 0 else present
        for m in range(len(mass)):
            term = scale * (w1 - w0) * mass[m] * other[m]
            d_nodes[m] += term
            total += term
    else:
        for m in range(len(mass)):
            spread = absent[m] * present[m] / (w0 * absent[m] + w1 * present[m])
            term = scale * (w1 - w0) * mass[m] * spread
            d_nodes[m] += term
            total += term
    return lane_sum(total)


@step
def _dot(a: Array, b: Array) -> np.float32:
    total = f32(0)
    for m in range(len(a)):
        total += a[m] * b[m]
    return lane_sum(total)


@kernel
def quadrature_rows(
    x: Array,
    levels: Array,
    contexts: Array,
    log_weights: Array,
    weight: Array,
    rule: Array,
    fixed: Array,
    groups: Array,
    loadings: Array,
    d_fixed: Array,
    d_groups: Array,
    d_loadings: Array,
) -> tuple[Array, Array]:
    """Return each row's log-likelihood and, for weighted rows, its cells' chances of presence.

    The arguments are those of `exact_rows`, with ``loadings`` (factor, species) for the edges.
    ``rule`` is padded, and holds the nodes' weights and then their places on each factor.
    Chances are given only where a record leaves presence in doubt or settles it, not for gaps.
    """
    n_rows, n_species, _ = log_weights.shape
    node_weights, nodes = lanes(rule)[0], lanes(rule)[1:]
    logp, chance = np.empty(n_rows), np.zeros((n_rows, n_species))
    eta, d_eta = np.empty(n_species), np.empty(n_species)
    work = lanes(aligned_zeros(5 * n_species, rule.shape[1], f32).reshape(5, n_species, -1))
    odds, absent, present, d_nodes, mass = work[0], work[1], work[2], work[3], work[4, 0]
    for j in range(n_species):
        node_odds(odds[j], j, loadings, nodes)

    pending = 0
    for c in range(len(contexts) - 1):
        first = contexts[c]
        linear_predictor(eta, x[first], levels[first], fixed, groups)
        for j in range(n_species):
            node_chances(absent[j], present[j], eta[j], odds[j])
        for i in range(first, contexts[c + 1]):
            for m in range(len(mass)):
                mass[m] = node_weights[m]
            base = 0.0
            for j in range(n_species):
                w0, w1, top = scaled_weights(log_weights[i, j])
                base += top
                if w0 != w1:
                    weigh_nodes(mass, w0, w1, absent[j], present[j])
            by_lane = mass[0]
            for m in range(1, len(mass)):
                by_lane += mass[m]
            total = lane_sum(by_lane)
            logp[i] = base + np.log(np.float64(total))

            if weight[i]:
                scale = f32(weight[i]) / total
                for j in range(n_species):
                    w0, w1, _ = scaled_weights(log_weights[i, j])
                    d_eta[j] = 0.0
                    if w0 != w1:
                        d_eta[j] = _residuals(
                            d_nodes[j], scale, mass, w0, w1, absent[j], present[j]
                        )
                    if w0 == 0 or w1 == 0:
                        chance[i, j] = w1
                    elif log_weights[i, j, 0] or log_weights[i, j, 1]:
                        chance[i, j] = d_eta[j] / weight[i] + _dot(mass, present[j]) / total
                pull_back_predictor(d_eta, x[first], levels[first], d_fixed, d_groups)
                pending += 1

            # Single-precision sums move to the double-precision gradient before they grow long.
            if pending == 256 or (pending and i == n_rows - 1):
                pending = 0
                for j in range(n_species):
                    for k in range(len(loadings)):
                        d_loadings[k, j] += _dot(d_nodes[j], nodes[k])
                    for m in range(len(mass)):
                        d_nodes[j, m] = 0
    return logp, chance
