"""A simulated table with the shape of the Zosterops study."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .zosterops import SPECIES

if TYPE_CHECKING:
    from ..posterior.simulation import Simulated

_BIRDS = {"A": 174, "B": 120, "C": 90, "D": 65}
_SESSIONS_PER_ISLAND, _NO_SEQUENCE, _NO_SMEAR = 5, 22, 174
_PARAMETERS = {
    "alpha": [-1.28, -1.81, -1.84, -2.69],
    "beta_x_dir": [[0.6, -0.5, 0.0, 0.3]],
    "beta_cooccur": [-2.0, 0.0, 1.2, 0.0, -0.8, 1.4],
    "beta_x_ind": [[0.0, 0.0, 0.0, 0.0, 0.0, 0.6]],
    "beta_island": [0.2, -0.3, 0.3, -0.2],
    "beta_island_species": [
        [0.3, -0.4, -0.5, 0.2],
        [-0.5, 0.6, 0.2, -0.3],
        [0.4, 0.1, 0.6, -0.3],
        [-0.2, -0.3, -0.3, 0.4],
    ],
}


def simulate_zosterops(random_seed: int | np.random.Generator | None = 0) -> "Simulated":
    """Simulate four blood parasites of 449 birds on four islands, from a known network.

    The size, the numbers of gaps (22, 22, 0 and 174, here placed at random) and the expected
    prevalences (0.28, 0.12, 0.20 and 0.16) follow Clark, Wells, Dimitrov & Clegg (2016),
    J. Anim. Ecol. 85:1461. The birds and the parameters are made up. Four pairs are associated,
    and that of Plas and Microfilaria grows with the covariate.

    Parameters
    ----------
    random_seed : int or numpy.random.Generator, default 0
        For the records and the gaps. The parameters, covariate and islands never change.

    Returns
    -------
    Community
        With the covariate ``prop_zos`` (standardised) and the group ``island``. Its ``truth``
        holds the parameters and the ``complete`` table, as `simulate` describes.

    Examples
    --------
    >>> data = simulate_zosterops()
    >>> data.frame[data.species].isna().sum().tolist()
    [22, 22, 0, 174]
    >>> data.truth["beta_cooccur"].values.tolist()
    [-2.0, 0.0, 1.2, 0.0, -0.8, 1.4]
    """
    from ..posterior.simulation import simulate  # numba is slow to import

    rng, birds = np.random.default_rng(random_seed), _birds()
    gaps = np.zeros((len(birds), len(SPECIES)), bool)
    gaps[rng.choice(len(birds), _NO_SEQUENCE, replace=False), :2] = True
    gaps[rng.choice(len(birds), _NO_SMEAR, replace=False), 3] = True
    return simulate(
        birds, _PARAMETERS, species=SPECIES, groups="island", gaps=gaps, random_seed=rng
    )


def _birds() -> pd.DataFrame:
    """Return birds caught in sessions, each with its own host abundance."""
    n_islands = len(_BIRDS)
    island = np.repeat(np.arange(n_islands), list(_BIRDS.values()))
    visit = np.concatenate([np.arange(n) * _SESSIONS_PER_ISLAND // n for n in _BIRDS.values()])
    rank = n_islands * visit + island
    return pd.DataFrame(
        {"prop_zos": (rank - rank.mean()) / rank.std(ddof=1), "island": np.array([*_BIRDS])[island]}
    )
