"""The checks on a run, and what is done when it fails them."""

from dataclasses import replace

import arviz as az
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import pymc_crf as crf
from pymc_crf.model.blocks import blocks
from pymc_crf.model.spec import Spec
from pymc_crf.sampling import retries
from pymc_crf.sampling.alignment import align_loadings
from pymc_crf.sampling.diagnostics import complaints
from pymc_crf.sampling.samplers import sample_block
from pymc_crf.sampling.settings import DivergedError, Settings

SETTINGS = Settings(1000, 100, 4, 1, 0.9, "nutpie", progressbar=False, retry=True)


def tree_of(diverging=False, **terms):
    shape = next(iter(terms.values())).shape[:2]
    dims = {3: ("element",), 4: ("species", "factor")}
    posterior = {n: (("chain", "draw", *dims[v.ndim]), v) for n, v in terms.items()}
    statistics = {"diverging": (("chain", "draw"), np.broadcast_to(diverging, shape))}
    return xr.DataTree.from_dict(
        {"posterior": xr.Dataset(posterior), "sample_stats": xr.Dataset(statistics)}
    )


def autocorrelated(rng, shape, rho):
    draws = rng.normal(size=shape)
    for t in range(1, shape[1]):
        draws[:, t] = rho * draws[:, t - 1] + np.sqrt(1 - rho**2) * draws[:, t]
    return draws


@pytest.mark.parametrize("fault", ["location", "spread", "slow"])
def test_the_worst_of_many_elements_is_found(fault):
    rng = np.random.default_rng(0)
    draws = rng.standard_t(3, size=(4, 500, 300))
    if fault == "slow":
        draws[..., 77] = autocorrelated(rng, (4, 500), 0.95)
    else:
        draws[0, :, 77] = draws[0, :, 77] + 0.7 if fault == "location" else draws[0, :, 77] * 3
    table = crf.convergence(tree_of(beta=draws))
    worst = tree_of(beta=draws[..., 77:78])["posterior"].to_dataset()
    assert_allclose(table["r_hat"], az.rhat(worst)["beta"])
    assert table["ess_bulk"].item() <= az.ess(worst)["beta"].item() + 1e-6
    assert "chains disagree about beta" in complaints(table)[0]


def test_a_rotation_of_the_loadings_is_neither_a_fault_nor_kept():
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(5, 2)) + 0.05 * rng.normal(size=(4, 1000, 5, 2))
    rotated = loadings @ np.linalg.qr(rng.normal(size=(4, 1, 2, 2)))[0]
    tree = tree_of(lv_coefs=rotated)
    assert not complaints(crf.convergence(tree))
    aligned = align_loadings(tree["posterior"].to_dataset())["lv_coefs"].to_numpy()
    assert_allclose(aligned @ aligned.mT, loadings @ loadings.mT, atol=1e-10)
    assert aligned.std((0, 1)).max() < 0.06


def test_a_short_fit_says_what_is_wrong_and_what_to_do():
    with pytest.warns(crf.ConvergenceWarning, match="(?s)worth only.*more draws.*diverged.*Raise"):
        crf.fit(
            crf.datasets.simulate_zosterops(),
            draws=40, tune=40, chains=2, cores=1, target_accept=0.05, random_seed=1,
            progressbar=False,
        )  # fmt: skip


def scripted(monkeypatch, *outcomes):
    """Make each run end in the next outcome. Return the list that gathers their settings."""
    seen = []

    def sample(block, priors, settings, seed):
        outcome = outcomes[len(seen)]
        seen.append(settings)
        if outcome == "diverges" and settings.stops_at_divergence:
            raise DivergedError
        rho = 0.85**settings.thin if outcome == "slow" else 0.0
        draws = autocorrelated(np.random.default_rng(seed), (4, settings.draws, 3), rho)
        draws[0] += 5 * (outcome == "stuck")
        return tree_of(outcome == "diverges", beta=draws)

    monkeypatch.setattr(retries, "sample_block", sample)
    return seen


def converge(settings=SETTINGS):
    return retries.converge(None, {}, settings, np.random.default_rng(0))


def test_steps_shrink_after_each_divergence_until_it_is_reported(monkeypatch):
    seen = scripted(monkeypatch, *["diverges"] * 4)
    _, table = converge()
    assert_allclose([s.target_accept for s in seen], [0.9, 0.975, 0.99375, 0.9984375])
    assert "draws diverged" in complaints(table)[0]


def test_a_short_run_is_thinned_and_extended(monkeypatch):
    seen = scripted(monkeypatch, "slow", "slow")
    tree, table = converge()
    stretch = seen[1].thin
    assert stretch > 1 and seen[1].draws == 1000 - len(range(0, 1000, stretch))
    assert_array_equal(tree["posterior"]["draw"], np.arange(1000))
    assert not complaints(table)


def test_thinning_keeps_a_divergence():
    diverging = np.arange(10) == 7
    kept = retries._thinned(tree_of(diverging, beta=np.zeros((1, 10, 1))), 3)
    assert_array_equal(kept["sample_stats"]["diverging"], [[False, False, True, False]])


def test_a_failed_warm_up_is_replaced(monkeypatch):
    seen = scripted(monkeypatch, "stuck", "fine")
    assert not complaints(converge()[1])
    assert (seen[1].tune, seen[1].draws) == (200, 1000)


@pytest.mark.parametrize("outcome", ["stuck", "diverges"])
def test_stated_draws_are_sampled_once(monkeypatch, outcome):
    seen = scripted(monkeypatch, outcome)
    assert complaints(converge(replace(SETTINGS, retry=False))[1])
    assert len(seen) == 1


@pytest.mark.parametrize("cores", [1, 2])
def test_a_real_run_stops_at_a_divergence(cores):
    block = blocks(Spec.resolve(crf.datasets.simulate_zosterops()))[0]
    # Were the run to go on, it would take many minutes.
    settings = replace(SETTINGS, draws=100, thin=100_000, cores=cores, target_accept=0.05)
    with pytest.raises(DivergedError):
        sample_block(block, {}, settings, 1)
