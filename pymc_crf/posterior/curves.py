"""How each species responds along one covariate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ..numerics.compiled import Array
from ..numerics.rows import Variants, stacked
from .choices import along, covariate_grid
from .conditioning import Conditioned
from .draws import Draws
from .fitted import Fitted
from .intervals import Interval
from .populations import without_group_spread
from .prediction import Predictor
from .stacking import Blend
from .summaries import free_name


def response_curves(
    idata: xr.DataTree,
    covariate: str,
    values: ArrayLike | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    group: str = "typical",
    source: str | None = None,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    n_samples: int = 400,
) -> xr.Dataset:
    """Return each species' chance of presence along a covariate, whatever the others do.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    covariate : str
        A covariate column of the table.
    values : array-like, optional
        In your units: by default 40 across the recorded range, or a category's levels.
    at : mapping, optional
        A value for other covariates, which are otherwise at their mean or reference level.
    group : {"typical", "new"}
        Set group effects to their mean; or average over new groups, as `predict` does, so that
        the band includes how groups differ.
    source : {"network", "factors"}, optional
        The half to use: by default the network, if it is exact.
    ci_prob, ci_kind : optional
        The band, as in ArviZ.
    n_samples : int
        How many posterior draws to use.

    Returns
    -------
    xarray.Dataset
        Over (``covariate``, species): ``probability``, ``lower`` and ``upper``. For counts and
        imperfect tests also the mean record ``if_present``, and overall, ``expected``: at an
        offset of 0, and for one trial where trials come from a column. Over (``covariate``):
        ``richness``. The last three have ``_lower`` and ``_upper`` too.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.response_curves(idata, "env")["probability"].dims
    ('env', 'species')
    """
    fitted, interval = Fitted.of(idata), Interval.of(ci_prob, ci_kind)
    if group not in ("typical", "new"):
        raise ValueError(f"group must be 'typical' or 'new', not {group!r}.")
    data, blend = fitted.spec.data, Blend.of(fitted, fitted.source(source))
    grid = covariate_grid(data, covariate, values)
    design = stacked(data, data.design_at(along(at, covariate, grid)))
    blank = np.full((len(grid), len(data.species)), np.nan)

    if group == "typical":
        fitted = without_group_spread(fitted)
    draws = Draws(fitted, fitted.thinned(n_samples))
    curves = _Curves(draws, blend, interval, [])
    summary = curves(Variants.plain(design, blank))
    if np.isnan(summary).any():
        raise ValueError(f"The odds overflow at some values of {covariate!r}. Check their units.")
    arrays = curves.named(summary)
    result = fitted.labelled(arrays, grid, covariate=covariate, source=blend.label, group=group)
    dim = free_name(covariate, ["species", "obs", *arrays])
    return result.rename(obs=dim).assign_attrs(interval._asdict())


class _Curves(Predictor):
    """Also gives the mean record where the species is present."""

    @property
    def widths(self) -> dict[str, int]:
        widths = super().widths
        return widths | {"if_present": widths["expected"]}

    def _quantities(self, half: Conditioned, d: int) -> tuple[Array, Array]:
        values, shares = super()._quantities(half, d)
        if not self.draws.family.direct:
            present = np.ones((len(values), len(self.draws.prevalence)))
            values = np.hstack([values, half.expected_records(d, present)])
        return values, shares
