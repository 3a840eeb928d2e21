"""The evidence for and against each edge of the network, as a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..data.tallies import cross_counts
from ..numerics.compiled import Array
from .associations import edge_design, edges_at, with_pairs
from .choices import require_one_point
from .intervals import Interval
from .summaries import summarise

BASELINE = "(baseline)"
#: A log odds ratio of this size multiplies the odds by 0.78 or 1.28.
NEGLIGIBLE = 0.25


def edge_table(
    idata: xr.DataTree,
    at: Mapping[str, Any] | None = None,
    *,
    negligible: float = NEGLIGIBLE,
    false_sign_rate: float = 0.05,
    standardized: bool = False,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
) -> pd.DataFrame:
    """Return each pair's direct association, and how it changes with each edge covariate.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    at : mapping, optional
        Where the baseline is taken: one value per covariate, in your units. By default numeric
        covariates are at their mean, and categories at their reference level.
    negligible : float
        The size of log odds ratio that you would call no association. A slope is compared with it
        as it was fitted: per standard deviation, unless the Community has ``standardize=False``.
    false_sign_rate : float
        Within each term, the surest edges are selected while the expected share with the wrong
        sign stays within this rate, and no single edge's chance of it is over twice the rate.
    standardized : bool
        Give slopes as they were fitted, not per unit of the covariate.
    ci_prob, ci_kind : optional
        The interval, as in ArviZ.

    Returns
    -------
    pandas.DataFrame
        A row per term and pair.

        - ``pair``, ``species``, ``species_other``, and ``term``: "(baseline)" or a covariate.
        - ``estimate``, ``lower``, ``upper``: the log odds ratio given the other species, or its
          slope.
        - ``p_sign``, the probability of its likelier sign; ``p_negligible``; and ``selected``.
        - ``n_both``, ``n_species_only``, ``n_other_only``, ``n_neither``: the positives among the
          rows where both were recorded.
        - ``prior_only``: the two were never recorded in one row, so the prior decides the edge.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.edge_table(idata).loc[0, ["pair", "term", "selected"]].tolist()
    ['sp1 – sp2', '(baseline)', np.True_]
    """
    check_negligible(negligible)
    if not 0 < false_sign_rate < 0.5:
        raise ValueError(f"false_sign_rate must lie between 0 and 0.5, not {false_sign_rate!r}.")
    require_one_point(at)
    fitted, interval = with_pairs(idata), Interval.of(ci_prob, ci_kind)
    data = fitted.spec.data
    terms = [(BASELINE, edges_at(fitted, edge_design(fitted, at)[0]), 1.0)]
    if data.edge_covariate_names:
        slopes = fitted.samples("beta_x_ind").swapaxes(0, 1)
        terms += zip(data.edge_covariate_names, slopes, data.edge_covariate_scales, strict=True)

    first, second = np.array(data.species)[np.array(np.triu_indices(len(data.species), 1))]
    names = {"pair": data.pairs, "species": first, "species_other": second}
    counts = _two_by_two(data.y)
    prior_only = np.sum(list(counts.values()), axis=0) == 0
    parts = []
    for term, draws, scale in terms:
        summary = summarise(draws, interval, p_negligible=negligible)
        for name in () if standardized else ("estimate", "lower", "upper"):
            summary[name] /= scale
        summary["selected"] = _select(
            np.where(prior_only, 1, 1 - summary["p_sign"]), false_sign_rate
        )
        parts.append(pd.DataFrame({**names, "term": term, **summary, **counts}))
        parts[-1]["prior_only"] = prior_only
    table = pd.concat(parts, ignore_index=True)
    table.attrs = {"source": "network", "negligible": negligible, **interval._asdict()}
    table.attrs["false_sign_rate"] = false_sign_rate
    return table


def check_negligible(negligible: float) -> None:
    """Refuse a size that is not one."""
    if not negligible >= 0:
        raise ValueError(f"negligible must be a size from 0 up, not {negligible!r}.")


def _select(wrong: Array, rate: float) -> Array:
    """Select by s-value (Stephens 2017): the mean chance of a wrong sign among edges as sure.

    That alone would let a few certain edges carry in one that is little better than a coin.
    """
    ordered = np.sort(wrong)
    as_sure = np.searchsorted(ordered, wrong, side="right")
    return (ordered.cumsum()[as_sure - 1] / as_sure <= rate) & (wrong <= 2 * rate)


def _two_by_two(y: Array) -> dict[str, Array]:
    pairs, yes, no = np.triu_indices(y.shape[1], 1), y > 0, y == 0
    cells = {
        "n_both": (yes, yes),
        "n_species_only": (yes, no),
        "n_other_only": (no, yes),
        "n_neither": (no, no),
    }
    return {name: cross_counts(*masks)[pairs].astype(int) for name, masks in cells.items()}
