"""The tables that the benchmarks fit: public ones from ``PYMC_CRF_DATA``, and simulated ones."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import pymc_crf as crf

HELD_OUT = ("zosterops", "eucalypts", "aravo")


def public_path(name: str) -> Path:
    """Return the path of a file in the folder ``PYMC_CRF_DATA``."""
    if not os.environ.get("PYMC_CRF_DATA"):
        raise SystemExit(f"Set PYMC_CRF_DATA to the folder that holds {name}.")
    return Path(os.environ["PYMC_CRF_DATA"], name)


def read_public(name: str) -> pd.DataFrame:
    """Return a CSV file in that folder."""
    return pd.read_csv(public_path(name))


def zosterops_masked() -> crf.Community:
    """Return the Zosterops birds with cells hidden at random, grouped by capture."""
    return crf.Community(
        read_public("zosterops_masked.csv"), covariates=["prop_zos"], groups="capture"
    )


def held_out(name: str) -> tuple[crf.Community, NDArray]:
    """Return a table with 15% of its cells hidden, and its full records (row, species)."""
    frame, truth = (read_public(f"held_out/{name}{end}.csv") for end in ("", "_truth"))
    covariates = list(frame.columns.drop(truth.columns))
    return crf.Community(frame, list(truth.columns), covariates), truth.to_numpy()


def draw_network(
    eta: NDArray, edges: NDArray, x_edge: NDArray, rng: np.random.Generator, sweeps: int = 200
) -> NDArray:
    """Draw 0/1 records from a Markov network, with a Gibbs chain for each row.

    Parameters
    ----------
    eta : ndarray (row, species)
    edges : ndarray (1 + edge covariate, species, species)
        Symmetric, with a zero diagonal: the edges, then each covariate's slopes.
    x_edge : ndarray (row, 1 + edge covariate)
        Its first column is 1.
    rng : numpy.random.Generator
    sweeps : int
        How often each species is drawn given the others.

    Returns
    -------
    ndarray (row, species)
    """
    y = (rng.logistic(size=eta.shape) < eta).astype(float)
    for _ in range(sweeps):
        for j in range(eta.shape[1]):
            logit = eta[:, j] + np.einsum("ic,ic->i", x_edge, y @ edges[:, j].T)
            y[:, j] = rng.logistic(size=len(y)) < logit
    return y


def simulated(
    n_species: int = 100, n_rows: int = 2000, n_covariates: int = 2, gaps: float = 0.15
) -> crf.Community:
    """Return a table simulated from a sparse network, with a share of its cells hidden at random.

    A species has about three edges, of 0.5 to 1.5 in size, and each covariate shifts a fifth of
    the edges. The network depends on the numbers of species and covariates, not on that of rows.
    """
    rng = np.random.default_rng(1)
    shape = (1 + n_covariates, n_species, n_species)
    present = rng.random(shape) < 0.2
    present[0] = rng.random(shape[1:]) < 3 / n_species
    edges = np.triu(present[0] * present * rng.choice([-1, 1], shape), 1).astype(float)
    edges[0] *= rng.uniform(0.5, 1.5, shape[1:])
    edges[1:] *= 0.5
    fixed = rng.normal(0, 0.5, shape[:2])
    fixed[0] -= 1

    x = np.c_[np.ones(n_rows), rng.normal(size=(n_rows, n_covariates))]
    y = draw_network(x @ fixed, edges + edges.mT, x, rng)
    y[rng.random(y.shape) < gaps] = np.nan
    species = [f"sp{j + 1}" for j in range(n_species)]
    covariates = [f"x{c + 1}" for c in range(n_covariates)]
    frame = pd.DataFrame(np.c_[y, x[:, 1:]], columns=species + covariates)
    return crf.Community(frame, species, covariates, remarks="Simulated data.")
