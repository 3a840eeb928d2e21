"""Likelihoods written from their definitions. They take complex terms, for exact derivatives."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import comb, loggamma

import pymc_crf as crf
from pymc_crf.model.blocks import blocks
from pymc_crf.model.spec import Spec
from pymc_crf.model.terms import Layout, linear_map

SHARES = ("detection", "sensitivity", "specificity")


def table(n_species=3, n_rows=14, gaps=0.25, seed=0, top=1, **options):
    """Return random records up to `top`, with two covariates, two groupings and repeated rows."""
    rng = np.random.default_rng(seed)
    y = rng.integers(top + 1, size=(n_rows, n_species)) * (rng.random((n_rows, n_species)) < 0.8)
    frame = pd.DataFrame(np.where(rng.random(y.shape) < gaps, np.nan, y))
    species = frame.columns = [f"s{j}" for j in range(n_species)]
    frame["u"], frame["v"] = np.resize([-1.0, 0.3, 2.0], n_rows), np.resize([0.0, 1.5], n_rows)
    frame["site"], frame["year"] = np.resize(list("abc"), n_rows), np.resize([1, 2], n_rows)
    frame["effort"] = rng.normal(0, 0.3, n_rows)
    defaults = {"covariates": ["u", "v"], "groups": ["site", "year"]}
    return crf.Community(frame, species, **defaults | options)


def block_of(data, likelihood, source="network", n_factors="auto"):
    parts = blocks(Spec.resolve(data, likelihood, n_factors))
    return next(block for block in parts if source in block.sources)


def random_terms(block, seed=0, spread=1.0):
    rng, terms = np.random.default_rng(seed), {}
    for name, term in block.terms.items():
        if name.startswith(SHARES) and term.stored:
            terms[name] = rng.uniform(0.6, 0.95, term.shape)
        elif name.startswith("dispersion"):
            terms[name] = rng.uniform(0.5, 4, term.shape)
        elif term.stored or name == "LV":
            terms[name] = rng.normal(0, 0.3 if "count" in name else spread, term.shape)
    return terms


def ours(block, terms):
    """Return the package's term for each row, and the gradient of their sum by term."""
    given, arrays = Layout(block.terms[name] for name in terms), Layout(block.arrays)
    matrix = linear_map(block.arrays, given, block.terms)
    coefs = arrays.views(matrix @ np.concatenate([*(np.ravel(v) for v in terms.values()), [1.0]]))
    gradient = np.zeros(arrays.size)
    total, rows = block.likelihood(coefs, arrays.views(gradient)), block.likelihood.mix(coefs)[0]
    np.testing.assert_allclose(rows.sum(), total, rtol=1e-9)
    return rows, given.views((matrix.T @ gradient)[:-1])


def slope(function, terms, direction):
    """Return the derivative of the summed rows along a direction, by a complex step."""
    return function({n: v + 1e-30j * direction[n] for n, v in terms.items()}).sum().imag / 1e-30


def linear(data, terms, intercept, slopes, end):
    x = data.frame[data.covariate_names]
    total = terms[intercept] + ((x - x.mean()) / x.std()).to_numpy() @ terms.get(
        slopes, np.zeros((0, len(data.species)))
    )
    for column in ("site", "year"):
        codes = pd.factorize(data.frame[column], sort=True)[0]
        if f"beta_{column}{end}" in terms:
            total = total + terms[f"beta_{column}{end}"][codes, None]
        if f"beta_{column}_species{end}" in terms:
            total = total + terms[f"beta_{column}_species{end}"][codes]
    return total


def eta(data, terms, end=""):
    return linear(data, terms, f"alpha{end}", f"beta_x_dir{end}", end)


def theta(data, terms):
    n, x = len(data.species), data.frame[data.edge_covariate_names]
    upper = np.zeros((len(data), n, n), complex)
    if n > 1:
        slopes = ((x - x.mean()) / x.std()).to_numpy() @ terms["beta_x_ind"]
        upper[:, *np.triu_indices(n, 1)] = terms["beta_cooccur"] + slopes
    return upper + upper.transpose(0, 2, 1)


def states(data):
    return np.array(list(itertools.product([0, 1], repeat=len(data.species))))


def record_chances(data, terms, end=""):
    """Return the probability of each row's records in each state (row, state)."""
    y = np.nan_to_num(data.y)
    absent, present = 1.0 * (y == 0), y
    if f"sensitivity{end}" in terms:
        true, false = terms[f"sensitivity{end}"], 1 - terms[f"specificity{end}"]
        absent, present = np.where(y, false, 1 - false), np.where(y, true, 1 - true)
    elif data.family == "binomial":
        n, p = data.design().trials, terms[f"detection{end}"]
        present = comb(n, y) * p**y * (1 - p) ** (n - y)
    elif data.family != "bernoulli":
        line = linear(data, terms, f"alpha_count{end}", f"beta_x_count{end}", f"_count{end}")
        mean = np.exp(line + data.frame[["effort"]].to_numpy())
        present = np.exp(y * np.log(mean) - mean - loggamma(y + 1))
        if data.family == "negative_binomial":
            r = terms[f"dispersion{end}"]
            ways = np.exp(loggamma(y + r) - loggamma(r) - loggamma(y + 1))
            present = ways * (r / (r + mean)) ** r * (mean / (r + mean)) ** y
    cells = np.where(states(data), present[:, None], absent[:, None])
    return np.where(np.isnan(data.y)[:, None], 1, cells).prod(2)


def network(data, terms):
    y = states(data)
    weights = np.exp(
        eta(data, terms) @ y.T + np.einsum("sj,ijk,sk->is", y, theta(data, terms), y) / 2
    )
    return np.log((weights * record_chances(data, terms)).sum(1) / weights.sum(1))


def _bernoulli(logit, y):
    return 1 / (1 + np.exp((1 - 2 * y) * logit))


def factor_chances(data, terms, end):
    """Return each state's probability (row, state), given LV or on a fine grid of it."""
    loadings = terms.get("lv_coefs", np.zeros((len(data.species), 0)))
    if "LV" in terms:
        nodes, weights = terms["LV"][:, None], np.ones(1)
    else:
        grid = itertools.product(np.linspace(-6, 6, 37), repeat=loadings.shape[1])
        nodes = np.array([list(grid)])
        weights = np.exp(-(nodes[0] ** 2).sum(1) / 2)
    logit = eta(data, terms, end)[:, None] + nodes @ loadings.T
    return _bernoulli(logit[:, None], states(data)[:, None]).prod(3) @ weights / weights.sum()


def factors(data, terms):
    end = "_marginal"
    return np.log((factor_chances(data, terms, end) * record_chances(data, terms, end)).sum(1))


def conditionals(data, terms):
    """Return each cell's probability given the rest of its state (row, state, species)."""
    y = states(data)
    return _bernoulli(eta(data, terms)[:, None] + y @ theta(data, terms), y)


def clark(data, terms):
    recorded = np.where(np.isnan(data.y)[:, None], 1, conditionals(data, terms)).prod(2)
    joint = factor_chances(data, terms, "") * recorded
    return np.log((joint * record_chances(data, terms)).sum(1))


def true_conditionals(data, terms):
    """Return the sum of each recorded cell's log probability given its row's other records."""
    total = 0
    for j, name in enumerate(data.species):
        without = crf.Community(data.frame.assign(**{name: np.nan}), data.species, ["u", "v"], None)
        total += np.where(np.isnan(data.y[:, j]), 0, network(data, terms) - network(without, terms))
    return total
