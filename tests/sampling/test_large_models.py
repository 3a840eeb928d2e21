"""With no likelihood, the tuning for large models must give the prior back."""

import ctypes

import arviz as az
import brute_force as bf
import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from pymc_crf.model.priors import FACTOR_DECAY
from pymc_crf.sampling.samplers import sample_block
from pymc_crf.sampling.settings import Settings
from pymc_crf.sampling.tuning import first_attempt, nutpie_options


def prior_draws(block, draws):
    vars(block)["likelihood"] = lambda coefs, grads: 0.0
    tune, target_accept = first_attempt(block)
    settings = Settings(draws, tune, 2, 1, target_accept, "nutpie", progressbar=False)
    return sample_block(block, {}, settings, 1)["posterior"]


def assert_log_normal(draws, median, spread):
    z = (np.log(draws.to_numpy()) - np.log(median)) / spread
    assert abs(z.mean()) < 4 / np.sqrt(az.ess(z)) < 0.5
    assert 0.85 < z.std() < 1.15


def test_the_turning_frame_leaves_later_factors_shrunk():
    block = bf.block_of(bf.table(12, 6, groups=None), "pseudo", "factors", 4)
    posterior = prior_draws(block, 400)
    loadings = posterior["lv_coefs"] / posterior["sigma_lv"]
    assert_allclose(loadings.std(("chain", "draw", "species")), FACTOR_DECAY ** np.arange(4), 0.05)
    assert_log_normal(posterior["sigma_lv"], 1, 0.5)
    assert_log_normal(posterior["sigma_x_dir_lv_marginal"], 0.4, 0.6)


def test_many_edges_keep_their_heavy_tails():
    block = bf.block_of(bf.table(34, 6, groups=None), "pseudo")
    assert nutpie_options(block, 0)["exact_normal_trajectory"]
    posterior = prior_draws(block, 400)
    edges = abs(posterior["beta_cooccur"] / posterior["sigma_cooccur"])
    expected = stats.t.ppf([0.75, 0.95, 0.995], 3)
    assert_allclose(np.quantile(edges, [0.5, 0.9, 0.99]), expected, rtol=0.03)
    assert_log_normal(posterior["sigma_cooccur"], 1 / np.sqrt(33), 0.6)


def n_thread_states():
    def call(name, *args):
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, *[ctypes.c_void_p] * len(args))
        return prototype((name, ctypes.pythonapi))(*args)

    count, state = 0, call("PyInterpreterState_ThreadHead", call("PyInterpreterState_Get"))
    while state:
        count, state = count + 1, call("PyThreadState_Next", state)
    return count


def test_finished_chains_leave_no_thread_state_behind():
    block, before = bf.block_of(bf.table(), "exact"), n_thread_states()
    sample_block(block, {}, Settings(5, 5, 8, 1, 0.9, "nutpie", progressbar=False), 1)
    assert n_thread_states() < before + 4
