"""Fill the gaps of the table that was fitted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..data.community import Community
from ..numerics.compiled import Array
from ..numerics.covariate_gaps import covariate_variants
from .conditioning import ClarkConditioned, Conditioned
from .draws import Draws
from .fitted import Fitted
from .stacking import Blend

_CELLS = ("obs", "species")


def impute(
    idata: xr.DataTree,
    *,
    n_draws: int = 0,
    source: str | None = None,
    n_samples: int = 400,
    random_seed: int | np.random.Generator | None = None,
) -> xr.Dataset:
    """Return the chance that each species is present in each row, given all that was recorded.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    n_draws : int
        How many completed tables to draw, for multiple imputation.
    source : {"network", "factors"}, optional
        The half to use. By default both, weighted as `half_weights` shows; under "clark", that
        model's own posterior of the gaps.
    n_samples : int
        How many posterior draws the probabilities average over.
    random_seed : int or numpy.random.Generator, optional
        For the completed tables. The probabilities are the same in every call.

    Returns
    -------
    xarray.Dataset
        - ``probability`` (obs, species). Recorded 0s and 1s stay as they were, unless the tests
          are imperfect or the records are counts: then a negative may hide a presence.
        - ``extrapolated`` (obs, species): the species was never recorded in the cell's group or
          category, or the row has no record at all.
        - ``observed`` (obs, species), the records, and ``network_weight`` (obs).
        - With ``n_draws``: ``completed`` (draw, obs, species), the records with their gaps filled,
          and ``present`` where that differs from presence.
        - With gaps in numeric covariates: ``covariate_mean`` and ``covariate_sd``
          (obs, covariate) in your units and, with ``n_draws``, ``covariate_completed``.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.simulate_zosterops(), random_seed=1, progressbar=False)
    >>> crf.impute(idata, n_draws=5, random_seed=1)["completed"].shape
    (5, 449, 4)
    """
    if not isinstance(n_draws, int | np.integer) or n_draws < 0:
        raise ValueError(f"n_draws must be a whole number from 0 up, not {n_draws!r}.")
    fitted = Fitted.of(idata)
    data, gaps = fitted.spec.data, Gaps(fitted, source)
    probability, covariates = gaps.means(n_samples)
    arrays = {
        "probability": (_CELLS, probability),
        "extrapolated": (_CELLS, extrapolated(data)),
        "observed": (_CELLS, data.y.copy()),
        "network_weight": ("obs", gaps.blend.weights(data.y)["network"]),
    }
    names = list(gaps.covariates.columns)
    if names:
        arrays["covariate_mean"] = (("obs", "covariate"), covariates[0])
        arrays["covariate_sd"] = (("obs", "covariate"), covariates[1])
    if n_draws:
        dtype = np.int8 if data.family == "bernoulli" else np.int64
        tables = [
            (table.present.astype(np.int8), table.records.astype(dtype), table.covariates)
            for table in gaps.completed(n_draws, np.random.default_rng(random_seed))
        ]
        present, records, values = (np.stack(part) for part in zip(*tables, strict=True))
        arrays["completed"] = (("draw", *_CELLS), records)
        if not fitted.spec.family.direct:
            arrays["present"] = (("draw", *_CELLS), present)
        if names:
            arrays["covariate_completed"] = (("draw", "obs", "covariate"), values)
    result = fitted.labelled(arrays, data.obs, source=gaps.label)
    return result.assign_coords(covariate=names) if names else result


def extrapolated(data: Community) -> Array:
    """Mark the cells that no record of their species in a like row, or of their row, informs."""
    seen = pd.DataFrame(~np.isnan(data.y))
    spelling = data.schema.spelling
    partitions = [np.zeros(len(data)), *data.design().groups.T, *data.design().count_groups.T]
    partitions += [
        spelling.level_codes(data.frame[name], levels) for name, levels in data.levels.items()
    ]
    untested = [~seen.groupby(codes).transform("any").to_numpy() for codes in partitions]
    return np.any(untested, axis=0) | ~seen.to_numpy().any(1, keepdims=True)


class Completed(NamedTuple):
    """One completed table: presence, the records with gaps filled, and the gappy covariates."""

    present: Array
    records: Array
    covariates: Array


class Gaps:
    """Whatever a fitted table leaves in doubt."""

    def __init__(self, fitted: Fitted, source: str | None) -> None:
        self.fitted, data = fitted, fitted.spec.data
        variants, self.covariates = covariate_variants(data)
        self._starts = np.searchsorted(variants.source, np.arange(len(data) + 1))
        doubtful = np.isnan(data.y).any(1) | (np.diff(self._starts) > 1)
        self.rows = np.flatnonzero(doubtful | (not fitted.spec.family.direct))
        self._variants = variants.select(self.rows)
        self._values = self.covariates.to_numpy(float)[np.isin(variants.source, self.rows)]
        self._jointly = source is None and fitted.spec.likelihood == "clark"
        self.blend = Blend.of(fitted, source if len(self.rows) else fitted.source(source))
        self.label = "combined" if self._jointly else self.blend.label

    def _halves(self, draws: Draws) -> list[tuple[Conditioned, Array, Array]]:
        """Return each half in use, with its weight in each row and its variants' covariates."""
        if not len(self.rows):
            return []
        if self._jointly:
            joint = ClarkConditioned(draws, self._variants)
            return [(joint, np.ones(len(self.rows)), self._values[joint.origin])]
        weights = self.blend.weights(self.fitted.spec.data.y[self.rows])
        return [
            (Conditioned(draws, source, self._variants), w, self._values)
            for source, w in weights.items()
            if w.any()
        ]

    def _recorded_covariates(self) -> Array:
        return self.covariates.to_numpy(float)[self._starts[:-1]]

    def means(self, n_samples: int) -> tuple[Array, tuple[Array, Array]]:
        """Return the chances of presence, and the gappy covariates' means and sds."""
        y, mean = self.fitted.spec.data.y, self._recorded_covariates()
        probability, sd = y.copy(), np.zeros_like(mean)
        probability[self.rows], (first, second) = self._averages(n_samples, of_records=False)
        if self.fitted.spec.family.direct:
            probability = np.where(np.isnan(y), probability, y)
        mean[self.rows] += first
        sd[self.rows] = np.sqrt(np.maximum(second - first**2, 0))
        return probability, (mean, sd)

    def positive(self, n_samples: int) -> Array:
        """Return the chance that each gap's record would be above 0, and NaN in the other cells."""
        y = self.fitted.spec.data.y
        chances = np.full(y.shape, np.nan)
        chances[self.rows] = self._averages(n_samples, of_records=True)[0]
        return np.where(np.isnan(y), chances, np.nan)

    def _averages(self, n_samples: int, of_records: bool) -> tuple[Array, Array]:
        """Return the doubtful rows' chances, and two moments of their gappy covariates.

        The moments are about `_recorded_covariates`, so a recorded value gets an sd of exactly 0.
        """
        draws = Draws(self.fitted, self.fitted.thinned(n_samples))
        origin = self._recorded_covariates()[self.rows]
        chances = np.zeros((len(self.rows), self.fitted.spec.n_species))
        moments = np.zeros((2, *origin.shape))
        for half, weight, values in self._halves(draws):
            total, total_shares = np.zeros_like(chances), np.zeros(len(values))
            for d, (by_variant, shares) in enumerate(half.each_draw(half.chances)):
                if of_records:
                    by_variant = half.positive_records(d, by_variant)
                total += half.rows.average(by_variant, shares)
                total_shares += shares
            part, shifted = weight[:, None], values - origin[half.rows.source]
            chances += part * total / len(draws)
            moments += [
                part * half.rows.average(shifted**power, total_shares / len(draws))
                for power in (1, 2)
            ]
        return chances.clip(0, 1), moments

    def completed(self, n_draws: int, rng: np.random.Generator) -> Iterator[Completed]:
        """Yield completed tables, each from another posterior draw and, row by row, one half."""
        positions = np.resize(rng.permutation(len(self.fitted)), n_draws)
        halves, y = self._halves(Draws(self.fitted, positions)), self.fitted.spec.data.y
        recorded = self._recorded_covariates()
        for d in range(n_draws):
            table, turn = Completed(y.copy(), y.copy(), recorded.copy()), rng.random(len(self.rows))
            for half, weight, values in halves:
                mine = (turn >= 0) & (turn < weight)
                turn -= weight
                present, records, chosen = half.complete(d, rng, mine)
                rows = self.rows[mine]
                table.present[rows], table.covariates[rows] = present, values[chosen]
                table.records[rows] = np.where(np.isnan(y[rows]), records, y[rows])
            yield table
