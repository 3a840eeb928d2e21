"""Estimates against what they should be: calibration, and the recovery of parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..numerics.compiled import Array
from ..posterior.choices import species_positions
from ..posterior.fitted import Fitted
from ..posterior.intervals import Interval
from ..posterior.recovery import Truth, recovery_table
from ..posterior.reliability import reliability_table
from .panels import Key, label_panels, legend, line, panel, panels
from .style import BLUE, GREY, RED, percent, text

#: More intervals than this would hide one another, so only their centres are drawn.
_MAX_BARS = 1000


def plot_calibration(
    predicted: xr.Dataset | ArrayLike,
    outcomes: ArrayLike | None = None,
    *,
    species: str | Sequence[str] | None = None,
    n_bins: int = 10,
    ci_prob: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how often held-out records were positive against their predicted probability.

    Predictions are cut into bins of equal size, and calibrated ones lie on the diagonal. The bars
    are Wilson intervals, which take the records as independent.

    Parameters
    ----------
    predicted : xarray.Dataset or array-like
        A result of `cross_validate`, or probabilities of records that the fit did not see.
    outcomes : array-like, optional
        With probabilities: 0, 1 or NaN for each, in the same shape and order.
    species : str or list of str, optional
        With `cross_validate`'s result, which to pool; by default all.
    n_bins : int
    ci_prob : float, optional
        The bars' probability, as in ArviZ.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pymc_crf as crf
    >>> ax = crf.plot_calibration([0.1, 0.2, 0.7, 0.9], [0, 0, 1, 1], n_bins=2)
    """
    if isinstance(predicted, xr.Dataset) and "fold" in predicted and outcomes is None:
        kept = predicted.isel(species=species_positions(predicted["species"].to_numpy(), species))
        predicted, outcomes = kept["probability"], kept["observed"]
    elif isinstance(predicted, xr.Dataset | xr.DataTree) or outcomes is None or species is not None:
        raise TypeError(
            "Calibration needs records that the fit did not see. Pass the result of cross_validate "
            "(with species=, if you like), or an array of probabilities and one of outcomes."
        )
    ci_prob = Interval.of(ci_prob, None).ci_prob
    table = reliability_table(predicted, outcomes, n_bins, ci_prob)
    ax = panel(ax, 4.4, 4.4)
    ax.axline((0, 0), (1, 1), color=GREY, linewidth=0.8)
    ax.vlines(table["predicted"], table["lower"], table["upper"], color=BLUE)
    ax.plot(table["predicted"], table["observed"], "o", color=BLUE, markersize=5, clip_on=False)
    limits = 0, min(1, 1.05 * table[["predicted", "upper"]].max(axis=None))
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    ax.set(xlabel="Predicted probability", ylabel="Share of records that were positive")
    ax.set_title(f"{table['n'].sum():,} records, with {percent(ci_prob)} intervals", size="medium")
    return ax


def plot_recovery(
    idata: xr.DataTree,
    truth: Truth,
    var_names: str | Sequence[str] | None = None,
    *,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
) -> Figure:
    """Plot the estimates from a simulated table against the true values, a panel for each term.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    truth : Community, xarray.Dataset or mapping
        What `simulate` returned, its ``truth``, or its ``parameters``.
    var_names : str or list of str, optional
        By default every term that both have, but the loadings, whose rotation is arbitrary.
    ci_prob, ci_kind : optional
        The intervals, as in ArviZ.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymc_crf as crf
    >>> data = crf.datasets.simulate_zosterops()
    >>> figure = crf.plot_recovery(crf.fit(data, random_seed=1, progressbar=False), data)
    """
    interval = Interval.of(ci_prob, ci_kind)
    table = recovery_table(Fitted.of(idata), truth, var_names, interval)
    figure, axes = panels(table["term"].nunique(), 2.7, 2.7)
    for ax, (term, rows) in zip(axes, table.groupby("term", sort=False), strict=True):
        values = rows[["truth", "estimate", "lower", "upper"]].to_numpy().T
        key = draw_against(ax, *values, ci_prob=interval.ci_prob, subject="truth")
        ax.set_title(f"{text(term)}\n{ax.get_title()}", fontsize="medium")
    label_panels(figure, "True value", "Posterior mean")
    legend(figure, key)
    return figure


def beyond(values: Array, lower: Array, upper: Array) -> Array:
    """Mark the values that lie outside their intervals, by more than rounding."""
    return (values < lower - 1e-9) | (values > upper + 1e-9)


def draw_against(
    ax: Axes,
    target: Array,
    mean: Array,
    lower: Array,
    upper: Array,
    *,
    ci_prob: float,
    subject: str,
) -> Key:
    """Draw intervals against the values that they should hold, and count those that do."""
    known, outside = ~np.isnan(target + mean), beyond(target, lower, upper)
    n = int(known.sum())
    key: Key = {}
    for inside, colour, marker in ((True, BLUE, "o"), (False, RED, "X")):
        which = known & (outside != inside)
        x, style = target[which], dict[str, Any](color=colour, rasterized=n > 5000)
        if n <= _MAX_BARS:
            thin = 1 if n <= 50 else 0.4
            ax.vlines(x, lower[which], upper[which], linewidth=thin, alpha=0.7 * thin, **style)
        size, alpha = (6, 1) if n <= 50 else (3.5, 0.9) if n <= _MAX_BARS else (2.5, 0.45)
        ax.plot(x, mean[which], marker, markersize=size, markeredgewidth=0, alpha=alpha, **style)
        label = f"{subject} {'inside' if inside else 'outside'} the\n{percent(ci_prob)} interval"
        key[label] = line(marker=marker, color=colour, markeredgewidth=0)
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    limits = min(left, bottom), max(right, top)
    ax.plot(limits, limits, color=GREY, linewidth=0.8, zorder=1)
    ax.set(xlim=limits, ylim=limits)
    ax.set_title(f"{(known & ~outside).sum():,} of {n:,} inside", fontsize="medium")
    return key
