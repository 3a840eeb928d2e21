"""Sample a block until it passes the convergence checks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..model.blocks import Block
from .diagnostics import convergence, mixed
from .samplers import sample_block, thin_divergences
from .settings import DivergedError, Settings

#: The effective sample size at which R-hat seldom exceeds 1.01 by chance.
_AMPLE_ESS = 1200
#: How often the chains are made longer, and by how many times at most.
_MAX_EXTENSIONS, _MAX_STRETCH = 2, 5
#: Above this R-hat the warm-up has failed, so that the draws are not worth keeping.
_FAILED_R_HAT = 1.1


def converge(
    block: Block, priors: Mapping[str, Any], settings: Settings, rng: np.random.Generator
) -> tuple[xr.DataTree, pd.DataFrame]:
    """Return a block's draws and their diagnostics, sampling again if ``settings.retry``.

    A run whose warm-up failed is replaced. One that is only too short is joined by a new run, and
    both are thinned alike, so the number of draws stays as it was.
    """
    tree, settings = _run(block, priors, settings, rng)
    table, draws = convergence(tree), settings.draws
    for _ in range(_MAX_EXTENSIONS * settings.retry):
        if mixed(table):
            break
        stretch, failed = _stretch(table), not (table["r_hat"] < _FAILED_R_HAT).all()
        kept = _thinned(tree.isel(draw=slice(0, 0 if failed else None)), stretch)
        del tree
        settings = replace(
            settings,
            draws=draws - kept["posterior"].sizes["draw"],
            tune=settings.tune * (2 if failed else 1),
            thin=settings.thin * stretch,
            attempt=settings.attempt + 1,
        )
        more, settings = _run(block, priors, settings, rng)
        tree = _concatenate(kept, more)
        table = convergence(tree)
    return tree, table


def _run(
    block: Block, priors: Mapping[str, Any], settings: Settings, rng: np.random.Generator
) -> tuple[xr.DataTree, Settings]:
    """Sample, starting again with smaller steps after a divergence. Return the settings reached."""
    while True:
        try:
            return sample_block(block, priors, settings, int(rng.integers(2**31))), settings
        except DivergedError:
            target_accept = 1 - (1 - settings.target_accept) / 4
            settings = replace(settings, target_accept=target_accept, attempt=settings.attempt + 1)


def _stretch(table: pd.DataFrame) -> int:
    return int(np.clip(np.ceil(_AMPLE_ESS / table["ess_bulk"].fillna(1).min()), 2, _MAX_STRETCH))


def _thinned(tree: xr.DataTree, step: int) -> xr.DataTree:
    kept = tree.isel(draw=slice(None, None, step)).copy(deep=True)
    diverging = tree["sample_stats"]["diverging"].to_numpy()
    kept["sample_stats"]["diverging"].data[:] = thin_divergences(diverging, step)
    return kept


def _concatenate(first: xr.DataTree, second: xr.DataTree) -> xr.DataTree:
    groups = {}
    for name, group in second.children.items():
        both = xr.concat([first[name].to_dataset(), group.to_dataset()], "draw")
        groups[name] = both.assign_coords(draw=np.arange(both.sizes["draw"]))
    return xr.DataTree.from_dict(groups)
