"""How often 90% intervals hold the truth: ``python -m benchmarks.calibration [study ...]``.

The halves are independent, so only the network half is sampled: one chain of 200 + 400 draws for
each table. Shares are followed by their Monte Carlo standard error over tables.
"""

import argparse
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

import pymc_crf as crf
from pymc_crf.model.blocks import blocks
from pymc_crf.model.spec import Spec
from pymc_crf.sampling.result import describe
from pymc_crf.sampling.samplers import sample_block
from pymc_crf.sampling.settings import Settings
from pymc_crf.sampling.tuning import first_attempt

from .known_networks import Scenario, simulate
from .measure import print_row

BLOCKS = ("alpha", "beta_x_dir", "beta_cooccur", "beta_x_ind")
GAPS = ("none", "random", "by covariate")
BOTH = ("exact", "pseudo")
STUDIES = {
    "four": [Scenario(4, 450, 100, "exact", gaps) for gaps in GAPS],
    "clark": [Scenario(4, 450, 100, "clark")],
    "twelve": [Scenario(12, 600, 12, "pseudo", gaps) for gaps in GAPS],
    "forty": [Scenario(40, 1000, 3, "pseudo", gaps) for gaps in GAPS],
    "groups": [Scenario(4, 400, 40, likelihood, grouped=True) for likelihood in BOTH],
    "covariate": [
        *(Scenario(4, 450, 25, likelihood, "in covariate") for likelihood in BOTH),
        Scenario(4, 5000, 20, "exact", "in covariate"),
        Scenario(4, 5000, 6, "pseudo", "in covariate"),
    ],
    "families": [
        Scenario(4, 450, 20, records=records)
        for records in ("poisson", "negative_binomial", "binomial", "test declared", "test ignored")
    ],
}
DRAWS, TUNE = 400, 200

type Found = dict[str, NDArray]


def fit_table(scenario: Scenario, seed: int) -> Found:
    """Return, for each true term, its value and the posterior's 5%, 95%, mean and sd."""
    data, truth = simulate(scenario, seed)
    spec = Spec.resolve(data, scenario.likelihood)
    block = blocks(spec)[0]
    settings = Settings(DRAWS, TUNE, 1, 1, first_attempt(block)[1], "nutpie", progressbar=False)
    with threadpool_limits(1):
        tree = sample_block(block, {}, settings, seed)
    draws = {
        name: values.to_numpy().reshape(DRAWS, -1)
        for name, values in tree["posterior"].data_vars.items()
    }
    if scenario.records.startswith("test"):
        idata = describe(
            xr.DataTree.from_dict({"posterior": tree["posterior"]}), replace(spec, n_factors=0), []
        )
        filled = crf.impute(idata, source="network", n_samples=1, n_draws=200, random_seed=seed)
        draws["prevalence"] = filled.get("present", filled["completed"]).mean("obs").to_numpy()
    return {
        name: np.vstack(
            [truth[name], np.quantile(values, [0.05, 0.95], 0), values.mean(0), values.std(0)]
        )
        for name, values in draws.items()
        if name in truth
    }


def share(hits: list[NDArray]) -> str:
    """Return the pooled share of hits, with its standard error over tables."""
    counts, sizes = np.array([(h.sum(), h.size) for h in hits], float).T
    pooled = counts.sum() / sizes.sum()
    error = (
        np.sqrt(((counts - pooled * sizes) ** 2).sum() * len(hits) / (len(hits) - 1)) / sizes.sum()
    )
    return f"{100 * pooled:.1f} ± {100 * error:.1f}"


def covered(term: NDArray) -> NDArray:
    """Say which intervals hold their true values."""
    return (term[1] <= term[0]) & (term[0] <= term[2])


def report(scenario: Scenario, tables: list[Found]) -> None:
    """Print a scenario's row."""
    edges = [table["beta_cooccur"] for table in tables]
    others = []
    for name in sorted(tables[0].keys() - BLOCKS):
        pooled = np.hstack([table[name] for table in tables])
        bias = np.mean(pooled[3] - pooled[0])
        others.append(f"{name} covered {covered(pooled).mean():.0%}, bias {bias:+.3f}")
    print_row(
        str(scenario),
        str(len(tables)),
        *(share([covered(table[name]) for table in tables]) for name in BLOCKS),
        share([covered(e)[np.abs(e[0]) > 1] for e in edges]),
        share([~covered(e)[e[0] == 0] for e in edges]),
        f"{np.sqrt(np.mean([(e[3] - e[0]) ** 2 for e in edges])):.2f}",
        "; ".join(others),
    )


def compare_sds(pool: Executor, n_tables: int = 4) -> None:
    """Print the pseudo edges' sds over the exact ones, at 12 species."""
    exact, pseudo = (
        np.hstack(
            [
                t["beta_cooccur"][4]
                for t in pool.map(
                    partial(fit_table, Scenario(12, 600, n_tables, kind)), range(n_tables)
                )
            ]
        )
        for kind in BOTH
    )
    low, median, high = np.quantile(pseudo / exact, [0.05, 0.5, 0.95])
    print(
        f"\nPseudo sd / exact sd of {len(exact)} edges: median {median:.2f}, "
        f"90% in {low:.2f} to {high:.2f}"
    )


def main() -> None:
    """Run the studies named on the command line, or all of them."""
    names = [*STUDIES, "sds"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", choices=names, metavar="study", help=", ".join(names))
    parser.add_argument("--workers", type=int, help="processes; by default one for each core")
    args = parser.parse_args()
    header = [
        "tables from",
        "n",
        *BLOCKS,
        "edges above 1",
        "absent edges called",
        "edge RMSE",
        "other terms",
    ]
    print_row(*header)
    print_row(*["---"] * len(header))
    with ProcessPoolExecutor(args.workers) as pool:
        for study in args.studies or names:
            if study == "sds":
                compare_sds(pool)
            for scenario in STUDIES.get(study, []):
                report(
                    scenario, list(pool.map(partial(fit_table, scenario), range(scenario.n_tables)))
                )


if __name__ == "__main__":
    main()
