"""Predict new rows from their covariates and from whichever species were recorded in them."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from ..data.messages import name_rows
from ..model.spec import Source
from ..numerics.compiled import Array
from ..numerics.rows import Variants, stacked
from ..numerics.threads import available_cores
from .choices import species_positions
from .conditioning import Conditioned
from .draws import Draws
from .fitted import Fitted
from .intervals import Interval
from .parallel import bounded_map
from .stacking import Blend

#: Draws × rows × species in a chunk, and the most chunks that wait in an executor.
_CHUNK_SIZE, _IN_FLIGHT = 8_000_000, 64
#: One draw's working arrays can take as much memory as the results of this many.
_LEAST_DRAWS = 400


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
    interval, draws = Interval.of(ci_prob, ci_kind), Draws(fitted, fitted.thinned(n_samples))
    # Then the weight is a rule, and there is nothing to learn.
    ruled = source is None and fitted.spec.likelihood != "exact" and np.isnan(y).all()
    blend = Blend.of(fitted, "factors" if ruled else source)
    predictor = Predictor(draws, blend, interval, sets)

    width = sum(predictor.widths.values())
    step = max(1, _CHUNK_SIZE // (max(len(draws), _LEAST_DRAWS) * width))
    chunks = [np.arange(start, min(start + step, len(y))) for start in range(0, len(y), step)]
    tasks = (Variants.plain(design.take(rows), y[rows]) for rows in chunks)
    summary = np.empty((3, len(y), width))
    with nullcontext(executor) if executor else ThreadPoolExecutor(available_cores()) as pool:
        parts = bounded_map(pool, predictor, tasks, _IN_FLIGHT)
        for rows, part in zip(chunks, parts, strict=True):
            summary[:, rows] = part
    if (failed := np.isnan(summary[0]).any(1)).any():
        raise ValueError(
            f"In {name_rows(new.index, failed)} of new, the covariates are so far outside the "
            "fitted ones that the odds overflow. Check their units."
        )

    if not draws.family.direct:  # the mean record is unknown where its offset or trials are
        blank = data.schema.observation.blanks(new, data.schema.spelling)
        summary[..., -len(data.species) :][:, blank] = np.nan

    arrays = predictor.named(summary) | {"network_weight": ("obs", blend.weights(y)["network"])}
    result = fitted.labelled(arrays, new.index.to_flat_index().to_numpy(), source=blend.label)
    if sets:
        labels = [" & ".join(data.species[j] for j in js) for js in sets]
        result = result.assign_coords(combination=labels)
    return result.assign_attrs(interval._asdict())


def _positions(species: list[str], names: Sequence[str]) -> list[int]:
    if isinstance(names, str) or not len(names):
        raise ValueError(f"together takes sets of species, as in [('A', 'B')], not {names!r}.")
    return species_positions(species, names, "together")


@dataclass(frozen=True, eq=False)
class Predictor:
    """Summarises a chunk of rows. A row's answer does not depend on the other rows."""

    draws: Draws
    blend: Blend
    interval: Interval
    sets: list[list[int]]

    @property
    def widths(self) -> dict[str, int]:
        """The quantities, which lie side by side, and the number of columns of each."""
        n_species = len(self.draws.prevalence)
        return {
            "probability": n_species,
            "richness": 1,
            "joint": len(self.sets),
            "expected": 0 if self.draws.family.direct else n_species,
        }

    def __call__(self, rows: Variants) -> Array:
        """Return the mean and the interval's two ends, each as rows by the quantities' columns."""
        n_draws, weights = len(self.draws), self.blend.weights(rows.y)
        mean = np.zeros((len(rows.y), sum(self.widths.values())))
        samples = np.empty((n_draws, *mean.shape), np.float32)
        # The interval is that of the mixture. Each sample comes from one half and one variant,
        # which evenly spread numbers pick in due proportion.
        for_half, for_variant = np.outer(np.sqrt([5, 2]), np.arange(1, n_draws + 1)) % 1
        for source, used in _parts(rows.y, weights):
            half, total = Conditioned(self.draws, source, rows.select(used)), 0.0
            from_network = for_half[:, None] < weights["network"][used]
            for d, mine in enumerate(from_network == (source == "network")):
                values, shares = self._quantities(half, d)
                total += half.rows.average(values, shares)
                samples[d, used[mine]] = values[half.rows.choose(shares, for_variant[d])[mine]]
            mean[used] += weights[source][used, None] * total / n_draws

        chances = mean[:, : rows.y.shape[1]]
        chances.clip(0, 1, out=chances)
        if self.draws.family.direct:  # rounding must not touch the records
            np.copyto(chances, rows.y, where=~np.isnan(rows.y))
        return np.stack([mean, *self.interval.bounds(samples)])

    def _quantities(self, half: Conditioned, d: int) -> tuple[Array, Array]:
        """Return the quantities of each variant in one draw, and its share of its row."""
        chances, shares = half.chances(d)
        columns = [chances, chances.sum(1), *(half.all_present(d, chances, js) for js in self.sets)]
        if not self.draws.family.direct:
            columns.append(half.expected_records(d, chances))
        return np.column_stack(columns), shares

    def named(self, summary: Array) -> dict[str, tuple]:
        """Split a summary into variables with their dims."""
        arrays: dict[str, tuple] = {}
        parts = np.split(summary, np.cumsum(list(self.widths.values()))[:-1], axis=2)
        for name, part in zip(self.widths, parts, strict=True):
            stem = "" if name == "probability" else f"{name}_"
            dims = ("obs", "combination" if name == "joint" else "species")
            for label, values in zip((name, f"{stem}lower", f"{stem}upper"), part, strict=True):
                if values.size:
                    arrays[label] = ("obs", values[:, 0]) if name == "richness" else (dims, values)
        return arrays


def _parts(y: Array, weights: dict[Source, Array]) -> Iterator[tuple[Source, Array]]:
    """Yield each half with rows that use it. Blank rows go apart, as they have a faster rule."""
    blank = np.isnan(y).all(1)
    for source, weight in weights.items():
        for kind in (blank, ~blank):
            if (used := np.flatnonzero(kind & (weight > 0))).size:
                yield source, used
