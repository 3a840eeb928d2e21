import io
import shutil
import sys
from xml.etree import ElementTree

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from drawn import clipped
from support import constructed

import pymc_crf as crf

# Matplotlib would read the first as broken mathematics, and leave the second out of a legend.
ODD, HIDDEN, MASS, SITE = r"$\nope$ <é>", "_b", "_$x^$", "$î_$"
FIGURES = {
    "trace": (lambda fit: crf.plot_trace(fit, "alpha", coords={"species": ODD}), ODD),
    "intercepts": (crf.plot_intercepts, ODD),
    "groups": (lambda fit: crf.plot_group_effects(fit, species=ODD), SITE),
    "effects": (crf.plot_covariate_effects, MASS),
    "grid": (lambda fit: crf.plot_edge_grid(fit, at={MASS: [10, 20]}), f"{MASS} = 10"),
    "heatmap": (lambda fit: crf.plot_associations(fit, term=MASS), MASS),
    "gradient": (crf.plot_network_gradient, ODD),
    "edge curve": (lambda fit: crf.plot_edge_curve(fit, (ODD, HIDDEN)), MASS),
    "check": (lambda fit: crf.plot_ppc(fit, "coinfection", by=SITE), SITE),
    "gaps": (lambda fit: crf.plot_gaps(fit, by=SITE), SITE),
    "variance": (crf.plot_variance_partition, ODD),
    "replicates": (lambda fit: crf.plot_replicates(fit, by=SITE, n=1), MASS),
    "curves": (lambda fit: crf.plot_response_curves(fit, n_samples=2), MASS),
}


@pytest.fixture(scope="module")
def awkward(table):
    frame = table.rename(columns={"A": ODD, "B": HIDDEN, "mass": MASS, "site": SITE})
    noise = np.random.default_rng(0).normal(size=(20, 1))
    data = crf.Community(frame, [ODD, HIDDEN], [MASS], SITE)
    return constructed(data, n_draws=20, alpha=noise, beta_cooccur=4 + noise)


@pytest.mark.parametrize(("plot", "name"), FIGURES.values(), ids=FIGURES)
def test_names_stay_text_nothing_is_clipped_and_style_is_untouched(awkward, plot, name):
    before = dict(mpl.rcParams)
    figure = plot(awkward).figure
    assert dict(mpl.rcParams) == before
    assert len(plt.get_fignums()) == 1
    assert not clipped(figure)
    page = io.StringIO()
    figure.set_layout_engine("none")
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(page, format="svg")
    assert any(name in words for words in ElementTree.fromstring(page.getvalue()).itertext())


@pytest.mark.parametrize(
    ("plot", "error", "message"),
    [
        (lambda fit: crf.plot_intercepts(fit, species=["Z"]), ValueError, "'Z'.*'A', 'B', 'C'"),
        (lambda fit: crf.plot_intercepts(fit, ci_probs=[89]), ValueError, "ci_probs"),
        (lambda fit: crf.plot_group_effects(fit, "nest"), ValueError, "'nest'.*'site'"),
        (lambda fit: crf.plot_group_effects(fit, count=True), ValueError, "no count_groups"),
        (lambda fit: crf.plot_covariate_effects(fit, "age"), ValueError, "'age'.*'mass'"),
        (
            lambda fit: crf.plot_covariate_effects(crf.effect_table(fit), ci_probs=[0.5]),
            TypeError,
            "'ci_probs' goes with a fit",
        ),
        (lambda fit: crf.plot_trace(fit, "gamma"), ValueError, "'gamma'"),
        (lambda fit: crf.plot_edge_grid(fit, truth=np.eye(2)), ValueError, r"\(3, 3\)"),
        (lambda fit: crf.plot_edge_grid(fit, at={"mass": range(9)}), ValueError, "9 combinations"),
        (lambda fit: crf.plot_edge_curve(fit, "A-B"), ValueError, "such as 'A – B'"),
        (lambda fit: crf.plot_edge_curve(fit, ("A", "A")), ValueError, "two different"),
        (lambda fit: crf.plot_edge_curve(fit, ("A", "B"), "site"), ValueError, "with 'mass'"),
        (lambda fit: crf.plot_network_gradient(fit, at={"mass": 1}), ValueError, "runs along"),
        (lambda fit: crf.plot_network(crf.edge_table(fit)), TypeError, "to_networkx"),
        (lambda fit: crf.plot_network(crf.to_networkx(fit), at={"mass": 1}), TypeError, "'at'"),
        (lambda fit: crf.plot_ppc(fit, "size"), ValueError, "'prevalence'"),
        (lambda fit: crf.plot_replicates(fit, x="site"), ValueError, "numeric"),
        (lambda fit: crf.plot_recovery(fit, {"alpha": 0}, "beta_site"), ValueError, "'alpha'"),
        (lambda fit: crf.plot_calibration(fit), TypeError, "did not see"),
        (lambda _: crf.plot_calibration([0.5, 2], [0, 1]), ValueError, "some are 2.0"),
        (lambda _: crf.plot_calibration([0.5, 1], [0, 3]), ValueError, "some are 3.0"),
    ],
)
def test_bad_input_is_named_and_opens_no_figure(known, plot, error, message):
    with pytest.raises(error, match=message):
        plot(known)
    assert not plt.get_fignums()


def test_a_missing_extra_gives_the_install_command(known, monkeypatch):
    monkeypatch.setitem(sys.modules, "graphviz", None)
    with pytest.raises(ImportError, match=r"pip install graphviz$"):
        crf.plot_model_graph(known)


def test_a_missing_program_gives_the_install_command(known, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RuntimeError, match="apt install graphviz"):
        crf.plot_model_graph(known, "mu_alpha")


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_the_graph_of_one_term_is_smaller_than_that_of_a_half(table):
    model = crf.build_model(crf.Community(table, ["A", "B"]))
    term, half = (crf.plot_model_graph(model, n).images[0].get_array() for n in ("mu_alpha", "ys"))
    assert term.min() < 0.2 and half.size > 5 * term.size
