"""Draw a community's model from its prior."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from ..data.community import Community
from ..model.blocks import blocks
from ..model.factory import build_model
from .result import attach


def sample_prior(
    data: Community,
    draws: int = 500,
    *,
    likelihood: str = "auto",
    n_factors: int | str = "auto",
    priors: Mapping[str, Any] | None = None,
    random_seed: int | np.random.Generator | None = None,
) -> xr.DataTree:
    """Draw the model's terms from their prior, for prior predictive checks.

    Parameters
    ----------
    data : Community
    draws : int
    likelihood, n_factors, priors
        As in `build_model`.
    random_seed : int or numpy.random.Generator, optional

    Returns
    -------
    xarray.DataTree
        A result with a ``prior`` group in place of ``posterior``. The checks, the summaries and
        `simulate` take it as they take a fit.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> prior = crf.sample_prior(crf.datasets.load_four_species(), 100, random_seed=1)
    >>> crf.ppc_prevalence(prior)["replicated"].shape
    (100, 4)
    """
    if not isinstance(draws, int | np.integer) or draws < 1:
        raise ValueError(f"draws must be a whole number from 1 up, not {draws!r}.")
    model = build_model(
        data, likelihood=likelihood, n_factors=n_factors, priors=priors, marginalize=True
    )
    spec = model.crf_description[0]
    terms = {
        name: term
        for block in blocks(spec)
        for name, term in block.terms.items()
        if term.stored and name in model.named_vars
    }
    # Compiling would take longer than drawing.
    values = pm.draw([model[name] for name in terms], draws, random_seed, mode="FAST_COMPILE")
    prior = xr.Dataset(
        {
            term.name: (("chain", "draw", *(term.dims or ())), drawn.reshape(1, draws, *term.shape))
            for term, drawn in zip(terms.values(), values, strict=True)
        }
    )
    coords = spec.coords | {"chain": [0], "draw": np.arange(draws)}
    prior = prior.assign_coords({dim: coords[str(dim)] for dim in prior.dims})
    return attach(xr.DataTree.from_dict({"prior": prior}), model)
