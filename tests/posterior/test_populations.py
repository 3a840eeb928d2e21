"""The part of an effect that lies along the loadings counts in its population."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import constructed

import pymc_crf as crf
from pymc_crf.posterior.fitted import Fitted
from pymc_crf.posterior.populations import group_draws, intercept_draws


@pytest.fixture(scope="module")
def idata():
    frame = pd.DataFrame(np.eye(12)).add_prefix("s").assign(site=list("ab") * 6, x=range(12))
    return constructed(
        crf.Community(frame, covariates="x", groups="site"),
        n_factors=1, n_draws=2000, alpha_marginal=-2.0, lv_coefs=2.0,
        sigma_alpha_marginal=3.0, sigma_alpha_lv_marginal=2.0,
        sigma_site_species_marginal=3.0, sigma_site_species_lv_marginal=2.0,
    )  # fmt: skip


def test_a_typical_group_has_no_effect(idata):
    curve = crf.response_curves(idata, "x", values=[3], source="factors", n_samples=50)
    known = crf.predict(idata, pd.DataFrame({"x": [3], "site": "a"}), source="factors")
    assert_allclose(curve["probability"].squeeze(), known["probability"].squeeze(), atol=1e-4)


def test_new_members_have_the_spread_of_both_parts(idata):
    fitted = Fitted.of(idata)
    site = fitted.spec.data.groupings[0]
    assert_allclose(group_draws(fitted, site, "_marginal", 0)[1].std(), 5, rtol=0.05)
    assert_allclose(intercept_draws(fitted, "factors")[1].std(), 5, rtol=0.05)
