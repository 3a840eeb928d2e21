"""The kernels agree with plain arithmetic where tables span several vectors, chunks or groups."""

import brute_force as bf
import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import comb, logsumexp
from test_likelihoods import assert_matches

import pymc_crf as crf
from pymc_crf.numerics.compiled import exp
from pymc_crf.numerics.lanes import lanes


@numba.njit
def exp_in_place(values):
    vectors = lanes(values)
    for i in range(len(vectors)):
        vectors[i] = exp(vectors[i])


@pytest.mark.parametrize(
    ("dtype", "limit", "rtol"), [(np.float32, 5, 5e-7), (np.float32, 80, 6e-6), (float, 700, 2e-13)]
)
def test_exp_of_vectors(dtype, limit, rtol):
    x = np.linspace(-limit, limit, 16_000, dtype=dtype)
    found = x.copy()
    exp_in_place(found)
    assert_allclose(found, np.exp(x.astype(float)), rtol=rtol)


@pytest.mark.parametrize("dtype", [np.float32, float])
def test_exp_stays_finite_and_passes_nan_on(dtype):
    found = np.resize(np.array([-np.inf, np.inf, np.nan], dtype), 16)
    exp_in_place(found)
    assert 0 < found[0] < 1e-34 and 1e34 < found[1] < np.inf and np.isnan(found[2])


def distinct_rows(n_species, n_rows, gaps, **options):
    frame = bf.table(n_species, n_rows, gaps).frame.assign(u=np.linspace(-1, 2, n_rows))
    return crf.Community(frame, list(frame)[:n_species], ["u", "v"], **options)


@pytest.mark.parametrize("n_species", [7, 8, 9, 10])
def test_exact_with_more_distinct_rows_than_lanes(n_species):
    data = distinct_rows(n_species, 19, 0.2, groups="site")
    assert_matches(bf.block_of(data, "exact"), bf.network, 1e-9)


def test_exact_in_thirds_survives_large_log_odds():
    block = bf.block_of(distinct_rows(9, 10, 0.2), "exact")
    terms = bf.random_terms(block)
    terms["alpha"] = np.resize([150.0, -150.0, 30.0], 9)
    assert_allclose(bf.ours(block, terms)[0], bf.network(block.spec.data, terms).real, 0, 1e-9)


@pytest.mark.parametrize(("alpha", "edge"), [(0, 11), (100, -100)])
def test_exact_in_thirds_survives_large_edges(alpha, edge):
    y = np.tri(13, 12, -1)
    block = bf.block_of(crf.Community(y), "exact")
    rows, gradient = bf.ours(
        block, {"alpha": np.full(12, alpha), "beta_cooccur": np.full(66, edge)}
    )
    # All species are alike, so a state's weight depends on its richness alone.
    n = np.arange(13)
    log_weights = alpha * n + edge * comb(n, 2)
    assert_allclose(rows, log_weights - logsumexp(log_weights, b=comb(12, n)), atol=1e-9)
    assert np.isfinite(gradient["beta_cooccur"]).all()


def test_a_row_of_very_unlikely_records_keeps_its_score():
    block = bf.block_of(crf.Community(np.r_[np.zeros((1, 40)), np.ones((1, 40))]), "pseudo")
    rows, _ = bf.ours(block, {"alpha": np.full(40, 70.0), "beta_cooccur": np.zeros(780)})
    assert_allclose(rows, [-40 * 70 / 2, 0], atol=1e-3)


def conditionals_beside_one_gap(data, terms):
    """Each record's chance given its row, from the weights of the four states that matter."""
    eta, theta = bf.eta(data, terms), bf.theta(data, terms)

    def weight(y):
        both = [np.nan_to_num(y, nan=value) for value in (0, 1)]
        return sum(np.exp((s * (eta + (theta @ s[..., None])[..., 0] / 2)).sum(1)) for s in both)

    total = 0
    for j in range(len(data.species)):
        flipped = data.y.copy()
        flipped[:, j] = 1 - flipped[:, j]
        chance = weight(data.y) / (weight(data.y) + weight(flipped))
        total += np.where(np.isnan(data.y[:, j]), 0, np.log(chance))
    return total / 2


@pytest.mark.parametrize("n_species", [16, 37])
def test_pseudo_across_vectors(n_species):
    frame = distinct_rows(n_species, 24, 0).frame
    for row in range(20):
        frame.iloc[row, 7 * row % n_species] = np.nan
    block = bf.block_of(crf.Community(frame, list(frame)[:n_species], ["u", "v"]), "pseudo")
    assert_matches(block, conditionals_beside_one_gap, 2e-5, spread=0.3)


def test_sampled_factors_across_vectors_and_chunks():
    def bernoulli(data, terms):
        logit = bf.eta(data, terms, "_marginal") + terms["LV"] @ terms["lv_coefs"].T
        cells = -np.log(1 + np.exp((1 - 2 * np.nan_to_num(data.y)) * logit))
        return np.where(np.isnan(data.y), 0, cells).sum(1)

    block = bf.block_of(distinct_rows(37, 400, 0.2, groups="site"), "pseudo", "factors")
    assert_matches(block, bernoulli, 1e-4)
