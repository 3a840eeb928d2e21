"""Sample one block, with nutpie on its compiled density or with any sampler through PyMC."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
import xarray as xr

from ..model.blocks import Block
from .density import Density
from .result import custom_log_prior

#: A low-rank mass matrix pays for itself up to this many free parameters.
MAX_LOW_RANK = 400
#: A block that stores more numbers than this for each draw stores them in single precision.
MAX_DOUBLE = 2000

# nutpie's statistics, under the names that PyMC and ArviZ use.
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "step_size": "step_size",
    "n_steps": "n_steps",
    "depth": "tree_depth",
    "mean_tree_accept": "acceptance_rate",
}


@dataclass(frozen=True)
class Settings:
    """How to run the chains. Each makes ``draws * thin`` draws and keeps ``draws``."""

    draws: int
    tune: int
    chains: int
    cores: int
    target_accept: float
    nuts_sampler: str
    progressbar: bool
    thin: int = 1


def sample_block(
    block: Block, priors: Mapping[str, Any], settings: Settings, seed: int
) -> xr.DataTree:
    """Return a block's ``posterior`` and ``sample_stats``, and ``log_prior`` for custom priors."""
    own = {name: prior for name, prior in priors.items() if name in block.terms}
    if settings.nuts_sampler == "nutpie" and not own and not block.masked:
        groups = _sample_density(block, settings, seed)
    else:
        groups = _sample_model(block, own, settings, seed)

    diverging = (
        groups["sample_stats"]["diverging"].coarsen(draw=settings.thin, boundary="trim").sum() > 0
    )
    for name, group in groups.items():
        kept = group.isel(draw=slice(None, None, settings.thin))
        groups[name] = kept.assign_coords(draw=np.arange(kept.sizes["draw"]))
    groups["sample_stats"]["diverging"] = ("chain", "draw"), diverging.to_numpy()
    return xr.DataTree.from_dict(groups)


def _sample_density(block: Block, settings: Settings, seed: int) -> dict[str, xr.Dataset]:
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    density = Density(block)
    density.log_density()(density.initial_point(seed))  # loads the kernels before threads start
    dtype = np.dtype(float if density.stored.size <= MAX_DOUBLE else np.float32)
    compiled = from_pyfunc(
        density.free.size,
        density.log_density,
        lambda *_: lambda x: {"stored": density.expand(x).astype(dtype)},
        [dtype],
        [(density.stored.size,)],
        ["stored"],
        make_initial_point_fn=density.initial_point,
    )
    trace = nutpie.sample(
        compiled,
        draws=settings.draws * settings.thin,
        tune=max(settings.tune, 1),
        chains=settings.chains,
        cores=settings.cores,
        seed=seed,
        save_warmup=False,
        progress_bar=settings.progressbar,
        target_accept=settings.target_accept,
        adaptation="low_rank" if density.free.size <= MAX_LOW_RANK else "diag",
    )
    flat = trace["posterior"]["stored"].to_numpy()
    if flat.shape[1] < settings.draws * settings.thin or np.isnan(flat[:, -1]).any():
        raise KeyboardInterrupt  # nutpie returns what it has when it is interrupted
    posterior = xr.Dataset(
        {
            name: (("chain", "draw", *(block.terms[name].dims or ())), draws)
            for name, draws in density.stored.views(flat).items()
        },
        {"chain": np.arange(settings.chains)},
    )
    coords = {dim: labels for dim, labels in block.spec.coords.items() if dim in posterior.dims}
    statistics = trace["sample_stats"].to_dataset()[list(_STATISTICS)].rename(_STATISTICS)
    return {"posterior": posterior.assign_coords(coords), "sample_stats": statistics.drop_attrs()}


def _sample_model(
    block: Block, priors: Mapping[str, Any], settings: Settings, seed: int
) -> dict[str, xr.Dataset]:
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
    groups = {name: trace[name].to_dataset() for name in ("posterior", "sample_stats")}
    if priors:
        groups["log_prior"] = custom_log_prior(trace, model, priors)
    hidden = [name for name, term in block.terms.items() if not term.stored]
    hidden += [
        f"{name}_raw"
        for name in block.terms
        if name not in priors and f"{name}_raw" not in block.terms
    ]
    groups["posterior"] = groups["posterior"].drop_vars(hidden, errors="ignore")
    statistics = groups["sample_stats"]
    groups["sample_stats"] = statistics[
        [name for name in _STATISTICS.values() if name in statistics]
    ]
    return {name: group.drop_attrs() for name, group in groups.items() if group}
