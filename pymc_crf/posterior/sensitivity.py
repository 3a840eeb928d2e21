"""Give ArviZ the log densities with which it checks how much the priors matter."""

import json

import numpy as np
import pymc as pm
import xarray as xr

from ..model.blocks import Block, blocks
from ..model.terms import Prior, Sum
from ..model.variables import distribution
from ..numerics.compiled import Array
from .conditioning import FittedRows
from .draws import Draws
from .fitted import Fitted


def log_densities(idata: xr.DataTree, *, source: str | None = None) -> xr.DataTree:
    """Return one half's draws with their log prior and log-likelihood, for ``az.psense_summary``.

    Only top-level priors are included, because power-scaling the prior that ties a set of effects
    to their scale would change the model and not what was assumed. Your own ``priors`` are
    included whole.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    source : {"network", "factors"}, optional
        The half to check, by default the network. Under "clark" the halves share their terms, and
        are checked together.

    Returns
    -------
    xarray.DataTree
        ``posterior``, with that half's terms but the loadings; ``log_prior``, a variable for each
        prior; and ``log_likelihood``, the whole table's, as it was fitted. To compare models, use
        `loo` on the fit itself.

    Examples
    --------
    >>> import arviz as az
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> table = az.psense_summary(crf.log_densities(idata), var_names="beta_cooccur")
    >>> table.shape
    (6, 3)
    """
    fitted = Fitted.of(idata)
    spec, half = fitted.spec, fitted.source(source or "network")
    if "posterior" not in idata:
        raise ValueError(
            "log_densities needs posterior draws, and this result has only the prior's."
        )
    parts = blocks(spec)
    block = next(part for part in parts if half in part.sources)
    elsewhere = [name for part in parts if part is not block for name in part.terms]
    draws = fitted.posterior[["chain", "draw"]]
    shape = draws.sizes["chain"], draws.sizes["draw"], -1

    def by_draw(values: Array) -> tuple[tuple[str, str], Array]:
        return ("chain", "draw"), values.reshape(shape).sum(2)

    priors = _top_level(fitted, block, json.loads(idata.attrs["custom_priors"]))
    log_prior = draws.assign({name: by_draw(values) for name, values in priors.items()})
    if "log_prior" in idata:
        log_prior.update(idata["log_prior"].to_dataset().drop_vars(elsewhere, errors="ignore"))

    everything = Draws(fitted, np.arange(len(fitted)))
    table = FittedRows(spec, half).conditioned(everything, np.arange(len(spec.data)))
    totals = np.array([terms.sum() for terms in table.each_draw(table.log_likelihood)])

    # Loadings are not identified, and ArviZ cannot judge a constant.
    varying = [
        name
        for name in map(str, fitted.posterior)
        if name in block.terms or name in log_prior
        if name not in ("LV", "lv_coefs") and np.ptp(fitted.samples(name), axis=0).any()
    ]
    groups = {
        "posterior": fitted.posterior[varying],
        "log_prior": log_prior,
        "log_likelihood": draws.assign(
            {"ys" if half == "network" else "y_marginal": by_draw(totals)}
        ),
    }
    result = xr.DataTree.from_dict(groups)
    result.attrs["source"] = "combined" if len(block.sources) > 1 else half
    return result


def _top_level(fitted: Fitted, block: Block, custom: list[str]) -> dict[str, Array]:
    """Return the log density of each default prior that has no parents and was not replaced."""
    densities = {}
    for name, term in block.terms.items():
        if name in custom or name not in fitted.posterior:
            continue
        values = fitted.samples(name).astype(float)
        if isinstance(term, Sum) and len(term.parts) == 1:
            # A sum that only arranges one prior's elements is where the result keeps them.
            (part,) = term.parts
            if block.terms[part.source].stored:
                continue
            term, values = block.terms[part.source], values.reshape(len(fitted), -1)[:, part.placed]
        if isinstance(term, Prior) and not term.sources and name != "LV":
            kind, arguments = distribution(term.law, term.loc, term.scale)
            densities[name] = pm.logp(kind.dist(**arguments), values).eval(mode="FAST_COMPILE")
    return densities
