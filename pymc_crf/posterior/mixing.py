"""Pick the single parameters whose chains are worth looking at."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from ..data.columns import as_names
from ..data.messages import listing
from ..numerics.compiled import Array
from .fitted import Fitted

_MAIN = ("alpha", "beta_x_dir", "beta_cooccur", "beta_x_ind", "alpha_count", "beta_x_count")
_AXES = {"chain_axis": 0, "draw_axis": 1}


class Trace(NamedTuple):
    """One parameter's draws (chain, draw), with its R-hat and bulk effective sample size."""

    term: str
    labels: tuple[str, ...]
    draws: Array
    r_hat: float
    ess: float


def worst_traces(
    fitted: Fitted, var_names: str | Sequence[str] | None, coords: Mapping[str, Any], limit: int
) -> tuple[list[Trace], int]:
    """Return the parameters with the highest split R-hat, in order, and how many there were."""
    posterior, data = fitted.posterior, fitted.spec.data
    usual = [*_MAIN, *(f"sigma_{grouping.dim}" for grouping in data.groupings)]
    names = as_names(var_names) or [name for name in usual if name in posterior]
    if unknown := [name for name in names if name not in posterior.data_vars]:
        raise ValueError(
            f"var_names has {listing(unknown)}, but the terms are {listing(posterior, 40)}."
        )
    chosen = posterior[names].sel({dim: np.atleast_1d(value) for dim, value in coords.items()})
    terms: list[xr.DataArray] = [chosen[name].transpose("chain", "draw", ...) for name in names]
    labels = [
        (str(term.name), element)
        for term in terms
        for element in product(*(map(str, term[dim].to_numpy()) for dim in term.dims[2:]))
    ]
    draws = np.concatenate([term.to_numpy().reshape(*term.shape[:2], -1) for term in terms], 2)
    varying = np.flatnonzero(np.ptp(draws, axis=(0, 1)) > 0)
    if not varying.size:
        raise ValueError(f"Every draw of {listing(names)} is the same, so there is no trace.")

    halves = draws[:, : draws.shape[1] // 2 * 2].reshape(2 * len(draws), -1, draws.shape[2])
    between = halves.mean(1).var(0)[varying] / halves.var((0, 1))[varying]  # rises with R-hat
    chains = draws if len(draws) > 1 else halves
    return [
        Trace(
            labels[n][0],
            labels[n][1],
            draws[..., n],
            float(array_stats.rhat(chains[..., n], **_AXES)),
            float(array_stats.ess(draws[..., n], **_AXES)),
        )
        for n in np.sort(varying[np.argsort(-between)[:limit]])
    ], len(varying)
