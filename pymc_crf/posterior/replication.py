"""Replicate the fitted table, and compare a statistic of the replicates with the data's."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..numerics.compiled import Array
from .conditioning import replicates
from .fitted import Fitted
from .intervals import Interval
from .strata import Strata, share
from .summaries import band

#: The most numbers that the replicates of a check may take.
_MAX_SIZE = 100_000_000
_ORDERS = (np.greater, np.equal, np.less)
_DIMS = ("draw", "species", "species_other", "pair", "richness")
_VARIABLES = ("observed", "replicated", "estimate", "lower", "upper", "p_value", "n")


def replicate_tables(
    idata: xr.DataTree,
    n: int = 5,
    *,
    source: str | None = None,
    random_seed: int | np.random.Generator | None = 0,
) -> xr.Dataset:
    """Draw whole new tables for the fitted rows and groups, with the gaps that the data has.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit` or `sample_prior`.
    n : int
        How many tables. Each comes from another draw, so there are no more than the draws.
    source : {"network", "factors"}, optional
        The half to draw from: by default the network, if it is exact.
    random_seed : int or numpy.random.Generator, default 0

    Returns
    -------
    xarray.Dataset
        ``observed`` (obs, species) and ``replicated`` (draw, obs, species), with NaN for gaps.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.replicate_tables(idata, 3)["replicated"].shape
    (3, 500, 4)
    """
    fitted = Fitted.of(idata)
    data, half = fitted.spec.data, fitted.source(source)
    tables = np.array(list(replicates(fitted, half, n, np.random.default_rng(random_seed))), float)
    tables[:, np.isnan(data.y)] = np.nan
    cells = ("obs", "species")
    arrays = {"observed": (cells, data.y.copy()), "replicated": (("draw", *cells), tables)}
    return fitted.labelled(arrays, data.obs, source=half)


class Check:
    """What every predictive check shares. Its arguments are those of `ppc_prevalence`."""

    def __init__(
        self,
        fitted: Fitted,
        by: Any,
        source: str | None,
        interval: Interval,
        n_samples: int,
        random_seed: int | np.random.Generator | None,
    ) -> None:
        self.fitted, self.data, self.interval = fitted, fitted.spec.data, interval
        if isinstance(by, str) and by in self.data.species:
            raise ValueError(
                f"by={by!r} is a species, which each replicate draws anew. To check how species "
                "occur together, use ppc_coinfection."
            )
        self.strata = Strata.of(self.data, by, _DIMS + _VARIABLES)
        self.seen = ~np.isnan(self.data.y)
        self.source, self._n_samples = fitted.source(source), len(fitted.thinned(n_samples))
        self._rng = np.random.default_rng(random_seed)

    def run(
        self, name: str, statistic: Callable[[Array], Array], n: Array, dim: Mapping[str, Any]
    ) -> xr.Dataset:
        """Compare a statistic, (stratum, ``dim``), that rests on ``n`` rows.

        The statistic reads records whose gaps are 0, and is NaN where it does not exist.
        """
        observed = statistic(np.nan_to_num(self.data.y))
        if self._n_samples * observed.size > _MAX_SIZE:
            raise ValueError(
                f"This check has {observed.size:,} statistics, too many to keep for "
                f"{self._n_samples:,} replicates. Lower n_samples, or use a by= with fewer levels."
            )
        replicated = np.empty((self._n_samples, *observed.shape))
        for d, table in enumerate(self._tables()):
            replicated[d] = statistic(table)

        coords = {self.strata.name or "": self.strata.labels, **dim}
        arrays = {"observed": observed, **self._band(replicated)}
        arrays |= {"p_value": _mid_p(observed, replicated), "n": n.astype(int)}
        result = xr.Dataset(
            {key: (list(coords), values) for key, values in arrays.items()},
            coords,
            {"statistic": name, "source": self.source, **self.interval._asdict()},
        ).assign(replicated=(["draw", *coords], replicated))
        return result.squeeze("", drop=True) if self.strata.name is None else result

    def _tables(self) -> Iterator[Array]:
        for table in replicates(self.fitted, self.source, self._n_samples, self._rng):
            yield table * self.seen

    def _band(self, replicated: Array) -> dict[str, Array]:
        """Summarise the replicates in which the statistic exists."""
        result, absent = band(replicated, self.interval), np.isnan(replicated)
        for cell in zip(*np.nonzero(absent.any(0) & ~absent.all(0)), strict=True):
            values = replicated[:, *cell][~absent[:, *cell]]
            for name, value in band(values, self.interval).items():
                result[name][cell] = value
        return result


def _mid_p(observed: Array, replicated: Array) -> Array:
    """Return the share of replicates above the data's value, with ties counted as one half."""
    above, tied, below = (compare(replicated, observed).sum(0) for compare in _ORDERS)
    return share(above + tied / 2, above + tied + below)
