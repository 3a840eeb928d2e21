"""What `fit` promises about seeds, awkward tables and refusals."""

import numpy as np
import pandas as pd
import psutil
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from support import quick_fit

import pymc_crf as crf
from pymc_crf.sampling.result import FORMAT_VERSION

TINY = {"draws": 20, "tune": 30}


@pytest.fixture(scope="module")
def birds():
    return crf.datasets.simulate_zosterops()


def same_draws(first, second):
    return first["posterior"].to_dataset().equals(second["posterior"].to_dataset())


def test_a_seed_fixes_the_draws_on_any_number_of_cores(birds, tmp_path):
    first = quick_fit(birds, **TINY, random_seed=7)
    assert same_draws(first, quick_fit(birds, **TINY, random_seed=7, cores=2))
    assert not same_draws(first, quick_fit(birds, **TINY, random_seed=8))
    assert not np.array_equal(*first["posterior"]["alpha"])

    generated = quick_fit(birds, **TINY, random_seed=np.random.default_rng(7))
    assert same_draws(first, generated)
    generated.to_netcdf(tmp_path / "fit.nc")
    assert same_draws(first, xr.load_datatree(tmp_path / "fit.nc"))


def test_progress_is_shown_for_each_half(birds, capsys):
    with pytest.warns(crf.ConvergenceWarning):
        crf.fit(birds, **TINY)
    shown = capsys.readouterr().out
    assert "Network" in shown and "Factors" in shown and "100%" in shown


def test_group_ids_may_have_any_type(birds):
    codes = 10 * (1 + pd.factorize(birds.frame["island"], sort=True)[0])
    edges = [
        quick_fit(
            crf.Community(birds.frame.assign(island=ids), birds.species, groups="island"), **TINY
        )["posterior"]["beta_cooccur"]
        for ids in (codes, codes.astype(str), pd.Categorical(codes))
    ]
    assert edges[0].equals(edges[1]) and edges[0].equals(edges[2])


def test_order_and_units_change_no_conclusion(birds, zosterops_fit):
    frame = birds.frame.sample(frac=1, random_state=0)
    frame["prop_zos"] = 1e6 * frame["prop_zos"] + 5e6
    data = crf.Community(frame, birds.species[::-1], "prop_zos", "island")
    other = crf.fit(data, random_seed=2, progressbar=False)

    order = {"species": birds.species, "species_other": birds.species}
    at = birds.frame["prop_zos"].quantile(0.8)
    pairs = [
        (crf.latent_correlations(zosterops_fit), crf.latent_correlations(other)),
        (
            crf.associations(zosterops_fit, at={"prop_zos": at}),
            crf.associations(other, at={"prop_zos": 1e6 * at + 5e6}),
        ),
    ]
    for first, second in pairs:
        draws = "chain", "draw"
        shift = first.mean(draws).to_numpy() - second.sel(order).mean(draws).to_numpy()
        assert (np.abs(shift) <= 0.15 * first.std(draws).to_numpy() + 1e-9).all()
    chances = [crf.impute(idata)["probability"] for idata in (zosterops_fit, other)]
    assert_allclose(chances[0], chances[1].reindex_like(chances[0]), atol=0.03)


def test_independent_species_have_no_correlation_or_edge():
    y = np.random.default_rng(0).random((1500, 4)) < [0.2, 0.3, 0.4, 0.5]
    idata = quick_fit(crf.Community(y), draws=400)
    correlations = crf.latent_correlations(idata).mean(("chain", "draw"))
    assert_allclose(correlations, np.eye(4), atol=0.08)
    assert crf.edge_table(idata)["estimate"].abs().max() < 0.25


@pytest.mark.parametrize("likelihood", ["exact", "pseudo", "clark"])
def test_species_that_never_or_hardly_vary(likelihood):
    frame = pd.DataFrame({"never": 0, "once": np.arange(60) == 0, "always": 1})
    data = crf.Community(frame.assign(mixed=np.resize([0, 1, np.nan], 60)))
    assert all(name in str(data.notes) for name in frame)
    idata = quick_fit(data, likelihood=likelihood)
    assert np.isfinite(crf.edge_table(idata)[["estimate", "lower", "upper"]]).all(axis=None)
    chance = crf.ppc_prevalence(idata)["replicated"].mean("draw").to_numpy()
    assert chance[0] < 0.1 and chance[1] < 0.1 and chance[2] > 0.9


@pytest.mark.parametrize("column", ["constant", "copy"])
def test_a_useless_covariate_is_named(birds, column):
    frame = birds.frame.assign(constant=3.0, copy=2 * birds.frame["prop_zos"])
    with pytest.raises(ValueError, match=column):
        crf.Community(frame, birds.species, ["prop_zos", column])


def test_one_species_has_the_logistic_regressions_posterior():
    y = (np.arange(2000) < 600)[:, None]
    posterior = quick_fit(crf.Community(y), draws=600)["posterior"]
    sd = np.sqrt(1 / 600 + 1 / 1400)
    for name in ("alpha", "alpha_marginal"):
        assert abs(posterior[name].mean() - np.log(3 / 7)) < 0.2 * sd
        assert_allclose(posterior[name].std(), sd, rtol=0.15)


@pytest.mark.parametrize("role", ["covariates", "groups"])
def test_factors_do_not_take_a_shared_gradient_from_its_effects(role):
    # Forty species respond to the gradient just as they do to a hidden variable.
    rng = np.random.default_rng(0)
    x, slopes = np.resize([-1.0, 1.0], 40), np.resize([-1.0, 1.0], 40)
    logit = np.outer(1.5 * x + rng.normal(size=40), slopes)
    frame = pd.DataFrame(rng.logistic(size=logit.shape) < logit).add_prefix("s")
    options = {"edge_covariates": []} if role == "covariates" else {}
    data = crf.Community(frame.assign(x=x), list(frame), **{role: "x"}, **options)
    idata = quick_fit(data, n_factors=2, draws=100, tune=100)
    chance = crf.predict(idata, pd.DataFrame({"x": [-1.0, 1.0]}))["probability"].to_numpy()
    observed = frame.groupby(x).mean().to_numpy()
    assert (np.diff(chance, axis=0) @ slopes) / (np.diff(observed, axis=0) @ slopes) > 0.85


def test_nothing_the_size_of_the_table_is_kept_for_each_draw():
    data = crf.Community(np.random.default_rng(0).random((40, 12)) < 0.3)
    idata = quick_fit(data, likelihood="pseudo", **TINY)
    assert "obs" not in idata["posterior"].dims
    assert idata.attrs["likelihood"] == "pseudo"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": 0}, "draws must be a whole number"),
        ({"chains": 2.5}, "chains must be a whole number"),
        ({"target_accept": 1}, "between 0 and 1"),
        ({"nuts_sampler": "stan"}, "'nutpie', 'pymc' or 'numpyro'"),
        ({"nuts_sampler": "nutpie", "marginalize": False}, "Use marginalize=True"),
    ],
)
def test_bad_options_are_named(birds, options, message):
    with pytest.raises(ValueError, match=message):
        crf.fit(birds, **options)


def test_a_fit_beyond_the_memory_is_refused(birds):
    with pytest.raises(MemoryError, match="Use fewer draws"):
        crf.fit(birds, draws=psutil.virtual_memory().total // 100)


def test_a_missing_extra_gives_its_install_command(birds, monkeypatch):
    monkeypatch.setattr("pymc_crf.sampling.samplers.find_spec", lambda name: None)
    with pytest.raises(ImportError, match="pip install numpyro"):
        crf.fit(birds, nuts_sampler="numpyro")


def test_a_result_from_a_later_format_is_refused(zosterops_fit):
    later = zosterops_fit.copy()
    later.attrs = later.attrs | {"pymc_crf_format": FORMAT_VERSION + 1}
    with pytest.raises(ValueError, match="Upgrade pymc_crf"):
        crf.edge_table(later)
