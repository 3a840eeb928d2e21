import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from drawn import SPREAD
from support import constructed

import pymc_crf as crf

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def table():
    """Three species. Mass has mean 20 and sd 5; C is never tested in the north."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(60, 3)).astype(float), columns=["A", "B", "C"])
    z = rng.normal(size=60)
    frame["mass"] = 20 + 5 * (z - z.mean()) / z.std(ddof=1)
    frame["site"] = np.repeat(["north", "south"], 30)
    frame.loc[:29, "C"] = frame.loc[[40, 41], "A"] = np.nan
    return frame


@pytest.fixture(scope="session")
def known(table):
    """A result whose terms are spread evenly, 1 either way, around stated values."""
    return constructed(
        crf.Community(table, ["A", "B", "C"], ["mass"], "site"),
        n_draws=len(SPREAD),
        alpha=[-2, 0, 1] + SPREAD[:, None],
        beta_x_dir=[[1, 0, -2]] + SPREAD[:, None, None],
        beta_cooccur=[3, -2, 0] + SPREAD[:, None],
        beta_x_ind=[[0, 2, 0]],
        beta_site=[0.5, -0.5] + SPREAD[:, None],
        beta_site_species=[[1, 2, 3], [4, 5, 6]],
        sigma_site=3,
        sigma_site_species=4,
        lv_coefs=[[2, 0], [2, 0], [-2, 0]],
    )


@pytest.fixture(scope="session")
def large():
    """Eighty species, of which only the pairs (3, 70) and (10, 40) are associated."""
    rng = np.random.default_rng(0)
    names = [f"Species {n}" for n in range(80)]
    frame = pd.DataFrame(rng.integers(2, size=(30, 80)), columns=names).assign(x=np.arange(30))
    edges = np.zeros((80, 80))
    edges[3, 70], edges[10, 40] = 2, -1
    noise = np.linspace(-0.1, 0.1, 10)[:, None]
    return constructed(
        crf.Community(frame, names, ["x"]),
        n_draws=10,
        alpha=np.arange(80) / 40 + noise,
        beta_cooccur=edges[np.triu_indices(80, 1)] + noise,
        lv_coefs=rng.normal(size=(80, 1)),
    )
