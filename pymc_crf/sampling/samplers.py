"""Sample one block, with nutpie on its compiled density or with any sampler through PyMC."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np
import xarray as xr

from ..model.blocks import Block
from ..numerics.compiled import Array
from .chains import run_chains
from .density import Density
from .result import custom_log_prior
from .settings import STATISTICS, DivergedError, Settings

type _Sampled = tuple[dict[str, xr.Dataset], dict[str, Array]]


def is_compiled(block: Block, priors: Mapping[str, Any], nuts_sampler: str) -> bool:
    """Say whether a block is sampled from its compiled density, and not from a PyMC model."""
    return nuts_sampler == "nutpie" and not block.masked and block.terms.keys().isdisjoint(priors)


def sample_block(
    block: Block, priors: Mapping[str, Any], settings: Settings, seed: int
) -> xr.DataTree:
    """Return a block's ``posterior`` and ``sample_stats``, and ``log_prior`` for custom priors."""
    own = {name: prior for name, prior in priors.items() if name in block.terms}
    if is_compiled(block, priors, settings.nuts_sampler):
        groups, statistics = _sample_density(block, settings, seed)
    else:
        groups, statistics = _sample_model(block, own, settings, seed)

    if settings.stops_at_divergence and statistics["diverging"].any():
        raise DivergedError
    diverging = thin_divergences(statistics["diverging"], settings.thin)
    kept = {name: values[:, :: settings.thin] for name, values in statistics.items()} | {
        "diverging": diverging
    }
    groups["sample_stats"] = xr.Dataset(
        {name: (("chain", "draw"), values) for name, values in kept.items()}
    )
    coords = {"chain": np.arange(settings.chains), "draw": np.arange(settings.draws)}
    return xr.DataTree.from_dict(
        {name: group.assign_coords(coords) for name, group in groups.items()}
    )


def thin_divergences(diverging: Array, step: int) -> Array:
    """Thin (chain, draw), so that a kept draw answers for those dropped after it."""
    return np.logical_or.reduceat(diverging, np.arange(0, diverging.shape[1], step), axis=1)


def _sample_density(block: Block, settings: Settings, seed: int) -> _Sampled:
    density = Density(block)
    label = " and ".join(block.sources).capitalize() + " again" * (settings.attempt > 0)
    flat, statistics = run_chains(density, settings, seed, label)
    views = density.stored.views(flat)
    posterior = xr.Dataset(
        {name: (("chain", "draw", *(block.terms[name].dims or ())), views[name]) for name in views}
    )
    coords = {dim: labels for dim, labels in block.spec.coords.items() if dim in posterior.dims}
    return {"posterior": posterior.assign_coords(coords)}, statistics


def _sample_model(
    block: Block, priors: Mapping[str, Any], settings: Settings, seed: int
) -> _Sampled:
    import pymc as pm

    from ..model.factory import assemble

    if settings.nuts_sampler == "numpyro" and not find_spec("numpyro"):
        raise ImportError(
            'nuts_sampler="numpyro" needs numpyro. Install it with: pip install numpyro'
        )
    model = assemble([block], priors)
    trace = pm.sample(
        settings.draws * settings.thin,
        tune=settings.tune,
        chains=settings.chains,
        cores=settings.cores,
        random_seed=seed,
        progressbar=settings.progressbar,
        quiet=not settings.progressbar,
        nuts_sampler=settings.nuts_sampler,
        nuts={"target_accept": settings.target_accept},
        compute_convergence_checks=False,
        model=model,
    )
    groups = {"posterior": trace["posterior"].to_dataset()}
    if priors:
        groups["log_prior"] = custom_log_prior(trace, model, priors)
    hidden = [name for name, term in block.terms.items() if not term.stored]
    hidden += [
        f"{name}_raw"
        for name in block.terms
        if name not in priors and f"{name}_raw" not in block.terms
    ]
    groups["posterior"] = groups["posterior"].drop_vars(hidden, errors="ignore")
    thinned = {"draw": slice(None, None, settings.thin)}
    found = trace["sample_stats"]
    statistics = {
        ours: found[name].to_numpy()
        for ours, theirs in STATISTICS.items()
        for name in (theirs, ours)
        if name in found
    }
    return {
        name: group.isel(thinned).drop_attrs() for name, group in groups.items() if group
    }, statistics
