import itertools
import pickle

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.special import expit
from support import constructed

import pymc_crf as crf


def test_rows_follow_the_stated_network():
    alpha, edges = np.array([-1.0, 0.5, 0.0]), np.array([2.0, 0.0, -1.5])
    stated = {"alpha": alpha, "beta_cooccur": {("B", "A"): 2, "B – C": -1.5}}
    data = crf.simulate(40_000, stated, species=["A", "B", "C"], random_seed=1)
    states = np.array(list(itertools.product([0, 1], repeat=3)))
    weights = np.exp(states @ alpha + (states[:, [0, 0, 1]] * states[:, [1, 2, 2]]) @ edges)
    shares = np.bincount((data.y @ [4, 2, 1]).astype(int)) / len(data)
    np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.008)
    assert "Simulated" in data.notes[0]
    assert pickle.loads(pickle.dumps(data)).truth["beta_cooccur"].values.tolist() == edges.tolist()


def test_group_effects_are_drawn_from_a_stated_sigma():
    frame = pd.DataFrame({"site": np.repeat(np.arange(100), 200)})
    data = crf.simulate(frame, {"sigma_site": 2}, species=1, groups="site", random_seed=1)
    effects = data.truth["beta_site"].values
    assert effects.std() == pytest.approx(2, rel=0.2)
    np.testing.assert_allclose(data.y.reshape(100, -1).mean(1), expit(effects), atol=0.12)


def test_loadings_choose_the_factor_half():
    data = crf.simulate(3000, {"lv_coefs": [[3, 0], [-3, 0], [0, 3]]}, species=3, random_seed=1)
    assert data.truth.attrs["source"] == "factors"
    correlation = np.corrcoef(data.y.T)
    assert correlation[0, 1] < -0.4
    assert abs(correlation[0, 2]) < 0.06


@pytest.mark.parametrize(
    ("options", "stated", "if_present"),
    [
        ({"sensitivity": (7, 3)}, {}, 0.7),
        ({"family": "binomial", "trials": 5}, {"detection": 0.4}, 2.0),
        ({"family": "poisson"}, {"alpha_count": np.log(3)}, 3.0),
        ({"family": "negative_binomial"}, {"dispersion": 2}, 1.0),
    ],
)
def test_records_follow_their_family(options, stated, if_present):
    data = crf.simulate(5000, stated, species=2, random_seed=1, **options)
    present = data.truth["present"].values == 1
    assert not data.y[~present].any()
    assert data.y[present].mean() == pytest.approx(if_present, rel=0.05)


def test_a_result_lends_its_draw_and_its_gaps():
    template = crf.simulate(500, {}, species=2, gaps=0.2, random_seed=1)
    assert np.isnan(template.y).mean() == pytest.approx(0.2, abs=0.04)
    idata = constructed(template, alpha=[-30, 30])
    data = crf.simulate(idata, random_seed=1)
    np.testing.assert_array_equal(data.y, np.where(np.isnan(template.y), np.nan, [0, 1]))
    assert (data.truth["complete"].values == [0, 1]).all()
    assert crf.simulate(idata, {"alpha": 30}, gaps=False).y.sum() == 1000


def test_stating_one_edge_leaves_the_results_other_edges():
    idata = constructed(crf.simulate(20, {}, species=["A", "B", "C"]), beta_cooccur=[1, 2, 3])
    data = crf.simulate(idata, {"beta_cooccur": {("A", "B"): 0}})
    assert data.truth["beta_cooccur"].values.tolist() == [0, 2, 3]
    assert (idata["posterior"]["beta_cooccur"].values == [1, 2, 3]).all()


def test_the_prior_is_seeded_and_takes_the_users_priors():
    data = crf.datasets.load_four_species()
    first, second = (crf.simulate(data, random_seed=3) for _ in range(2))
    assert first.truth.identical(second.truth)
    assert first.truth["beta_cooccur"].values.all()
    priors = {"beta_cooccur": pm.Normal.dist(5, 0.1)}
    prior = crf.sample_prior(data, 50, priors=priors, random_seed=1)["prior"]
    assert float(prior["beta_cooccur"].mean()) == pytest.approx(5, abs=0.05)
    assert "sigma_cooccur" not in prior


@pytest.mark.parametrize(
    ("stated", "options", "message"),
    [
        ({"alfa": 1}, {}, "'alfa'.*'alpha'"),
        ({"alpha": [1, 2, 3]}, {}, r"shape \(2,\)"),
        ({"alpha": np.nan}, {}, "finite"),
        ({"alpha": {"owl": 1}}, {}, "'owl'"),
        ({"lv_coefs": 1, "beta_cooccur": 1}, {}, "source='factors'"),
        ({}, {"family": "negative_binomial"}, "dispersion"),
        ({"detection": 2}, {"family": "binomial", "trials": 3}, r"\(0, 1\]"),
        ({"sensitivity": [0.9, 0.3]}, {"specificity": 0.6}, "more than 1, but for 'sp2'"),
        ({}, {"gaps": 1.5}, "gaps must be"),
    ],
)
def test_bad_statements_are_refused(stated, options, message):
    with pytest.raises(ValueError, match=message):
        crf.simulate(10, stated, species=2, **options)


def test_simulated_zosterops_has_the_studys_shape():
    tables = [crf.datasets.simulate_zosterops(seed) for seed in range(12)]
    prevalence = np.mean([data.truth["complete"].values for data in tables], axis=(0, 1))
    np.testing.assert_allclose(prevalence, [0.279, 0.122, 0.196, 0.160], atol=0.015)
    data = tables[0]
    assert np.isnan(data.y).sum(0).tolist() == [22, 22, 0, 174]
    assert (len(data), data.frame["island"].nunique()) == (449, 4)
    seen = ~np.isnan(data.y)
    np.testing.assert_array_equal(data.y[seen], data.truth["complete"].values[seen])
    np.testing.assert_array_equal(data.y, crf.datasets.simulate_zosterops().y)
