import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from support import constructed

import pymc_crf as crf


@pytest.fixture(scope="module")
def birds():
    """Mass has the mean 20 and the sd 10; B and C are never recorded together."""
    frame = pd.DataFrame(
        {
            "A": [1, 1, 0, 1, 0],
            "B": [1, 0, 0, None, None],
            "C": [None, None, None, 1, 1],
            "mass": [10, 10, 20, 30, 30],
        }
    )
    return crf.Community(frame, covariates=["mass"])


def test_associations_are_in_the_users_units(birds):
    idata = constructed(birds, beta_cooccur=[1, 2, 3], beta_x_ind=[2, 0, 0])
    theta = crf.associations(idata, at={"mass": [10, 30]}).mean(["chain", "draw"])
    assert theta.sel(mass=10).values.tolist() == [[0, -1, 2], [-1, 0, 3], [2, 3, 0]]
    assert theta.sel(species="B", species_other="A").values.tolist() == [-1, 3]
    assert crf.associations(idata, n_samples=2).shape == (1, 2, 3, 3)
    assert crf.associations(idata, {"mass": 25}).values[0, 0, 0, 1] == 2


def test_latent_correlations_match_simulated_latent_values(birds):
    loadings, rng = np.array([[2, 0], [1, -1], [-0.1, 0.1]]), np.random.default_rng(1)
    idata = constructed(birds, lv_coefs=loadings)
    term = rng.standard_normal((200_000, 2)) @ loadings.T
    for residual in (False, True):
        expected = np.corrcoef((term + residual * rng.logistic(size=term.shape)).T)
        np.testing.assert_allclose(
            crf.latent_correlations(idata, residual)[0, 0], expected, atol=0.01
        )


def test_edge_table_summarises_known_normals(birds):
    z = norm.ppf((np.arange(2000) + 0.5) / 2000)[:, None]
    draws = {"beta_cooccur": z + np.array([-3, 0.5, 5]), "beta_x_ind": 2 + z[..., None]}
    idata = constructed(birds, n_draws=2000, **draws)
    table = crf.edge_table(idata, negligible=1, ci_prob=0.9).set_index("term")
    base, means = table.loc["(baseline)"], np.array([-3, 0.5, 5])
    np.testing.assert_allclose(base["lower"], means - 1.645, atol=0.01)
    np.testing.assert_allclose(base["p_sign"], norm.cdf(abs(means)), atol=0.001)
    inside = norm.cdf(1 - means) - norm.cdf(-1 - means)
    np.testing.assert_allclose(base["p_negligible"], inside, atol=0.001)
    assert base["selected"].tolist() == [True, False, False]
    assert base["prior_only"].tolist() == [False, False, True]
    counts = base[["n_both", "n_species_only", "n_other_only", "n_neither"]]
    assert counts.to_numpy().tolist() == [[1, 1, 0, 1], [1, 0, 1, 0], [0, 0, 0, 0]]
    np.testing.assert_allclose(table.loc["mass", "estimate"], 0.2)
    assert crf.edge_table(idata, standardized=True)["estimate"].iloc[-1] == pytest.approx(2)
    assert crf.edge_table(idata, {"mass": 30})["estimate"][0] == pytest.approx(-1)


@pytest.mark.parametrize(
    ("n_wrong", "selected"),
    [
        ([0, 0, 0, 0, 9, 20], [True] * 5 + [False]),  # a mean of 4.8% would allow the last
        ([9, 4, 5, 9, 9, 50], [False, True, True, False, False, False]),
    ],
)
def test_selection_keeps_to_the_false_sign_rate(n_wrong, selected):
    draws = np.where(np.arange(100)[:, None] < n_wrong, -1, 1)
    idata = constructed(crf.datasets.load_four_species(), n_draws=100, beta_cooccur=draws)
    assert crf.edge_table(idata)["selected"][:6].tolist() == selected


def test_the_graph_and_its_centrality_follow_the_covariate():
    data = crf.datasets.load_four_species()
    idata = constructed(data, beta_cooccur=[2, -1, 0, 0, 0, 0], beta_x_ind=[0, 0, 0, 0, 0, 0.5])
    at = {"env": data.reference["env"] + 1}
    assert list(crf.to_networkx(idata).edges) == [("sp1", "sp2"), ("sp1", "sp3")]
    assert crf.to_networkx(idata, all_edges=True).number_of_edges() == 6
    graph = crf.to_networkx(idata, at)
    assert graph.nodes["sp1"]["prevalence"] == 0.524
    assert [graph.edges["sp3", "sp1"][key] for key in ("estimate", "weight")] == [-1, 1]
    assert "sp4" in "".join(nx.generate_graphml(graph))
    eigenvector = list(nx.eigenvector_centrality_numpy(graph, weight="weight").values())
    expected = [[3, 2, 1.5, 0.5], [1, 2, -0.5, 0.5], [2, 1, 1, 0], eigenvector]
    np.testing.assert_allclose(crf.centrality(idata, at, negligible=0.6)["estimate"].T, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": {"mass": [1, 2]}}, "one value"),
        ({"at": {"wing": 1}}, "'wing' is not a covariate"),
        ({"negligible": -1}, "negligible"),
        ({"false_sign_rate": 5}, "false_sign_rate"),
    ],
)
def test_bad_options_are_refused(birds, options, message):
    with pytest.raises(ValueError, match=message):
        crf.edge_table(constructed(birds), **options)


def test_edges_are_not_compared_along_a_covariate_that_they_ignore():
    frame = crf.datasets.load_four_species().frame
    idata = constructed(crf.Community(frame, covariates="env", edge_covariates=[]))
    with pytest.raises(ValueError, match="vary with no covariate"):
        crf.associations(idata, at={"env": [-1, 1]})
