"""Draws of the association between each pair of species: direct, and total."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ..data.community import Community
from ..numerics.compiled import Array
from .choices import along, covariate_grid, edge_covariate, species_positions
from .fitted import Fitted
from .summaries import free_name

#: The variance of the logistic distribution, which a 0/1 record adds on the scale of log odds.
LOGISTIC_VARIANCE = np.pi**2 / 3
#: Unless ``n_samples`` is given, draws are thinned to keep a result within this many numbers.
_MAX_SIZE = 50_000_000
_DIMS = ("chain", "draw", "species", "species_other")


def associations(
    idata: xr.DataTree, at: Mapping[str, Any] | None = None, *, n_samples: int | None = None
) -> xr.DataArray:
    """Return draws of the direct associations: log odds ratios given all other species.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    at : mapping, optional
        Covariate values in your units, such as ``{"mass": [10, 20], "sex": "F"}``. Numeric
        covariates that are not named are at their mean, and categories at their reference level.
    n_samples : int, optional
        About how many draws to keep. By default all, or as many as fit in 50 million numbers.

    Returns
    -------
    xarray.DataArray
        (chain, draw, ..., species, species_other), symmetric with a zero diagonal. Each covariate
        that is given a list adds a dim of its name.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.associations(idata, at={"env": [-1, 1]}).dims
    ('chain', 'draw', 'env', 'species', 'species_other')
    """
    fitted, at = with_pairs(idata), dict(at or {})
    points, n_species = edge_design(fitted, at), fitted.spec.n_species
    fitted = _within_size(fitted, len(points) * n_species**2, n_samples)
    theta = np.stack([square(edges_at(fitted, x), n_species) for x in points], axis=1)
    given = {free_name(name, _DIMS): np.asarray(value) for name, value in at.items()}
    axes = {name: values for name, values in given.items() if values.ndim}
    return _labelled(fitted, theta, "association", "network", axes).assign_coords(given)


def latent_correlations(
    idata: xr.DataTree, residual: bool = True, *, n_samples: int | None = None
) -> xr.DataArray:
    """Return draws of the correlations that the latent factors induce between species.

    These are total associations, direct and indirect, after the covariates and groups.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    residual : bool
        Include the logistic's own variance, π²/3, so that independent species are near 0. False
        gives Clark's correlation of the factor terms alone, which nears ±1 even for tiny loadings.
    n_samples : int, optional
        As in `associations`.

    Returns
    -------
    xarray.DataArray
        (chain, draw, species, species_other), with a unit diagonal.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> bool(crf.latent_correlations(idata).sel(species="sp1", species_other="sp2").mean() > 0)
    True
    """
    fitted = with_pairs(idata)
    if not fitted.spec.n_factors:
        raise ValueError(
            "This fit has n_factors=0, so it has no latent correlations. Fit again with factors, "
            "or see the direct associations with edge_table."
        )
    n_species = fitted.spec.n_species
    fitted = _within_size(fitted, n_species**2, n_samples)
    loadings = fitted.samples("lv_coefs")
    variance = (loadings**2).sum(-1, keepdims=True) + (LOGISTIC_VARIANCE if residual else 0)
    scaled = loadings / np.sqrt(np.where(variance > 0, variance, 1))
    correlation = scaled @ scaled.mT
    correlation[:, range(n_species), range(n_species)] = 1
    correlation.clip(-1, 1, out=correlation)
    return _labelled(fitted, correlation, "correlation", "factors", {})


def with_pairs(idata: xr.DataTree) -> Fitted:
    """Read a result that has at least one pair of species."""
    fitted = Fitted.of(idata)
    if fitted.spec.n_species == 1:
        raise ValueError(
            f"This fit has one species, {fitted.spec.data.species[0]!r}, so it has no "
            "associations. See effect_table and response_curves."
        )
    return fitted


def edge_design(fitted: Fitted, at: Mapping[str, Any] | None) -> Array:
    """Return the edge covariates at each combination of some values."""
    if empty := [name for name, value in (at or {}).items() if not np.size(value)]:
        raise ValueError(f"at has no value for {empty}.")
    x = fitted.spec.data.design_at(at).x_edge
    for name, value in (at or {}).items():
        if np.size(value) > 1:  # equal edges would look like evidence that nothing changes
            edge_covariate(fitted.spec.data, name)
    return x


def edges_at(fitted: Fitted, x: Array, draws: Array | slice = slice(None)) -> Array:
    """Return ``theta`` (draw, pair) at one row of edge covariates."""
    theta = fitted.samples("beta_cooccur")[draws]
    if x.any():
        theta = theta + x.astype(theta.dtype) @ fitted.samples("beta_x_ind")[draws]
    return theta


def species_of_pair(data: Community, pair: str | Sequence[str]) -> Sequence[str]:
    """Return the names in a pair, which may be given by its label in `edge_table`."""
    if not isinstance(pair, str):
        return pair
    if pair not in data.pairs:
        raise ValueError(
            f"pair must be two species, or a label from edge_table such as {data.pairs[0]!r}, "
            f"not {pair!r}."
        )
    return list(combinations(data.species, 2))[data.pairs.index(pair)]


def edge_curve_draws(
    fitted: Fitted,
    pair: Sequence[str],
    covariate: str,
    values: ArrayLike | None,
    at: Mapping[str, Any] | None,
) -> tuple[Array, Array]:
    """Return a covariate's values, and one pair's association (draw, value) at them."""
    data = fitted.spec.data
    ends = species_positions(data.species, pair, "pair")
    if len(ends) != 2:
        raise ValueError(f"pair must be two different species, not {pair!r}.")
    grid = covariate_grid(data, covariate, values)
    position = square(np.arange(len(data.pairs)), len(data.species))[*ends]
    x = edge_design(fitted, along(at, covariate, grid))
    slopes = fitted.samples("beta_x_ind")[..., position]
    return grid, fitted.samples("beta_cooccur")[:, position, None] + slopes @ x.T


def square(by_pair: Array, n_species: int) -> Array:
    """Spread a last axis of pairs over a symmetric matrix with a zero diagonal."""
    j, k = np.triu_indices(n_species, 1)
    pair = np.zeros((n_species, n_species), int)
    pair[j, k] = pair[k, j] = np.arange(len(j))
    matrix = by_pair.take(pair, axis=-1)
    matrix[..., range(n_species), range(n_species)] = 0
    return matrix


def _within_size(fitted: Fitted, per_draw: int, n_samples: int | None) -> Fitted:
    """Thin every chain alike."""
    kept = len(fitted.thinned(max(1, _MAX_SIZE // per_draw) if n_samples is None else n_samples))
    every = slice(None, None, -(-len(fitted) // kept))
    return Fitted(fitted.spec, fitted.posterior.isel(draw=every))


def _labelled(
    fitted: Fitted, values: Array, name: str, source: str, axes: dict[str, Array]
) -> xr.DataArray:
    coords = {dim: fitted.posterior[dim].to_numpy() for dim in _DIMS[:2]} | axes
    coords |= dict.fromkeys(_DIMS[2:], np.array(fitted.spec.data.species))
    values = values.reshape([len(labels) for labels in coords.values()])
    return xr.DataArray(values, coords, list(coords), name, {"source": source})
