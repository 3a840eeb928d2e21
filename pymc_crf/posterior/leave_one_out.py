"""Score each row as if the fit had not seen it, by Pareto-smoothed importance sampling."""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from arviz_stats.utils import ELPDDataLOO
from scipy.special import logsumexp

from ..data.messages import counted, name_rows
from ..model.spec import Source, Spec
from ..numerics.compiled import Array
from ..numerics.likelihoods import Conditionals
from ..numerics.rows import Rows, Variants
from .conditioning import Conditioned, FittedRows
from .draws import Draws
from .fitted import Fitted

#: Draws × rows that are held at once.
_CHUNK_SIZE = 4_000_000
#: ArviZ fits a Pareto tail to at most a fifth of the draws, and needs five in it.
_LEAST_DRAWS = 25


@dataclass(kw_only=True, repr=False)
class JointLOO(ELPDDataLOO):
    """ArviZ's LOO result for the log probability of each row's records, by the half ``source``."""

    source: str

    _SCORE: ClassVar[str] = "the log probability of each row's records"

    def _header(self) -> str:
        return f"{super()._header()}\nThe score is {self._SCORE}, with source={self.source!r}."


class ConditionalLOO(JointLOO):
    """The same for a sum of log conditionals. ``az.compare`` refuses to mix the two kinds."""

    _kind = "conditional_loo"
    _SCORE = "the sum of each record's log probability given the rest of its row"


def loo(idata: xr.DataTree, *, source: str | None = None, n_samples: int = 1000) -> JointLOO:
    """Estimate how well one half predicts a row that the fit has not seen, for ``az.compare``.

    Gaps, missing covariates and latent factors are integrated out. The row's groups stay in the
    fit; for new groups, use `cross_validate`.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    source : {"network", "factors"}, optional
        The half to score: by default the network if it is exact, and else the factors. Those two
        give the log probability of the row (``kind == "loo"``), and can be compared. A network
        that is not exact gives the sum of each record's log probability given the rest of its row
        (``kind == "conditional_loo"``), which compares only with its own kind.
    n_samples : int
        How many posterior draws to use.

    Returns
    -------
    arviz_stats.utils.ELPDDataLOO
        With ``elpd``, ``se``, ``p``, ``kind`` and ``source``, and ``elpd_i`` and ``pareto_k`` by
        row. Both are 0 in a row with no record.

    Warns
    -----
    UserWarning
        If a row's Pareto k is so high that its score cannot be trusted.

    Examples
    --------
    >>> import arviz as az
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> scores = {half: crf.loo(idata, source=half) for half in ("network", "factors")}
    >>> sorted(az.compare(scores).index)
    ['factors', 'network']
    """
    fitted = Fitted.of(idata)
    spec, half = fitted.spec, fitted.source(source)
    if "posterior" not in idata:
        raise ValueError("loo needs posterior draws, and this result has only the prior's.")
    draws = Draws(fitted, fitted.thinned(n_samples))
    if len(draws) < _LEAST_DRAWS:
        raise ValueError(f"loo needs at least {_LEAST_DRAWS} draws, and has {len(draws)}.")
    recorded = ~np.isnan(spec.data.y).all(1)
    if not recorded.any():
        raise ValueError("The table has no record to score.")

    joint = half == "factors" or spec.likelihood == "exact"
    elpd, in_sample, k = _pointwise(spec, draws, half, joint, np.flatnonzero(recorded))
    good_k = min(1 - 1 / np.log10(len(draws)), 0.7)
    if (bad := k > good_k).any():
        warnings.warn(
            f"Pareto k is above {good_k:.2f} in {counted(bad.sum(), 'row')} "
            f"({name_rows(spec.data.frame.index, bad)}). Such rows sway the fit so much that their "
            "scores are probably too good. Use cross_validate, which refits.",
            stacklevel=2,
        )
    obs = [("obs", spec.data.obs)]
    return (JointLOO if joint else ConditionalLOO)(
        elpd=float(elpd.sum()),
        se=float(np.sqrt(recorded.sum() * elpd[recorded].var())),
        p=float((in_sample - elpd).sum()),
        n_samples=len(draws),
        n_data_points=len(elpd),
        scale="log",
        warning=bool(bad.any()),
        good_k=good_k,
        elpd_i=xr.DataArray(elpd, obs, name="elpd_i"),
        pareto_k=xr.DataArray(k, obs, name="pareto_k"),
        source=half,
    )


def _pointwise(spec: Spec, draws: Draws, source: Source, joint: bool, rows: Array) -> Array:
    """Return every row's score out of sample and in it, and its Pareto k; 0 if not in ``rows``."""
    table, (first, copy_of) = FittedRows(spec, source), _alike(spec.variants.select(rows))
    step, parts = max(1, _CHUNK_SIZE // len(draws)), []
    for chunk in np.split(rows[first], np.arange(step, len(first), step)):
        terms = _by_draw(table.conditioned(draws, chunk))
        log_weights, k = _smoothed(terms)
        # The weights that leave the row out, and the equal ones that leave it in.
        both = np.stack([log_weights, np.full(terms.shape, -np.log(len(draws)))])
        variants = spec.variants.select(chunk)
        if not joint:
            scores = _conditional_scores(draws, variants, np.exp(both))
        elif spec.likelihood == "clark":
            scores = logsumexp(both + _by_draw(Conditioned(draws, source, variants)), axis=2)
        else:
            scores = logsumexp(both + terms, axis=2)
        parts.append(np.vstack([scores, k]))
    result = np.zeros((3, len(spec.data)))
    result[:, rows] = np.hstack(parts)[:, copy_of]
    return result


def _alike(variants: Variants) -> tuple[Array, Array]:
    """Return the first of each set of identical rows, and each row's set."""
    rows = Rows(variants)
    alone = np.diff(rows.starts) > 1  # a row with a missing covariate has shares of its own
    key = np.where(alone, -1 - np.arange(rows.n_sources), rows.distinct[rows.starts[:-1]])
    _, first, copy_of = np.unique(key, return_index=True, return_inverse=True)
    return first, copy_of


def _by_draw(rows: Conditioned) -> Array:
    return np.column_stack(list(rows.each_draw(rows.log_likelihood)))


def _smoothed(terms: Array) -> tuple[Array, Array]:
    """Return normalised log weights (row, draw) that take the terms out, and each Pareto k."""
    log_weights, k = -terms - logsumexp(-terms, axis=1, keepdims=True), np.zeros(len(terms))
    # Weights whose largest values tie have no tail to fit, and ArviZ may refuse them.
    tail = min(terms.shape[1] // 5, int(3 * np.sqrt(terms.shape[1])))
    tailed = (terms == terms.min(1, keepdims=True)).sum(1) < tail
    if tailed.any():
        log_weights[tailed], k[tailed] = array_stats.psislw(terms[tailed], axis=-1)
    return log_weights, k


def _conditional_scores(draws: Draws, variants: Variants, weights: Array) -> Array:
    """Return each row's sum of log conditionals, each averaged with weights (..., row, draw)."""
    rows = Rows(variants)
    conditionals = Conditionals(rows, ~np.isnan(rows.y), draws.prevalence)
    shares, total = np.exp(rows.log_share), np.zeros((*weights.shape[:-1], rows.y.shape[1]))
    for d in range(len(draws)):
        cells = conditionals.cell_terms(draws.coefs("network", d))[rows.distinct]
        total += weights[..., d, None] * rows.average(cells, shares)
    return np.log(total).sum(-1)
