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


@dataclass(frozen=True)
class Settings:
    """How to run the chains. Each makes ``draws * thin`` draws and keeps ``draws``."""

    draws: int
    tune: int
    chains: int
    cores: int
    target_accept: float
    nuts_sampler: str
    progressbar: bool
    thin: int = 1
    attempt: int = 0

    @property
    def length(self) -> int:
        """The iterations in one chain."""
        return self.tune + self.draws * self.thin


def stored_dtype(size: int) -> np.dtype:
    """Return the type in which to keep draws of this many numbers: single precision for many."""
    return np.dtype(np.float64 if size <= 2000 else np.float32)
