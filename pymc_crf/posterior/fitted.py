"""Read a result: its table, its model and its draws."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import xarray as xr

from ..model.spec import Source, Spec
from ..numerics.compiled import Array
from ..sampling.result import read_spec


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model with draws of its terms, each with the dims (chain, draw, ...)."""

    spec: Spec
    posterior: xr.Dataset

    @classmethod
    def of(cls, idata: xr.DataTree) -> Self:
        """Read a result's posterior or, if it has only that, its prior."""
        spec = read_spec(idata)
        draws = idata["posterior" if "posterior" in idata else "prior"].to_dataset()
        # Terms are read by position, so a reordered dim would put values under the wrong names.
        for dim, labels in spec.coords.items():
            if dim in draws.dims and not np.array_equal(draws[dim], labels):
                raise ValueError(
                    f"These draws were subset or reordered along {dim!r}. Pass the whole result, "
                    "and select from the summary."
                )
        return cls(spec, draws)

    def __len__(self) -> int:
        return self.posterior.sizes["chain"] * self.posterior.sizes["draw"]

    def samples(self, name: str) -> Array:
        """Return a term's draws with the chains end to end."""
        draws = self.posterior[name].transpose("chain", "draw", ...).to_numpy()
        return draws.reshape(len(self), *draws.shape[2:])

    def thinned(self, n_samples: int) -> Array:
        """Return the positions of up to ``n_samples`` evenly spaced draws."""
        if not isinstance(n_samples, int | np.integer) or n_samples < 1:
            raise ValueError(
                f"The number of draws must be a whole number from 1 up, not {n_samples!r}."
            )
        return np.linspace(0, len(self), min(n_samples, len(self)), endpoint=False).astype(int)

    def source(self, asked: str | None) -> Source:
        """Return the half to use for whole rows: by default the network, if it is exact."""
        if asked not in (None, "network", "factors"):
            raise ValueError(f"source must be 'network' or 'factors', not {asked!r}.")
        return cast(Source, asked or ("network" if self.spec.likelihood == "exact" else "factors"))

    def labelled(self, arrays: Mapping[str, tuple], obs: Array, **attrs: str) -> xr.Dataset:
        """Return a Dataset over some rows and the species."""
        return xr.Dataset(arrays, {"obs": obs, "species": self.spec.data.species}, attrs)
