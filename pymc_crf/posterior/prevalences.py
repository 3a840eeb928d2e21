"""Each species' prevalence, with the gaps and imperfect records accounted for."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..numerics.compiled import Array
from .fitted import Fitted
from .imputation import Gaps, extrapolated
from .intervals import Interval
from .strata import Strata, share

_COLUMNS = ("species", "estimate", "lower", "upper", "apparent", "n_recorded", "n_rows")
#: Draws behind each interval, and the most that are held at once.
_N_DRAWS, _BLOCK = 4000, 2_000_000


def prevalence(
    idata: xr.DataTree,
    by: Any = None,
    *,
    include_extrapolated: bool = False,
    source: str | None = None,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    n_samples: int = 200,
    random_seed: int | np.random.Generator | None = 0,
) -> pd.DataFrame:
    """Return the share of rows in which each species is present.

    Whatever the records leave in doubt is drawn from the fit. The interval is for the population
    that the rows were sampled from, taken as independent: with complete, direct records it is
    Jeffreys' binomial interval.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    by : str or array-like, optional
        Any column of the table, or a label for each row. A measurement with over 20 distinct
        values is cut into fifths.
    include_extrapolated : bool
        Also count the gaps that `impute` marks as extrapolated.
    source : {"network", "factors"}, optional
        The half that fills the gaps; by default as in `impute`.
    ci_prob, ci_kind : optional
        The interval, as in ArviZ.
    n_samples : int
        How many completed tables to use.
    random_seed : int or numpy.random.Generator, default 0

    Returns
    -------
    pandas.DataFrame
        A row per level of ``by`` and ``species``: the true prevalence's ``estimate``, ``lower``
        and ``upper``, over ``n_rows`` rows; and ``apparent``, the share of positives among the
        ``n_recorded`` records. With no rows to count, they are NaN.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.prevalence(idata)["estimate"].round(3).tolist()
    [0.524, 0.388, 0.432, 0.616]
    """
    fitted, interval = Fitted.of(idata), Interval.of(ci_prob, ci_kind)
    data, rng = fitted.spec.data, np.random.default_rng(random_seed)
    strata, gaps = Strata.of(data, by, _COLUMNS), Gaps(fitted, source)
    fitted.thinned(n_samples)  # checks the number
    counted = np.ones(data.y.shape, bool) if include_extrapolated else ~extrapolated(data)
    n_rows, n_recorded, positives = (
        strata.totals(cells).ravel() for cells in (counted, ~np.isnan(data.y), data.y > 0)
    )
    present = positives[None]
    if len(gaps.rows):
        tables = gaps.completed(n_samples, rng)
        present = np.array([strata.totals(t.present * counted).ravel() for t in tables])

    estimate = share(present.mean(0), n_rows)
    lower, upper = _sampling_bounds(present, n_rows, interval, rng)
    values = [
        np.tile(data.species, len(strata)),
        estimate,
        np.minimum(lower, estimate),  # with no positive the interval reaches 0
        np.maximum(upper, estimate),
        share(positives, n_recorded),
        n_recorded.astype(int),
        n_rows.astype(int),
    ]
    table = pd.DataFrame(dict(zip(_COLUMNS, values, strict=True)))
    if strata.name is not None:
        table.insert(0, strata.name, np.repeat(strata.labels, len(data.species)))
    table.attrs = {"source": gaps.label, **interval._asdict()}
    return table


def _sampling_bounds(
    present: Array, n_rows: Array, interval: Interval, rng: np.random.Generator
) -> Array:
    """Return the interval of Beta(present + ½, absent + ½), mixed over the completed tables."""
    cases, case = np.unique(np.vstack([n_rows, np.sort(present, 0)]), axis=1, return_inverse=True)
    repeats, bounds = -(-_N_DRAWS // len(present)), []
    for block in np.array_split(cases, 1 + cases.shape[1] * _N_DRAWS // _BLOCK, axis=1):
        n, k = block[0], block[1:]
        draws = rng.beta(k + 0.5, n - k + 0.5, (repeats, *k.shape))
        bounds.append(interval.bounds(draws.reshape(-1, len(n))))
    return np.hstack(bounds)[:, case]
