"""Split the variation in each species' log odds among covariates, groups and other species."""

import numpy as np
import xarray as xr

from ..data.design import Design
from ..numerics.compiled import Array
from ..numerics.families import Coefficients
from .associations import LOGISTIC_VARIANCE
from .conditioning import Conditioned
from .draws import Draws
from .fitted import Fitted
from .intervals import Interval
from .summaries import band

#: Variances are taken over a random sample of the rows of a longer table.
_MAX_ROWS = 10_000
_COMPONENTS = ["covariates", "groups", "other species", "unexplained"]


def variance_partition(
    idata: xr.DataTree,
    *,
    residual: bool = True,
    source: str = "network",
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    n_samples: int = 200,
    random_seed: int | np.random.Generator | None = 0,
) -> xr.Dataset:
    """Return the share of the variance in each species' log odds of presence that each part has.

    Each part's variance is taken across the rows, and covariances between parts are left out.
    What edge slopes do with the other species at their mean counts towards the covariates.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    residual : bool
        Count the logistic's own variance, π²/3, as "unexplained". With False the shares are of
        the explained variance, however little that is.
    source : {"network", "factors"}
        The half to use. For the factors, "other species" is the variance of the factor term.
    ci_prob, ci_kind : optional
        The interval, as in ArviZ.
    n_samples : int
        How many posterior draws to use.
    random_seed : int or numpy.random.Generator, default 0
        For filling gaps, and for sampling 10,000 rows of a longer table.

    Returns
    -------
    xarray.Dataset
        ``estimate``, ``lower`` and ``upper`` (species, component). A species' estimates sum to 1,
        and a part that the model lacks has 0.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.variance_partition(idata)["component"].values.tolist()
    ['covariates', 'groups', 'other species', 'unexplained']
    """
    fitted, interval = Fitted.of(idata), Interval.of(ci_prob, ci_kind)
    spec, half, rng = fitted.spec, fitted.source(source), np.random.default_rng(random_seed)
    n_rows = len(spec.data)
    variants = spec.variants.select(rng.choice(n_rows, min(n_rows, _MAX_ROWS), replace=False))
    draws = Draws(fitted, fitted.thinned(n_samples))
    table = Conditioned(draws, half, variants)
    known = not table.rows.mixed and (
        half == "factors" or (spec.family.direct and not np.isnan(variants.y).any())
    )

    variances = np.full((len(draws), spec.n_species, len(_COMPONENTS)), LOGISTIC_VARIANCE)
    design, present = variants.design, variants.y
    for d in range(len(draws)):
        if not known:
            present, _, chosen = table.complete(d, rng)
            design = variants.design.take(chosen)
        variances[d, :, :3] = np.column_stack(_variances(table.coefs(d), design, present))

    components = _COMPONENTS if residual else _COMPONENTS[:-1]
    variances = variances[..., : len(components)]
    total = variances.sum(-1, keepdims=True)
    if not total.any():
        raise ValueError("Nothing in this model varies between rows. Use residual=True.")
    shares = band(variances / np.where(total > 0, total, np.inf), interval)
    return xr.Dataset(
        {name: (("species", "component"), values) for name, values in shares.items()},
        {"species": spec.data.species, "component": components},
        {"source": half, **interval._asdict()},
    )


def _variances(coefs: Coefficients, design: Design, present: Array) -> list[Array]:
    """Return each species' variance from covariates, from groups and from other species."""
    covariates = design.x @ coefs["fixed"][1:]
    groups = coefs["groups"][design.groups].sum(1)
    if "loadings" in coefs:
        return [covariates.var(0), groups.var(0), (coefs["loadings"] ** 2).sum(0)]
    edges, mean = coefs["edges"], present.mean(0)
    centred = present - mean
    covariates += design.x_edge @ (mean @ edges[1:])
    others = centred @ edges[0]
    for x, slopes in zip(design.x_edge.T, edges[1:], strict=True):
        others += x[:, None] * (centred @ slopes)
    return [covariates.var(0), groups.var(0), others.var(0)]
