"""Different routes to one posterior agree with each other, and with JAGS."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from support import quick_fit

import pymc_crf as crf
from benchmarks import tables
from benchmarks.peers.reference import deviations

TERMS = ["alpha", "beta_x_dir", "beta_cooccur", "beta_x_ind"]
LENGTH = {"draws": 400, "tune": 250}


@pytest.mark.parametrize("table", ["four_species", "zosterops_masked"])
def test_clarks_model_matches_jags(table, request):
    if table == "four_species":
        data = crf.datasets.load_four_species()
    else:
        request.getfixturevalue("public_data")
        data = tables.zosterops_masked()
    idata = crf.fit(data, likelihood="clark", random_seed=1, progressbar=False)
    draws = {name: values.to_numpy() for name, values in idata["posterior"].data_vars.items()}
    found = deviations(draws, table, data.species)
    found = found[found.index.str.match(rf"({'|'.join(TERMS)})\[")]
    assert len(found) == 20
    assert found["mean"].max() <= 0.2 and found["sd"].max() <= 0.15

    # Clark's definition: in each draw, the correlation across rows of the factor term.
    loadings = draws["lv_coefs"][0, :20]
    terms = loadings @ np.random.default_rng(0).normal(size=(2, 200_000))
    ours = crf.latent_correlations(idata, residual=False)[0, :20]
    assert_allclose(ours, [np.corrcoef(term) for term in terms], atol=0.01)


@pytest.fixture(scope="module")
def no_complete_row():
    rng = np.random.default_rng(0)
    x = rng.normal(size=90)
    y = (rng.logistic(size=(90, 3)) < x[:, None] + rng.normal(0, 1.5, (90, 1))).astype(float)
    y[np.arange(90), np.arange(90) % 3] = np.nan
    return crf.Community(pd.DataFrame(y, columns=list("abc")).assign(x=x), covariates=["x"])


def assert_agree(ours, theirs, names):
    """Means and variances agree within four Monte Carlo standard errors, which are small.

    The errors take the spread of single draws from ours, the longer run. A short run that misses
    a heavy tail understates both its variance and that variance's error.
    """
    both = [idata["posterior"].to_dataset()[names] for idata in (ours, theirs)]
    over = "chain", "draw"
    for power in (1, 2):
        first, second = (
            ((draws - both[0].mean(over)) / both[0].std(over)) ** power for draws in both
        )
        sizes = [az.ess(draws, method="mean") for draws in (first, second)]
        error = first.std(over) * np.sqrt(1 / sizes[0] + 1 / sizes[1])
        gap = abs(first.mean(over) - second.mean(over))
        for name in names:
            assert (gap[name] < 4 * error[name]).all(), (name, power)
            assert (error[name] / power < 0.2).all(), name


@pytest.mark.parametrize(
    ("likelihood", "options"),
    [
        ("exact", {"nuts_sampler": "pymc"}),
        ("exact", {"nuts_sampler": "numpyro"}),
        ("pseudo", {"nuts_sampler": "numpyro"}),
        ("clark", {"nuts_sampler": "numpyro"}),
        ("clark", {"marginalize": False, "draws": 2000}),
    ],
    ids=str,
)
def test_samplers_and_forms_agree_without_a_complete_row(no_complete_row, likelihood, options):
    ours = quick_fit(no_complete_row, likelihood=likelihood, draws=2000)
    theirs = quick_fit(no_complete_row, likelihood=likelihood, **LENGTH | options)
    marginal = [] if likelihood == "clark" else ["alpha_marginal", "beta_x_dir_marginal"]
    assert_agree(ours, theirs, TERMS + marginal)
    assert_allclose(*(crf.impute(idata)["probability"] for idata in (ours, theirs)), atol=0.06)


def test_plain_pm_sample_imputes_the_masked_array(no_complete_row):
    model = crf.build_model(no_complete_row)
    sampled = pm.sample(
        **LENGTH, chains=2, cores=1, model=model, random_seed=1, quiet=True,
        compute_convergence_checks=False,
    )  # fmt: skip
    idata, gaps = crf.attach(sampled, model), np.isnan(no_complete_row.y)
    ours = quick_fit(no_complete_row, draws=2000)
    assert_agree(ours, idata, [*TERMS, "alpha_marginal"])

    completed = idata["posterior"]["y_marginal"].mean(("chain", "draw")).to_numpy()
    assert_allclose(completed[~gaps], no_complete_row.y[~gaps])
    summed_out = crf.impute(ours, source="factors")["probability"].to_numpy()
    assert np.abs(completed - summed_out)[gaps].mean() < 0.03
    assert len(crf.edge_table(idata)) == 6


def test_a_users_prior_reaches_the_posterior(no_complete_row):
    priors = {"beta_cooccur": pm.Normal.dist(-3, 0.01)}
    edges = quick_fit(no_complete_row, priors=priors)["posterior"]["beta_cooccur"]
    assert_allclose([edges.mean(), edges.std()], [-3, 0.01], atol=0.003)
