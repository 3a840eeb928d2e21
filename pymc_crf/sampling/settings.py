"""How chains are run, and what is kept of them."""

from dataclasses import dataclass

import numpy as np

#: The sampler statistics that a result keeps: PyMC's name for each, and nutpie's.
STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "lp": "logp",
    "step_size": "step_size",
    "n_steps": "n_steps",
    "tree_depth": "depth",
    "acceptance_rate": "mean_tree_accept",
}
#: Steps are not made smaller once the acceptance rate is above this.
_HIGH_ACCEPT = 0.995


class DivergedError(Exception):
    """A run was given up, to be started again with smaller steps."""


@dataclass(frozen=True)
class Settings:
    """How to run the chains. Each makes ``draws * thin`` draws and keeps ``draws``.

    With ``retry``, a run that fails its checks is followed by another; ``attempt`` counts those.
    """

    draws: int
    tune: int
    chains: int
    cores: int
    target_accept: float
    nuts_sampler: str
    progressbar: bool
    retry: bool = False
    thin: int = 1
    attempt: int = 0

    @property
    def stops_at_divergence(self) -> bool:
        """Whether a divergence after the warm-up raises `DivergedError`."""
        return self.retry and self.target_accept < _HIGH_ACCEPT

    @property
    def length(self) -> int:
        """The iterations in one chain."""
        return self.tune + self.draws * self.thin


def stored_dtype(size: int) -> np.dtype:
    """Return the type in which to keep draws of this many numbers: single precision for many."""
    return np.dtype(np.float64 if size <= 2000 else np.float32)
