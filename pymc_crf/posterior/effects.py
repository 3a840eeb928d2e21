"""Covariate effects as odds ratios and rate ratios, in the user's units."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from ..model.coefficients import slope_pull
from ..model.terms import Layout, Sum, linear_map
from ..numerics.compiled import Array
from ..numerics.nodes import hermite_rule
from .fitted import Fitted
from .intervals import Interval
from .summaries import summarise

_N_NODES, _DRAWS_AT_ONCE = 21, 100


def effect_table(
    idata: xr.DataTree,
    *,
    standardized: bool = False,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
) -> pd.DataFrame:
    """Return how much one unit of each covariate multiplies each species' odds, or its count.

    There are up to three kinds of effect, each within a group and with the other covariates fixed.

    - "marginal": on the odds of presence, whatever the other species do, as in a regression of
      the species alone. It is the factor half's slope with ``LV`` integrated out, at the average
      row. Clark's model has none, since its halves share one coefficient.
    - "conditional": on the odds of presence with the other species held fixed. Where edges vary
      with the covariate it depends on which of them are present, and is given with each at its
      recorded prevalence. ``beta_x_dir`` is the same with all of them absent.
    - "count": on the mean count when present.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    standardized : bool
        Give effects as they were fitted: per standard deviation, unless the Community has
        ``standardize=False``. A category is always compared with its reference level.
    ci_prob, ci_kind : optional
        The interval, as in ArviZ; it is taken on the log scale.

    Returns
    -------
    pandas.DataFrame
        A row per ``kind``, ``covariate`` and ``species``: the ``measure`` ("odds ratio" or "rate
        ratio"); its ``estimate`` (the geometric mean), ``lower`` and ``upper``; ``p_sign``, the
        probability of its likelier side of 1; and the half that is its ``source``.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.effect_table(idata)["kind"].unique().tolist()
    ['marginal', 'conditional']
    """
    fitted, interval = Fitted.of(idata), Interval.of(ci_prob, ci_kind)
    data, effects = fitted.spec.data, {}
    if data.covariate_names:
        if fitted.spec.likelihood != "clark":
            effects["marginal"] = fitted.samples("beta_x_dir_marginal") * _attenuation(fitted)
        effects["conditional"] = _conditional(fitted)
    if data.count_covariate_names:
        effects["count"] = fitted.samples("beta_x_count")
    if not effects:
        raise ValueError("This fit has no covariates, so it has no effects. See prevalence.")

    parts = []
    for kind, draws in effects.items():
        measure, names, scales = "odds ratio", data.covariate_names, data.covariate_scales
        if kind == "count":
            measure, names = "rate ratio", data.count_covariate_names
            scales = data.count_covariate_scales
        per_unit = draws if standardized else draws / scales[:, None]
        labels = pd.MultiIndex.from_product(
            [[kind], names, data.species, [measure]],
            names=["kind", "covariate", "species", "measure"],
        )
        part = pd.DataFrame(summarise(per_unit.reshape(len(draws), -1), interval), labels)
        parts.append(part.assign(source="factors" if kind == "marginal" else "network"))
    table, ratios = pd.concat(parts).reset_index(), ["estimate", "lower", "upper"]
    with np.errstate(over="ignore"):  # one unit may be far beyond a covariate's range
        table[ratios] = np.exp(table[ratios])
    table.attrs = dict(interval._asdict())
    return table


def _conditional(fitted: Fitted) -> Array:
    """Return ``beta_x_dir + sum_k beta_x_ind[j, k] * prevalence[k]``."""
    spec, direct = fitted.spec, fitted.samples("beta_x_dir")
    term = spec.term("pull", "covariate", "species")
    parts = slope_pull(spec, term.index, "", 1.0)
    if not parts:
        return direct
    given = Layout([spec.term("beta_x_ind", "edge_covariate", "pair")])
    matrix = linear_map([Sum(term.name, term.dims, term.shape, parts)], given, {})[:, :-1]
    slopes = fitted.samples("beta_x_ind").reshape(len(fitted), -1)
    pull = [
        (matrix @ slopes[start : start + _DRAWS_AT_ONCE].T).T
        for start in range(0, len(slopes), _DRAWS_AT_ONCE)
    ]
    return direct + np.vstack(pull).reshape(direct.shape)


def _attenuation(fitted: Fitted) -> Array | float:
    """Return the slope of ``logit E[p]`` in ``eta``, ``E[p q] / (E[p] E[q])``, over ``LV``."""
    if not fitted.spec.n_factors:
        return 1.0
    eta, spread = _average_eta(fitted), np.linalg.norm(fitted.samples("lv_coefs"), axis=-1)
    nodes, weights = hermite_rule(1, _N_NODES, keep=_N_NODES)
    present, product = np.zeros((2, *eta.shape))
    for node, weight in zip(nodes[0], weights / weights.sum(dtype=float), strict=True):
        p = expit(node * spread - abs(eta))  # the ratio is even in eta, and small p is precise
        present += weight * p
        product += weight * p * (1 - p)
    return (product / (present * (1 - present)))[:, None]


def _average_eta(fitted: Fitted) -> Array:
    """Return the factor half's ``eta`` (draw, species), averaged over the rows."""
    data = fitted.spec.data
    design = data.design()
    eta = np.nanmean(design.x, axis=0) @ fitted.samples("beta_x_dir_marginal")
    eta += fitted.samples("alpha_marginal")
    for grouping, codes in zip(data.groupings, design.groups.T, strict=True):
        shares = np.bincount(codes, minlength=len(grouping.levels)) / len(data)
        eta += (fitted.samples(f"beta_{grouping.dim}_marginal") @ shares)[:, None]
        by_species = fitted.samples(f"beta_{grouping.dim}_species_marginal")
        eta += shares.astype(by_species.dtype) @ by_species
    return eta
