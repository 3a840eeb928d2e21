"""The table's gaps, and what the fit puts in them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba
from matplotlib.patches import Patch

from ..posterior.choices import species_positions
from ..posterior.fitted import Fitted
from ..posterior.imputation import impute
from ..posterior.strata import Strata
from .inputs import summary_of
from .panels import Key, legend, name_rows, panel, rows_height
from .style import INK, inches, text

_NEGATIVE, _POSITIVE = "0.93", "0.62"
_COLOURS = sns.blend_palette(["#ffe9a0", "#f6a623", "#c4420f", "#4d0f1f"], as_cmap=True)
#: A species' strip is this many pixels high, so that it can have a stripe and a border.
_PIXELS = 9


def plot_gaps(
    idata: xr.DataTree | xr.Dataset,
    *,
    by: Any = None,
    species: Sequence[str] | None = None,
    sort: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot the table: records in grey, and gaps coloured by their probability of presence.

    A white stripe marks the gaps that `impute` calls extrapolated.

    Parameters
    ----------
    idata : xarray.DataTree or xarray.Dataset
        A result of `fit`, or of `impute`.
    by : str or array-like, optional
        With a fit, a column whose levels split the rows, as in `ppc_prevalence`.
    species : list of str, optional
        Which to show, in this order.
    sort : bool
        Put rows with the same gaps together, and then those with the same records.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.simulate_zosterops(), random_seed=1, progressbar=False)
    >>> ax = crf.plot_gaps(idata, by="island")
    """
    if by is not None and not isinstance(idata, xr.DataTree):
        raise TypeError("by= goes with a fit, which has the table's other columns.")
    strata = (
        Strata.of(Fitted.of(idata).spec.data, by, ()) if isinstance(idata, xr.DataTree) else None
    )
    filled = summary_of(idata, impute, ["probability", "extrapolated", "observed"])
    filled = filled.isel(species=species_positions(filled["species"].to_numpy(), species))
    names = filled["species"].to_numpy()
    records, chance, extrapolated = (
        filled[name].transpose("species", "obs").to_numpy()
        for name in ("observed", "probability", "extrapolated")
    )
    gaps = np.isnan(records)
    keys = [np.zeros(gaps.shape[1]) if strata is None else strata.codes]
    if sort:
        keys += [*gaps[np.argsort(-gaps.sum(1), kind="stable")], *(records > 0), *(chance * gaps)]
    order = np.lexsort(keys[::-1])

    colours = np.where((records > 0)[..., None], to_rgba(_POSITIVE), to_rgba(_NEGATIVE))
    colours[gaps] = _COLOURS(chance[gaps])
    image = np.repeat((255 * colours[:, order]).astype(np.uint8), _PIXELS, axis=0)
    image[_PIXELS // 2 :: _PIXELS][(extrapolated & gaps)[:, order]] = 255
    image[_PIXELS - 1 :: _PIXELS] = 255

    height = max(rows_height(len(names)), 2.2)
    ax = panel(ax, 8 + inches(names), height + 0.9)
    extent = 0, len(order), len(names) - 0.5, -0.5
    ax.imshow(image, aspect="auto", interpolation="nearest", extent=extent)
    name_rows(ax, names)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.set_xlabel("Rows, sorted by their gaps" if sort else "Rows")
    if strata is not None and strata.name is not None:
        _name_strata(ax, strata)

    key: Key = {
        "recorded positive": Patch(color=_POSITIVE),
        "recorded negative": Patch(color=_NEGATIVE),
    }
    if (extrapolated & gaps).any():
        key["extrapolated"] = Patch(facecolor=_COLOURS(0.4), edgecolor="white", hatch="--")
    legend(ax, key)
    if gaps.any():
        bar = ax.inset_axes((1.03, 0, 0.02, min(0.58, 2 / height)))
        scale = ax.figure.colorbar(ScalarMappable(Normalize(0, 1), _COLOURS), cax=bar)
        scale.set_label("Gap: probability\nof presence", fontsize="small")
        bar.tick_params(labelsize="small")
    ax.set_title(f"{gaps.sum():,} of {gaps.size:,} cells are gaps", fontsize="medium")
    return ax


def _name_strata(ax: Axes, strata: Strata) -> None:
    """Rule off the levels, and name those that are wide enough."""
    sizes = np.bincount(strata.codes, minlength=len(strata))
    ends, wide = sizes.cumsum(), sizes >= sizes.sum() / 45
    if len(strata) <= 60:
        ax.vlines(ends[:-1], *ax.get_ylim(), color=INK, linewidth=0.8)
    labels = np.array(strata.labels)[wide]
    upright = inches(labels) > 6 * sizes[wide].min(initial=ends[-1]) / ends[-1]
    ax.set_xticks((ends - sizes / 2)[wide], [text(name) for name in labels], rotation=90 * upright)
    ax.tick_params("x", length=0, labelsize="small")
    ax.set_xlabel(f"Rows, by {text(strata.name)}")
