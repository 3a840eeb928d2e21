"""Conditioning and drawing from the factor half, with ``LV`` integrated out afresh.

A fixed rule serves small models. Otherwise the nodes are moved to each row's own posterior for
``LV``, as Laplace's method finds it, and reweighted (importance sampling).
"""

import numpy as np

from .compiled import Array, exp, f32, kernel, linear_predictor, step
from .network_states import pick
from .quadrature import node_chances, node_odds, scaled_weights, weigh_nodes

_NEWTON_STEPS, _NEWTON_TOLERANCE, _LONGEST_STEP = 30, 0.02, 1.5
# Rescaling the nodes' masses this often keeps their product within single precision, unless a
# cell's log odds are extreme. Then they are rescaled at once.
_RESCALE_EVERY, _EXTREME = 4, 12.0


@step
def _cholesky(matrix: Array) -> None:
    for a in range(len(matrix)):
        for b in range(a + 1):
            total = matrix[a, b]
            for c in range(b):
                total -= matrix[a, c] * matrix[b, c]
            matrix[a, b] = np.sqrt(total) if a == b else total / matrix[b, b]


@step
def _laplace(
    eta: Array, w0: Array, w1: Array, loadings: Array, mode: Array, root: Array, work: Array
) -> None:
    # Leaves the mode of LV given the row, and the Cholesky factor of the curvature there.
    n_factors, n_species = loadings.shape
    score, curvature, move = work[0], work[1], work[2]
    for a in range(n_factors):
        mode[a] = 0.0
    for _ in range(_NEWTON_STEPS):
        for j in range(n_species):
            score[j] = eta[j]
        for a in range(n_factors):
            for j in range(n_species):
                score[j] += mode[a] * loadings[a, j]
        for j in range(n_species):
            odds = np.float64(exp(f32(score[j])))
            p, given = odds / (1.0 + odds), w1[j] * odds / (w0[j] + w1[j] * odds)
            score[j] = given - p
            curvature[j] = max(p * (1.0 - p) - given * (1.0 - given), 0.0)
        for a in range(n_factors):
            total = -mode[a]
            for j in range(n_species):
                total += loadings[a, j] * score[j]
            move[a] = total
            for b in range(a + 1):
                total = 1.0 if a == b else 0.0
                for j in range(n_species):
                    total += loadings[a, j] * loadings[b, j] * curvature[j]
                root[a, b] = total
        _cholesky(root)
        for a in range(n_factors):
            for b in range(a):
                move[a] -= root[a, b] * move[b]
            move[a] /= root[a, a]
        length = 0.0
        for a in range(n_factors - 1, -1, -1):
            for b in range(a + 1, n_factors):
                move[a] -= root[b, a] * move[b]
            move[a] /= root[a, a]
            length += move[a] ** 2
        length = np.sqrt(length)
        for a in range(n_factors):
            mode[a] += move[a] / max(1.0, length / _LONGEST_STEP)
        if length < _NEWTON_TOLERANCE:
            break


@step
def _move_nodes(moved: Array, mass: Array, nodes: Array, mode: Array, root: Array) -> float:
    # Maps standard nodes to the Laplace approximation and corrects their masses for the move.
    # Returns the log of the factor left out of the masses.
    left_out = 0.0
    for a in range(len(mode) - 1, -1, -1):
        for m in range(len(mass)):
            moved[a, m] = nodes[a, m]
        for b in range(a + 1, len(mode)):
            for m in range(len(mass)):
                moved[a, m] -= f32(root[b, a]) * (moved[b, m] - f32(mode[b]))
        centre, spread = f32(mode[a]), f32(1.0 / root[a, a])
        for m in range(len(mass)):
            moved[a, m] = centre + spread * moved[a, m]
            mass[m] *= exp(f32(0.5) * (nodes[a, m] ** 2 - moved[a, m] ** 2 + centre**2))
        left_out += np.log(spread) - 0.5 * mode[a] ** 2
    return left_out


@step
def _normalise(mass: Array) -> float:
    total = f32(1e-37)
    for m in range(len(mass)):
        total += mass[m]
    for m in range(len(mass)):
        mass[m] /= total
    return np.log(np.float64(total))


@kernel
def factor_states(
    x: Array,
    levels: Array,
    log_weights: Array,
    rows: Array,
    nodes: Array,
    node_weights: Array,
    fixed: Array,
    groups: Array,
    loadings: Array,
    draw: bool,
    adapt: bool,
    seed: int,
) -> tuple[Array, Array]:
    """Return, for each of ``rows``, its log-likelihood and its chances of presence, or a ``draw``.

    ``nodes`` and ``node_weights`` integrate over a standard normal. With ``adapt`` they are moved
    to each row. A draw for a row with no record takes its ``LV`` straight from the prior.
    """
    n_factors, n_species = loadings.shape
    shape = (n_species, len(node_weights))
    logp, result = np.zeros(len(rows)), np.empty((len(rows), n_species))
    eta, mode, root = np.empty(n_species), np.empty(n_factors), np.empty((n_factors, n_factors))
    work = np.empty((3, max(n_species, n_factors)))
    w0, w1, mass = np.empty(n_species, f32), np.empty(n_species, f32), np.empty(shape[1], f32)
    odds, absent, present = np.empty(shape, f32), np.empty(shape, f32), np.empty(shape, f32)
    moved = np.empty(nodes.shape, f32)
    np.random.seed(seed)
    for j in range(n_species):
        node_odds(odds[j], j, loadings, nodes)

    for r in range(len(rows)):
        i, informed = rows[r], False
        linear_predictor(eta, x[i], levels[i], fixed, groups)
        for j in range(n_species):
            w0[j], w1[j], top = scaled_weights(log_weights[i, j])
            logp[r] += top
            informed |= w0[j] != w1[j]

        if draw and not informed:
            for a in range(n_factors):
                latent = np.random.standard_normal()
                for j in range(n_species):
                    eta[j] += latent * loadings[a, j]
            for j in range(n_species):
                result[r, j] = np.random.random() * (1.0 + exp(f32(-eta[j]))) < 1.0
            continue

        for m in range(len(mass)):
            mass[m] = node_weights[m]
        if adapt:
            _laplace(eta, w0, w1, loadings, mode, root, work)
            logp[r] += _move_nodes(moved, mass, nodes, mode, root)
        for j in range(n_species):
            if adapt:
                node_odds(odds[j], j, loadings, moved)
            node_chances(absent[j], present[j], eta[j], odds[j])
            if w0[j] != w1[j]:
                weigh_nodes(mass, w0[j], w1[j], absent[j], present[j])
            if informed and (j % _RESCALE_EVERY == _RESCALE_EVERY - 1 or abs(eta[j]) > _EXTREME):
                logp[r] += _normalise(mass)
        logp[r] += _normalise(mass)

        first, last = 0, len(mass)
        if draw:
            for m in range(1, len(mass)):
                mass[m] += mass[m - 1]
            first = pick(mass, len(mass))
            last, mass[first] = first + 1, 1
        shares = mass[first:last]
        for j in range(n_species):
            total = w1[j]
            if w0[j] and w1[j]:
                total = f32(0)
                no, yes = absent[j, first:last], present[j, first:last]
                for m in range(len(shares)):
                    total += shares[m] * w1[j] * yes[m] / (w0[j] * no[m] + w1[j] * yes[m])
            result[r, j] = np.random.random() < total if draw else min(total, 1.0)
    return logp, result
