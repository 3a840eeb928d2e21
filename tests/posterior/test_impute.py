import enumerated as brute
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.special import expit
from support import constructed

import pymc_crf as crf
from pymc_crf.numerics.covariate_gaps import covariate_variants
from pymc_crf.posterior.fitted import Fitted
from pymc_crf.posterior.imputation import Gaps

SOURCES = ["network", "factors"]


@pytest.mark.parametrize("source", SOURCES)
def test_gaps_equal_enumeration_and_records_stay(source):
    data, terms = brute.community(4, gaps=0.5), brute.random_terms(4)
    result = crf.impute(constructed(data, n_draws=3, **terms), source=source)
    shares = [brute.given(terms, x, source, brute.agreeing(y)).mean(0) for x, y in brute.rows(data)]
    np.testing.assert_allclose(result["probability"], shares @ brute.states(4), atol=1e-3)
    seen = ~np.isnan(data.y)
    assert (result["probability"].to_numpy()[seen] == data.y[seen]).all()
    assert result.attrs["source"] == source


def test_clarks_gaps_are_informed_by_both_halves():
    data, terms = brute.community(4, 20, gaps=0.5), brute.random_terms(4, shared=True)
    idata = constructed(data, "clark", n_draws=3, **terms)
    joint = np.array(
        [[brute.clark_weights(terms, d, x, y) for d in range(3)] for x, y in brute.rows(data)]
    )
    expected = (joint / joint.sum(2, keepdims=True)).mean(1) @ brute.states(4)
    result = crf.impute(idata, n_draws=900, random_seed=0)
    np.testing.assert_allclose(result["probability"], expected, atol=1e-3)
    np.testing.assert_allclose(result["completed"].mean("draw"), expected, atol=0.06)
    assert np.abs(crf.impute(idata, source="factors")["probability"] - expected).max() > 0.1


def test_completed_tables_follow_the_combined_probabilities_and_the_seed():
    data = brute.community(4, 20)
    idata = constructed(data, n_draws=3, **brute.random_terms(4))
    result = crf.impute(idata, n_draws=900, random_seed=3)
    np.testing.assert_allclose(result["completed"].mean("draw"), result["probability"], atol=0.06)
    np.testing.assert_allclose(result["probability"], crf.predict(idata, data.frame)["probability"])
    first, same, other = (
        crf.impute(idata, n_draws=5, random_seed=seed) for seed in (3, np.random.default_rng(3), 4)
    )
    xr.testing.assert_identical(first, same)
    assert not first.equals(other)


def test_a_table_without_gaps_comes_back_as_it_was():
    data = brute.community(gaps=0)
    result = crf.impute(constructed(data), n_draws=2)
    assert (result["probability"] == data.y).all() and (result["completed"] == data.y).all()


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("family", brute.FAMILIES)
def test_each_family_equals_enumeration(family, source):
    (data, values), terms, y = brute.family_table(family), brute.random_terms(3), brute.states(3)
    idata = constructed(data, n_draws=3, **terms, **values)
    if_absent, if_present = brute.FAMILIES[family][2]
    shares = [
        brute.given(terms, x, source, brute.record_weights(family, record)).mean(0)
        for x, record in brute.rows(data)
    ]
    chance, gaps = shares @ y, np.isnan(data.y)
    mean = chance * if_present.mean() + (1 - chance) * if_absent.mean()
    positive = chance * if_present.sf(0) + (1 - chance) * if_absent.sf(0)

    result = crf.impute(idata, source=source, n_draws=600, random_seed=0)
    np.testing.assert_allclose(result["probability"], chance, atol=1e-3)
    np.testing.assert_allclose(result["present"].mean("draw"), chance, atol=0.07)
    completed = result["completed"].to_numpy()
    assert (completed[:, ~gaps] == data.y[~gaps]).all()
    np.testing.assert_allclose((completed > 0).mean(0)[gaps], positive[gaps], atol=0.07)
    ours = Gaps(Fitted.of(idata), source).positive(3)
    np.testing.assert_allclose(ours, np.where(gaps, positive, np.nan), atol=1e-3)
    predicted = crf.predict(idata, data.frame, source=source)
    np.testing.assert_allclose(predicted["probability"], chance, atol=1e-3)
    np.testing.assert_allclose(predicted["expected"], mean, atol=2e-3)
    assert 0 < crf.half_weights(idata)["network"].min() < 1


def test_a_new_groups_counts_have_the_lognormal_mean():
    data = brute.community(1, family="poisson", count_groups="site")
    idata = constructed(data, n_draws=400, alpha_count=1.0, sigma_site_count=0.6)
    result = crf.predict(idata, pd.DataFrame({"x": 0.0, "site": [10, 99]}))
    np.testing.assert_allclose(result["expected"][:, 0], np.exp([1, 1.18]) / 2, rtol=0.03)


@pytest.mark.parametrize(
    ("likelihood", "source"),
    [("exact", "network"), ("exact", "factors"), ("pseudo", "factors"), ("clark", None)],
)
def test_a_missing_covariate_is_weighed_by_the_records(likelihood, source):
    frame = brute.community(3, 21).frame
    frame.loc[[5, 15], ["s0", "s1", "s2", "x"]] = [1, 0, np.nan, np.nan], [0, 1, 1, np.nan]
    data = crf.Community(frame, ["s0", "s1", "s2"], "x", standardize=False)
    terms = brute.random_terms(3, n_draws=1, shared=likelihood == "clark")
    idata = constructed(data, likelihood, n_draws=1, **terms)
    result = crf.impute(idata, source=source, n_draws=1000, random_seed=0).sel(covariate="x")
    variants, values = covariate_variants(data)
    for row in (5, 15):
        xs, record = values["x"].to_numpy()[variants.source == row], data.y[row]
        joint = np.exp(variants.log_share[variants.source == row, None]) * [
            brute.state_chances(terms, 0, x, source) * brute.agreeing(record)
            if source
            else brute.clark_weights(terms, 0, x, record)
            for x in xs
        ]
        joint /= joint.sum()
        mean, found = joint.sum(1) @ xs, result.sel(obs=row)
        np.testing.assert_allclose(found["probability"], joint.sum(0) @ brute.states(3), atol=1e-3)
        assert found["covariate_mean"] == pytest.approx(mean, abs=1e-3)
        assert found["covariate_sd"] ** 2 == pytest.approx(
            joint.sum(1) @ (xs - mean) ** 2, abs=1e-3
        )
        assert found["covariate_completed"].mean() == pytest.approx(mean, abs=0.07)
    recorded = result.drop_sel(obs=[5, 15])
    np.testing.assert_array_equal(recorded["covariate_mean"], frame["x"].dropna())
    assert not recorded["covariate_sd"].any()


def test_a_pseudo_network_leaves_a_missing_covariate_to_the_factors():
    frame = brute.community(3, 21).frame
    frame.loc[[5, 15], ["s0", "s1", "s2", "x"]] = [1, 0, np.nan, np.nan]  # x keeps its mean of 0
    data = crf.Community(frame, ["s0", "s1", "s2"], "x", standardize=False)
    terms, (variants, values) = brute.random_terms(3, n_draws=1), covariate_variants(data)
    idata, record = constructed(data, "pseudo", n_draws=1, **terms), brute.agreeing(data.y[5])
    xs = values["x"].to_numpy()[variants.source == 5]
    shares = np.exp(variants.log_share[variants.source == 5])
    shares *= [brute.state_chances(terms, 0, x, "factors") @ record for x in xs]
    by_value = [brute.given(terms, x, "network", record)[0] @ brute.states(3) for x in xs]
    found = crf.impute(idata, source="network")["probability"][5]
    np.testing.assert_allclose(found, shares @ by_value / shares.sum(), atol=1e-3)
    predicted = crf.predict(idata, frame.loc[[5] * len(xs)].assign(x=xs), source="network")
    np.testing.assert_allclose(predicted["probability"], by_value)


def test_untested_groups_categories_and_rows_are_marked():
    frame = pd.DataFrame(
        [
            [1, None, "north", "f"],
            [0, None, "north", "m"],  # B was never tested in the north
            [None, 1, "south", "u"],  # nor A in sex u
            [1, 0, "south", "f"],
            [None, 1, "south", "m"],  # an ordinary gap
            [None, None, "south", "f"],
        ],
        columns=["A", "B", "site", "sex"],
    )
    result = crf.impute(constructed(crf.Community(frame, ["A", "B"], "sex", "site")))
    assert result["extrapolated"].to_numpy().T.tolist() == [[0, 0, 1, 0, 0, 1], [1, 1, 0, 0, 0, 1]]


def drawn_from(terms, source, n_rows=600):
    data, rng = brute.community(4, n_rows), np.random.default_rng(5)
    chances = [brute.state_chances(terms, 0, x, source) for x in data.frame["x"]]
    return data.with_records(np.array([rng.choice(brute.states(4), p=p) for p in chances]))


@pytest.mark.parametrize("source", SOURCES)
def test_the_half_that_made_the_table_gets_the_weight(source):
    terms = brute.random_terms(4, 1, n_draws=1)
    data = drawn_from(terms, source)
    table = crf.half_weights(constructed(data, n_factors=1, **terms))
    assert table.index.tolist() == [0, 3]
    assert (table[source] > 0.85).all() and (table["n_hidden"] >= 2000).all()
    chances = np.array([brute.state_chances(terms, 0, x, source) for x in data.frame["x"]])
    chances = chances @ brute.states(4)
    loss = -np.log(np.where(data.y == 1, chances, 1 - chances)).mean()
    assert table.loc[0, f"log_loss_{source}"] == pytest.approx(loss, abs=1e-4)


def test_hidden_records_are_scored_out_of_sample():
    # With a flat prior, the chance of a record given the other rows is (its like + 1) / (n + 1).
    y = np.tile(np.array([1.0] * 3 + [0.0] * 7)[:, None], 2)
    data, chance = crf.Community(y, ["A", "B"]), stats.beta(4, 8).ppf((np.arange(100) + 0.5) / 100)
    alpha = np.log(chance / (1 - chance))
    alpha = np.c_[alpha, np.random.default_rng(0).permutation(alpha)]
    table = crf.half_weights(constructed(data, n_draws=100, alpha=alpha, alpha_marginal=alpha))
    left_out, left_in = (
        -0.3 * np.log(a) - 0.7 * np.log(b) for a, b in [(3 / 11, 7 / 11), (1 / 3, 2 / 3)]
    )
    assert left_out - left_in > 0.08
    np.testing.assert_allclose(table["log_loss_network"], left_out, atol=0.02)


def test_weights_are_not_remembered_for_another_fit():
    data = brute.community(3, 60)
    good, bad = (constructed(data, alpha_marginal=alpha) for alpha in (0.0, 3.0))
    assert (crf.half_weights(good)["network"] == 0.5).all()
    assert (crf.half_weights(bad)["network"] > 0.7).all()


@pytest.mark.parametrize(("n_species", "likelihood", "weight"), [(1, "auto", 1), (3, "clark", 0)])
def test_the_shown_weight_is_the_one_used_when_there_is_nothing_to_learn(
    n_species, likelihood, weight
):
    data = brute.community(n_species)
    idata = constructed(data, likelihood, alpha=1.0)
    assert crf.half_weights(idata)["network"].tolist() == [weight]
    result = crf.predict(idata, data.frame[["x"]])
    assert (result["network_weight"] == weight).all()
    np.testing.assert_allclose(result["probability"], expit(1), atol=1e-5)


@pytest.mark.parametrize("likelihood", ["exact", "pseudo", "clark"])
def test_no_complete_row_and_species_that_never_vary(likelihood):
    y = np.tile([0.0, 1.0, np.nan, 0.0], (6, 1))
    y[0, 3], y[5] = 1, np.nan
    data = brute.community(4, 6).with_records(y)
    terms = brute.random_terms(4, shared=likelihood == "clark")
    result = crf.impute(constructed(data, likelihood, n_draws=3, **terms), n_draws=2)
    chance = result["probability"].to_numpy()[np.isnan(y)]
    assert ((chance > 0) & (chance < 1)).all() and result["extrapolated"][:, 2].all()


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_a_missing_covariate_with_two_values_keeps_their_shares(share):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((4000, 3)) < [0.5, 0.5, share], columns=["a", "b", "sex"])
    frame["sex"] = frame["sex"].astype(float).mask(frame.index < 500)
    filled = crf.impute(constructed(crf.Community(frame, ["a", "b"], "sex")), source="network")
    assert filled["covariate_mean"][:500].mean() == pytest.approx(frame["sex"].mean(), abs=0.02)
