"""Every pair of species in one matrix, with how sure each is."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize

from ..numerics.compiled import Array
from ..posterior.choices import species_positions
from ..posterior.edges import BASELINE, edge_table
from ..posterior.intervals import Interval
from ..posterior.matrices import PairSummary, clustered
from .inputs import summary_of
from .panels import MAX_NAMES, name_rows, panel
from .style import (
    ASSOCIATION,
    BLUE,
    CORRELATION,
    FAINT,
    GREY,
    INK,
    RED,
    inches,
    percent,
    setting,
    text,
)

#: Up to this many species, the upper triangle has the numbers.
_MAX_ANNOTATED = 8
#: Over this many, species are clustered unless the user orders them.
MAX_UNCLUSTERED = 12
#: The least probability of its sign at which a square has each side.
_SIDES = {0.975: 0.96, 0.9: 0.62, 0.0: 0.3}
_SIDE_LABELS = ["over 97.5%", "90% to 97.5%", "under 90%"]
#: In inches. Larger squares would leave no room for a key of the same size.
_MAX_SQUARE = 0.6
#: The colour scale reaches at least this far, so that weak associations look weak.
_LEAST_LIMIT = {ASSOCIATION: 1.0, CORRELATION: 0.5}
_COLOURS = sns.blend_palette(["#6b2f00", RED, "0.95", BLUE, "#01304b"], as_cmap=True)


def plot_associations(
    idata: xr.DataTree | pd.DataFrame | xr.DataArray,
    *,
    at: Mapping[str, Any] | None = None,
    term: str = BASELINE,
    species: Sequence[str] | None = None,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a heatmap of associations: colour is the estimate, and size how sure its sign is.

    With up to 8 species, the upper triangle has each estimate and its interval. With over 12,
    species that go together are put side by side. A cross is a pair never recorded in one row.

    Parameters
    ----------
    idata : xarray.DataTree, pandas.DataFrame or xarray.DataArray
        A result of `fit` or `edge_table`, or draws from `associations` or `latent_correlations`.
    at : mapping, optional
        One value per covariate, in your units.
    term : str
        A term of `edge_table`: an edge covariate's name shows the change per unit of it.
    species : list of str, optional
        Which to show, in this order.
    ci_prob, ci_kind : optional
        The printed intervals, as in ArviZ.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> ax = crf.plot_associations(idata, at={"env": 1})
    """
    if isinstance(idata, xr.DataArray):
        if (
            at
            or term != BASELINE
            or set(idata.dims) != {"chain", "draw", "species", "species_other"}
        ):
            raise ValueError(
                "Draws must have just the dims chain, draw, species and species_other, and take no "
                f"at= or term=. These have {idata.dims}; pick one covariate value with .sel."
            )
        pairs = PairSummary.of_draws(idata, Interval.of(ci_prob, ci_kind))
        measure = CORRELATION if idata.name == "correlation" else ASSOCIATION
        at = {str(name): value.item() for name, value in idata.coords.items() if not value.ndim}
    else:
        options = {"at": at, "ci_prob": ci_prob, "ci_kind": ci_kind}
        pairs = PairSummary.of_table(
            summary_of(idata, edge_table, ["term", "p_sign"], **options), term
        )
        unit = "\nper unit of" if isinstance(idata, xr.DataTree) else "\nwith"
        measure = (
            ASSOCIATION if term == BASELINE else f"Change in log odds ratio{unit} {text(term)}"
        )
    pairs = pairs.take(species_positions(pairs.species, species))
    n = len(pairs.species)
    if n < 2:
        raise ValueError(f"species must name at least two, not {species!r}.")
    if species is None and n > MAX_UNCLUSTERED:
        pairs = pairs.take(clustered(pairs.estimate))

    side = max(3.2, 0.95 * n) if n <= _MAX_ANNOTATED else np.clip(0.135 * n, 5.5, 16)
    room = inches(pairs.species, _wrap(n)) * (n <= MAX_NAMES)
    if ax is not None:
        side = min(ax.get_window_extent().size) / ax.figure.dpi
    upright = n > _MAX_ANNOTATED or room > side / n
    ax = panel(ax, side + room + 2.4, side + room * upright + 0.8)
    sides = np.array(list(_SIDES.values())) * min(1, n * min(_MAX_SQUARE / side, 1 / 6))
    squares = _draw_squares(ax, pairs, sides, _LEAST_LIMIT.get(measure, 0))
    if pairs.prior_only.any():
        ax.plot(
            *np.nonzero(pairs.prior_only & _cells(n))[::-1],
            "x",
            color=INK,
            markersize=min(8, 250 / n),
            mew=0.7,
        )
    if n <= _MAX_ANNOTATED:
        _write_numbers(ax, pairs)
        ax.set_xlabel(f"Numbers: mean and {percent(pairs.ci_prob)} interval", fontsize="small")
    _name_species(ax, pairs.species, upright)
    ax.set_title(setting(at), fontsize="medium")
    free = _draw_key(ax, pairs, sides, side)
    bar = ax.inset_axes((1 + 0.25 / side, 0, 0.16 / side, np.clip(free, 0.2, min(0.55, 3 / side))))
    ax.figure.colorbar(squares, cax=bar).set_label(
        measure.replace(" (log", "\n(log"), fontsize="small"
    )
    bar.tick_params(labelsize="small")
    return ax


def _cells(n: int) -> np.ndarray:
    """Mark the cells that hold a square."""
    return np.tri(n, k=-1, dtype=bool) if n <= _MAX_ANNOTATED else ~np.eye(n, dtype=bool)


def _wrap(n: int) -> int | None:
    return 14 if n <= _MAX_ANNOTATED else None


def _corners(centres: Array, sides: Array) -> list[Array]:
    unit = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
    return list(centres[:, None] + sides[:, None, None] * unit)


def _draw_squares(ax: Axes, pairs: PairSummary, sides: Array, least_limit: float) -> PolyCollection:
    cells = _cells(len(pairs.species)) & ~np.isnan(pairs.estimate) & ~pairs.prior_only
    sides = np.select([pairs.p_sign[cells] >= least for least in _SIDES], list(sides))
    limit = abs(pairs.estimate[cells]).max(initial=least_limit) or 1.0
    squares = PolyCollection(
        _corners(np.argwhere(cells)[:, ::-1], sides),
        array=pairs.estimate[cells],
        cmap=_COLOURS,
        norm=Normalize(-limit, limit),
        edgecolors="0.7",
        linewidths=0.5 if len(pairs.species) <= 30 else 0,
    )
    ax.add_collection(squares)
    return squares


def _draw_key(ax: Axes, pairs: PairSummary, sides: Array, side: float) -> float:
    """Draw the key on the matrix's own scale, and return the share of its height left below."""
    n, crosses = len(pairs.species), int(pairs.prior_only.any())
    inch = n / side
    heights = np.maximum(np.pad(sides, (0, crosses)), 0.12 * inch) + 0.06 * inch
    rows, width, height = heights.cumsum() - heights / 2, max(sides[0], 0.16 * inch), heights.sum()
    bottom = 1 - 0.2 / side - height / n
    key = ax.inset_axes((1 + 0.25 / side, bottom, width / n, height / n), frame_on=False)
    centres = np.column_stack([np.zeros(len(sides)), rows[: len(sides)]])
    key.add_collection(PolyCollection(_corners(centres, sides), color=GREY, linewidths=0))
    if crosses:
        key.plot(0, rows[-1], "x", color=INK, mew=0.7)
    key.set_yticks(rows, _SIDE_LABELS + ["no joint record"] * crosses)
    key.set(xticks=[], xlim=(-width / 2, width / 2), ylim=(height, 0))
    key.tick_params(length=0, labelleft=False, labelright=True, labelsize="small")
    key.grid(False)
    key.text(0, 1, "Probability of sign", transform=key.transAxes, va="bottom", fontsize="small")
    return bottom - 0.15 / side


def _write_numbers(ax: Axes, pairs: PairSummary) -> None:
    largest = np.nanmax(abs(pairs.estimate), initial=0) or 1.0
    digits = max(0, 1 - int(np.floor(np.log10(largest))))
    for j, k in np.argwhere(np.triu(~np.isnan(pairs.estimate) & ~pairs.prior_only, 1)):
        mean, lower, upper = (
            f"{values[j, k]:z.{digits}f}".replace("-", "−")
            for values in (pairs.estimate, pairs.lower, pairs.upper)
        )
        ax.text(k, j, mean, ha="center", va="bottom")
        ax.text(
            k,
            j + 0.06,
            f"{lower}, {upper}",
            ha="center",
            va="top",
            fontsize="x-small",
            color="0.35",
        )


def _name_species(ax: Axes, names: list[str], upright: bool) -> None:
    n = len(names)
    name_rows(ax, names, _wrap(n))
    shown = [text(name, _wrap(n)) for name in names] if n <= MAX_NAMES else []
    ax.set_xticks(range(len(shown)), shown, rotation=90 * upright)
    ax.tick_params(length=0, labelsize="small" if n <= 40 else "x-small")
    ax.set(xlim=(-0.5, n - 0.5), aspect="equal")
    ax.grid(False)
    ax.spines[:].set(visible=True, color=FAINT)
    ax.plot([-0.5, n - 0.5], [-0.5, n - 0.5], color=FAINT, linewidth=0.8, zorder=0)
    if n <= 30:
        for draw in (ax.hlines, ax.vlines):
            draw(np.arange(n - 1) + 0.5, -0.5, n - 0.5, color=FAINT, linewidth=0.6, zorder=0)
