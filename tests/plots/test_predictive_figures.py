import numpy as np
import pandas as pd
import pytest
import xarray as xr
from drawn import bars, histogram_means, marks, ribbon, row_names, words
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import binomtest
from support import constructed

import pymc_crf as crf


@pytest.fixture(scope="module")
def nests():
    """Fifty nests, each watched for two years; the last nest is the first to be found."""
    nest = np.arange(100) // 2
    frame = pd.DataFrame({"young": np.arange(100) % 4, "nest": nest})
    frame["year"] = 2020 - nest + np.arange(100) % 2
    data = crf.Community(frame, ["young"], ["year"], "nest", family="poisson")
    return constructed(data, n_draws=20, alpha=1, alpha_count=np.log(3))


def made_up_check(n_species):
    """A check in which each interval is 0.4 to 0.6, and only the first species is outside."""
    even = np.ones(n_species)
    values = {"observed": np.r_[0.1, even[1:] / 2], "p_value": even / 2, "estimate": even / 2}
    values |= {"lower": 0.4 * even, "upper": 0.6 * even}
    return xr.Dataset(
        {name: ("species", value) for name, value in values.items()}
        | {"replicated": (("draw", "species"), np.outer([0.4, 0.5, 0.6], even))},
        {"species": [f"s{n}" for n in range(n_species)]},
        {"statistic": "prevalence", "ci_prob": 0.9},
    )


def test_few_statistics_get_histograms_with_the_data_as_a_line(known, table):
    check = crf.ppc_coinfection(known)
    axes = crf.plot_ppc(check).axes
    for ax, pair, replicated in zip(axes, ["AB", "AC", "BC"], check["replicated"].T, strict=True):
        both = table[list(pair)].dropna().all(axis=1).mean()
        assert ax.lines[0].get_xdata()[0] == pytest.approx(both)
        assert histogram_means(ax)[0] == pytest.approx(float(replicated.mean()), abs=0.02)


@pytest.mark.parametrize(("p", "note"), [(0, "p < 0.01"), (0.25, "p = 0.25"), (1, "p > 0.99")])
def test_an_extreme_p_value_is_shown_as_a_bound(p, note):
    check = made_up_check(1)
    (ax,) = crf.plot_ppc(check.assign(p_value=check["p_value"].copy(data=[p]))).axes
    assert ax.texts[0].get_text() == note


def test_a_split_check_has_a_row_for_each_level(known, table):
    a, _, c = crf.plot_ppc(known, by="site").axes
    check = crf.ppc_prevalence(known, by="site").sel(species="A")
    assert row_names(a) == ["north", "south"]
    assert_allclose(bars(a)[0], np.c_[check["lower"], check["upper"]])
    drawn = np.vstack([marks(a, "o"), marks(a, "X")])
    assert_allclose(drawn[drawn[:, 1].argsort(), 0], table.groupby("site")["A"].mean())
    assert len(bars(c)[0]) == 1  # C has no record in the north


def test_richness_runs_along_the_axis(known, table):
    (ax,) = crf.plot_ppc(known, "richness").axes
    drawn = dict(np.vstack([marks(ax, "o"), marks(ax, "X")]).tolist())
    shares = table[list("ABC")].sum(axis=1).value_counts(normalize=True)
    assert drawn == pytest.approx(shares.to_dict())


def test_many_statistics_mark_the_data_that_is_outside():
    (ax,) = crf.plot_ppc(made_up_check(80)).axes
    ((value, row),) = marks(ax, "X")
    assert (value, row_names(ax)[int(row)]) == (0.1, "s0")
    (ax,) = crf.plot_ppc(made_up_check(2000)).axes
    assert marks(ax, "X").tolist() == [[0.1, 0.5]]
    assert "1,999 of 2,000 inside" in ax.get_title()


def test_wild_replicates_get_a_log_axis_that_holds_them_all():
    check = made_up_check(1)
    check["replicated"][:, 0] = [0, 2, 1e6]
    (ax,) = crf.plot_ppc(check).axes
    assert ax.get_xscale() == "log"
    assert ax.patches[0].get_data().values.sum() == 3


def test_counts_have_checks_of_zeros_and_spread(nests):
    positive = np.tile([1, 2, 3], 25)
    for statistic, value in [("zeros", 0.25), ("dispersion", positive.var(ddof=1) / 2)]:
        (ax,) = crf.plot_ppc(nests, statistic).axes
        assert ax.lines[0].get_xdata()[0] == pytest.approx(value)


def test_counts_have_three_curves(nests):
    figure = crf.plot_response_curves(nests, "year", [1980, 2000], n_samples=2)
    for ax, value in zip(figure.axes, [expit(1), 3, 3 * expit(1)], strict=True):
        assert_allclose(ribbon(ax, 2000), value, rtol=1e-5)
    assert figure.axes[1].get_ylabel() == "Mean count when present"


def test_curves_follow_their_species(table):
    data = crf.Community(table, list("ABC"), ["mass"])
    curves = crf.response_curves(constructed(data, beta_x_dir=[[1, 0, -2]]), "mass", [20, 25])
    c, a = crf.plot_response_curves(curves, species=["C", "A"]).axes
    assert (c.get_title(), a.get_title()) == ("C", "A")
    assert_allclose([ribbon(c, 25)[0], ribbon(a, 25)[0]], expit([-2, 1]), rtol=1e-5)


def test_replicates_are_placed_by_time_and_by_first_year(nests):
    observed, replicate = crf.plot_replicates(nests, n=1).axes
    dots, zeros = observed.collections
    assert (observed.get_title(), replicate.get_title()) == ("Observed", "Replicate 1")
    assert_allclose(dots.get_sizes() / dots.get_sizes()[0], np.tile([1, 2, 3], 25))
    assert zeros.get_offsets()[[0, -1]].tolist() == [[2020, 50], [1972, 2]]
    drawn = crf.replicate_tables(nests, 1)["replicated"]
    assert len(replicate.collections[1].get_offsets()) == (drawn == 0).sum()


def test_whole_tables_are_drawn_with_their_gaps(known):
    tables = crf.replicate_tables(known, 2)
    expected = [tables["observed"], *tables["replicated"]]
    for ax, records in zip(crf.plot_replicates(tables).axes, expected, strict=True):
        assert_allclose(ax.images[0].get_array().filled(np.nan), records.T)


def test_gaps_are_coloured_by_probability_and_striped_if_extrapolated():
    cells = ("obs", "species")
    filled = xr.Dataset(
        {
            "observed": (cells, [[np.nan], [0], [np.nan], [1]]),
            "probability": (cells, [[0.9], [0], [0.1], [1]]),
            "extrapolated": (cells, [[True], [False], [False], [False]]),
        },
        {"species": ["A"]},
    )
    ax = crf.plot_gaps(filled)
    image = np.asarray(ax.images[0].get_array(), int)[..., :3]
    negative, positive, unlikely, likely = image[0]
    assert np.ptp(negative) == np.ptp(positive) == 0 and negative[0] > positive[0]
    scale = ax.child_axes[0].collections[-1].get_cmap()
    assert_allclose([unlikely, likely], 255 * scale([0.1, 0.9])[:, :3], atol=1)
    assert (image[4] == 255).all(1).tolist() == [False, False, False, True]
    assert ax.get_title() == "2 of 4 cells are gaps"


def test_calibration_has_wilson_intervals_and_skips_gaps():
    probability = np.repeat([0.2, 0.7, np.nan], 10)
    outcomes = np.r_[np.arange(10) < 1, np.arange(10) < 8, np.full(10, np.nan)]
    cells = ("obs", "species")
    columns = {"probability": probability, "observed": outcomes, "fold": np.zeros(30)}
    scores = xr.Dataset(
        {name: (cells, np.c_[value, np.zeros(30)]) for name, value in columns.items()},
        {"species": ["A", "B"]},
    )
    wilson = [binomtest(k, 10).proportion_ci(0.9, "wilson") for k in (1, 8)]
    for ax in (
        crf.plot_calibration(probability, outcomes, ci_prob=0.9),
        crf.plot_calibration(scores, species="A", ci_prob=0.9),
    ):
        assert_allclose(marks(ax, "o"), [[0.2, 0.1], [0.7, 0.8]])
        assert_allclose([ends[:, 1] for ends in ax.collections[0].get_segments()], wilson)


def test_variance_shares_are_stacked_and_absent_parts_left_out(table):
    data = crf.Community(table, ["A", "B"], ["mass"])
    ax = crf.plot_variance_partition(constructed(data, beta_x_dir=[[2, 0]]))
    explained = 4 * 59 / 60 / (4 * 59 / 60 + np.pi**2 / 3)
    spans = [(bar.get_x(), bar.get_width()) for bar in ax.patches]
    assert_allclose(spans, [(0, explained), (0, 0), (explained, 1 - explained), (0, 1)], atol=1e-6)
    assert "covariates" in words(ax.figure) and "groups" not in words(ax.figure)
