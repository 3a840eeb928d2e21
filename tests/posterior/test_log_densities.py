import json

import arviz as az
import enumerated as brute
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats
from support import constructed

import pymc_crf as crf

# ArviZ's power-scaling reads DataTree.ds, which xarray deprecates.
pytestmark = pytest.mark.filterwarnings("ignore:DataTree.ds is deprecated")


def positive_draws(data, likelihood="auto", **values):
    rng = np.random.default_rng(0)
    shapes = {
        name: term.shape[1:] for name, term in constructed(data, likelihood).posterior.items()
    }
    drawn = {name: rng.uniform(0.6, 0.9, shape) for name, shape in shapes.items()}
    return constructed(data, likelihood, **drawn | values)


@pytest.mark.parametrize(
    ("source", "names"),
    [
        (None, "sigma_cooccur sigma_x_ind mu_alpha sigma_alpha sigma_x_dir"),
        ("factors", "sigma_lv mu_alpha_marginal sigma_alpha_marginal sigma_x_dir_marginal"),
    ],
)
def test_the_priors_are_the_models_own_at_the_top_level(source, names):
    data = brute.community()
    idata, model = positive_draws(data), crf.build_model(data, marginalize=True)
    result = crf.log_densities(idata, source=source)
    assert set(result["log_prior"].data_vars) == set(names.split())
    for name in names.split():
        logp = pm.logp(model[name], idata.posterior[name][0, 2].to_numpy()).sum()
        assert result["log_prior"][name][0, 2] == pytest.approx(logp.eval(mode="FAST_COMPILE"))
    assert ("alpha" in result["posterior"]) == (source is None)
    assert ("alpha_marginal" in result["posterior"]) == (source == "factors")


@pytest.mark.parametrize("likelihood", ["exact", "pseudo", "clark"])
def test_the_likelihood_is_the_fitted_one(likelihood):
    data = brute.community(gaps=0 if likelihood == "pseudo" else 0.3)
    terms = brute.random_terms(3, shared=likelihood == "clark")
    term = {
        "exact": lambda d, x, y: brute.state_chances(terms, d, x, "network") @ brute.agreeing(y),
        "pseudo": lambda d, x, y: np.sqrt(brute.conditionals(terms, d, x, y).prod()),
        "clark": lambda d, x, y: brute.clark_weights(terms, d, x, y).sum(),
    }[likelihood]
    expected = [sum(np.log(term(d, x, y)) for x, y in brute.rows(data)) for d in range(3)]
    result = crf.log_densities(constructed(data, likelihood, n_draws=3, **terms))
    np.testing.assert_allclose(result["log_likelihood"]["ys"][0], expected, atol=5e-3)


def test_priors_that_are_stored_inside_another_term():
    data = brute.community(sensitivity={"s0": 0.8, "s2": (8, 2)})
    idata = positive_draws(data, specificity=1.0)
    result = crf.log_densities(idata)
    expected = stats.beta(8, 2).logpdf(idata.posterior["sensitivity"][..., 2])
    np.testing.assert_allclose(result["log_prior"]["sensitivity"], expected)
    assert "specificity" not in result["log_prior"] and "specificity" not in result["posterior"]

    idata = positive_draws(brute.community(2), "clark")
    loadings = idata.posterior["lv_coefs"][0, :, :, 0]
    expected = stats.truncnorm([0, -1], 1).logpdf(loadings).sum(1)
    np.testing.assert_allclose(crf.log_densities(idata)["log_prior"]["lv_coefs"][0], expected)


def test_a_users_prior_replaces_the_default_in_its_own_half():
    idata = positive_draws(brute.community())
    own = idata.posterior.to_dataset()[["sigma_cooccur", "sigma_lv"]]
    idata["log_prior"], idata.attrs["custom_priors"] = own, json.dumps(list(own))
    log_prior = crf.log_densities(idata)["log_prior"]
    np.testing.assert_array_equal(log_prior["sigma_cooccur"], own["sigma_cooccur"])
    assert "sigma_lv" not in log_prior and "sigma_alpha" in log_prior


def test_psense_runs_on_a_reopened_fit(zosterops_fit, tmp_path):
    zosterops_fit.to_netcdf(tmp_path / "fit.nc")
    with xr.open_datatree(tmp_path / "fit.nc") as idata:
        table = az.psense_summary(crf.log_densities(idata), var_names=["alpha", "sigma_cooccur"])
    # Six edges say little about their scale, and hundreds of birds say much about an intercept.
    assert table.loc["sigma_cooccur", "prior"] > 0.1
    assert table.loc["sigma_cooccur", "prior"] > table["prior"].filter(like="alpha").max()
    assert (table["likelihood"] > 0).all()
    assert "log_likelihood" not in zosterops_fit
