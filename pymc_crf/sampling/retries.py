"""Sample a block until it passes the convergence checks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..model.blocks import Block
from .diagnostics import complaints, convergence, mixed
from .samplers import sample_block
from .settings import Settings

#: The effective sample size at which R-hat seldom exceeds 1.01 by chance.
_AMPLE_ESS = 1200
#: The most by which one retry multiplies the length of the chains.
_MAX_STRETCH = 5
#: Above this R-hat the warm-up has failed, so that the draws are not worth keeping.
_FAILED_R_HAT = 1.1


def converge(
    block: Block,
    priors: Mapping[str, Any],
    settings: Settings,
    rng: np.random.Generator,
    retries: int,
) -> tuple[xr.DataTree, pd.DataFrame]:
    """Return a block's draws and their diagnostics, after at most ``retries`` further runs.

    A run with divergences or a failed warm-up is replaced. One that is only too short is joined by
    a new run, and both are thinned alike, so the number of draws stays as it was.
    """

    def run(settings: Settings) -> xr.DataTree:
        return sample_block(block, priors, settings, int(rng.integers(2**31)))

    tree = run(settings)
    table = convergence(tree)
    while complaints(table) and settings.attempt < retries:
        stretch = 1 if mixed(table) else _stretch(table)
        settings = replace(settings, attempt=settings.attempt + 1, thin=settings.thin * stretch)
        diverged, failed = table.attrs["divergences"], not (table["r_hat"] < _FAILED_R_HAT).all()
        if diverged:
            settings = replace(settings, target_accept=1 - (1 - settings.target_accept) / 4)
        if failed:
            settings = replace(settings, tune=2 * settings.tune)
        kept = tree.isel(draw=slice(0, 0 if diverged or failed else None, stretch)).copy(deep=True)
        del tree
        more = run(replace(settings, draws=settings.draws - kept["posterior"].sizes["draw"]))
        tree = _concatenate(kept, more)
        table = convergence(tree)
    return tree, table


def _stretch(table: pd.DataFrame) -> int:
    return int(np.clip(np.ceil(_AMPLE_ESS / table["ess_bulk"].fillna(1).min()), 2, _MAX_STRETCH))


def _concatenate(first: xr.DataTree, second: xr.DataTree) -> xr.DataTree:
    groups = {}
    for name, group in second.children.items():
        both = xr.concat([first[name].to_dataset(), group.to_dataset()], "draw")
        groups[name] = both.assign_coords(draw=np.arange(both.sizes["draw"]))
    return xr.DataTree.from_dict(groups)
