"""Every summary on every kind of model, before and after saving."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

import pymc_crf as crf

OF_PAIRS = ["associations", "edge_table", "to_networkx", "centrality", "ppc_coinfection"]
OF_COUNTS = ["ppc_zeros", "ppc_dispersion"]
OF_COVARIATES = ["effect_table", "response_curves"]
OTHERS = ["latent_correlations", "prevalence", "ppc_prevalence", "ppc_richness"]
OTHERS += ["replicate_tables", "variance_partition", "simulate", "impute", "predict"]
OF_POSTERIORS = ["half_weights", "loo", "log_densities", "convergence"]
NO_SIGMA = {"beta_site": pm.Normal.dist(), "beta_site_species_marginal": pm.Normal.dist()}
CASES = {
    "pseudo": ({}, {"likelihood": "pseudo"}, OF_COUNTS),
    "clark": ({}, {"likelihood": "clark"}, OF_COUNTS),
    "no sigma": ({}, {"priors": NO_SIGMA}, OF_COUNTS),
    "bare": (
        {"covariates": None, "groups": None},
        {"n_factors": 0},
        [*OF_COUNTS, *OF_COVARIATES, "latent_correlations"],
    ),
    "one species": (
        {"species": ["A"], "family": "poisson"},
        {},
        [*OF_PAIRS, "latent_correlations"],
    ),
    "overdispersed": ({"family": "negative_binomial", "count_groups": "site"}, {}, []),
    "detections": ({"family": "binomial", "trials": 3}, {}, []),
    "imperfect": ({"sensitivity": (40, 10)}, {}, OF_COUNTS),
}


def table():
    """The category's name clashes with a dim, and the numeric covariate has gaps."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.integers(2, size=(60, 3)), columns=[*"ABC"])
    frame = frame.assign(x=rng.normal(size=60)).mask(rng.random((60, 4)) < 0.1)
    return frame.assign(species=["owl", "wren"] * 30, site=[*"abc"] * 20)


def numbers(result):
    if isinstance(result, xr.Dataset | pd.DataFrame):
        names = ("lower", "replicated", "probability", "network", "r_hat")
        result = next(result[name] for name in names if name in result)
    elif isinstance(result, xr.DataTree):
        result = result["log_likelihood"]["ys"]
    elif hasattr(result, "elpd_i"):
        result = result.elpd_i
    elif isinstance(result, crf.Community):
        result = result.y
    elif not isinstance(result, xr.DataArray):
        result = [edge["lower"] for *_, edge in result.edges(data=True)]
    return np.asarray(result)


@pytest.mark.parametrize("case", CASES)
def test_each_summary_works_or_says_why_not(case, tmp_path):
    roles, model, refused = CASES[case]
    roles = {"species": [*"ABC"], "covariates": ["x", "species"], "groups": "site"} | roles
    idata = crf.sample_prior(crf.Community(table(), **roles), 8, random_seed=1, **model)
    idata.to_netcdf(tmp_path / "result.nc")
    options = {name: {"by": "species"} for name in ("prevalence", "ppc_coinfection", "ppc_zeros")}
    options |= {"response_curves": {"covariate": "species"}, "simulate": {"random_seed": 1}}
    options |= {"to_networkx": {"all_edges": True}, "predict": {"new": table().dropna(subset="x")}}
    with xr.open_datatree(tmp_path / "result.nc") as reopened:
        for name in OF_PAIRS + OF_COUNTS + OF_COVARIATES + OTHERS:
            summary = partial(getattr(crf, name), **options.get(name, {}))
            if name in refused:
                with pytest.raises(ValueError, match=r"[Tt]his (fit|check)"):
                    summary(reopened)
                continue
            values = numbers(summary(reopened))
            assert np.isfinite(values).mean() > 0.8, name
            np.testing.assert_array_equal(values, numbers(summary(idata)), name)


def summaries(idata):
    """Return the numbers of every summary that a fit of the simulated birds has."""
    options = {
        "response_curves": {"covariate": "prop_zos"},
        "simulate": {"random_seed": 1},
        "predict": {"new": pd.DataFrame({"prop_zos": [-1, 1], "island": ["A", "new"], "Plas": 1})},
    }
    return {
        name: numbers(getattr(crf, name)(idata, **options.get(name, {})))
        for name in OF_PAIRS + OF_COVARIATES + OTHERS + OF_POSTERIORS
    }


@pytest.mark.filterwarnings("ignore:Pareto k")  # one bird lies near the threshold
def test_a_saved_fit_gives_the_same_summaries_in_a_new_process(zosterops_fit, tmp_path):
    zosterops_fit.to_netcdf(tmp_path / "fit.nc")
    subprocess.run([sys.executable, __file__], cwd=tmp_path, check=True)
    with np.load(tmp_path / "summaries.npz") as theirs:
        for name, values in summaries(zosterops_fit).items():
            assert np.isfinite(values).mean() > 0.8, name
            np.testing.assert_array_equal(theirs[name], values, name)


if __name__ == "__main__":  # the new process
    np.savez("summaries.npz", **summaries(xr.open_datatree("fit.nc")))
