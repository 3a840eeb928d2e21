"""Tables simulated from known sparse networks, which owe nothing to the package's priors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

import pymc_crf as crf

from .tables import draw_network

SENSITIVITY = 0.7


@dataclass(frozen=True)
class Scenario:
    """What to simulate, and which likelihood to fit to how many tables."""

    n_species: int
    n_rows: int
    n_tables: int
    likelihood: str = "auto"
    gaps: str = "none"  # or "random", "by covariate", "in covariate"
    grouped: bool = False
    records: str = "bernoulli"  # a family, or "test declared", "test ignored"

    def __str__(self) -> str:
        details = [f"{self.n_species} species × {self.n_rows} rows", self.likelihood]
        details += [f"gaps {self.gaps}"] * (self.gaps != "none") + ["groups of 4"] * self.grouped
        return ", ".join(details + [self.records] * (self.records != "bernoulli"))


def simulate(scenario: Scenario, seed: int) -> tuple[crf.Community, dict[str, NDArray]]:
    """Return a table and the true values of its terms, on the scale that the model reports.

    A species has about three edges, of 0.5 to 2 in size, and a third of the edges change along
    the covariate by 0.3 to 0.8 per sd. A third of the main effects are zero.
    """
    rng, n, size = np.random.default_rng(seed), scenario.n_rows, scenario.n_species
    j, k = np.triu_indices(size, 1)
    signs = rng.choice([-1, 1], (2, len(j))) * (rng.random(len(j)) < min(0.5, 3 / (size - 1)))
    pairs = signs * [
        rng.uniform(0.5, 2, len(j)),
        rng.uniform(0.3, 0.8, len(j)) * (rng.random(len(j)) < 1 / 3),
    ]
    edges = np.zeros((2, size, size))
    edges[:, j, k] = edges[:, k, j] = pairs
    alpha = rng.normal(-0.6, 0.7, size) - 0.35 * edges[0].sum(0)
    fixed = np.stack([alpha, rng.normal(0, 0.6, size) * (rng.random(size) < 2 / 3)])

    x = np.c_[np.ones(n), rng.normal(size=n)]
    eta, site = x @ fixed, np.arange(n) // 4
    truth: dict[str, NDArray] = {}
    if scenario.grouped:
        eta += (rng.normal(size=(n // 4, 1)) + rng.normal(size=(n // 4, size)))[site]
        truth |= {"sigma_site": np.ones(1), "sigma_site_species": np.ones(1)}
    present = draw_network(eta, edges, x, rng)
    y, options, lines, others = _observe(scenario.records, present, x, rng)

    chance = {"random": 0.3, "by covariate": expit(1.5 * x[:, 1:] - 1.2)}.get(scenario.gaps, 0)
    y[rng.random(y.shape) < chance] = np.nan
    species = [f"sp{i}" for i in range(size)]
    frame = pd.DataFrame(y, columns=species).assign(x=x[:, 1], site=site)
    if scenario.gaps == "in covariate":
        frame.loc[rng.random(n) < 0.2, "x"] = np.nan
    data = crf.Community(frame, species, ["x"], "site" if scenario.grouped else None, **options)

    lines |= {("alpha", "beta_x_dir"): fixed, ("beta_cooccur", "beta_x_ind"): pairs}
    for (intercept, slope), line in lines.items():
        truth[intercept] = line[0] + line[1] * frame["x"].mean()
        truth[slope] = line[1] * frame["x"].std()
    return data, truth | others | {"prevalence": present.mean(0)}


def _observe(
    records: str, present: NDArray, x: NDArray, rng: np.random.Generator
) -> tuple[NDArray, dict, dict, dict]:
    """Return the records, the Community's options, and the true lines and other parameters."""
    size = present.shape[1]
    if records == "bernoulli":
        return present.copy(), {}, {}, {}
    if records.startswith("test"):
        options = {"sensitivity": SENSITIVITY} if records == "test declared" else {}
        return present * (rng.random(present.shape) < SENSITIVITY), options, {}, {}
    if records == "binomial":
        detection = rng.uniform(0.3, 0.8, size)
        y = present * rng.binomial(4, detection, present.shape)
        return y, {"family": records, "trials": 4}, {}, {"detection": detection}
    line = np.stack([rng.uniform(0.7, 2, size), rng.normal(0, 0.3, size)])
    mean, others = np.exp(x @ line), {}
    if records == "negative_binomial":
        others["dispersion"] = rng.uniform(1.5, 6, size)
        mean = rng.gamma(others["dispersion"], mean / others["dispersion"])
    return (
        present * rng.poisson(mean),
        {"family": records},
        {("alpha_count", "beta_x_count"): line},
        others,
    )
