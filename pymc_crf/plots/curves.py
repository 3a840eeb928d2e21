"""Curves along a covariate: of one edge, and of each species."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..data.community import Community
from ..data.observation import COUNT_FAMILIES
from ..posterior.associations import edge_curve_draws, species_of_pair, with_pairs
from ..posterior.choices import edge_covariate, species_positions
from ..posterior.curves import response_curves
from ..posterior.fitted import Fitted
from ..posterior.nested import CI_PROBS, Bands
from ..posterior.recovery import Truth, true_network
from .bands import TRUTH, band_key, draw_along, is_ribbon, mark_zero
from .inputs import summary_of
from .panels import label_panels, legend, line, panel, panels
from .style import ASSOCIATION, INK, percent, setting, text

_CURVES = {
    "probability": "Probability of presence",
    "if_present": "Mean {} when present",
    "expected": "Mean {} overall",
}


def plot_edge_curve(
    idata: xr.DataTree,
    pair: str | Sequence[str],
    covariate: str | None = None,
    values: ArrayLike | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    truth: Truth | None = None,
    ci_probs: Sequence[float] = CI_PROBS,
    ci_kind: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot one pair's direct association against a covariate, with nested bands.

    Ticks on the axis mark the covariate's values in the rows where both species were recorded.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    pair : (str, str) or str
        Two species, or their label in the ``pair`` column of `edge_table`.
    covariate : str, optional
        A column that the edges vary with; by default the first.
    values : array-like, optional
        In your units: by default across the recorded range, or a category's levels.
    at : mapping, optional
        A value for other covariates, which are otherwise at their mean or reference level.
    truth, ci_probs, ci_kind, ax
        As in `plot_intercepts`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> ax = crf.plot_edge_curve(idata, ("sp1", "sp2"), "env")
    """
    fitted = with_pairs(idata)
    data = fitted.spec.data
    pair, covariate = species_of_pair(data, pair), edge_covariate(data, covariate)
    grid, draws = edge_curve_draws(fitted, pair, covariate, values, at)
    bands = Bands.of(draws, ci_probs, ci_kind)
    true = (
        None
        if truth is None
        else edge_curve_draws(true_network(fitted, truth), pair, covariate, values, at)[1][0]
    )

    ax = panel(ax, 6.2, 3.6)
    draw_along(ax, bands, grid)
    mark_zero(ax.axhline)
    key, ribbon = band_key(bands.probs), is_ribbon(grid)
    if true is not None:
        style = {"color": INK, "linestyle": "--"} if ribbon else TRUTH
        places = grid if ribbon else np.arange(len(grid))
        ax.plot(np.sort(places), true[np.argsort(places)], **style)
        key["truth"] = line(**style)
    if ribbon:
        ax.locator_params("x", nbins=6)
        seen = data.frame.dropna(subset=[*pair, covariate])[covariate].unique()
        seen = seen[(seen >= grid.min()) & (seen <= grid.max())]
        ax.vlines(seen, 0, 0.025, transform=ax.get_xaxis_transform(), color=INK, linewidth=0.5)
    title = "; ".join(filter(None, [text(" – ".join(pair), 50), setting(at)]))
    ax.set_title(title, fontsize="medium")
    ax.set(xlabel=text(covariate), ylabel=ASSOCIATION)
    legend(ax, key)
    return ax


def plot_response_curves(
    idata: xr.DataTree | xr.Dataset,
    covariate: str | None = None,
    values: ArrayLike | None = None,
    *,
    species: Sequence[str] | None = None,
    **options: Any,
) -> Figure:
    """Plot each species' chance of presence along a covariate, with its band.

    Counts and imperfect tests get three curves: the chance of presence, the mean record when
    present, and the mean record overall. Counts without an offset are drawn behind the last.

    Parameters
    ----------
    idata : xarray.DataTree or xarray.Dataset
        A result of `fit`, or of `response_curves`.
    covariate : str, optional
        A covariate column; by default the first.
    values : array-like, optional
        In your units: by default across the recorded range, or a category's levels.
    species : list of str, optional
        Which to show, in this order.
    **options
        For `response_curves`, such as ``at``, ``group`` and ``ci_prob``.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> figure = crf.plot_response_curves(idata, "env")
    """
    data = Fitted.of(idata).spec.data if isinstance(idata, xr.DataTree) else None
    if data is not None and covariate is None:
        if not data.reference:
            raise ValueError("This fit has no covariates, so it has no curves. See prevalence.")
        covariate = next(iter(data.reference))
    needs = ["probability", "lower", "richness"]
    curves = summary_of(
        idata, response_curves, needs, covariate=covariate, values=values, **options
    )
    if "covariate" not in curves.attrs:
        raise TypeError("Expected the result of fit or of response_curves, not that of predict.")
    curves = curves.isel(species=species_positions(curves["species"].to_numpy(), species))
    names, covariate = curves["species"].to_numpy(), curves.attrs["covariate"]
    grid = curves[curves["probability"].dims[0]].to_numpy()
    kinds = [kind for kind in _CURVES if kind in curves]
    counts = data is not None and data.family in COUNT_FAMILIES

    small = len(names) > 12 and len(kinds) == 1
    if len(kinds) == 1:
        size = (1.55, 1.25) if small else (2.7, 2.2) if len(names) > 1 else (4.4, 2.8)
        figure, axes = panels(len(names), *size, sharex=True, sharey=True)
    else:
        figure, axes = panels(3 * len(names), 3.1, 2.3, n_columns=3, sharex=True)
    for n, ax in enumerate(axes):
        j, kind = n // len(kinds), kinds[n % len(kinds)]
        start = "" if kind == "probability" else f"{kind}_"
        centre, lower, upper = (
            curves[v].to_numpy()[:, j] for v in (kind, f"{start}lower", f"{start}upper")
        )
        draw_along(ax, Bands(centre, lower[None], upper[None], [curves.attrs["ci_prob"]]), grid)
        if kind == "expected" and data is not None and counts and is_ribbon(grid):
            _draw_counts(ax, data, covariate, names[j])
        ax.set_ylim(
            (0, 1)
            if kind == "probability"
            else (min(0, ax.get_ylim()[0]), 1.08 * max(upper.max(), ax.dataLim.y1))
        )
        if is_ribbon(grid):
            ax.locator_params("x", nbins=3 if small else 5)
        ax.set_title(text(names[j], 20 if small else 30), fontsize="small" if small else "medium")
        if len(kinds) > 1:
            ax.set_ylabel(_CURVES[kind].format("count" if counts else "record"))
    label_panels(figure, text(covariate), _CURVES["probability"] if len(kinds) == 1 else "")
    note = [f"Mean and {percent(curves.attrs['ci_prob'])} interval", setting(options.get("at"))]
    if curves.attrs["group"] == "new":
        note.append("in a new group")
    figure.suptitle(", ".join(filter(None, note)), fontsize="small", color="0.35")
    return figure


def _draw_counts(ax: Axes, data: Community, covariate: str, species: str) -> None:
    """Draw the records, spread a little upwards, unless an offset puts them on other scales."""
    if not data.design().offset.any():
        records = data.frame[species] + np.random.default_rng(0).uniform(-0.2, 0.2, len(data))
        style: dict[str, Any] = {"color": "0.3", "alpha": 0.3, "linewidths": 0, "zorder": 0.5}
        ax.scatter(data.frame[covariate], records, 5, rasterized=len(data) > 5000, **style)
