"""The gallery's two plain PyMC models, run from the example's own source."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

EXAMPLE = Path(__file__).parents[2] / "examples" / "11_checking_a_model.py"


def run_section(title):
    """Run the example's imports and one of its sections, and return the variables."""
    imports, *parts = re.split(r"^# (.+)\n# -+$", EXAMPLE.read_text("utf-8"), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    variables = {}
    exec(imports + sections[title], variables)
    plt.close("all")
    return variables


def test_the_clutches_give_beta_22_12_and_beta_binomial_predictions():
    example = run_section("A posterior that we know")

    # Beta(21, 12) and Beta(22, 13) are both over 0.05 away.
    assert stats.kstest(example["drawn"], stats.beta(22, 12).cdf).statistic < 0.03
    shares = np.bincount(example["next_clutch"], minlength=7) / example["next_clutch"].size
    assert shares == pytest.approx(stats.betabinom.pmf(range(7), 6, 22, 12), abs=0.02)


def test_both_forms_of_the_growth_model_recover_its_parameters_and_agree():
    example = run_section("Trees that level off")
    centred, scaled = (example["growth"][form].posterior for form in ("centred", "non-centred"))
    assert "z" in scaled and "z" not in centred

    # The example simulates and fits through one function, so hold that to the curve's definition.
    a, light = np.arange(100.0, 600.0, 100.0), example["light"]
    inverse = 1 / a[example["kind"]] + 1 / (7 * light)
    assert example["typical_height"](a, 7) == pytest.approx(1 / inverse)

    prior_sd = {"a_bar": 15, "sigma_a": 30, "s": 2, "sigma_height": 0.25, "a": 45}
    most_left = {"a_bar": 0.8, "sigma_a": 0.6, "s": 0.5, "sigma_height": 0.1, "a": 0.25}
    for name, truth in example["truth"].items():
        draws = np.stack([form[name].values for form in (centred, scaled)])
        mean, sd = draws.mean((1, 2)), draws.std((1, 2))
        assert (abs(mean - truth) < 3 * sd).all(), name
        assert (sd < most_left[name] * prior_sd[name]).all(), name
        assert (abs(mean[0] - mean[1]) < 0.2 * sd[0]).all(), name
        assert sd[0] == pytest.approx(sd[1], rel=0.2), name
