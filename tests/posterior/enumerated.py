"""Both halves by brute force: the probability of every state, written with none of the package."""

import itertools

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, log_expit, softmax

import pymc_crf as crf

MEAN = np.exp(0.7)
# The Community's options, the family's terms, and a record's law if absent and if present.
FAMILIES = {
    "tests": (
        {"sensitivity": 0.7, "specificity": 0.9},
        {"sensitivity": 0.7, "specificity": 0.9},
        (stats.bernoulli(0.1), stats.bernoulli(0.7)),
    ),
    "binomial": (
        {"family": "binomial", "trials": 3},
        {"detection": 0.4},
        (stats.bernoulli(0), stats.binom(3, 0.4)),
    ),
    "poisson": (
        {"family": "poisson", "offset": 0.2},
        {"alpha_count": 0.5},
        (stats.bernoulli(0), stats.poisson(MEAN)),
    ),
    "negative_binomial": (
        {"family": "negative_binomial"},
        {"alpha_count": 0.7, "dispersion": 1.5},
        (stats.bernoulli(0), stats.nbinom(1.5, 1.5 / (1.5 + MEAN))),
    ),
}


def community(n_species=3, n_rows=12, gaps=0.3, seed=0, **options):
    """Return random records with a covariate `x`, whose mean is 0, and a column `site`."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=(n_rows, n_species)).astype(float)
    y[rng.random(y.shape) < gaps] = np.nan
    frame = pd.DataFrame(y, columns=[f"s{j}" for j in range(n_species)])
    species = list(frame)
    frame["x"], frame["site"] = np.linspace(-1, 1, n_rows), np.arange(n_rows) % 3 * 10 + 10
    return crf.Community(frame, species, **{"covariates": "x", "standardize": False} | options)


def random_terms(n_species, n_factors=2, n_draws=3, spread=1.0, seed=1, shared=False):
    """Return draws for a model with one covariate. If `shared`, the halves have one eta."""
    rng, n_pairs = np.random.default_rng(seed), n_species * (n_species - 1) // 2
    shapes = {
        "alpha": (n_species,),
        "beta_x_dir": (1, n_species),
        "beta_cooccur": (n_pairs,),
        "beta_x_ind": (1, n_pairs),
        "lv_coefs": (n_species, n_factors),
    }
    if not shared:
        shapes |= {"alpha_marginal": (n_species,), "beta_x_dir_marginal": (1, n_species)}
    return {
        name: rng.normal(size=shape) * 0.7 + spread * 0.7 * rng.normal(size=(n_draws, *shape))
        for name, shape in shapes.items()
        if all(shape)
    }


def states(n_species):
    return np.array(list(itertools.product([0.0, 1.0], repeat=n_species)))


def normal_grid(n_dims, per_dim=41):
    points, weights = np.polynomial.hermite_e.hermegauss(per_dim)
    index = np.array(list(itertools.product(range(per_dim), repeat=n_dims)), int)
    return points[index], (weights / weights.sum())[index].prod(1)


def eta(terms, d, x, source):
    end = "_marginal" if source == "factors" and "alpha_marginal" in terms else ""
    return terms[f"alpha{end}"][d] + x * terms[f"beta_x_dir{end}"][d, 0]


def theta(terms, d, x):
    n = terms["alpha"].shape[1]
    upper = np.zeros((n, n))
    if n > 1:
        upper[np.triu_indices(n, 1)] = terms["beta_cooccur"][d] + x * terms["beta_x_ind"][d, 0]
    return upper + upper.T


def state_chances(terms, d, x, source, shift=0.0):
    """Return the probability of each of `states` in draw `d`, with `shift` added to eta."""
    field = eta(terms, d, x, source) + shift
    y = states(len(field))
    if source == "network":
        return softmax(y @ field + ((y @ theta(terms, d, x)) * y).sum(1) / 2)
    loadings = terms["lv_coefs"][d] if "lv_coefs" in terms else np.zeros((len(field), 0))
    nodes, weights = normal_grid(loadings.shape[1])
    logit = field + nodes @ loadings.T
    return np.exp(y @ log_expit(logit).T + (1 - y) @ log_expit(-logit).T) @ weights


def agreeing(record):
    """Return 1 for each state that agrees with a row of 0, 1 and NaN."""
    return ((states(len(record)) == record) | np.isnan(record)).all(1).astype(float)


def given(terms, x, source, weights):
    """Return each state's probability (draw, state), given its weight from the records."""
    joint = np.array([state_chances(terms, d, x, source) for d in range(len(terms["alpha"]))])
    return joint * weights / (joint * weights).sum(1, keepdims=True)


def conditionals(terms, d, x, y):
    """Return each cell's probability given the rest of its row, for complete rows `y`."""
    chance = expit(eta(terms, d, x, "network") + y @ theta(terms, d, x))
    return np.where(y == 1, chance, 1 - chance)


def clark_weights(terms, d, x, record):
    """Return each state's weight in Clark's joint term for one row."""
    cells = conditionals(terms, d, x, states(len(record)))[:, ~np.isnan(record)]
    return state_chances(terms, d, x, "factors") * cells.prod(1) * agreeing(record)


def rows(data):
    return zip(data.frame["x"], data.y, strict=True)


def family_table(name, n_rows=12):
    """Return a table of one of `FAMILIES`, and that family's terms for both halves."""
    options, values, _ = FAMILIES[name]
    data = community(3, n_rows, **options)
    data = data if name == "tests" else data.with_records(data.y * [1, 2, 3])
    return data, {key + end: value for key, value in values.items() for end in ("", "_marginal")}


def record_weights(name, record):
    """Return the probability of a row's records in each state."""
    if_absent, if_present = FAMILIES[name][2]
    cells = np.where(states(len(record)) == 1, if_present.pmf(record), if_absent.pmf(record))
    return cells[:, ~np.isnan(record)].prod(1)
