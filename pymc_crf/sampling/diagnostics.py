"""Check that chains have converged, and say in plain words what to do if not."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

from ..numerics.compiled import Array

MAX_R_HAT, MIN_ESS = 1.01, 400
# Of a term with more elements than this, ArviZ sees those that look worst by each quick measure.
_SHORTLIST = 12


class ConvergenceWarning(UserWarning):
    """The draws cannot be trusted to describe the posterior."""


def convergence(idata: xr.DataTree) -> pd.DataFrame:
    """Return each term's highest R-hat and lowest bulk effective sample size.

    Loadings are judged by loadings × loadingsᵀ, because the data do not fix their rotation. In a
    large term, batch means first pick the elements that mix worst, in location or in spread.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.

    Returns
    -------
    pandas.DataFrame
        Columns ``r_hat`` and ``ess_bulk``. ``attrs["divergences"]`` counts the divergent draws.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> bool(crf.convergence(idata)["r_hat"].max() <= 1.01)
    True
    """
    if not {"posterior", "sample_stats"} <= set(getattr(idata, "children", ())):
        raise ValueError("convergence needs the result of fit, with its sampler's statistics.")
    table = {}
    for name, draws in _judged(idata["posterior"].to_dataset()):
        worst = _shortlist(draws)
        if worst.size:
            # One chain is compared with itself, in halves.
            chains = (
                worst
                if len(worst) > 1
                else worst[0, : worst.shape[1] // 2 * 2].reshape(2, -1, worst.shape[2])
            )
            axes = {"chain_axis": 0, "draw_axis": 1}
            with np.errstate(divide="ignore", invalid="ignore"):  # chains that never moved
                r_hat, ess = array_stats.rhat(chains, **axes), array_stats.ess(worst, **axes)
            table[name] = r_hat.max(), ess.min()
    result = pd.DataFrame.from_dict(table, orient="index", columns=["r_hat", "ess_bulk"])
    result.attrs["divergences"] = int(idata["sample_stats"]["diverging"].sum())
    return result.rename_axis("term")


def mixed(table: pd.DataFrame) -> bool:
    """Say whether every R-hat and effective sample size is good."""
    return bool((table["r_hat"] <= MAX_R_HAT).all() and (table["ess_bulk"] >= MIN_ESS).all())


def complaints(table: pd.DataFrame) -> list[str]:
    """Return a sentence or two on each thing that is wrong."""
    found = []
    r_hat, ess = table["r_hat"].fillna(np.inf), table["ess_bulk"].fillna(0)
    if r_hat.max() > MAX_R_HAT:
        found.append(
            f"The chains disagree about {r_hat.idxmax()} (R-hat {r_hat.max():.3f}; it should be at "
            f"most {MAX_R_HAT}). Run longer, with more tune and draws."
        )
    if ess.min() < MIN_ESS:
        found.append(
            f"The draws of {ess.idxmin()} are worth only {ess.min():.0f} independent ones (ESS; "
            f"{MIN_ESS} are needed for stable intervals). Ask for more draws."
        )
    if divergences := table.attrs["divergences"]:
        found.append(
            f"{divergences} draws diverged, so part of the posterior may have been missed. Raise "
            "target_accept (to 0.99, say), or drop terms that the data cannot inform."
        )
    return found


def _judged(posterior: xr.Dataset) -> Iterator[tuple[str, Array]]:
    for name, variable in posterior.data_vars.items():
        if "obs" in variable.dims or variable.dtype.kind != "f" or str(name).endswith("_raw"):
            continue
        draws = variable.to_numpy()
        if name == "lv_coefs":
            by_species = [
                _shortlist((draws[:, :, j:] @ draws[:, :, j, :, None])[..., 0])
                for j in range(draws.shape[2])
            ]
            yield "lv_coefs × lv_coefsᵀ", np.concatenate(by_species, axis=2)
        elif "factor" not in variable.dims:  # those turn with the loadings
            yield str(name), draws.reshape(*draws.shape[:2], -1)


def _shortlist(draws: Array) -> Array:
    """Drop the constant elements of (chain, draw, element), and all but the worst of many."""
    n_chains, n_draws, size = draws.shape
    if size <= 2 * _SHORTLIST or n_draws < 20:
        return draws[..., np.ptp(draws, axis=(0, 1)) > 0]
    badness = np.empty((4, size))
    for start in range(0, size, 512):
        some = draws[:, : n_draws // 10 * 10, start : start + 512].astype(np.float32)
        # Clipping stands in for ranks, which heavy tails call for.
        some -= some.mean((0, 1))
        limit = 2 * np.abs(some).mean((0, 1))
        some = np.clip(some, -limit, limit)
        for n, values in enumerate((some, np.abs(some))):
            batches = values.reshape(n_chains, 10, -1, values.shape[2]).mean(2)
            halves = batches.reshape(n_chains, 2, 5, -1).mean(2)
            spread = values.var((0, 1)) + 1e-30
            badness[2 * n : 2 * n + 2, start : start + 512] = [
                means.var((0, 1)) / spread for means in (batches, halves)
            ]
    worst = draws[..., np.unique(np.argsort(-badness)[:, :_SHORTLIST])]
    return worst[..., np.ptp(worst, axis=(0, 1)) > 0]
