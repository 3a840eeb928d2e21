import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import expit, logit
from support import constructed

import pymc_crf as crf

#: Mass has the mean 20 and the sd 10.
FRAME = pd.DataFrame(
    {"A": [1, 1, 0, 1, 0], "B": [1, 0, 0, 0, 0], "mass": [10, 10, 20, 30, 30], "site": [*"aabbb"]}
)


def community(**options):
    return crf.Community(FRAME, ["A", "B"], ["mass"], **options)


def averaged(eta, sd):
    return integrate.quad(lambda z: expit(eta + sd * z) * stats.norm.pdf(z), -9, 9)[0]


def test_effects_are_ratios_per_unit():
    terms = {"beta_x_dir": [1, 0], "beta_x_ind": 2, "beta_x_count": [0.5, -1]}
    terms |= {"alpha_marginal": -1, "beta_x_dir_marginal": 3, "lv_coefs": [[2], [0]]}
    idata = constructed(community(family="poisson"), **terms)
    table = crf.effect_table(idata).set_index("kind")
    slope = (logit(averaged(-0.999, 2)) - logit(averaged(-1.001, 2))) / 0.002
    np.testing.assert_allclose(np.log(table["estimate"]["marginal"]), [0.3 * slope, 0.3], rtol=2e-3)
    others = np.array([1.5, 3.5]) / 6
    np.testing.assert_allclose(np.log(table["lower"]["conditional"]), ([1, 0] + 2 * others) / 10)
    np.testing.assert_allclose(np.log(table["estimate"]["count"]), [0.05, -0.1])
    assert set(table["measure"]["count"]) == {"rate ratio"}
    assert crf.effect_table(idata, standardized=True)["upper"].iloc[-1] == pytest.approx(np.exp(-1))


def test_complete_records_give_jeffreys_interval():
    table = crf.prevalence(constructed(community()), by="site", ci_prob=0.9)
    assert table["site"].tolist() == [*"aabb"]
    np.testing.assert_allclose(table["estimate"], [1, 0.5, 1 / 3, 0])
    bounds = table[["lower", "upper"]].to_numpy()
    np.testing.assert_allclose(bounds[2], stats.beta(1.5, 2.5).interval(0.9), atol=0.02)
    assert (bounds[0, 1], bounds[3, 0]) == (1, 0)


def test_gaps_are_filled_but_not_extrapolated():
    a = np.tile([0.0, 1.0], 200)
    b = np.where(a == 1, np.nan, a)  # B follows A, and its positives are all hidden
    b[200:] = np.nan
    frame = pd.DataFrame({"A": a, "B": b, "site": np.repeat(["a", "b"], 200)})
    data = crf.Community(frame, groups="site")
    idata = constructed(data, alpha=[-20, -20], beta_cooccur=40)
    table = crf.prevalence(idata, "site", source="network").query("species == 'B'")
    np.testing.assert_array_equal(table["estimate"], [0.5, np.nan])
    np.testing.assert_array_equal(table["apparent"], [0, np.nan])
    assert table["n_rows"].tolist() == [200, 0]
    assert crf.prevalence(idata, include_extrapolated=True, source="network")["n_rows"][1] == 400


def test_true_prevalence_allows_for_missed_infections():
    data = crf.simulate(4000, {}, species=1, sensitivity=0.7, random_seed=1)
    row = crf.prevalence(constructed(data, sensitivity=0.7, specificity=1), n_samples=20).iloc[0]
    assert row["apparent"] == pytest.approx(0.35, abs=0.02)
    assert row["lower"] < 0.5 < row["upper"] < 0.53


def test_curves_of_counts_match_their_closed_form():
    terms = {"beta_x_dir": [1, -1], "alpha_count": 1, "beta_x_count": 0.5, "sigma_site": 2}
    idata = constructed(community(family="poisson", groups="site"), n_draws=100, **terms)
    curves = crf.response_curves(idata, "mass")
    x = (curves["mass"].values[:, None] - 20) / 10
    assert (x.min(), x.max()) == (-1, 1)
    chance, count = expit(x * [1, -1]), np.exp(1 + 0.5 * x * [1, 1])
    for name, expected in {
        "upper": chance,
        "if_present": count,
        "expected": chance * count,
    }.items():
        np.testing.assert_allclose(curves[name], expected, rtol=1e-5)
    new = crf.response_curves(idata, "mass", [30], group="new").isel(mass=0, species=0)
    assert float(new["probability"]) == pytest.approx(averaged(1, 2), abs=0.02)
    assert new["upper"] - new["lower"] > 0.6


def test_a_typical_group_under_clark_has_the_mean_effect():
    idata = constructed(community(groups="site"), "clark", mu_site=-2, sigma_site=1)
    np.testing.assert_allclose(crf.response_curves(idata, "mass")["lower"], expit(-2), rtol=1e-4)


def test_curves_run_over_a_category():
    data = crf.Community(FRAME, ["A"], ["mass", "site"])
    idata = constructed(data, beta_x_dir=[[1], [2]])
    curves = crf.response_curves(idata, "site", at={"mass": 10})
    np.testing.assert_allclose(curves["probability"].sel(site=["a", "b"])[:, 0], expit([-1, 1]))


def test_variance_partition_matches_the_parts_variances():
    data = community(groups="site")
    terms = {"beta_x_dir": [1, 0], "beta_site": [-1, 1], "beta_cooccur": 2, "beta_x_ind": 0.5}
    idata = constructed(data, lv_coefs=[[2], [0]], **terms)
    x, b = np.array([-1, -1, 0, 1, 1]), data.y[:, 1]
    parts = [x * (1 + 0.5 * b.mean()), [-1, -1, 1, 1, 1], (2 + 0.5 * x) * (b - b.mean())]
    variances = np.var(parts, axis=1)
    explained = crf.variance_partition(idata, residual=False)["estimate"]
    np.testing.assert_allclose(explained.sel(species="A"), variances / variances.sum())
    latent = 4 / (4 + np.pi**2 / 3)
    np.testing.assert_allclose(
        crf.variance_partition(idata, source="factors")["estimate"],
        [[0, 0, latent, 1 - latent], [0, 0, 0, 1]],
    )
