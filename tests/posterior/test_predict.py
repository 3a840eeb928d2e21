import tracemalloc
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import arviz as az
import enumerated as brute
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.special import expit, logit, ndtri
from support import constructed

import pymc_crf as crf
from pymc_crf.posterior import prediction
from pymc_crf.posterior.intervals import Interval

SOURCES = ["network", "factors"]


@pytest.fixture(scope="module")
def model():
    data, terms = brute.community(4, 16, gaps=0.5), brute.random_terms(4, n_draws=5)
    return data, terms, constructed(data, n_draws=5, **terms)


@pytest.mark.parametrize("source", SOURCES)
def test_every_answer_equals_enumeration(model, source):
    data, terms, idata = model
    sets, y = [("s0", "s2"), ("s3", "s1", "s0")], brute.states(4)
    result = crf.predict(idata, data.frame, together=sets, source=source, ci_prob=0.6)
    shares = np.array(
        [brute.given(terms, x, source, brute.agreeing(r)) for x, r in brute.rows(data)]
    )
    joint = np.c_[y[:, 0] * y[:, 2], y[:, [0, 1, 3]].prod(1)]
    for name, stem, of_state in [
        ("probability", "", y),
        ("richness", "richness_", y.sum(1)),
        ("joint", "joint_", joint),
    ]:
        draws = shares @ of_state
        np.testing.assert_allclose(result[name], draws.mean(1), atol=1e-3)
        np.testing.assert_allclose(result[f"{stem}lower"], np.quantile(draws, 0.2, 1), atol=1e-3)
        np.testing.assert_allclose(result[f"{stem}upper"], np.quantile(draws, 0.8, 1), atol=1e-3)
    seen = ~np.isnan(data.y)
    assert (result["probability"].to_numpy()[seen] == data.y[seen]).all()
    assert result.attrs == {"source": source, "ci_prob": 0.6, "ci_kind": "eti"}
    assert list(result["combination"].to_numpy()) == ["s0 & s2", "s3 & s1 & s0"]


def test_the_default_averages_the_halves_by_their_weights(model):
    data, _, idata = model
    table = crf.half_weights(idata)
    weight = np.interp((~np.isnan(data.y)).sum(1), table.index, table["network"])[:, None]
    network, factors = (crf.predict(idata, data.frame, source=s)["probability"] for s in SOURCES)
    both = crf.predict(idata, data.frame)
    np.testing.assert_allclose(both["probability"], weight * network + (1 - weight) * factors)
    np.testing.assert_allclose(both["network_weight"], weight[:, 0])


def test_the_combined_interval_is_the_mixtures():
    data = brute.community(2, 200).with_records(
        np.tile([[1, 1], [0, 0], [0, 1], [1, 0], [0, 0]], (40, 1))
    )
    idata = constructed(data, n_draws=400, alpha=logit(0.3), alpha_marginal=logit(0.7))
    new = pd.DataFrame({"x": [0.0]})
    weight = crf.predict(idata, new)["network_weight"].item()
    assert weight == pytest.approx(0.75, abs=0.02)  # the mixture's prevalence is then 0.4
    for tail, upper in [(1 - weight - 0.03, 0.7), (1 - weight + 0.03, 0.3)]:
        result = crf.predict(idata, new, ci_prob=1 - 2 * tail)
        np.testing.assert_allclose(result["lower"], 0.3, atol=1e-5)
        np.testing.assert_allclose(result["upper"], upper, atol=1e-5)


def test_a_pseudo_network_is_not_used_without_species(model):
    data, terms, _ = model
    idata, new = constructed(data, "pseudo", n_draws=5, **terms), pd.DataFrame({"x": [0.3, 0.3]})
    expected = brute.given(terms, 0.3, "factors", 1.0).mean(0) @ brute.states(4)
    alone, mixed = crf.predict(idata, new), crf.predict(idata, new.assign(s0=[None, 1]))
    assert (alone.attrs["source"], mixed.attrs["source"]) == ("factors", "combined")
    for result in (alone, mixed):
        np.testing.assert_allclose(result["probability"][0], expected, atol=1e-5)


def new_group_error(source, record, shared=1.5, own=0.8, n_draws=400):
    """Return the predicted chances in a new group less those from a dense grid of its effects."""
    data, terms = brute.community(3, groups="site"), brute.random_terms(3, 1, 1)
    sigmas = {
        f"sigma_site{part}{end}": sigma
        for part, sigma in [("", shared), ("_species", own)]
        for end in ("", "_marginal")
    }
    idata = constructed(data, "auto", 1, n_draws, **terms, **sigmas)
    new = pd.DataFrame([record], columns=data.species).assign(x=0.5, site=99)
    nodes, weights = brute.normal_grid(3, 9)
    shifts = nodes @ np.linalg.cholesky(shared**2 + own**2 * np.eye(3)).T
    joint = weights @ [brute.state_chances(terms, 0, 0.5, source, shift) for shift in shifts]
    joint *= brute.agreeing(np.array(record))
    result = crf.predict(idata, new, source=source)
    at_zero = crf.predict(idata, new.assign(site=10), source=source)
    assert np.abs(result["probability"] - at_zero["probability"]).max() > 0.04
    assert (result["upper"] - result["lower"]).max() > 0.5
    return result["probability"][0].to_numpy() - joint @ brute.states(3) / joint.sum()


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("record", [[np.nan] * 3, [1, 1, np.nan], [0, np.nan, np.nan]])
def test_a_new_group_is_integrated_over(source, record):
    assert np.abs(new_group_error(source, record)).max() < 0.015


def test_two_new_groupings_add_their_variances_and_clarks_their_means():
    frame = brute.community(1).frame.assign(year=[1, 2] * 6)
    data = crf.Community(frame, ["s0"], groups=["site", "year"])
    nodes, weights = brute.normal_grid(1)
    for likelihood, means in [("exact", {}), ("clark", {"mu_site": -1.0, "mu_year": 0.25})]:
        terms = {"alpha": -1.0, "sigma_site": 1.2, "sigma_year": 1.6, "beta_year": [0.5, 0.0]}
        idata = constructed(data, likelihood, n_draws=400, **terms, **means)
        result = crf.predict(idata, pd.DataFrame({"year": [7, 1]}))
        centres = np.array([-1 + sum(means.values()), -0.5 + means.get("mu_site", 0)])
        expected = weights @ expit(centres + nodes * [2.0, 1.2])
        np.testing.assert_allclose(result["probability"][:, 0], expected, atol=0.012)


@pytest.mark.parametrize("kind", [int, str, float, "category"])
def test_known_groups_match_however_they_are_typed(kind):
    data = brute.community(2, groups="site")
    own = np.arange(6).reshape(3, 2) / 10
    idata = constructed(data, beta_site=[-1.0, 0.0, 2.0], beta_site_species=own)
    new = pd.DataFrame({"x": 0.0, "site": pd.Series([30, 10]).astype(kind)})
    result = crf.predict(idata, new, source="network")
    np.testing.assert_allclose(result["probability"], expit([[2.4, 2.5], [-1.0, -0.9]]))


@pytest.fixture(scope="module")
def with_category():
    frame = brute.community(2).frame.assign(sex=list("fmu") * 4)
    data = crf.Community(frame, ["s0", "s1"], ["x", "sex"], standardize=False)
    return constructed(data, beta_x_dir=[[1.0], [0.5], [-2.0]], beta_cooccur=1.0)


def test_columns_match_by_name_and_levels_by_label(with_category):
    new = pd.DataFrame({"s1": [1, 0], "note": "?", "sex": "u", "x": [0.5, 1.0]}, ["a", "b"])
    for table in (new, new[new.columns[::-1]]):
        result = crf.predict(with_category, table, source="network")["probability"]
        np.testing.assert_allclose(result.loc[["a", "b"], "s0"], expit([-0.5, -1.0]))


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA])
def test_every_spelling_of_a_gap_is_a_missing_column(with_category, gap):
    new = pd.DataFrame({"sex": ["m"], "x": [0.2], "s1": [1]})
    xr.testing.assert_identical(
        crf.predict(with_category, new.assign(s0=gap)), crf.predict(with_category, new)
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"sex": ["f", "juv"]}, {}, r"(?s)(?=.*'sex')(?=.*'juv')(?=.*row 'b')"),
        ({"x": [0.0, np.nan]}, {}, r"(?s)(?=.*'x')(?=.*row 'b')"),
        ({"s0": [0, 2]}, {}, r"(?s)(?=.*'s0')(?=.*row 'b')"),
        ({}, {"together": ["s0", "s1"]}, "sets of species"),
        ({}, {"together": [("s0", "s9")]}, "'s9'"),
        ({}, {"source": "both"}, "'both'"),
        ({}, {"ci_prob": 90}, "ci_prob"),
        ({}, {"n_samples": 0}, "whole number"),
    ],
)
def test_bad_input_is_named(with_category, change, options, message):
    new = pd.DataFrame({"sex": "f", "x": 0.0}, ["a", "b"]).assign(**change)
    with pytest.raises(ValueError, match=message):
        crf.predict(with_category, new, **options)


def test_an_edge_slope_survives_saving(tmp_path):
    constructed(brute.community(2), beta_x_ind=2.0).to_netcdf(tmp_path / "fit.nc")
    with xr.open_datatree(tmp_path / "fit.nc") as idata:
        result = crf.predict(idata, pd.DataFrame({"x": [-1, 1], "s1": 1}), source="network")
    assert np.diff(logit(result["probability"][:, 0])).item() == pytest.approx(4)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("x", [-1e6, -300, -60, -25, 25, 60, 300, 1e6])
def test_extreme_covariates_give_the_right_answer_or_an_error(source, x):
    # Four species follow x, and their records contradict it. The fifth is unrelated to them all.
    slopes, data = [[1.0, 1.0, 1.0, 1.0, 0.0]], brute.community(5)
    loadings = np.c_[[0.5, 0.5, 0.5, 0.5, 0.0], np.zeros(5)]
    terms = {"beta_x_dir": slopes, "beta_x_dir_marginal": slopes, "lv_coefs": loadings}
    idata = constructed(data, **terms)
    against = pd.DataFrame({"x": [x]} | dict.fromkeys(data.species[:4], int(x < 0)))
    result = crf.predict(idata, against, source=source)
    assert result["probability"][0, 4] == pytest.approx(0.5, abs=1e-4)
    if source == "network" and x >= 1e6:
        with pytest.raises(ValueError, match=r"row 0 of new.*overflow"):
            crf.predict(idata, against[["x"]], source=source)
    else:
        result = crf.predict(idata, against[["x"]], source=source)
        np.testing.assert_allclose(result["probability"][0], [x > 0] * 4 + [0.5], atol=1e-4)


def test_a_row_does_not_depend_on_its_chunk_or_executor(monkeypatch):
    data = brute.community(15, 9, gaps=0.6, groups="site")
    terms = brute.random_terms(15, 3, 6) | {"sigma_site": 1.0, "sigma_site_marginal": 1.0}
    idata = constructed(data, "pseudo", 3, 6, **terms)
    new = data.frame.assign(site=[10, 99, 99] * 3)
    new.loc[:1, data.species] = np.nan
    new.loc[2:3, data.species[1:]], new.loc[2:3, "s0"] = np.nan, 1.0  # these get Gibbs sampling
    whole = crf.predict(idata, new, together=[("s1", "s2")])
    monkeypatch.setattr(prediction, "_CHUNK_SIZE", 1)
    monkeypatch.setattr(prediction, "_IN_FLIGHT", 2)
    with ThreadPoolExecutor(2) as pool:
        apart = crf.predict(idata, new[::-1], together=[("s1", "s2")], executor=pool)
    xr.testing.assert_allclose(whole, apart.sortby("obs"), atol=1e-6)


class OncePerSize(Executor):
    """For rows that are all alike: works out one chunk of each size, and copies the answer."""

    def __init__(self):
        self.answers = {}

    def submit(self, function, rows):
        if len(rows.y) not in self.answers:
            self.answers[len(rows.y)] = function(rows)
        future = Future()
        future.set_result(self.answers[len(rows.y)].copy())
        return future


@pytest.mark.parametrize("kept", [[2, 1, 0], [0]])
def test_draws_that_were_reordered_or_subset_are_refused(kept):
    idata = constructed(brute.community(3), alpha=[-5, 0, 5])
    idata["posterior"] = idata["posterior"].to_dataset().isel(species=kept)
    with pytest.raises(ValueError, match="reordered along 'species'"):
        crf.predict(idata, pd.DataFrame({"x": [0.0]}))


def test_memory_is_that_of_a_chunk():
    idata = constructed(brute.community(10), n_draws=1000, alpha=1.0)
    new, options = pd.DataFrame({"x": np.zeros(50_000)}), {"source": "network", "n_samples": 1000}
    crf.predict(idata, new[:1], source="network", n_samples=1)
    tracemalloc.start()
    result = crf.predict(idata, new, executor=OncePerSize(), **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(result["probability"], expit(1))
    assert peak < 120e6  # all the draws would take 2 GB in single precision


@pytest.mark.parametrize("n_draws", [2, 7, 100])
def test_intervals_are_arvizs(n_draws):
    draws = np.random.default_rng(0).gamma(2, size=(n_draws, 3))
    for kind, theirs in [("eti", az.eti), ("hdi", az.hdi)]:
        ours = np.transpose(Interval.of(0.8, kind).bounds(draws))
        np.testing.assert_allclose(ours, theirs(draws.T, prob=0.8))


def test_a_blank_offset_leaves_the_mean_count_unknown():
    frame = pd.DataFrame({"a": [0, 2, 5], "b": [1, 0, 3], "effort": [0.0, 1.0, 2.0]})
    idata = constructed(crf.Community(frame, ["a", "b"], family="poisson", offset={"b": "effort"}))
    result = crf.predict(idata, pd.DataFrame({"effort": [np.log(4), np.nan]}))
    np.testing.assert_allclose(result["expected"], [[0.5, 2], [0.5, np.nan]], rtol=1e-5)
    np.testing.assert_allclose(result["probability"], 0.5, rtol=1e-5)


def test_a_new_group_may_differ_along_the_loadings():
    frame = pd.DataFrame(np.eye(12)).add_prefix("s").assign(site=list("ab") * 6)
    loadings = np.linspace(0, 1.5, 12)
    idata = constructed(
        crf.Community(frame, groups="site"),
        n_factors=1, n_draws=200, alpha_marginal=-2.0, lv_coefs=loadings[:, None],
        sigma_site_species_lv_marginal=2.0,
    )  # fmt: skip
    result = crf.predict(idata, pd.DataFrame({"site": ["a", "new"]}), source="factors")
    z = ndtri(np.arange(0.5, 2000) / 2000)[:, None]
    expected = [expit(-2 + z * loadings * sd).mean(0) for sd in (1, np.sqrt(5))]
    np.testing.assert_allclose(result["probability"], expected, atol=0.01)
