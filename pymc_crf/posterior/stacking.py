"""Learn how far to trust each half, from records that are left out of the fit."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pandas as pd
import xarray as xr

from ..model.spec import Source, Spec
from ..numerics.compiled import Array
from ..numerics.rows import Variants
from .conditioning import Conditioned
from .draws import Draws
from .fitted import Fitted

_N_DRAWS, _MAX_CASES, _MAX_CELLS = 100, 2000, 4000
#: Leaving cells out by importance sampling is trusted while this share of the draws still counts.
_MIN_EFFECTIVE_SHARE = 0.15
_REMEMBERED = 16
_learnt: dict[bytes, pd.DataFrame] = {}


def half_weights(idata: xr.DataTree) -> pd.DataFrame:
    """Return the weights with which `impute` and `predict` average the two halves.

    Records are hidden, and each half predicts them from the rest of their row, with ``LV``
    integrated out and the draws reweighted as if the fit had not seen them. The weight maximises
    the log score of the average, under a Beta(2, 2) prior.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.

    Returns
    -------
    pandas.DataFrame
        By ``n_given``, the mean number of other species given: the ``network`` and ``factors``
        weights, each half's log loss on the hidden records, and their number. Weights between the
        rows are interpolated. A row with no hidden records is a rule: without an exact network,
        predictions from no species use the factors alone.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.half_weights(idata).index.tolist()
    [0.0, 3.0]
    """
    return learn_weights(Fitted.of(idata)).copy()


@dataclass(frozen=True)
class Blend:
    """The network's weight as a function of the number of species given."""

    n_given: Array
    network: Array
    label: str

    @classmethod
    def of(cls, fitted: Fitted, source: str | None) -> "Blend":
        """Return the learnt weights, or all the weight on ``source``."""
        if source is None and _combines(fitted.spec):
            table = learn_weights(fitted)
            return cls(table.index.to_numpy(), table["network"].to_numpy(), "combined")
        only = fitted.source(source)
        return cls(np.zeros(1), np.array([float(only == "network")]), only)

    def weights(self, y: Array) -> dict[Source, Array]:
        """Return each half's weight for each row of records."""
        network = np.interp((~np.isnan(y)).sum(1), self.n_given, self.network)
        return {"network": network, "factors": 1 - network}


def _combines(spec: Spec) -> bool:
    """Say whether there are two models to average; with one species they are the same."""
    return spec.likelihood != "clark" and spec.n_species > 1


def learn_weights(fitted: Fitted) -> pd.DataFrame:
    """Return `half_weights`' table, remembered for the last few fits."""
    spec, draws = fitted.spec, Draws(fitted, fitted.thinned(_N_DRAWS))
    arrays = (spec.data.y, *vars(spec.data.design()).values())
    hashes = (sha256(np.ascontiguousarray(array)).digest() for array in arrays)
    key = b"".join([spec.likelihood.encode(), draws.digest(), *hashes])
    if (table := _learnt.get(key)) is None:
        if len(_learnt) >= _REMEMBERED:
            _learnt.clear()
        table = _learnt[key] = _learn(spec, draws)
    return table


def _learn(spec: Spec, draws: Draws) -> pd.DataFrame:
    exact, few = spec.likelihood == "exact", 1 + spec.n_species // 20
    table = {0.0: {"network": exact * (0.5 if _combines(spec) else 1.0), "n_hidden": 0}}
    # How many of a row's records to hide at once: all, half, and few.
    sizes = [spec.n_species] * exact + [spec.n_species // 2] * (spec.n_species > 6) + [few]
    for size in sizes if _combines(spec) else []:
        rows, hidden = _cases(spec.data.y, size, keep_one=size < spec.n_species)
        if not len(rows):
            continue
        y = np.where(hidden, np.nan, spec.data.y[rows])
        full, rest = spec.variants.select(rows), spec.variants.select(rows, y)
        (network, first), (factors, second) = (
            _left_out(draws, source, full, rest, hidden) for source in ("network", "factors")
        )
        if min(first, second) >= _MIN_EFFECTIVE_SHARE or size == few:
            table[float((~np.isnan(y)).sum(1).mean().round(1))] = {
                "network": _best_weight(network, factors),
                "log_loss_network": -np.log(network).mean(),
                "log_loss_factors": -np.log(factors).mean(),
                "n_hidden": len(network),
            }
    result = pd.DataFrame.from_dict(table, orient="index").sort_index().rename_axis("n_given")
    result["factors"] = 1 - result["network"]
    return result.reindex(
        columns=["network", "factors", "log_loss_network", "log_loss_factors", "n_hidden"]
    )


def _cases(y: Array, size: int, keep_one: bool) -> tuple[Array, Array]:
    """Split rows' records into sets of up to ``size`` to hide; return their rows and masks."""
    rng = np.random.default_rng(0)
    usable = np.flatnonzero((~np.isnan(y)).sum(1) > keep_one)
    usable = rng.permutation(usable)[:_MAX_CASES]
    seen = ~np.isnan(y[usable])
    n_seen = seen.sum(1, keepdims=True)
    n_sets = np.maximum(-(-n_seen // size), 1 + keep_one)
    member = np.where(seen, rng.random(seen.shape), 2).argsort(1).argsort(1) % n_sets
    number, row = np.nonzero(np.arange(n_sets.max(initial=0))[:, None] < n_sets.T)
    keep = slice(min(_MAX_CASES, -(-_MAX_CELLS // size)))
    row, number = row[keep], number[keep]
    return usable[row], seen[row] & (member[row] == number[:, None])


def _left_out(
    draws: Draws, source: Source, full: Variants, rest: Variants, hidden: Array
) -> tuple[Array, float]:
    """Return the probability of each hidden record, and the median share of draws that count."""
    with_them, without = Conditioned(draws, source, full), Conditioned(draws, source, rest)

    def score(d: int) -> tuple[Array, Array]:
        logp, chances, shares = without.scored_chances(d)
        records = without.record_chances(d, chances, with_them.half.family)
        return logp - with_them.log_likelihood(d), without.rows.average(records, shares)[hidden]

    log_ratios, scores = map(np.array, zip(*without.each_draw(score), strict=True))

    # Truncated importance sampling (Ionides 2008).
    ratios = np.exp(log_ratios - log_ratios.max(0))
    effective = ratios.mean(0) ** 2 / (ratios**2).mean(0)
    ratios = np.minimum(ratios, ratios.mean(0) * np.sqrt(len(draws)))[:, np.nonzero(hidden)[0]]
    return np.maximum((ratios * scores).sum(0) / ratios.sum(0), 1e-300), float(np.median(effective))


def _best_weight(network: Array, factors: Array) -> float:
    grid = np.linspace(0.01, 0.99, 99)
    score = np.log(np.outer(grid, network) + np.outer(1 - grid, factors)).sum(1)
    return float(grid[np.argmax(score + np.log(grid * (1 - grid)))].round(2))
