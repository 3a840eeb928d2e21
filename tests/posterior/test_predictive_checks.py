import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from support import constructed, quick_fit

import pymc_crf as crf

FRAME = pd.DataFrame(
    {
        "A": [1, 1, 0, None, None],
        "B": [1, 0, None, 1, None],
        "C": [0, 1, 0, 0, None],
        "plot": [10, 10, 2, 2, None],
    }
)


@pytest.fixture(scope="module")
def certain():
    """Every replicate has A and B, and never C."""
    return constructed(crf.Community(FRAME, [*"ABC"]), alpha=[30, 30, -30])


def test_statistics_count_the_same_cells_on_both_sides(certain):
    single = crf.ppc_prevalence(certain)
    np.testing.assert_allclose(single["observed"], [2 / 3, 2 / 3, 1 / 4])
    assert single["p_value"].values.tolist() == [1, 1, 0]
    pairs = crf.ppc_coinfection(certain)
    assert pairs["n"].values.tolist() == [2, 3, 3]
    np.testing.assert_allclose(pairs["observed"], [1 / 2, 1 / 3, 0])
    assert pairs["p_value"].values.tolist() == [1, 0, 0.5]
    richness = crf.ppc_richness(certain)
    assert richness["observed"].values.tolist() == [0.25, 0.25, 0.5]
    assert richness["replicated"][0].values.tolist() == [0, 0.5, 0.5]
    tables = crf.replicate_tables(certain, 2)
    np.testing.assert_array_equal(tables["replicated"][1], tables["observed"] * 0 + [1, 1, 0])


def test_by_keeps_every_row(certain):
    check = crf.ppc_coinfection(certain, by="plot")
    assert check["plot"].values.tolist() == ["2", "10", "(missing)"]
    np.testing.assert_array_equal(check["observed"][:, 0], [np.nan, 0.5, np.nan])
    np.testing.assert_array_equal(check["p_value"][:, 0], [np.nan, 1, np.nan])
    by_row = crf.ppc_coinfection(certain, by=np.arange(5))
    np.testing.assert_array_equal(by_row["observed"][:, 0], [1, 0, np.nan, np.nan, np.nan])


def test_a_measurement_is_cut_into_fifths():
    data = crf.datasets.load_four_species()
    check = crf.ppc_prevalence(constructed(data), by="env")
    expected = data.y[np.argsort(data.frame["env"].to_numpy())].reshape(5, 100, 4).mean(1)
    np.testing.assert_allclose(check["observed"], expected)


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        (
            pd.array([*range(2003, 1978, -1), None], "Int64"),
            {f"{year} to {year + 4}": 5 for year in range(1979, 2000, 5)} | {"(missing)": 1},
        ),
        (
            np.arange(-10, 15) / 3000,
            {
                "-0.0033 to -0.002": 5,
                "-0.0017 to -0.0003": 5,
                "0 to 0.0013": 5,
                "0.0017 to 0.003": 5,
                "0.0033 to 0.0047": 5,
            },
        ),
        ([0] * 100 + [*range(1, 22)], {"0": 100, "1 to 21": 21}),
        ([*range(79, 100)] + [100] * 100, {"79 to 99": 21, "100": 100}),
    ],
)
def test_bins_are_named_by_their_values_and_keep_ties_together(values, sizes):
    data = crf.Community({"A": np.arange(len(values)) % 2, "x": values}, "A", "x")
    check = crf.ppc_prevalence(constructed(data), by="x")
    assert list(check["n"].squeeze().to_series().items()) == list(sizes.items())


@pytest.mark.parametrize(
    ("by", "message"),
    [("A", "is a species"), ("plots", "Did you mean"), (["A", "B"], "one column")],
)
def test_a_bad_by_is_refused(certain, by, message):
    with pytest.raises(ValueError, match=message):
        crf.ppc_richness(certain, by=by)


def test_a_check_by_group_finds_effects_that_the_model_lacks():
    sites, effects = pd.DataFrame({"site": np.repeat([*"abcd"], 150)}), [-1.5, -1, 1, 1.5]
    data = crf.simulate(sites, {"beta_site": effects}, species=2, groups="site", random_seed=1)
    pooled = crf.Community(data.frame, data.species)
    blind = constructed(pooled, n_draws=200, alpha=logit(data.y.mean(0)))
    assert (abs(crf.ppc_prevalence(blind)["p_value"] - 0.5) < 0.15).all()
    failed = crf.ppc_prevalence(blind, by="site")
    assert (abs(failed["p_value"] - 0.5) > 0.49).all()
    assert failed.identical(crf.ppc_prevalence(blind, by="site"))
    told = crf.ppc_prevalence(constructed(data, n_draws=200, beta_site=effects), by="site")
    assert (abs(told["p_value"] - 0.5) < 0.49).all()


def test_count_checks_see_excess_spread():
    stated = {"alpha_count": np.log(5), "dispersion": [1, 1e6]}
    counts = crf.simulate(500, stated, species=2, family="negative_binomial", random_seed=1)
    data = crf.Community(counts.frame, family="poisson")
    idata = constructed(data, n_draws=200, alpha_count=np.log(5))
    check, positive = crf.ppc_dispersion(idata), data.frame.where(data.frame > 0)
    np.testing.assert_allclose(check["observed"], positive.var() / positive.mean())
    assert check["p_value"][0] == 0
    assert 0.02 < check["p_value"][1] < 0.98
    zeros = crf.ppc_zeros(idata)
    np.testing.assert_allclose(zeros["observed"], (data.y == 0).mean(0))
    np.testing.assert_allclose(zeros["estimate"], 0.5 + 0.5 * np.exp(-5), atol=0.006)


def test_replicates_with_too_few_positives_are_left_out():
    data = crf.Community(pd.DataFrame({"A": [2, 5, 0]}), family="poisson")
    check = crf.ppc_dispersion(constructed(data, n_draws=200, alpha_count=1), ci_prob=0.8)
    values = check["replicated"].dropna("draw").values
    assert 20 < len(values) < 180
    assert check["upper"].item() == pytest.approx(np.quantile(values, 0.9))


def test_stork_broods_vary_less_than_a_poisson(public_data):
    idata = quick_fit(crf.datasets.load_blackstork())
    assert crf.ppc_dispersion(idata, n_samples=100)["p_value"].item() > 0.99
    zeros = crf.ppc_zeros(idata, n_samples=100)
    assert zeros["lower"].item() < zeros["observed"].item() < zeros["upper"].item()
