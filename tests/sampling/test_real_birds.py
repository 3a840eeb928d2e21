"""Default fits of the Zosterops birds. A convergence warning would fail them."""

import pytest
from support import quick_fit

import pymc_crf as crf
from benchmarks import tables
from benchmarks.accuracy import MRFCOV_EDGES, inside

pytestmark = pytest.mark.usefixtures("public_data")


@pytest.mark.parametrize("load", [crf.datasets.load_zosterops, tables.zosterops_masked])
def test_the_default_fit_converges_and_holds_the_data(load):
    idata = crf.fit(load(), random_seed=1, progressbar=False)
    table = crf.convergence(idata)
    assert table["r_hat"].max() <= 1.01 and table["ess_bulk"].min() >= 400
    assert not idata["sample_stats"]["diverging"].any()
    assert inside(crf.ppc_prevalence(idata, ci_prob=0.95)).sum() == 4
    assert inside(crf.ppc_coinfection(idata, ci_prob=0.95)).sum() == 6


def test_edges_without_groups_have_mrfcovs_signs():
    birds = crf.datasets.load_zosterops()
    idata = quick_fit(crf.Community(birds.frame, birds.species, "prop_zos"), draws=400)
    theta = crf.associations(idata).mean(("chain", "draw"))
    for (first, second), theirs in MRFCOV_EDGES.items():
        assert theta.sel(species=first, species_other=second) * theirs > 0
