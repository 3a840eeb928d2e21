"""Predict new rows from their covariates and from whichever species were recorded in them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from ..numerics.compiled import Array
from ..numerics.covariate_gaps import stacked
from ..numerics.rows import Variants
from ..numerics.threads import available_cores
from .conditioning import Conditioned
from .draws import Draws
from .fitted import Fitted
from .intervals import Interval
from .stacking import Blend

#: Draws × rows × species in a chunk, and the most chunks that wait in an executor.
_CHUNK_SIZE, _IN_FLIGHT = 8_000_000, 64


def predict(
    idata: xr.DataTree,
    new: pd.DataFrame,
    *,
    together: Iterable[Sequence[str]] = (),
    source: str | None = None,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    n_samples: int = 400,
    executor: Executor | None = None,
) -> xr.Dataset:
    """Return the chance that each species is present in new rows.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    new : pandas.DataFrame
        The covariates, in your units; columns match by name. Species columns are optional, and
        their records are conditioned on. A group that the fit has not seen, or a missing group
        column, means a new group, whose effect is integrated over.
    together : iterable of sequences of str
        Sets of species, such as ``[("A", "B")]``, for the chance that all are present at once.
    source : {"network", "factors"}, optional
        The half to use. By default both, weighted as `half_weights` shows.
    ci_prob, ci_kind : optional
        The interval, as in ArviZ. For a new group it includes how groups differ.
    n_samples : int
        How many posterior draws to use.
    executor : concurrent.futures.Executor, optional
        Runs the chunks of rows; by default, a thread for each core.

    Returns
    -------
    xarray.Dataset
        ``probability``, ``lower`` and ``upper`` (obs, species); the expected number of species
        ``richness`` (obs); with ``together``, ``joint`` (obs, combination); and for counts and
        imperfect tests the mean record, ``expected`` (obs, species). The last three have
        ``_lower`` and ``_upper`` too. ``network_weight`` (obs) is the network half's share.

    Examples
    --------
    >>> import pandas as pd
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> new = pd.DataFrame({"env": [0.0, 0.0], "sp1": [0, 1]})
    >>> chance = crf.predict(idata, new)["probability"].sel(species="sp2")
    >>> bool(chance[1] > chance[0])
    True
    """
    fitted = Fitted.of(idata)
    data = fitted.spec.data
    if not isinstance(new, pd.DataFrame):
        raise TypeError(
            f"new must be a DataFrame, not {type(new).__name__}. For a Community, pass its .frame."
        )
    if not len(new):
        raise ValueError("new has no rows.")
    sets = [_positions(data.species, names) for names in together]
    design, y = stacked(data, data.design(new)), data.records(new)
    draws = Draws(fitted, fitted.thinned(n_samples))
    blank = source is None and fitted.spec.likelihood != "exact" and np.isnan(y).all()
    blend = Blend.of(fitted, "factors" if blank else source)
    predictor = Predictor(draws, blend, Interval.of(ci_prob, ci_kind), sets)

    step = max(1, _CHUNK_SIZE // (len(draws) * (y.shape[1] + len(sets))))
    chunks = [np.arange(start, min(start + step, len(y))) for start in range(0, len(y), step)]
    tasks = (Variants.plain(design.take(rows), y[rows]) for rows in chunks)
    arrays: dict[str, Array] = {}
    with nullcontext(executor) if executor else ThreadPoolExecutor(available_cores()) as pool:
        for rows, part in zip(chunks, _bounded_map(pool, predictor, tasks), strict=True):
            for name, values in part.items():
                if name not in arrays:
                    arrays[name] = np.empty((len(y), *values.shape[1:]))
                arrays[name][rows] = values

    if (failed := np.flatnonzero(np.isnan(arrays["richness"]))).size:
        raise ValueError(
            f"Row {new.index[failed[0]]!r} of new has covariates so far outside the fitted ones "
            "that its odds overflow. Check their units."
        )
    columns = {"joint": ("combination",), "richness": ()}
    labelled = {
        name.removeprefix("probability_"): (
            ("obs", *columns.get(name.split("_")[0], ("species",))),
            values,
        )
        for name, values in arrays.items()
    }
    labelled["network_weight"] = (("obs",), blend.weights(y)["network"])
    result = fitted.labelled(labelled, new.index.to_flat_index().to_numpy(), source=blend.label)
    if sets:
        result = result.assign_coords(
            combination=[" & ".join(data.species[j] for j in js) for js in sets]
        )
    return result.assign_attrs(predictor.interval._asdict())


def _positions(species: list[str], names: Sequence[str]) -> list[int]:
    if isinstance(names, str) or not len(names):
        raise ValueError(f"together takes sets of species, as in [('A', 'B')], not {names!r}.")
    if unknown := [name for name in names if name not in species]:
        raise ValueError(f"together names {unknown}, which are not among the species {species}.")
    return [species.index(name) for name in dict.fromkeys(names)]


def _bounded_map[T, R](
    pool: Executor, function: Callable[[T], R], tasks: Iterable[T]
) -> Iterator[R]:
    waiting: deque[Future[R]] = deque()
    for task in tasks:
        waiting.append(pool.submit(function, task))
        if len(waiting) >= _IN_FLIGHT:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


@dataclass(frozen=True, eq=False)
class Predictor:
    """Summarises a chunk of rows. A row's answer does not depend on the other rows."""

    draws: Draws
    blend: Blend
    interval: Interval
    sets: list[list[int]]

    def __call__(self, rows: Variants) -> dict[str, Array]:
        """Return each quantity's mean and interval."""
        means: dict[str, Array] = {}
        samples: dict[str, Array] = {}
        n_rows, n_draws = len(rows.y), len(self.draws)
        # The interval is that of the mixture: each draw comes from one half, in due proportion.
        turns = (np.arange(n_draws) * (np.sqrt(5) - 1) / 2 + 0.5) % 1
        start = np.zeros(n_rows)
        for source, weight in self.blend.weights(rows.y).items():
            used = np.flatnonzero(weight)
            if not len(used):
                continue
            half, share = Conditioned(self.draws, source, rows.select(used)), weight[used]
            where = slice(None) if len(used) == n_rows else used
            totals: dict[str, Array] = {}
            for d in range(n_draws):
                chances, shares = half.chances(d)
                chosen = (
                    half.rows.choose(shares, (d * np.sqrt(2) + 0.5) % 1)
                    if half.rows.mixed
                    else slice(None)
                )
                mine = where if not start.any() else (turns[d] >= start)[used]
                for name, values in self._quantities(half, d, chances).items():
                    if name not in samples:
                        samples[name] = np.empty((n_draws, n_rows, values.shape[1]), np.float32)
                        means[name] = np.zeros((n_rows, values.shape[1]))
                    totals[name] = totals.get(name, 0.0) + half.rows.average(values, shares)
                    if mine is where:
                        samples[name][d, where] = values[chosen]
                    else:
                        samples[name][d, used[mine]] = values[chosen][mine]
            for name, total in totals.items():
                means[name][used] += total * share[:, None] / n_draws
            start += weight

        means["probability"] = means["probability"].clip(0, 1)
        if self.draws.family.direct:
            means["probability"] = np.where(np.isnan(rows.y), means["probability"], rows.y)
        means["richness"], samples["richness"] = (
            means["probability"].sum(1),
            samples["probability"].sum(2),
        )
        result = dict(means)
        for name, values in samples.items():
            result[f"{name}_lower"], result[f"{name}_upper"] = self.interval.bounds(values)
        return result

    def _quantities(self, half: Conditioned, d: int, chances: Array) -> dict[str, Array]:
        quantities = {"probability": chances}
        if not self.draws.family.direct:
            quantities["expected"] = half.expected_records(d, chances)
        if self.sets:
            quantities["joint"] = np.column_stack(
                [_all_present(half, d, chances, js) for js in self.sets]
            )
        return quantities


def _all_present(half: Conditioned, d: int, chances: Array, species: list[int]) -> Array:
    """Return the chance that all of some species are present, by the chain rule."""
    joint = chances[:, species[0]]
    for n in range(1, len(species)):
        joint = (
            joint * half.half.chances(half.coefs(d), d, species[:n])[half.rows.distinct, species[n]]
        )
    return joint
