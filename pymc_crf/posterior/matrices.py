"""Summaries of species × species draws, and orders of species that show their structure."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.cluster.hierarchy import leaves_list, linkage

from ..numerics.compiled import Array
from .associations import square
from .edges import BASELINE
from .intervals import Interval
from .summaries import summarise

_COLUMNS = ("estimate", "lower", "upper", "p_sign")


class PairSummary(NamedTuple):
    """Symmetric matrices of each pair's estimate, interval and probability of its sign."""

    species: list[str]
    estimate: Array
    lower: Array
    upper: Array
    p_sign: Array
    prior_only: Array
    ci_prob: float

    @classmethod
    def of_draws(cls, draws: xr.DataArray, interval: Interval) -> Self:
        """Summarise (chain, draw, species, species_other)."""
        species = draws["species"].to_numpy().tolist()
        matrices = draws.sel(species_other=species).transpose(..., "species", "species_other")
        by_pair = matrices.to_numpy()[..., *np.triu_indices(len(species), 1)]
        summary = summarise(by_pair.reshape(-1, by_pair.shape[-1]), interval)
        estimate, lower, upper, p_sign = (square(summary[c], len(species)) for c in _COLUMNS)
        return cls(species, estimate, lower, upper, p_sign, p_sign < 0, interval.ci_prob)

    @classmethod
    def of_table(cls, table: pd.DataFrame, term: str = BASELINE) -> Self:
        """Read one term of `edge_table`. A pair that has no row is NaN."""
        rows = table[table["term"] == term]
        if rows.empty:
            raise ValueError(
                f"term must be one of {table['term'].unique().tolist()}, not {term!r}."
            )
        ends, species = pd.factorize(rows[["species", "species_other"]].to_numpy().ravel())
        matrices = np.full((len(_COLUMNS) + 1, len(species), len(species)), np.nan)
        values = rows[[*_COLUMNS, "prior_only"]].to_numpy(float).T
        matrices[:, ends[::2], ends[1::2]] = matrices[:, ends[1::2], ends[::2]] = values
        estimate, lower, upper, p_sign, prior_only = matrices
        return cls(
            list(species), estimate, lower, upper, p_sign, prior_only == 1, table.attrs["ci_prob"]
        )

    def take(self, positions: Array | list[int]) -> Self:
        """Return some of the species, in that order."""
        cells = np.ix_(positions, positions)
        matrices = {name: getattr(self, name)[cells] for name in (*_COLUMNS, "prior_only")}
        return self._replace(species=[self.species[n] for n in positions], **matrices)


def clustered(matrix: Array) -> Array:
    """Order the species so that those with high values between them stand together."""
    values = np.nan_to_num(matrix[np.triu_indices(len(matrix), 1)])
    if not values.any():
        return np.arange(len(matrix))
    return leaves_list(linkage(values.max() - values, "average", optimal_ordering=True))


def strongest(draws: xr.DataArray, n: int) -> list[int]:
    """Return the positions of the ``n`` species that the largest mean associations involve."""
    size = abs(draws.mean(["chain", "draw"]).transpose(..., "species", "species_other").to_numpy())
    size = size.reshape(-1, *size.shape[-2:]).max(0)
    np.fill_diagonal(size, 0)
    return sorted(np.argsort(-size.max(1), kind="stable")[:n].tolist())
