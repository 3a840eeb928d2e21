"""Predictive checks: a statistic of the data against the same of replicated tables."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..data.messages import listing
from ..posterior.checks import ppc_coinfection, ppc_prevalence, ppc_richness
from ..posterior.count_checks import ppc_dispersion, ppc_zeros
from ..posterior.nested import Bands
from .bands import draw_rows
from .inputs import summary_of
from .panels import (
    MAX_NAMES,
    MAX_UNSORTED,
    Key,
    as_histogram,
    guide_rows,
    label_panels,
    legend,
    line,
    name_rows,
    panels,
    rows_height,
    say_empty,
    triangle,
    triangle_legend,
)
from .scatters import beyond, draw_against
from .style import BLUE, INK, RED, inches, percent, sentence, text, tint

_CHECKS = {
    "prevalence": ppc_prevalence,
    "coinfection": ppc_coinfection,
    "richness": ppc_richness,
    "zeros": ppc_zeros,
    "dispersion": ppc_dispersion,
}
_INSIDE: dict[str, Any] = {"marker": "o", "color": INK, "markersize": 4.5, "linestyle": ""}
_OUTSIDE: dict[str, Any] = _INSIDE | {
    "marker": "X",
    "color": RED,
    "markersize": 7,
    "markeredgewidth": 0,
}
_MAX_PANELS, _MAX_LEVELS = 16, 40
#: Replicates that reach this many times their median get a log axis.
_WIDE = 30


def plot_ppc(
    check: xr.Dataset | xr.DataTree, statistic: str | None = None, **options: Any
) -> Figure:
    """Plot a posterior or prior predictive check, in the form that its size allows.

    Up to 16 statistics get a histogram each, with the data as a line. More of them, richness, and
    checks split with ``by=`` get intervals, with the data as points. Where those are too many to
    name, the replicates are plotted against the data.

    Parameters
    ----------
    check : xarray.Dataset or xarray.DataTree
        The result of any ``ppc_*`` check; or of `fit` or `sample_prior`, to check here.
    statistic : {"prevalence", "coinfection", "richness", "zeros", "dispersion"}, optional
        With a fit, the check to run: by default prevalence.
    **options
        With a fit, for the check, such as ``by``.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.simulate_zosterops(), random_seed=1, progressbar=False)
    >>> figure = crf.plot_ppc(crf.ppc_coinfection(idata, by="island"))
    >>> figure = crf.plot_ppc(idata, "richness")
    """
    if statistic is not None and statistic not in _CHECKS:
        raise ValueError(f"statistic must be one of {listing(_CHECKS)}, not {statistic!r}.")
    if statistic is not None and not isinstance(check, xr.DataTree):
        raise TypeError("statistic= goes with a fit. A check already has its own.")
    run = _CHECKS[statistic or "prevalence"]
    result = summary_of(check, run, ["observed", "replicated", "p_value"], **options)
    item = next(name for name in ("pair", "richness", "species") if name in result.coords)
    if item not in result.dims:  # one item was selected
        result = result.expand_dims(item)
    result = result.transpose("draw", ..., item)
    by = next((str(dim) for dim in result["observed"].dims if dim != item), None)
    n_items, n_levels = result.sizes[item], result.sizes.get(by, 1)
    measure = sentence(result.attrs["statistic"])

    if by is None and item != "richness" and n_items <= _MAX_PANELS:
        return _histograms(result, item, measure)
    if item == "richness" and n_levels <= _MAX_PANELS:
        figure, key = _richness(result, by), _key(result)
        label_panels(figure, "Species per row", measure)
    elif by is None and n_items <= MAX_NAMES:
        if n_items > MAX_UNSORTED:
            result = result.sortby(-result["observed"])
        figure, key = _intervals(result, item, None), _key(result)
        label_panels(figure, measure)
    elif by and item != "richness" and n_items <= _MAX_PANELS and n_levels <= _MAX_LEVELS:
        figure, key = _intervals(result, by, item), _key(result)
        label_panels(figure, measure, text(by))
    else:
        figure, (ax,) = panels(1, 4.6, 4)
        values = [
            result[name].to_numpy().ravel() for name in ("observed", "estimate", "lower", "upper")
        ]
        key = draw_against(ax, *values, ci_prob=result.attrs["ci_prob"], subject="data")
        ax.set(xlabel=f"{measure} in the data", ylabel="In the replicates")
        each = f"Each {item}" + (f" by {text(by)}" if by else "")
        ax.set_title(f"{each}\n{ax.get_title()}", fontsize="medium")
    legend(figure, key)
    return figure


def _histograms(check: xr.Dataset, item: str, measure: str) -> Figure:
    names, whole = check[item].to_numpy(), False
    if item == "pair" and len(names) > 1:
        ends = np.c_[check["species"], check["species_other"]]
        species = list(dict.fromkeys(ends.ravel()))
        whole = len(names) == len(species) * (len(species) - 1) // 2
    if whole:
        figure, cells = triangle(species)
        axes = [cells[min(pair), max(pair)] for pair in ([*map(species.index, e)] for e in ends)]
    else:
        figure, axes = panels(len(names), 2.4, 1.7 if len(names) > 1 else 2.2, margin=0)
        for ax, name in zip(axes, names, strict=True):
            as_histogram(ax)
            ax.set_title(text(name, 26), fontsize="medium")
    for n, ax in enumerate(axes):
        values, observed = check["replicated"].to_numpy()[:, n], float(check["observed"][n])
        values = values[np.isfinite(values)]
        if np.isnan(observed) or not values.size:
            say_empty(ax)
            continue
        if values.max() > _WIDE * max(np.median(values), 1):  # a prior's counts can be huge
            least = min(values[values > 0].min(), observed or np.inf)
            values = values.clip(min=least)
            ax.set_xscale("log")
            bins = np.geomspace(least, values.max(), 26)
        else:
            bins = _bins(values)
        ax.stairs(*np.histogram(values, bins), fill=True, color=tint(BLUE, 0.6))
        ax.axvline(observed, color=INK, linewidth=2, ymax=0.85)
        ax.use_sticky_edges = False
        ax.margins(y=0.25)
        ax.set_ylim(bottom=0)
        p = float(check["p_value"][n])
        note = "p < 0.01" if p < 0.01 else "p > 0.99" if p > 0.99 else f"p = {p:.2f}"
        ax.text(1, 1, note, ha="right", va="top", transform=ax.transAxes, fontsize="small")
    label_panels(figure, measure)
    key: Key = {"data": line(linewidth=2), "replicates": Patch(color=tint(BLUE, 0.6))}
    (triangle_legend if whole else legend)(figure, key)
    return figure


def _bins(values: np.ndarray) -> np.ndarray:
    """Return bins that each hold as many of a share's possible values, lest they form a comb."""
    distinct = np.unique(values.round(12))
    step = np.diff(distinct).min() if len(distinct) > 1 else 0.002
    width = step * max(1, np.ceil(np.ptp(distinct) / step / 25))
    return distinct[0] - step / 2 + width * np.arange((np.ptp(distinct) + step / 2) // width + 2)


def _intervals(check: xr.Dataset, rows: str, split: str | None) -> Figure:
    """Draw a row for each label of one dim, in a panel for each label of another."""
    names = check[rows].to_numpy()
    parts = [check.isel({split: n}) for n in range(check.sizes[split])] if split else [check]
    figure, axes = panels(
        len(parts),
        2.5 if len(parts) > 1 else 4.2,
        0.8 * rows_height(len(names)) + 0.6 if len(parts) > 1 else rows_height(len(names)),
        margin=inches(names) + 0.4,
        sharey=True,
    )
    for ax, part in zip(axes, parts, strict=True):
        _draw_intervals(ax, part, np.arange(len(names)), upright=False)
        name_rows(ax, names)
        guide_rows(ax, len(names))
        ax.locator_params("x", nbins=4)
        if part["observed"].isnull().all():
            say_empty(ax)
        if split:
            ax.set_title(text(part[split].item(), 26), fontsize="medium")
    return figure


def _richness(check: xr.Dataset, by: str | None) -> Figure:
    parts = [check.isel({by: n}) for n in range(check.sizes[by])] if by else [check]
    size = (2.8, 2.1) if by else (4.4, 2.8)
    figure, axes = panels(len(parts), *size, sharex=True, sharey=True)
    for ax, part in zip(axes, parts, strict=True):
        _draw_intervals(ax, part, part["richness"].to_numpy(), upright=True)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        if by:
            ax.set_title(text(f"{by}: {part[by].item()}", 30), fontsize="medium")
    return figure


def _draw_intervals(ax: Axes, check: xr.Dataset, places: np.ndarray, upright: bool) -> None:
    observed, mean, lower, upper = (
        check[name].to_numpy() for name in ("observed", "estimate", "lower", "upper")
    )
    known = ~np.isnan(mean)
    bands = Bands(mean, lower[None], upper[None], [check.attrs["ci_prob"]])
    draw_rows(ax, bands.take(known), places[known], upright=upright, stroke=BLUE)
    outside = beyond(observed, lower, upper)
    for which, style in ((~outside, _INSIDE), (outside, _OUTSIDE)):
        point = observed[which], places[which]
        size = style["markersize"] * (0.7 if upright and len(places) > 15 else 1)
        ax.plot(*point[:: -1 if upright else 1], **style)[0].set_markersize(size)


def _key(check: xr.Dataset) -> Key:
    return {
        f"{percent(check.attrs['ci_prob'])} of replicates": Patch(color=tint(BLUE, 0.4)),
        "data, inside": line(**_INSIDE),
        "data, outside": line(**_OUTSIDE),
    }
