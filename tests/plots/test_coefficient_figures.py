import numpy as np
import pytest
import xarray as xr
from drawn import SPREAD, bars, marks, overlap, row_names, words
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.stats import norm
from support import constructed

import pymc_crf as crf


def test_intercepts_have_nested_bands_and_the_truth(known):
    given = Figure().add_subplot()
    ax = crf.plot_intercepts(known, species=["C", "A"], truth={"alpha": [7, 8, 9]}, ax=given)
    assert ax is given
    assert row_names(ax) == ["C", "A", "Population"]
    for ends, reach in zip(bars(ax), [0.95, 0.8, 0.5], strict=False):
        assert_allclose(ends, [[1 - reach, 1 + reach], [-2 - reach, -2 + reach]])
    assert marks(ax, "D").tolist() == [[9, 0], [7, 1]]


@pytest.mark.parametrize(("likelihood", "shift"), [("clark", 0), ("exact", -2)])
def test_the_population_of_intercepts_has_the_other_species_absent(likelihood, shift):
    # Each of two neighbours is present half the time, with an edge of 2.
    data = crf.Community(np.array([[0, 1, 0], [1, 0, 1]] * 5))
    idata = constructed(data, likelihood, n_draws=4000, mu_alpha=1, sigma_alpha=0.5, beta_cooccur=2)
    population = bars(crf.plot_intercepts(idata, ci_probs=[0.8]))[1][0]
    assert_allclose(population, norm(1 + shift, 0.5).interval(0.8), atol=0.05)


@pytest.mark.parametrize(
    ("species", "centres", "sd"), [(None, [0.5, -0.5], 3), ("B", [2.5, 4.5], 5)]
)
def test_group_effects_are_shared_or_whole(known, species, centres, sd):
    many = known.isel(draw=np.tile(range(len(SPREAD)), 50))
    truth = {"beta_site": [0.5, -0.5], "beta_site_species": [[1, 2, 3], [4, 5, 6]]}
    ax = crf.plot_group_effects(many, species=species, truth=truth, ci_probs=[0.5])
    levels, population = bars(ax)
    assert row_names(ax) == ["north", "south", "Population"]
    assert_allclose(levels.mean(1), centres)
    assert_allclose(marks(ax, "D")[:, 0], centres)
    assert_allclose(population[0], norm(0, sd).interval(0.5), rtol=0.08)


def test_many_groups_are_sorted_and_not_named():
    data = crf.Community({"A": [0, 1] * 150, "nest": np.arange(300) // 2}, ["A"], groups="nest")
    ax = crf.plot_group_effects(constructed(data, beta_nest=np.sin(np.arange(150))))
    assert row_names(ax) == ["Population"]
    assert_allclose(bars(ax)[0][:, 0], np.sort(np.sin(np.arange(150)))[::-1])


def test_effects_are_per_unit_unless_standardized(table):
    data = crf.Community(table, ["A", "B", "C"], ["mass"], edge_covariates=[])
    idata = constructed(data, n_draws=81, beta_x_dir=[[1, 0, -2]] + SPREAD[:, None, None])
    fitted = np.array([1, 0, -2])[:, None] + [-0.95, 0.95]
    (ax,) = crf.plot_covariate_effects(idata, kind="conditional").axes
    assert_allclose(bars(ax)[0], fitted / 5)
    assert (ax.get_title(), ax.get_xlabel()) == ("mass", "Log odds ratio, per unit")
    (ax,) = crf.plot_covariate_effects(idata, kind="conditional", standardized=True).axes
    assert_allclose(bars(ax)[0], fitted)
    assert ax.get_xlabel().endswith("per standard deviation")
    (ax,) = crf.plot_covariate_effects(crf.effect_table(idata, ci_prob=0.95)).axes
    assert_allclose(bars(ax), [0 * fitted, fitted / 5], atol=1e-12)


def test_eighty_intercepts_are_sorted_and_their_names_stay_apart(large):
    ax = crf.plot_intercepts(large)
    ax.figure.draw_without_rendering()
    assert row_names(ax)[:2] == ["Species 79", "Species 78"]
    assert not overlap(ax.get_yticklabels())


def test_traces_show_the_parameter_whose_chains_disagree(known):
    rng = np.random.default_rng(0)
    posterior = xr.concat([known["posterior"].to_dataset()] * 2, "chain")
    posterior = posterior.assign_coords(chain=[0, 1]).map(
        lambda v: v.copy(data=rng.random(v.shape))
    )
    posterior["beta_cooccur"][1, :, 2] += 3
    idata = known.copy()
    idata["posterior"] = posterior
    figure = crf.plot_trace(idata, max_rows=1)
    density, chains = figure.axes
    assert density.get_title("left") == "beta_cooccur[B – C]"
    assert_allclose([line.get_ydata() for line in chains.lines], posterior["beta_cooccur"][..., 2])
    assert float(chains.get_title("right").split()[1].rstrip(",")) > 1.5
    assert "The 1 of 13 parameters whose chains agree least" in words(figure)


def test_recovery_counts_the_intervals_that_hold_the_truth(known):
    truth = xr.Dataset({"alpha": ("species", [1.0, 5.0, -2.0])}, {"species": ["C", "B", "A"]})
    (ax,) = crf.plot_recovery(known, truth).axes
    assert ax.get_title() == "alpha\n2 of 3 inside"
    assert_allclose(marks(ax, "o"), [[-2, -2], [1, 1]])
    assert_allclose(marks(ax, "X"), [[5, 0]], atol=1e-12)


def test_recovery_takes_stated_loadings_with_another_number_of_factors(known):
    (ax,) = crf.plot_recovery(known, {"alpha_marginal": 0, "lv_coefs": np.eye(3)}).axes
    assert ax.get_title() == "alpha_marginal\n3 of 3 inside"
