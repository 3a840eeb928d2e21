"""Predictive checks of presence: species alone, in pairs and all together."""

from typing import Any

import numpy as np
import xarray as xr

from ..data.tallies import cross_counts
from ..numerics.compiled import Array
from .associations import with_pairs
from .fitted import Fitted
from .intervals import Interval
from .replication import Check
from .strata import Strata, share


def ppc_prevalence(
    idata: xr.DataTree,
    by: Any = None,
    *,
    source: str | None = None,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    n_samples: int = 500,
    random_seed: int | np.random.Generator | None = 0,
) -> xr.Dataset:
    """Compare each species' share of positive records with that in replicated tables.

    Replicates are whole new rows in the fitted groups, and have the data's gaps.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit` or, for a prior predictive check, of `sample_prior`.
    by : str or array-like, optional
        Any column of the table, in the model or not, or a label for each row. A measurement with
        over 20 distinct values is cut into fifths. A model fits overall shares almost by
        construction, so this is what lets a check fail.
    source : {"network", "factors"}, optional
        The half to draw from: by default the network, if it is exact.
    ci_prob, ci_kind : optional
        The predictive interval, as in ArviZ.
    n_samples : int
        How many tables to replicate, at most one for each draw.
    random_seed : int or numpy.random.Generator, default 0

    Returns
    -------
    xarray.Dataset
        Over (species), after a dim named like ``by``:

        - ``observed``, which rests on ``n`` rows, and is NaN where there are none;
        - ``replicated`` (draw, ...), with its mean ``estimate``, ``lower`` and ``upper``;
        - ``p_value``, the share of replicates above the data, with ties counted as one half.
          Near 0 the data is higher than the model expects, and near 1 it is lower.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.ppc_prevalence(idata, by="env")["p_value"].sizes
    Frozen({'env': 5, 'species': 4})
    """
    check = Check(
        Fitted.of(idata), by, source, Interval.of(ci_prob, ci_kind), n_samples, random_seed
    )
    totals = check.strata.totals
    n = totals(check.seen)
    return check.run(
        "prevalence", lambda y: share(totals(y > 0), n), n, {"species": check.data.species}
    )


def ppc_coinfection(
    idata: xr.DataTree,
    by: Any = None,
    *,
    source: str | None = None,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    n_samples: int = 500,
    random_seed: int | np.random.Generator | None = 0,
) -> xr.Dataset:
    """Check each pair's share of rows with both positive, among those with both recorded.

    Parameters
    ----------
    idata, by, source, ci_prob, ci_kind, n_samples, random_seed
        As in `ppc_prevalence`.

    Returns
    -------
    xarray.Dataset
        As from `ppc_prevalence`, over (pair), with the coords ``species`` and ``species_other``.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.ppc_coinfection(idata)["replicated"].shape
    (500, 6)
    """
    check = Check(
        with_pairs(idata), by, source, Interval.of(ci_prob, ci_kind), n_samples, random_seed
    )
    pairs = np.triu_indices(len(check.data.species), 1)
    n = _together(check.seen, check.strata, *pairs)

    def rate(y: Array) -> Array:
        return share(_together(y > 0, check.strata, *pairs), n)

    first, second = (("pair", np.array(check.data.species)[side]) for side in pairs)
    result = check.run("co-infection rate", rate, n, {"pair": check.data.pairs})
    return result.assign_coords(species=first, species_other=second)


def ppc_richness(
    idata: xr.DataTree,
    by: Any = None,
    *,
    source: str | None = None,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    n_samples: int = 500,
    random_seed: int | np.random.Generator | None = 0,
) -> xr.Dataset:
    """Check the share of rows with 0, 1, 2, ... positive records, among those with any record.

    Parameters
    ----------
    idata, by, source, ci_prob, ci_kind, n_samples, random_seed
        As in `ppc_prevalence`.

    Returns
    -------
    xarray.Dataset
        As from `ppc_prevalence`, over (richness), up to the highest in the data or a replicate.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.ppc_richness(idata)["richness"].values.tolist()
    [0, 1, 2, 3, 4]
    """
    check = Check(
        Fitted.of(idata), by, source, Interval.of(ci_prob, ci_kind), n_samples, random_seed
    )
    recorded, shape = check.seen.any(1), (len(check.strata), len(check.data.species) + 1)
    n = np.broadcast_to(check.strata.totals(recorded[:, None]), shape)

    def shares(y: Array) -> Array:
        cell = check.strata.codes * shape[1] + np.count_nonzero(y, axis=1)
        return share(np.bincount(cell, recorded, n.size).reshape(shape), n)

    result = check.run("share of rows", shares, n, {"richness": np.arange(shape[1])})
    reached = (result["observed"] > 0) | (result["replicated"] > 0).any("draw")
    return result.sel(richness=slice(int((reached * result["richness"]).max())))


def _together(cells: Array, strata: Strata, j: Array, k: Array) -> Array:
    """Count the rows (stratum, pair) with both cells true, looping over whichever are fewer."""
    if len(j) < len(strata):
        return np.column_stack(
            [strata.totals(cells[:, a] & cells[:, b]) for a, b in zip(j, k, strict=True)]
        )
    return np.array([cross_counts(part, part)[j, k] for part in (cells[r] for r in strata.rows)])
