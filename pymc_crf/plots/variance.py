"""What explains each species' presence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..posterior.choices import species_positions
from ..posterior.variance import variance_partition
from .inputs import summary_of
from .panels import Key, legend, name_rows, panel, rows_height
from .style import BLUE, FAINT, GREEN, ORANGE, inches

_COLOURS = {"covariates": BLUE, "groups": ORANGE, "other species": GREEN, "unexplained": FAINT}
#: More species than this are sorted, unless the user orders them.
_MAX_UNSORTED = 12


def plot_variance_partition(
    idata: xr.DataTree | xr.Dataset,
    *,
    species: Sequence[str] | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Plot the mean shares of the variance in each species' log odds, as stacked bars.

    Parameters
    ----------
    idata : xarray.DataTree or xarray.Dataset
        A result of `fit`, or of `variance_partition`, which has the intervals too.
    species : list of str, optional
        Which to show, in this order. By default all; over 12, sorted by their last share.
    ax : matplotlib.axes.Axes, optional
    **options
        For `variance_partition`, such as ``residual``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> ax = crf.plot_variance_partition(idata)
    """
    shares = summary_of(idata, variance_partition, ["estimate", "component"], **options)["estimate"]
    table = shares.transpose("species", "component").to_pandas()
    table = table.iloc[species_positions(table.index, species)]
    if species is None and len(table) > _MAX_UNSORTED:
        table = table.sort_values(table.columns[-1])
    ax = panel(ax, 6 + inches(table.index), rows_height(len(table)) + 0.7)
    key: Key = {}
    left = np.zeros(len(table))
    for name, share in table.loc[:, table.any()].items():
        bars = ax.barh(
            range(len(table)),
            share,
            0.8,
            left,
            color=_COLOURS[name],
            edgecolor="white",
            linewidth=0.5,
        )
        key[name], left = bars[0], left + share.to_numpy()
    name_rows(ax, table.index)
    explained = "" if "unexplained" in table else "explained "
    ax.set(xlim=(0, 1), xlabel=f"Share of the {explained}variance in log odds of presence")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, key)
    return ax
