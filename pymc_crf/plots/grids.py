"""The posterior of each pair of species, in a lower triangle of histograms."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..numerics.compiled import Array
from ..posterior.associations import (
    associations,
    edge_design,
    edges_at,
    latent_correlations,
    square,
)
from ..posterior.choices import species_positions
from ..posterior.fitted import Fitted
from ..posterior.matrices import strongest
from ..posterior.recovery import Truth, true_network
from .bands import mark_zero
from .heatmaps import plot_associations
from .inputs import summary_of
from .panels import Key, line, triangle, triangle_legend
from .style import ASSOCIATION, CORRELATION, INK, PALETTE, setting

MAX_SPECIES = 8
_DIMS = ("chain", "draw", "species", "species_other")


def plot_edge_grid(
    idata: xr.DataTree | xr.DataArray,
    *,
    at: Mapping[str, Any] | None = None,
    truth: Truth | Array | None = None,
    species: Sequence[str] | None = None,
) -> Figure:
    """Plot the posterior of each direct association, on one scale.

    Parameters
    ----------
    idata : xarray.DataTree or xarray.DataArray
        A result of `fit`, or of `associations`.
    at : mapping, optional
        Covariate values in your units. A list overlays them: ``{"mass": [10, 20]}``.
    truth : Community, xarray.Dataset, mapping or array, optional
        True values to mark: what `simulate` returned, its ``truth`` or its ``parameters``, which
        are taken at ``at``; or a species × species matrix.
    species : list of str, optional
        Which to show. By default all, or of more than 8, those with the strongest associations.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymc_crf as crf
    >>> data = crf.datasets.simulate_zosterops()
    >>> idata = crf.fit(data, random_seed=1, progressbar=False)
    >>> figure = crf.plot_edge_grid(idata, at={"prop_zos": [-1, 1]}, truth=data)
    """
    draws = summary_of(idata, associations, _DIMS, at=at)
    true, n_species = None, draws.sizes["species"]
    if isinstance(truth, np.ndarray | list | xr.DataArray):
        true = np.asarray(truth, float)[None]
        if true.shape[1:] != (n_species, n_species):
            raise ValueError(f"truth must have the shape {(n_species,) * 2}, not {true.shape[1:]}.")
    elif truth is not None:
        if not isinstance(idata, xr.DataTree):
            raise TypeError(
                "With draws in place of a fit, truth must be a species × species matrix."
            )
        network = true_network(Fitted.of(idata), truth)
        true = np.array(
            [square(edges_at(network, x)[0], n_species) for x in edge_design(network, at)]
        )
    return _grid(draws, species, true, ASSOCIATION)


def plot_latent_correlations(
    idata: xr.DataTree | xr.DataArray,
    *,
    residual: bool | None = None,
    species: Sequence[str] | None = None,
) -> Figure:
    """Plot the posterior of each latent correlation; for over 8 species, as a heatmap.

    Parameters
    ----------
    idata : xarray.DataTree or xarray.DataArray
        A result of `fit`, or of `latent_correlations`.
    residual : bool, optional
        As in `latent_correlations`.
    species : list of str, optional
        Which to show, in this order.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> figure = crf.plot_latent_correlations(idata)
    """
    draws = summary_of(idata, latent_correlations, _DIMS, residual=residual)
    if len(species_positions(draws["species"].to_numpy(), species)) > MAX_SPECIES:
        figure = plot_associations(draws, species=species).figure
        assert isinstance(figure, Figure)
        return figure
    figure = _grid(draws, species, None, CORRELATION)
    figure.axes[0].set(xlim=(-1, 1), xticks=[-1, 0, 1])
    return figure


def _grid(
    draws: xr.DataArray, species: Sequence[str] | None, true: Array | None, measure: str
) -> Figure:
    """Draw histograms of (chain, draw, ..., species, species_other), and truths (point, j, k)."""
    names = draws["species"].to_numpy()
    draws = draws.sel(species_other=names)
    shown = species_positions(names, species)
    notes = [setting({str(n): c.item() for n, c in draws.coords.items() if not c.ndim})]
    if species is None and len(names) > MAX_SPECIES:
        shown = strongest(draws, MAX_SPECIES)
        notes.append(f"The {len(shown)} of {len(names)} species with the strongest associations")
    if len(shown) < 2:
        raise ValueError(f"species must name at least two, not {species!r}.")
    varied = [str(dim) for dim in draws.dims if dim not in _DIMS]
    points = [
        dict(zip(varied, values, strict=True))
        for values in product(*(draws[d].to_numpy() for d in varied))
    ]
    if len(points) > len(PALETTE):
        raise ValueError(
            f"at makes {len(points)} combinations, and at most {len(PALETTE)} can be told apart. "
            "See plot_edge_curve."
        )
    values = draws.isel(species=shown, species_other=shown).transpose(*varied, *_DIMS).to_numpy()
    values = values.reshape(len(points), -1, len(shown), len(shown))
    true = np.empty((0, len(names), len(names))) if true is None else true

    figure, axes = triangle(names[shown].tolist(), sharex=True)
    # A heavy tail would squeeze every histogram into a few bins.
    ends = np.quantile(values[..., *np.triu_indices(len(shown), 1)], [0.002, 0.998], axis=1)
    reach = max(ends.max(), 0) - min(ends.min(), 0) or 1.0
    for (j, k), ax in axes.items():
        for n, colour in enumerate(PALETTE[: len(points)]):
            pair = values[n, :, j, k]
            low, high = np.quantile(pair, [0.002, 0.998]) + np.array([-1, 1]) * reach / 200
            bins = int(np.clip(80 * (high - low) / reach, 8, 30))
            heights, edges = np.histogram(pair, bins, (low, high), density=True)
            ax.stairs(heights, edges, fill=True, color=colour, alpha=0.75 if not varied else 0.5)
            ax.stairs(heights, edges, color=colour, linewidth=0.8)
        for n, value in enumerate(true[:, shown[j], shown[k]]):
            # Truths that coincide show through each other's dashes.
            ink = INK if len(true) == 1 else 0.65 * np.array(PALETTE[n])
            ax.axvline(
                value, color=ink, linestyle=(3 * n, (3, 3 if varied else 1.5)), linewidth=1.5
            )
        mark_zero(ax.axvline)
        ax.use_sticky_edges = False
        ax.set_ylim(bottom=0)

    key: Key = {
        setting(p): Patch(color=c, alpha=0.6) for p, c in zip(points, PALETTE, strict=False) if p
    }
    if len(true):
        key["truth"] = line(linestyle="--")
    if key:
        triangle_legend(figure, key)
    figure.supxlabel(measure, fontsize="medium")
    if any(notes):
        figure.suptitle("; ".join(filter(None, notes)), fontsize="medium")
    return figure
