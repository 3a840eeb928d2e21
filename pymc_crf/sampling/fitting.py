"""Fit a community: sample each block until it has converged, and join the results."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import psutil
import xarray as xr
from threadpoolctl import threadpool_limits

from ..data.community import Community
from ..model.blocks import Block, blocks, check_priors
from ..model.spec import Spec
from ..numerics.threads import available_cores
from .diagnostics import ConvergenceWarning, complaints
from .result import describe
from .retries import converge
from .samplers import is_compiled
from .settings import Settings, stored_dtype
from .tuning import first_attempt

DRAWS = 1000


def fit(
    data: Community,
    *,
    likelihood: str = "auto",
    n_factors: int | str = "auto",
    priors: Mapping[str, Any] | None = None,
    marginalize: bool = True,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    target_accept: float | None = None,
    random_seed: int | np.random.Generator | None = None,
    progressbar: bool = True,
    nuts_sampler: str | None = None,
) -> xr.DataTree:
    """Sample the posterior of a community's model, and check that the chains have converged.

    The two halves are sampled apart. Unless you set ``draws``, a half that fails its checks is
    sampled again: afresh with smaller steps after a divergence, and for longer, with thinning,
    after a poor R-hat or effective sample size.

    Parameters
    ----------
    data : Community
    likelihood, n_factors, priors, marginalize
        As in `build_model`, except that gaps are summed out by default. `impute` then draws them.
    draws, tune : int, optional
        Draws to keep, and warm-up draws, in each chain: by default 1,000, and 200 or 400.
    chains : int
    cores : int, optional
        Chains to run at once; by default, as many as there are cores.
    target_accept : float, optional
        The sampler's mean acceptance rate, at first 0.75 to 0.9, according to the model. A higher
        one takes smaller steps.
    random_seed : int or numpy.random.Generator, optional
    progressbar : bool
    nuts_sampler : {"nutpie", "pymc", "numpyro"}, optional
        By default nutpie, the fastest. Gaps with ``marginalize=False`` need "pymc".

    Returns
    -------
    xarray.DataTree
        The draws, the table and the model's description. Save it with ``to_netcdf``.

    Warns
    -----
    ConvergenceWarning
        If an R-hat is above 1.01, a bulk effective sample size is below 400, or a draw diverged.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> idata.attrs["likelihood"], idata.posterior["beta_cooccur"].shape
    ('exact', (4, 1000, 6))
    """
    for name, value, least in (
        ("draws", draws, 1),
        ("tune", tune, 1),
        ("chains", chains, 1),
        ("cores", cores, 1),
    ):
        if value is not None and not (isinstance(value, int | np.integer) and value >= least):
            raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}.")
    if target_accept is not None and not 0 < target_accept < 1:
        raise ValueError(f"target_accept must lie between 0 and 1, not {target_accept!r}.")
    spec = Spec.resolve(data, likelihood, n_factors)
    parts = blocks(spec, marginalize)
    priors = check_priors(priors, parts)
    sampler = _choose_sampler(nuts_sampler, parts)
    defaults = [first_attempt(block, is_compiled(block, priors, sampler)) for block in parts]
    settings = [
        Settings(
            draws=int(draws or DRAWS),
            tune=int(tune or warm_up),
            chains=int(chains),
            cores=int(min(cores or available_cores(), chains)),
            target_accept=target_accept or acceptance,
            nuts_sampler=sampler,
            progressbar=bool(progressbar),
            retry=draws is None,
        )
        for warm_up, acceptance in defaults
    ]
    _check_memory(parts, settings[0])

    rngs = np.random.default_rng(np.random.default_rng(random_seed).integers(2**63)).spawn(2)
    alike = spec.n_species == 1 and len(parts) == 2 and marginalize and not priors
    with threadpool_limits(1, "blas"):
        results = [
            converge(block, priors, own, rng)
            for block, own, rng in zip(parts[:1] if alike else parts, settings, rngs, strict=False)
        ]
        trees = [tree for tree, _ in results]
        if alike:
            trees.append(_as_factors(trees[0]))
        idata = describe(_join(parts, trees), spec, priors)

    table = pd.concat([table for _, table in results])
    table.attrs["divergences"] = int(idata["sample_stats"]["diverging"].sum())
    if problems := complaints(table):
        warnings.warn(
            "\n".join(["Do not rely on this fit yet.", *problems]), ConvergenceWarning, stacklevel=2
        )
    return idata


def _choose_sampler(asked: str | None, parts: Sequence[Block]) -> str:
    if asked not in (None, "nutpie", "pymc", "numpyro"):
        raise ValueError(f"nuts_sampler must be 'nutpie', 'pymc' or 'numpyro', not {asked!r}.")
    discrete = any(block.masked for block in parts) and np.isnan(parts[0].spec.data.y).any()
    if discrete and asked in ("nutpie", "numpyro"):
        raise ValueError(
            f"marginalize=False makes the gaps discrete variables, which {asked} cannot sample. "
            "Use marginalize=True or nuts_sampler='pymc'."
        )
    return asked or ("pymc" if discrete else "nutpie")


def _memory_needed(parts: Sequence[Block], settings: Settings) -> float:
    """Return an estimate of the peak, in bytes: the draws with their copies, and working arrays."""
    spec = parts[0].spec
    stored = [sum(term.size for term in block.terms.values() if term.stored) for block in parts]
    per_draw = [size * stored_dtype(size).itemsize for size in stored]
    kept = (sum(per_draw) + 1.5 * max(per_draw)) * settings.chains * settings.draws
    # A trajectory holds a few dozen copies of the free variables, which may include LV.
    running = (
        1000 * settings.cores * (max(stored) + parts[-1].latent * len(spec.data) * spec.n_factors)
    )
    per_cell = 100 + 8 * len(spec.data.edge_covariate_names) + 16 * settings.cores
    return kept + running + per_cell * spec.data.y.size


def _check_memory(parts: Sequence[Block], settings: Settings) -> None:
    needed, available = _memory_needed(parts, settings), psutil.virtual_memory().available
    if needed > available:
        raise MemoryError(
            f"This fit would need about {needed / 1e9:.1f} GB, and {available / 1e9:.1f} GB are "
            "free. Use fewer draws or chains, fewer edge_covariates, or fewer species or rows."
        )


def _as_factors(tree: xr.DataTree) -> xr.DataTree:
    """Return one species' network draws as those of its factor half, which is the same model.

    The chains are rotated, so that a draw of one half is independent of the other's.
    """
    rotated = tree.map_over_datasets(lambda group: group.roll(chain=1) if group else group)
    posterior = rotated["posterior"].to_dataset()
    rotated["posterior"] = posterior.rename({name: f"{name}_marginal" for name in posterior})
    return rotated


def _join(parts: Sequence[Block], trees: Sequence[xr.DataTree]) -> xr.DataTree:
    """Merge independent blocks draw by draw. ``diverging`` is true where any of them diverged."""
    groups = {
        name: xr.merge(
            [tree[name].to_dataset() for tree in trees if name in tree],
            compat="no_conflicts",
            join="exact",
        )
        for name in ("posterior", "log_prior")
        if any(name in tree for tree in trees)
    }
    statistics = {
        f"{name}{block.spec.suffix(block.sources[0])}": values
        for block, tree in zip(parts, trees, strict=True)
        for name, values in tree["sample_stats"].data_vars.items()
    }
    if "diverging_marginal" in statistics:
        statistics["diverging"] = statistics["diverging"] | statistics.pop("diverging_marginal")
    return xr.DataTree.from_dict(groups | {"sample_stats": xr.Dataset(statistics)})
