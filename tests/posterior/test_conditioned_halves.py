"""Each half, given some records, against enumeration and Monte Carlo."""

import enumerated as brute
import numpy as np
import pytest
import xarray as xr
from scipy.special import expit, log_expit, logsumexp, softmax
from support import constructed

import pymc_crf as crf
from pymc_crf.numerics.halves import Network
from pymc_crf.posterior import conditioning
from pymc_crf.posterior.conditioning import Conditioned, replicates
from pymc_crf.posterior.draws import Draws
from pymc_crf.posterior.fitted import Fitted


def conditioned(data, terms, source, likelihood="auto"):
    n_draws, _, n_factors = terms["lv_coefs"].shape
    fitted = Fitted.of(constructed(data, likelihood, n_factors, n_draws, **terms))
    return Conditioned(Draws(fitted, np.arange(n_draws)), source, fitted.spec.variants)


@pytest.mark.parametrize(
    ("source", "n_species", "n_factors", "tolerance"),
    [("network", 6, 1, 1e-12), ("factors", 4, 1, 1e-5), ("factors", 6, 2, 1e-3)],
)
def test_chances_and_likelihood_equal_enumeration(source, n_species, n_factors, tolerance):
    data, terms = brute.community(n_species), brute.random_terms(n_species, n_factors)
    half = conditioned(data, terms, source)
    for d in range(3):
        joint = np.array(
            [
                brute.state_chances(terms, d, x, source) * brute.agreeing(y)
                for x, y in brute.rows(data)
            ]
        )
        chances = joint @ brute.states(n_species) / joint.sum(1, keepdims=True)
        np.testing.assert_allclose(half.chances(d)[0], chances, atol=tolerance)
        np.testing.assert_allclose(half.log_likelihood(d), np.log(joint.sum(1)), atol=5 * tolerance)


def test_gibbs_chances_average_to_the_exact_ones():
    data, terms = brute.community(8, gaps=0.7), brute.random_terms(8, n_draws=1)
    exact = conditioned(data, terms, "network")
    gibbs = Network(exact.rows, exact.draws.family, max_exact=0)
    runs = np.array([gibbs.chances(exact.coefs(0), seed) for seed in range(400)])
    assert runs.std(0).max() > 0.01
    np.testing.assert_allclose(runs.mean(0), exact.half.chances(exact.coefs(0), 0), atol=0.015)


@pytest.mark.parametrize("edge", [0.0, 0.15, 0.5, 1.0])
def test_gibbs_sampling_does_not_stop_before_it_has_mixed(edge):
    # Equal edges pull together, so a chain that starts empty is slow to fill. Half the states
    # mirror the other half, which makes every chance one half.
    data = brute.community(7, 2).with_records(np.full((2, 7), np.nan))
    terms = {"alpha": -3 * edge, "beta_cooccur": edge, "lv_coefs": np.zeros((1, 7, 1))}
    table = conditioned(data, terms, "network")
    gibbs, coefs = Network(table.rows, table.draws.family, max_exact=0), table.coefs(0)
    drawn = gibbs.complete(coefs, np.zeros(10_000, int), np.random.default_rng(0))
    chances = [gibbs.chances(coefs, seed)[0] for seed in range(4000)]
    np.testing.assert_allclose([drawn.mean(), np.mean(chances)], 0.5, atol=0.015)


@pytest.mark.filterwarnings("ignore:Pareto k is above")
def test_threads_change_no_answer(monkeypatch):
    data, terms = brute.community(15, 10, gaps=0.8), brute.random_terms(15, 3, 30, spread=0.2)
    idata = constructed(data, "pseudo", 3, 30, **terms)

    def answers():
        filled = [crf.impute(idata, source=s)["probability"] for s in ("network", "factors")]
        return xr.Dataset(dict(zip("abc", [*filled, crf.loo(idata).elpd_i], strict=True)))

    in_turn = answers()
    monkeypatch.setattr(conditioning, "_CELLS_FOR_THREADS", 0)
    xr.testing.assert_identical(answers(), in_turn)


@pytest.mark.parametrize("method", ["exact", "gibbs", "factors"])
@pytest.mark.parametrize("record", [[1, np.nan, np.nan, 0, np.nan], [np.nan] * 5])
def test_draws_have_the_enumerated_distribution(method, record):
    data, terms = brute.community(5, 2), brute.random_terms(5, n_draws=1)
    data, source = data.with_records(np.tile(record, (2, 1))), method.replace("exact", "network")
    source = source.replace("gibbs", "network")
    table = conditioned(data, terms, source)
    half = Network(table.rows, table.draws.family, max_exact=0) if method == "gibbs" else table.half
    index = np.repeat(table.rows.distinct[0], 8000)
    drawn = half.complete(table.coefs(0), index, np.random.default_rng(0))
    shares = np.bincount((drawn @ 2 ** np.arange(5)[::-1]).astype(int), minlength=32) / 8000
    expected = brute.given(terms, -1.0, source, brute.agreeing(np.array(record)))[0]
    assert (np.abs(shares - expected) <= 4 * np.sqrt(expected / 8000)).all()


@pytest.mark.parametrize("source", ["network", "factors"])
def test_replicates_ignore_the_records(source):
    data, terms = brute.community(3, 4, gaps=0), brute.random_terms(3, n_draws=1)
    fitted = Fitted.of(constructed(data, n_draws=2000, **terms))
    mean = np.mean(list(replicates(fitted, source, 2000, np.random.default_rng(0))), axis=0)
    expected = [brute.state_chances(terms, 0, x, source) @ brute.states(3) for x in data.frame["x"]]
    np.testing.assert_allclose(mean, expected, atol=0.04)


def factor_errors(n_species, n_factors, n_nodes=2**16):
    """Return the errors in the gaps' chances and the rows' log-likelihoods, over 40 seeds."""
    rng, terms = np.random.default_rng(2), brute.random_terms(n_species, n_factors, 1, spread=0)
    data, loadings = brute.community(n_species, 6), terms["lv_coefs"][0]
    fields = np.array([brute.eta(terms, 0, x, "factors") for x in data.frame["x"]])
    drawn = rng.random(fields.shape) < expit(fields + rng.normal(size=(6, n_factors)) @ loadings.T)
    data = data.with_records(np.where(np.isnan(data.y), np.nan, drawn))
    half, pulls = conditioned(data, terms, "factors"), rng.normal(size=(n_nodes, n_factors))
    pulls, chances, logp = pulls @ loadings.T, [], []
    for field, y in zip(fields, data.y, strict=True):
        seen = ~np.isnan(y)
        log_mass = log_expit((field + pulls)[:, seen] * (2 * y[seen] - 1)).sum(1)
        chances.append(softmax(log_mass) @ expit(field + pulls))
        logp.append(logsumexp(log_mass) - np.log(n_nodes))
    coefs, order = half.coefs(0), half.rows.distinct
    ours = np.mean([half.factors.chances(coefs, seed)[order] for seed in range(40)], axis=0)
    our_logp = np.array([half.factors.log_likelihood(coefs, seed)[order] for seed in range(40)])
    return (ours - chances)[np.isnan(data.y)], our_logp - logp


@pytest.mark.parametrize(
    ("n_species", "n_factors"), [(30, 1), (30, 2), (4, 3), (6, 6), (20, 4), (20, 6)]
)
def test_adapted_factor_rule_agrees_with_monte_carlo(n_species, n_factors):
    chances, logp = factor_errors(n_species, n_factors)
    assert np.abs(chances).max() < 0.02
    assert np.abs(logp.mean(0)).max() < 0.08
