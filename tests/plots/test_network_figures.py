import matplotlib.pyplot as plt
import numpy as np
import pytest
from drawn import clipped, dashed, histogram_means, marks, overlap, ribbon, row_names, words
from numpy.testing import assert_allclose
from support import constructed

import pymc_crf as crf


def squares(ax):
    """Return each square's value and side, by (row, column)."""
    (drawn,) = (c for c in ax.collections if c.get_array() is not None)
    corners = [path.vertices[:4] for path in drawn.get_paths()]
    return {
        tuple(c.mean(0).round().astype(int)[::-1]): (value, np.ptp(c[:, 0]))
        for c, value in zip(corners, drawn.get_array(), strict=True)
    }


def edges(ax):
    """Return each edge's width, negative if dashed, by the names that stand at its ends."""
    names = {t.get_text(): np.array(t.get_position()) for t in ax.texts}

    def nearest(point):
        return min(names, key=lambda name: np.linalg.norm(names[name] - point))

    return {
        tuple(sorted(map(nearest, p.get_path().vertices[::2]))): p.get_linewidth()
        * (1 if p.get_linestyle() == "-" else -1)
        for p in ax.patches
    }


def test_the_grid_puts_each_pair_under_its_names(known):
    ab, ac, bc = crf.plot_edge_grid(known, truth=[[0, 1, 2], [1, 0, 3], [2, 3, 0]]).axes
    assert (ab.get_ylabel(), ac.get_ylabel()) == ("B", "C")
    assert (ac.get_xlabel(), bc.get_xlabel()) == ("A", "B")
    assert_allclose([histogram_means(ax) for ax in (ab, ac, bc)], [[3], [-2], [0]], atol=0.03)
    assert [dashed(ax) for ax in (ab, ac, bc)] == [[1], [2], [3]]


def test_the_grid_takes_draws_and_truth_at_the_users_values(known):
    truth = {"beta_cooccur": {("C", "A"): 1}, "beta_x_ind": [[0, 0.5, 0]]}
    figure = crf.plot_edge_grid(known, at={"mass": [15, 30]}, truth=truth, species=["C", "A"])
    (ax,) = figure.axes
    assert_allclose(histogram_means(ax), [-4, 2], atol=0.03)
    assert_allclose(dashed(ax), [0.5, 2])
    assert {"mass = 15", "mass = 30", "truth"} <= set(words(figure))


def test_latent_correlations_span_minus_one_to_one(known):
    axes = crf.plot_latent_correlations(known).axes
    size = 4 / (4 + np.pi**2 / 3)
    assert_allclose([histogram_means(ax)[0] for ax in axes], [size, -size, -size], atol=0.01)
    assert axes[2].get_xlim() == (-1, 1)


@pytest.mark.parametrize("summary", [lambda fit: fit, crf.edge_table, crf.associations])
def test_the_heatmap_shows_estimates_and_shrinks_unsure_ones(known, summary):
    ax = crf.plot_associations(summary(known))
    drawn = squares(ax)
    assert_allclose([drawn[cell][0] for cell in [(1, 0), (2, 0), (2, 1)]], [3, -2, 0], atol=1e-9)
    assert drawn[1, 0][1] == pytest.approx(drawn[2, 0][1]) and drawn[2, 0][1] > 3 * drawn[2, 1][1]
    assert [t.get_text() for t in ax.texts[2:4]] == ["−2.0", "−2.9, −1.1"]


@pytest.mark.parametrize("case", ["known", "large"])
@pytest.mark.parametrize("own_axes", [False, True])
def test_the_heatmaps_key_has_squares_of_the_plotted_size(request, case, own_axes):
    given = plt.subplots(figsize=(6, 4), layout="constrained")[1] if own_axes else None
    ax = crf.plot_associations(request.getfixturevalue(case), ax=given)
    ax.figure.draw_without_rendering()
    key, bar = ax.child_axes

    def pixels(axes):
        paths = axes.collections[0].get_paths()
        return np.array([np.ptp(axes.transData.transform(p.vertices), axis=0) for p in paths])

    assert_allclose(pixels(key)[[0, -1]], [pixels(ax).max(0), pixels(ax).min(0)])
    assert not overlap([*key.texts, *key.get_yticklabels(), bar])


def test_the_heatmap_shows_slopes_per_unit(known):
    assert squares(crf.plot_associations(known, term="mass"))[2, 0][0] == pytest.approx(2 / 5)


def test_a_pair_with_no_joint_record_has_a_cross_and_no_colour(table):
    apart = table.assign(A=table["A"].where(table["C"].isna()))
    ax = crf.plot_associations(constructed(crf.Community(apart, list("ABC")), beta_cooccur=1))
    assert set(squares(ax)) == {(1, 0), (2, 1)}
    assert marks(ax, "x").tolist() == [[0, 2]]


def test_the_network_has_the_selected_edges_by_sign_and_size(known):
    ax = crf.plot_network(crf.to_networkx(known))
    assert edges(ax) == pytest.approx({("A", "B"): 6, ("A", "C"): -4})
    assert not clipped(ax.figure)


def test_the_gradient_keeps_one_layout_and_one_scale(known):
    low, middle, high = crf.plot_network_gradient(known, "mass", [10, 25, 30]).axes
    assert edges(low) == pytest.approx({("A", "B"): 3, ("A", "C"): -6})
    assert edges(middle) == pytest.approx({("A", "B"): 3})
    assert edges(high) == pytest.approx({("A", "B"): 3, ("A", "C"): 2})
    assert [t.get_position() for t in low.texts] == [t.get_position() for t in high.texts]
    assert high.get_title() == "mass = 30"


def test_an_empty_network_says_so(table):
    ax = crf.plot_network(constructed(crf.Community(table, list("ABC"))))
    assert "No edge is selected" in words(ax.figure)


def test_the_edge_curve_is_in_the_users_units(known):
    ax = crf.plot_edge_curve(known, ("C", "A"), values=[30, 10], truth={"beta_cooccur": 1})
    assert_allclose([ribbon(ax, 10), ribbon(ax, 30)], [[-6.95, -5.05], [1.05, 2.95]])
    assert next(x for x in ax.lines if x.is_dashed()).get_xydata().tolist() == [[10, 1], [30, 1]]
    assert ax.get_xlabel() == "mass"


def test_the_edge_curve_takes_the_edge_tables_label(known):
    ax = crf.plot_edge_curve(known, crf.edge_table(known)["pair"][1], values=[30, 10])
    assert_allclose([ribbon(ax, 10), ribbon(ax, 30)], [[-6.95, -5.05], [1.05, 2.95]])
    assert ax.get_title() == "A – C"


def test_eighty_species_stay_legible(large):
    ax = crf.plot_associations(large)
    assert not clipped(ax.figure)
    assert not overlap(ax.get_yticklabels())
    rows = row_names(ax)
    first, second = rows.index("Species 3"), rows.index("Species 70")
    assert abs(first - second) == 1
    assert squares(ax)[first, second][0] == pytest.approx(2)

    assert edges(crf.plot_network(large)) == pytest.approx(
        {("Species 3", "Species 70"): 3, ("Species 10", "Species 40"): -1.5}
    )
    shown = set(words(crf.plot_edge_grid(large)))
    assert {f"Species {n}" for n in (3, 70, 10, 40)} < shown
    assert "The 8 of 80 species with the strongest associations" in shown
    assert len(squares(crf.plot_latent_correlations(large).axes[0])) == 80 * 79
