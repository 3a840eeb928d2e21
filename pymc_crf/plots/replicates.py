"""The data beside tables that the model drew, to compare by eye."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..data.columns import require_columns
from ..data.community import Community
from ..numerics.compiled import Array
from ..posterior.choices import species_positions
from ..posterior.fitted import Fitted
from ..posterior.replication import replicate_tables
from ..posterior.strata import Strata
from .inputs import summary_of
from .panels import Key, legend, line, name_rows, panels, rows_height
from .style import BLUE, INK, ORANGE, inches, text, tint

_COLOURS = sns.blend_palette(["0.95", BLUE, "#01304b"], as_cmap=True).with_extremes(
    bad=tint(ORANGE, 0.4)
)
_MAX_DOTTED, _MAX_NAMED = 6, 40


def plot_replicates(
    idata: xr.DataTree | xr.Dataset,
    *,
    x: str | None = None,
    by: Any = None,
    species: str | Sequence[str] | None = None,
    n: int | None = None,
    **options: Any,
) -> Figure:
    """Plot the observed records beside replicated ones.

    With ``x`` or ``by``, or one species, each record is a dot whose area is its count, placed by
    time and group. Otherwise whole tables are drawn, with the rows in their order.

    Parameters
    ----------
    idata : xarray.DataTree or xarray.Dataset
        A result of `fit` or `sample_prior`; or of `replicate_tables`, for whole tables.
    x : str, optional
        A numeric column, such as the year: by default the first numeric covariate.
    by : str or array-like, optional
        A column, such as the nest: by default the first grouping. Over 40 levels are not named,
        and are sorted by their first ``x``.
    species : str or list of str, optional
        Which to show. Dots take up to 6, each in a row of panels.
    n : int, optional
        How many replicates; by default 4.
    **options
        For `replicate_tables`: ``source`` and ``random_seed``.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.simulate_zosterops(), random_seed=1, progressbar=False)
    >>> figure = crf.plot_replicates(idata, x="prop_zos", by="island", species="Plas")
    """
    data = Fitted.of(idata).spec.data if isinstance(idata, xr.DataTree) else None
    placed = x is not None or by is not None
    if placed and data is None:
        raise TypeError("x= and by= go with a fit, which has the table's other columns.")
    n = 4 if n is None and data is not None else n
    tables = summary_of(idata, replicate_tables, ["observed", "replicated", "obs"], n=n, **options)
    tables = tables.isel(species=species_positions(tables["species"].to_numpy(), species))
    names = tables["species"].to_numpy()
    records = np.concatenate([tables["observed"].to_numpy()[None], tables["replicated"]])
    if data is not None and (placed or len(names) == 1):
        figure, axes = _dots(data, records, names, x, by)
    else:
        figure, axes = _tables(records, names)
    for r, ax in enumerate(axes[: len(records)]):
        ax.set_title(
            f"Replicate {r}" if r else "Observed",
            fontsize="medium",
            weight="normal" if r else "bold",
        )
    return figure


def _tables(records: Array, names: Array) -> tuple[Figure, list[Axes]]:
    height = max(rows_height(len(names)), 1.5)
    stacked = len(names) <= 12
    figure, axes = panels(
        len(records),
        6 if stacked else 2.4,
        0.14 * len(names) + 0.5 if stacked else height,
        n_columns=1 if stacked else len(records),
        margin=inches(names) + 0.2,
        sharex=True,
        sharey=True,
    )
    top = _largest(records)
    norm = PowerNorm(0.5, 0, top if top > 1 else 3)
    for ax, table in zip(axes, records, strict=True):
        image = ax.imshow(table.T, _COLOURS, norm, aspect="auto", interpolation="nearest")
        name_rows(ax, list(names))
        ax.grid(False)
    figure.supxlabel("Row", fontsize="medium")
    key: Key = {"gap": Patch(color=_COLOURS(np.nan))} if np.isnan(records).any() else {}
    if top > 1:
        extend = "max" if np.nanmax(records) > top else "neither"
        figure.colorbar(
            image,
            ax=axes,
            label="Count",
            shrink=0.5,
            extend=extend,
            ticks=MaxNLocator(integer=True),
        )
    else:
        key = {"positive": Patch(color=_COLOURS(norm(1))), "negative": Patch(color="0.95")} | key
    if key:
        legend(figure, key)
    return figure, axes


def _dots(
    data: Community, records: Array, names: Array, x: str | None, by: Any
) -> tuple[Figure, list[Axes]]:
    if len(names) > _MAX_DOTTED:
        raise ValueError(
            f"x= and by= draw up to {_MAX_DOTTED} species, not {len(names)}. Use species=."
        )
    x = x or next(iter(data.numeric_columns), None)
    if by is None:
        by = next((g.column for g in data.groupings + data.count_groupings), None)
    strata = Strata.of(data, by, ())
    across, down = _places(data, x, strata)

    named = len(strata) <= _MAX_NAMED
    height = (6.5 if len(names) == 1 else 3.5) if not named else max(rows_height(len(strata)), 2.2)
    margin = inches(strata.labels) * named + 0.7
    figure, axes = panels(
        len(names) * len(records),
        1.9,
        height,
        n_columns=len(records),
        margin=margin,
        sharex=True,
        sharey=True,
    )
    top = _largest(records)
    area = (45 if top > 1 else 16) / top * (1 if named else 0.8)
    for position, ax in enumerate(axes):
        j, r = divmod(position, len(records))
        counts = records[r, :, j]
        some, none = counts > 0, counts == 0
        ax.scatter(
            across[some],
            down[some],
            area * counts[some].clip(max=top),
            color=BLUE,
            alpha=0.55,
            linewidths=0,
        )
        ax.scatter(across[none], down[none], 2.5, color=INK, linewidths=0)
        ax.locator_params("x", nbins=3)
        if not r:
            ax.set_ylabel(text(names[j], 28) if len(names) > 1 else "")
    if named:
        for ax in axes:
            name_rows(ax, strata.labels)
    else:
        axes[0].set_yticks([])
        axes[0].margins(y=0.01)
    figure.supxlabel(text(x or "Row"), fontsize="medium")
    if strata.name is not None:
        figure.supylabel(
            text(strata.name) + ("" if named else f", in order of first {text(x or 'row')}"),
            fontsize="medium",
        )
    key: Key = {"0": line(marker="o", markersize=2.5**0.5, mew=0)}
    for count in np.unique(np.linspace(1, top, 3).round()):
        more = " or more" if count == top < np.nanmax(records) else ""
        key[f"{count:.0f}{more}"] = line(
            marker="o", markersize=(area * count) ** 0.5, color=BLUE, alpha=0.55, mew=0
        )
    legend(figure, key, title=text(names[0], 14) if len(names) == 1 else "Record")
    return figure, axes


def _places(data: Community, x: str | None, strata: Strata) -> tuple[Array, Array]:
    """Return each row's place across and down a panel, spread out where rows would coincide."""
    across = np.arange(len(data), dtype=float)
    if x is not None:
        require_columns(data.frame, [x])
        if data.frame[x].dtype.kind not in "iuf":
            raise ValueError(f"x must be a numeric column, and {x!r} is not. Pass it as by=.")
        across = data.frame[x].to_numpy(float, na_value=np.nan)
    if len(strata) > _MAX_NAMED:
        first = pd.Series(across).groupby(strata.codes).min()
        return across, first.rank(method="first", na_option="bottom").to_numpy()[strata.codes]
    if (
        len(data) < 20 * len(strata)
        and not pd.DataFrame(np.c_[across, strata.codes]).duplicated().any()
    ):
        return across, strata.codes
    spread = np.random.default_rng(0).uniform(-0.35, 0.35, (2, len(data)))
    distinct = np.unique(across[~np.isnan(across)])
    step = np.diff(distinct).min() if len(distinct) > 1 else 0
    return across + step * spread[0], strata.codes + spread[1]


def _largest(records: Array) -> float:
    """Return the top of the scale, so that a wild replicate cannot shrink the data to nothing."""
    highest = np.nan_to_num(records).max((1, 2))
    return float(max(1, min(highest.max(), 2 * highest[0])))
