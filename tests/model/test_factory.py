import brute_force as bf
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import pymc_crf as crf

PYTHON = {"mode": "FAST_COMPILE"}


def point_and_terms(model, seed=0):
    """Return a random point, and the model's named terms there."""
    rng = np.random.default_rng(seed)
    point = {
        value.name: rng.normal(0, 0.5, shape) if value.dtype == "float64" else np.zeros(shape, int)
        for rv, value in model.rvs_to_values.items()
        if rv in model.free_RVs
        for shape in [tuple(rv.shape.eval(**PYTHON))]
    }
    names = [rv.name for rv in model.unobserved_RVs]
    values = model.replace_rvs_by_values([model[name] for name in names])
    function = model.compile_fn(values, inputs=model.value_vars, on_unused_input="ignore", **PYTHON)
    return point, dict(zip(names, function(point), strict=True))


def logp(model, names, point):
    terms = model.logp([model[name] for name in names], sum=False)
    return model.compile_fn(terms, inputs=model.value_vars, on_unused_input="ignore", **PYTHON)(
        point
    )


def test_the_halves_are_the_likelihoods_of_the_named_terms():
    data = bf.table()
    model = crf.build_model(data, marginalize=True)
    point, terms = point_and_terms(model)
    network, factors = logp(model, ["ys", "y_marginal"], point)
    assert_allclose(network, bf.network(data, terms).real, atol=1e-9)
    assert_allclose(factors, bf.factors(data, terms), atol=1e-3)
    assert not model.discrete_value_vars


def test_terms_have_their_dims():
    model = crf.build_model(bf.table())
    assert type(model) is pm.Model
    expected = {
        "alpha": ("species",),
        "beta_x_dir": ("covariate", "species"),
        "beta_cooccur": ("pair",),
        "beta_x_ind": ("edge_covariate", "pair"),
        "lv_coefs": ("species", "factor"),
        "beta_site": ("site",),
        "beta_site_species": ("site", "species"),
        "alpha_marginal": ("species",),
        "ys": ("obs", "species"),
        "y_marginal": ("obs", "species"),
    }
    assert {name: tuple(model.named_vars_to_dims[name]) for name in expected} == expected


@pytest.mark.parametrize("likelihood", ["exact", "clark"])
def test_the_masked_form_sums_to_the_marginalised_one(likelihood):
    frame = bf.table(gaps=0).frame
    frame.iloc[0, 0] = frame.iloc[0, 2] = frame.iloc[5, 1] = np.nan
    data = crf.Community(frame, list(frame)[:3], ["u", "v"], "site")
    masked, summed = (
        crf.build_model(data, likelihood=likelihood, n_factors=3, marginalize=marginalize)
        for marginalize in (False, True)
    )
    point, _ = point_and_terms(masked)
    function = masked.compile_logp(sum=False, **PYTHON)
    filled = [function(point | {"y_marginal_unobserved": y}) for y in bf.states(data)]
    del point["y_marginal_unobserved"]
    expected = sum(map(np.sum, summed.compile_logp(sum=False, **PYTHON)(point)))
    assert logsumexp([sum(map(np.sum, terms)) for terms in filled]) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("likelihood", ["exact", "pseudo", "clark"])
@pytest.mark.parametrize("marginalize", [False, True])
def test_prior_predictive_and_graph(likelihood, marginalize):
    data = bf.table()
    model = crf.build_model(data, likelihood=likelihood, marginalize=marginalize)
    prior = pm.sample_prior_predictive(5, model=model, random_seed=1, compile_kwargs=PYTHON)
    # PyMC files a masked variable under "prior", because part of it is unobserved.
    drawn = prior["prior_predictive" if marginalize else "prior"]["y_marginal"]
    assert drawn.shape == (1, 5, *data.y.shape)
    assert set(np.unique(drawn)) == set(np.unique(prior["prior_predictive"]["ys"])) == {0, 1}
    assert "beta_cooccur -> ys" in pm.model_to_graphviz(model).source


class Wide:
    """Stands for a Prior of pymc-extras."""

    def create_variable(self, name):
        return pm.Normal(name, 0, 3, dims="pair")


@pytest.mark.parametrize(
    "prior", [pm.Normal.dist(0, 3), Wide(), lambda name, dims: pm.Normal(name, 0, 3, dims=dims)]
)
def test_a_prior_replaces_the_default_and_its_scale(prior):
    model = crf.build_model(bf.table(), priors={"beta_cooccur": prior})
    point, terms = point_and_terms(model)
    expected = stats.norm(0, 3).logpdf(terms["beta_cooccur"])
    assert_allclose(logp(model, ["beta_cooccur"], point)[0], expected)
    assert "sigma_cooccur" not in model.named_vars


def test_a_prior_on_alpha_is_a_prior_on_the_alpha_that_is_reported():
    data = bf.table()
    model = crf.build_model(data, priors={"alpha": pm.Normal.dist(1, 2)})
    point, terms = point_and_terms(model)
    prior, network = logp(model, ["alpha", "ys"], point)
    assert_allclose(prior, stats.norm(1, 2).logpdf(terms["alpha"]))
    assert_allclose(network, bf.network(data, terms).real, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"priors": {"beta_coocur": pm.Normal.dist()}}, ValueError, "beta_coocur.*beta_cooccur"),
        ({"priors": {"alpha": 3}}, TypeError, "Give a distribution"),
        ({"priors": {"alpha": pm.Normal.dist(shape=7)}}, ValueError, "has shape"),
        ({"likelihood": "Exact"}, ValueError, "not 'Exact'"),
        ({"n_factors": 9}, ValueError, "at most 3"),
        ({"n_factors": 1.5}, ValueError, "whole number"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        crf.build_model(bf.table(), **options)


@pytest.mark.parametrize(
    ("table", "likelihood", "message"),
    [
        ({"n_species": 25}, "exact", "Use likelihood='pseudo'"),
        ({"n_species": 60, "gaps": 0.5}, "clark", "Use likelihood='auto'"),
        ({"n_species": 501}, "auto", "limit is 500"),
        ({"family": "poisson"}, "pseudo", "need likelihood='exact'"),
        ({"n_species": 25, "family": "poisson"}, "auto", "use fewer species"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_way_out(table, likelihood, message):
    with pytest.raises(ValueError, match=message):
        crf.fit(bf.table(**table), likelihood=likelihood)


def test_a_bare_frame_is_refused():
    with pytest.raises(TypeError, match="Community"):
        crf.build_model(pd.DataFrame({"a": [0, 1]}))


def test_one_species_has_neither_pairs_nor_factors():
    names = crf.build_model(bf.table(1)).named_vars.keys()
    assert {"alpha", "beta_site", "y_marginal"} <= names
    assert not {"beta_cooccur", "lv_coefs", "LV", "beta_site_species"} & names


def test_the_prior_holds_no_test_that_is_worse_than_chance():
    data = bf.table(sensitivity=(2, 1), specificity=(2, 1))
    prior = crf.sample_prior(data, 400, random_seed=0)["prior"]
    for end in ("", "_marginal"):
        assert (prior[f"sensitivity{end}"] + prior[f"specificity{end}"] > 1).all()
    # The density 4 s t on the triangle s + t > 1 gives each a mean of 0.72.
    assert_allclose(prior["sensitivity"].mean(), 0.72, atol=0.02)


def test_attach_keeps_what_the_user_observed():
    with crf.build_model(bf.table()) as model:
        pm.Normal("mass", model["alpha"][0], observed=np.arange(14.0), dims="obs")
        drawn = pm.sample_prior_predictive(2, compile_kwargs=PYTHON)
    observed = crf.attach(drawn, model)["observed_data"]
    assert set(observed.data_vars) == {"mass", "ys", "y_marginal"}
    assert_allclose(observed["mass"], np.arange(14))
