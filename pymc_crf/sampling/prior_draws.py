"""Draw a community's model from its prior."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from ..data.community import Community
from ..model.blocks import blocks
from ..model.factory import build_model
from ..numerics.compiled import Array
from .result import attach

_MAX_REDRAWS = 200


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
    rng = np.random.default_rng(random_seed)

    def draw(names: list[str]) -> dict[str, Array]:
        # Compiling would take longer than drawing.
        values = pm.draw([model[name] for name in names], draws, rng, mode="FAST_COMPILE")
        return {n: v.reshape(1, draws, *terms[n].shape) for n, v in zip(names, values, strict=True)}

    drawn = draw(list(terms))
    for end in ("", "_marginal") if data.sensitivity is not None else ():
        _redraw_unsound(drawn, [f"sensitivity{end}", f"specificity{end}"], draw)
    prior = xr.Dataset(
        {name: (("chain", "draw", *(terms[name].dims or ())), drawn[name]) for name in terms}
    )
    coords = spec.coords | {"chain": [0], "draw": np.arange(draws)}
    prior = prior.assign_coords({dim: coords[str(dim)] for dim in prior.dims})
    return attach(xr.DataTree.from_dict({"prior": prior}), model)


def _redraw_unsound(
    drawn: dict[str, Array], names: list[str], draw: Callable[[list[str]], dict[str, Array]]
) -> None:
    """Draw a test's two accuracies again wherever they sum to 1 or less, as the fit rules out."""
    for _ in range(_MAX_REDRAWS):
        unsound = drawn[names[0]] + drawn[names[1]] <= 1
        if not unsound.any():
            return
        drawn |= {name: np.where(unsound, new, drawn[name]) for name, new in draw(names).items()}
    raise ValueError(f"The priors of {names[0]} and {names[1]} hardly ever sum to more than 1.")
