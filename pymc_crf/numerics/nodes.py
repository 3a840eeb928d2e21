"""Rules for integrating over a standard normal."""

from functools import cache

import numpy as np
from scipy.special import ndtri, roots_hermitenorm

from .compiled import Array


def hermite_rule(n_dims: int, per_dim: int, keep: int) -> tuple[Array, Array]:
    """Return the ``keep`` heaviest nodes (dim, node) of a Gauss-Hermite grid, and their weights."""
    points, shares = roots_hermitenorm(per_dim)
    index = np.indices((per_dim,) * n_dims).reshape(n_dims, -1)
    weights = shares[index].prod(0)
    heaviest = np.argsort(-weights, kind="stable")[:keep]
    return points[index[:, heaviest]], weights[heaviest] / weights[heaviest].sum()


def lattice_rule(n_dims: int) -> tuple[Array, Array]:
    """Return the trapezoid rule on a line or a hexagonal lattice.

    Its error falls exponentially with the spacing and, unlike Gauss-Hermite's, stays small for
    steep logistic curves.
    """
    if n_dims == 1:
        nodes = np.linspace(-5.5, 5.5, 32)[None]
    else:
        a, b = np.indices((21, 21)).reshape(2, -1) - 10
        lattice = 0.76 * np.stack([a + b / 2, b * np.sqrt(3) / 2])
        nodes = lattice[:, np.argsort((lattice**2).sum(0), kind="stable")[:128]]
    weights = np.exp(-0.5 * (nodes**2).sum(0))
    return nodes, weights / weights.sum()


@cache
def sobol_rule(n_dims: int, n_nodes: int) -> tuple[Array, Array]:
    """Return equally weighted quasi-random nodes, in mirror pairs, with unit variances."""
    from scipy.stats import qmc

    half = ndtri(qmc.Sobol(n_dims, rng=0).random(n_nodes // 2)).T
    if n_nodes > 4 * n_dims:
        half = np.linalg.solve(np.linalg.cholesky(half @ half.T / half.shape[1]), half)
    return np.hstack([half, -half]), np.full(n_nodes, 1 / n_nodes)
