from functools import partial

import brute_force as bf
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

import pymc_crf as crf

COUNTS = {"top": 6, "offset": "effort", "count_groups": "site"}
FAMILIES = {
    "bernoulli": {},
    "poisson": {"family": "poisson", **COUNTS},
    "negative_binomial": {"family": "negative_binomial", **COUNTS},
    "binomial": {"family": "binomial", "top": 3, "trials": 4},
    "imperfect": {"sensitivity": (8, 2), "specificity": (20, 1)},
}


def assert_matches(block, reference, tolerance, seed=0, spread=1.0):
    terms = bf.random_terms(block, seed, spread)
    rows, gradient = bf.ours(block, terms)
    reference = partial(reference, block.spec.data)
    assert_allclose(rows, reference(terms).real, atol=tolerance, rtol=0)
    rng = np.random.default_rng(seed)
    for name, value in terms.items():
        direction = dict.fromkeys(terms, 0.0) | {name: rng.normal(size=value.shape)}
        ours = (gradient[name] * direction[name]).sum()
        assert_allclose(
            ours, bf.slope(reference, terms, direction), atol=20 * tolerance, err_msg=name
        )


@given(st.integers(1, 10), st.sampled_from([0, 0.2, 0.6]), st.integers(0, 999), st.floats(0.1, 3))
def test_exact_equals_brute_force(n_species, gaps, seed, spread):
    block = bf.block_of(bf.table(n_species, gaps=gaps, seed=seed), "exact")
    assert_matches(block, bf.network, 1e-9, seed, spread)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("n_species", [1, 4])
def test_each_family_equals_brute_force(family, n_species):
    assert_matches(bf.block_of(bf.table(n_species, **FAMILIES[family]), "exact"), bf.network, 1e-9)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("n_factors", "tolerance"), [(0, 1e-5), (1, 1e-4), (2, 1e-3), (3, 1e-5)])
def test_factor_half_equals_brute_force(family, n_factors, tolerance):
    block = bf.block_of(bf.table(3, **FAMILIES[family]), "exact", "factors", n_factors)
    assert_matches(block, bf.factors, tolerance)


def test_quadrature_stays_close_at_the_most_species_and_large_loadings():
    block = bf.block_of(bf.table(10, n_rows=3, gaps=0.0, groups=None), "exact", "factors")
    terms = bf.random_terms(block, spread=1.5)
    assert_allclose(bf.ours(block, terms)[0], bf.factors(block.spec.data, terms), atol=0.02)


@pytest.mark.parametrize(("n_factors", "tolerance"), [(2, 2e-3), (3, 1e-5)])
def test_clark_equals_brute_force(n_factors, tolerance):
    block = bf.block_of(bf.table(4), "clark", n_factors=n_factors)
    assert_matches(block, bf.clark, tolerance, spread=0.5)


def test_pseudo_is_half_the_true_conditionals_with_up_to_one_gap_a_row():
    frame = bf.table(5, gaps=0).frame
    for row in range(10):
        frame.iloc[row, row % 5] = np.nan
    block = bf.block_of(crf.Community(frame, list(frame)[:5], ["u", "v"]), "pseudo")
    assert_matches(block, lambda data, terms: bf.true_conditionals(data, terms) / 2, 1e-5)


def test_pseudo_is_near_the_true_conditionals_with_many_gaps():
    block = bf.block_of(bf.table(8, 60, gaps=0.3, groups=None), "pseudo")
    terms = bf.random_terms(block, spread=0.4)
    error = 2 * bf.ours(block, terms)[0] - bf.true_conditionals(block.spec.data, terms).real
    assert np.abs(error).sum() / np.isfinite(block.spec.data.y).sum() < 0.01


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "binomial"])
def test_one_species_is_pymcs_zero_inflated_distribution(family):
    data = bf.table(1, gaps=0, **FAMILIES[family])
    block = bf.block_of(data, "auto")
    terms = bf.random_terms(block)
    psi = expit(bf.eta(data, terms))
    if family == "binomial":
        law = pm.ZeroInflatedBinomial.dist(psi, n=4, p=terms["detection"])
    else:
        line = bf.linear(data, terms, "alpha_count", "beta_x_count", "_count")
        mu = np.exp(line + data.frame[["effort"]].to_numpy())
        law = (
            pm.ZeroInflatedPoisson.dist(psi, mu)
            if family == "poisson"
            else pm.ZeroInflatedNegativeBinomial.dist(psi, mu=mu, alpha=terms["dispersion"])
        )
    expected = pm.logp(law, data.y.astype(int)).eval(mode="FAST_COMPILE")
    assert_allclose(bf.ours(block, terms)[0], expected[:, 0], atol=1e-9)


@pytest.mark.parametrize("source", ["network", "factors"])
def test_a_gap_is_the_sum_over_its_completions(source):
    y = np.array([[1, np.nan, 0], [1, 0, 0], [1, 1, 0], [np.nan] * 3])
    block = bf.block_of(crf.Community(y), "exact", source)
    gap, absent, present, blank = bf.ours(block, bf.random_terms(block))[0]
    assert gap == pytest.approx(np.logaddexp(absent, present), abs=1e-6)
    assert blank == pytest.approx(0, abs=1e-6)


def test_every_spelling_of_a_gap_has_the_same_density():
    values, gaps = np.array([[1, 0], [0, 1], [1, 1]]), np.array([[0, 1], [0, 0], [1, 0]], bool)
    tables = [np.ma.masked_array(np.where(gaps, under, values), gaps) for under in (0, 1)]
    tables += [
        pd.DataFrame(np.where(gaps, gap, values.astype(object))) for gap in (np.nan, None, pd.NA)
    ]
    tables.append(pd.DataFrame(values, dtype="Int64").mask(gaps))
    parts = [bf.block_of(crf.Community(table), "exact") for table in tables]
    found = [bf.ours(block, bf.random_terms(block))[0] for block in parts]
    assert_allclose(found, [found[0]] * len(found), rtol=0)


def test_exact_survives_extreme_log_odds():
    block = bf.block_of(bf.table(4, groups=None), "exact")
    rows, gradient = bf.ours(block, bf.random_terms(block, spread=30))
    assert np.isfinite(rows).all()
    assert (rows < 1e-9).all()
    assert all(np.isfinite(value).all() for value in gradient.values())
