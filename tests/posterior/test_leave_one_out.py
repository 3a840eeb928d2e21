import arviz as az
import enumerated as brute
import numpy as np
import pytest
import xarray as xr
from scipy import stats
from scipy.special import expit, logit
from support import constructed

import pymc_crf as crf
from pymc_crf.numerics.covariate_gaps import covariate_variants
from pymc_crf.posterior import leave_one_out
from pymc_crf.posterior.conditioning import Conditioned
from pymc_crf.posterior.draws import Draws
from pymc_crf.posterior.fitted import Fitted

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k is above")
N_DRAWS = 40


def model(likelihood, gaps=0.25):
    data = brute.community(3, 8, gaps)
    terms = brute.random_terms(3, 1, N_DRAWS, spread=0.2, shared=likelihood == "clark")
    return data, terms, constructed(data, likelihood, 1, N_DRAWS, **terms)


def by_row_and_draw(data, value):
    return np.array([[value(d, x, y) for d in range(N_DRAWS)] for x, y in brute.rows(data)])


def row_chances(data, terms, source):
    return by_row_and_draw(
        data, lambda d, x, y: brute.state_chances(terms, d, x, source) @ brute.agreeing(y)
    )


def weights_without(log_terms):
    log_weights, k = xr.DataArray(log_terms, dims=("obs", "draw")).azstats.psislw(dim="draw")
    return np.exp(log_weights.to_numpy()), k


@pytest.mark.parametrize("source", ["network", "factors"])
def test_it_is_arvizs_loo_of_the_enumerated_likelihood(source):
    data, terms, idata = model("exact")
    logp = (("chain", "draw", "obs"), np.log(row_chances(data, terms, source)).T[None])
    idata["log_likelihood"] = xr.Dataset({"y": logp})
    ours = crf.loo(idata, source=source)
    with pytest.warns(UserWarning, match="shape parameter"):
        theirs = az.loo(idata, pointwise=True, reff=1.0)
    assert (ours.kind, ours.source, ours.good_k, ours.warning) == (
        "loo",
        source,
        theirs.good_k,
        True,
    )
    for name in ("elpd", "p", "elpd_i", "pareto_k"):
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-3)


def assert_scores(result, chances):
    """Compare with importance sampling of the records' probabilities (row, draw)."""
    recorded = (np.abs(chances - 1) > 1e-9).any(1)
    weights, _ = weights_without(np.log(chances[recorded]))
    expected = np.log((weights * chances[recorded]).sum(1))
    np.testing.assert_allclose(result.elpd_i[recorded], expected, atol=1e-3)
    assert result.elpd == pytest.approx(expected.sum(), abs=5e-3)


@pytest.mark.parametrize("source", ["network", "factors"])
@pytest.mark.parametrize("family", brute.FAMILIES)
def test_each_family_sums_presence_out(family, source):
    (data, values), terms = brute.family_table(family, 8), model("exact")[1]
    chances = [
        [brute.state_chances(terms, d, x, source) for d in range(N_DRAWS)]
        @ brute.record_weights(family, y)
        for x, y in brute.rows(data)
    ]
    idata = constructed(data, "exact", 1, N_DRAWS, **terms, **values)
    assert_scores(crf.loo(idata, source=source), np.array(chances))


@pytest.mark.parametrize("source", ["network", "factors"])
def test_a_missing_covariate_is_summed_out(source):
    data, terms, _ = model("exact")
    frame = data.frame.assign(x=data.frame["x"].mask(data.frame.index.isin([2, 5])))
    data = crf.Community(frame, data.species, "x", standardize=False)
    (variants, values), chances = covariate_variants(data), np.zeros((8, N_DRAWS))
    for row, x, log_share in zip(variants.source, values["x"], variants.log_share, strict=True):
        states = [brute.state_chances(terms, d, x, source) for d in range(N_DRAWS)]
        chances[row] += np.exp(log_share) * (states @ brute.agreeing(data.y[row]))
    assert len(values) > len(data)
    assert_scores(crf.loo(constructed(data, "exact", 1, N_DRAWS, **terms), source=source), chances)


def test_it_equals_refitting_a_conjugate_model():
    data = crf.Community(np.array([[1.0]] * 6 + [[0.0]] * 14 + [[np.nan]]), ["A"])
    alpha = logit(stats.beta(7, 15).ppf((np.arange(1000) + 0.5) / 1000))[:, None]
    result = crf.loo(constructed(data, n_draws=1000, alpha=alpha))
    expected = np.log([6 / 21] * 6 + [14 / 21] * 14)
    np.testing.assert_allclose(result.elpd_i, [*expected, 0], atol=2e-3)
    assert result.se == pytest.approx(np.sqrt(20 * expected.var()), abs=0.01)
    assert result.pareto_k[-1] == 0 and not result.warning


def test_a_pseudo_network_has_tempered_ratios_and_untempered_scores():
    data, terms, idata = model("pseudo", gaps=0)
    cells = by_row_and_draw(data, lambda d, x, y: brute.conditionals(terms, d, x, y))
    weights, k = weights_without(np.log(cells).sum(2) / 2)
    result = crf.loo(idata, source="network")
    expected = np.log((weights[..., None] * cells).sum(1)).sum(1)
    np.testing.assert_allclose(result.elpd_i, expected, atol=1e-4)
    np.testing.assert_allclose(result.pareto_k, k, atol=1e-3)
    assert result.p == pytest.approx(np.log(cells.mean(1)).sum() - expected.sum(), abs=1e-3)


def test_a_conditional_score_sums_a_gap_out():
    data, terms, _ = model("pseudo", gaps=0)
    data = data.with_records(np.c_[data.y[:, :2], np.full(8, np.nan)])
    fixed = {name: draws[:1] for name, draws in terms.items()}
    result = crf.loo(constructed(data, "pseudo", 1, N_DRAWS, **fixed), source="network")
    for score, (x, y) in zip(result.elpd_i, brute.rows(data), strict=True):
        chances = brute.state_chances(terms, 0, x, "network")
        rests = [brute.agreeing(np.where(np.arange(3) == j, np.nan, y)) for j in (0, 1)]
        assert score == pytest.approx(
            np.log(chances @ brute.agreeing(y) / (rests @ chances)).sum(), abs=1e-5
        )


def test_a_pseudo_row_informs_its_group_at_full_power():
    data, effects = brute.community(3, 6, gaps=0, groups="site"), np.array([[0.0], [1.5]])
    fitted = Fitted.of(constructed(data, "pseudo", n_draws=2, beta_site=effects, beta_cooccur=0.4))
    table = Conditioned(Draws(fitted, np.arange(2)), "network", fitted.spec.variants)
    chance = expit(1.5 + 0.4 * (data.y.sum(1, keepdims=True) - data.y))
    expected = np.log(np.where(data.y == 1, chance, 1 - chance)).sum(1)
    np.testing.assert_allclose(table.log_likelihood(1), expected, atol=1e-5)


def test_clarks_ratios_use_the_whole_term_and_its_score_the_factors():
    data, terms, idata = model("clark")
    whole = by_row_and_draw(data, lambda d, x, y: brute.clark_weights(terms, d, x, y).sum())
    weights, _ = weights_without(np.log(whole))
    result = crf.loo(idata)
    expected = np.log((weights * row_chances(data, terms, "factors")).sum(1))
    np.testing.assert_allclose(result.elpd_i, expected, atol=1e-3)
    assert (result.kind, result.source) == ("loo", "factors")


def test_compare_takes_one_kind_only():
    exact, pseudo, clark = (model(name)[2] for name in ("exact", "pseudo", "clark"))
    joint = {"exact": crf.loo(exact), "pseudo": crf.loo(pseudo), "clark": crf.loo(clark)}
    assert az.compare(joint).index[0] == max(joint, key=lambda name: joint[name].elpd)
    conditional = {"a": crf.loo(pseudo, source="network"), "b": crf.loo(clark, source="network")}
    assert len(az.compare(conditional)) == 2
    assert "given the rest of its row" in str(conditional["a"])
    with pytest.raises(ValueError, match=r"incompatible.*conditional_loo"):
        az.compare(joint | conditional)


@pytest.mark.parametrize(
    ("likelihood", "source"), [("exact", None), ("pseudo", "network"), ("clark", None)]
)
def test_copies_chunks_blank_rows_and_covariate_gaps(likelihood, source, monkeypatch):
    data, terms, _ = model(likelihood)
    frame = data.frame.iloc[[*range(8), 0, 7, 3, 4]].reset_index(drop=True)
    frame.loc[10, data.species], frame.loc[11, "x"] = np.nan, np.nan
    idata = constructed(crf.Community(frame, data.species, "x"), likelihood, 1, N_DRAWS, **terms)
    result = crf.loo(idata, source=source)
    np.testing.assert_array_equal(result.elpd_i[[8, 9, 10]], [*result.elpd_i[[0, 7]], 0])
    assert (result.elpd_i.drop_sel(obs=10) < 0).all()
    monkeypatch.setattr(leave_one_out, "_CHUNK_SIZE", 1)
    monkeypatch.setattr(leave_one_out, "_alike", lambda _: (np.arange(11), np.arange(11)))
    xr.testing.assert_allclose(crf.loo(idata, source=source).elpd_i, result.elpd_i, atol=1e-5)


def test_an_influential_row_is_named():
    frame = brute.community(1, 5, gaps=0).frame.assign(s0=1, x=[0, 0, 0, 0, 40.0])
    data = crf.Community(frame.set_axis(list("abcde")), ["s0"], "x", standardize=False)
    slope = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)[:, None, None] / 8
    with pytest.warns(UserWarning, match=r"Pareto k is above .* 1 row \(row 'e'\)"):
        assert crf.loo(constructed(data, n_draws=1000, beta_x_dir=slope)).warning


def test_too_few_draws_and_prior_draws_are_refused():
    idata = model("exact")[2]
    with pytest.raises(ValueError, match="at least 25 draws, and has 10"):
        crf.loo(idata, n_samples=10)
    idata["prior"] = idata["posterior"].to_dataset()
    del idata["posterior"]
    for function in (crf.loo, crf.log_densities):
        with pytest.raises(ValueError, match="only the prior"):
            function(idata)
