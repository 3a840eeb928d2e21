"""Predictive checks of counts: their zeros and their spread."""

from typing import Any

import numpy as np
import xarray as xr

from ..numerics.compiled import Array
from .fitted import Fitted
from .intervals import Interval
from .replication import Check
from .strata import share


def ppc_zeros(
    idata: xr.DataTree,
    by: Any = None,
    *,
    source: str | None = None,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    n_samples: int = 500,
    random_seed: int | np.random.Generator | None = 0,
) -> xr.Dataset:
    """Check each species' share of zeros among its counts.

    Parameters
    ----------
    idata, by, source, ci_prob, ci_kind, n_samples, random_seed
        As in `ppc_prevalence`.

    Returns
    -------
    xarray.Dataset
        As from `ppc_prevalence`.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> data = crf.simulate(200, {"alpha_count": 1}, species=1, family="poisson", random_seed=1)
    >>> idata = crf.fit(data, random_seed=1, progressbar=False)
    >>> crf.ppc_zeros(idata)["replicated"].shape
    (500, 1)
    """
    check = Check(
        _with_counts(idata), by, source, Interval.of(ci_prob, ci_kind), n_samples, random_seed
    )
    totals = check.strata.totals
    n = totals(check.seen)
    return check.run(
        "share of zeros", lambda y: share(n - totals(y > 0), n), n, {"species": check.data.species}
    )


def ppc_dispersion(
    idata: xr.DataTree,
    by: Any = None,
    *,
    source: str | None = None,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    n_samples: int = 500,
    random_seed: int | np.random.Generator | None = 0,
) -> xr.Dataset:
    """Check the variance of each species' positive counts, divided by their mean.

    Zeros are left out, since absences would swamp the spread of the counts. A ``p_value`` near 0
    says that the counts vary more than the model allows, and one near 1 that they vary less.

    Parameters
    ----------
    idata, by, source, ci_prob, ci_kind, n_samples, random_seed
        As in `ppc_prevalence`.

    Returns
    -------
    xarray.Dataset
        As from `ppc_prevalence`. ``n`` counts the positives; the statistic needs two.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> data = crf.simulate(200, {"alpha_count": 1}, species=1, family="poisson", random_seed=1)
    >>> idata = crf.fit(data, random_seed=1, progressbar=False)
    >>> crf.ppc_dispersion(idata).attrs["statistic"]
    'variance / mean of positive counts'
    """
    check = Check(
        _with_counts(idata), by, source, Interval.of(ci_prob, ci_kind), n_samples, random_seed
    )
    totals = check.strata.totals

    def dispersion(y: Array) -> Array:
        n, total = totals(y > 0), totals(y)
        return share(n * totals(np.square(y)) - total**2, (n - 1) * total)

    return check.run(
        "variance / mean of positive counts",
        dispersion,
        totals(check.data.y > 0),
        {"species": check.data.species},
    )


def _with_counts(idata: xr.DataTree) -> Fitted:
    fitted = Fitted.of(idata)
    if fitted.spec.data.family == "bernoulli":
        raise ValueError("This check is for counts, and these records are 0/1. Use ppc_prevalence.")
    return fitted
