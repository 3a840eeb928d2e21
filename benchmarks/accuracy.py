"""How well default fits predict and describe tables: ``python -m benchmarks.accuracy [name ...]``.

Every fit has the default settings and the seed 1. Log losses are means over the hidden records,
and lower is better.
"""

import argparse
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy import optimize, stats
from scipy.special import expit, log_expit

import pymc_crf as crf
from pymc_crf.sampling.diagnostics import complaints

from . import tables
from .measure import print_row, verdict

QUICK = {"draws": 30, "tune": 30, "chains": 2, "cores": 1}
#: Log losses on the held-out tables, measured once: a GLM of each species alone, and Hmsc 3.3-7
#: (probit, one row-level random effect, default priors, 2 chains of 1,000 + 500 × 4).
RECORDED = {"zosterops": (0.3333, 0.3089), "eucalypts": (0.2681, 0.2587), "aravo": (0.4561, 0.4110)}
#: The whole tables' covariates, which are those of the held-out tables, and their unused columns.
COMMUNITIES = {
    "eucalypts": (
        ["Rockiness", "PPTann", "cvTemp"],
        ["Sandiness", "VallyBotFlat", "Loaminess", "T0", "latitude", "longitude"],
    ),
    "frogs": (["Covariate_1", "Covariate_2", "Covariate_3"], ["y", "x"]),
    "aravo": (["Snow", "Slope"], ["site", "Aspect", "Form", "PhysD", "ZoogD"]),
}
N_FOLDS, N_SIMULATED = 4, 20
CHANCE_BINS = [0, 0.05, 0.1, 0.2, 0.3, 0.5, 1]
VIRUSES = ["Clostero", "Polero", "Partiti", "PILV", "CAMV"]
PATHOGENS = [
    "Anaplasma phagocytophilum",
    "Babesia microti",
    *(f"Borrelia {end}" for end in ("burgdorferi sensu lato", "mayonii", "miyamotoi", "lonestari")),
    *(f"Ehrlichia {end}" for end in ("chaffeensis", "ewingii", "muris-like")),
]
#: The edges in the README of the R package MRFcov, with ``prop_zos`` and no groups.
MRFCOV_EDGES = {
    ("H.zosteropis", "H.killangoi"): -2.31,
    ("H.zosteropis", "Plas"): -0.38,
    ("H.zosteropis", "Microfilaria"): 0.91,
    ("H.killangoi", "Microfilaria"): -0.89,
    ("Plas", "Microfilaria"): 1.87,
}
#: Means and sds from Korner-Nievergelt et al. (2015). They model failure, so two signs are flipped.
STORK_TERMS = {
    "alpha": (1.01, 0.12),
    "beta_x_dir": (-0.57, 0.11),
    "alpha_count": (0.89, 0.03),
    "beta_x_count": (-0.05, 0.02),
    "sigma_nest": (0.95, 0.17),
}
STORK_ZEROS = (0.324, 0.398)
CONVERGENCE = ("likelihood", "highest R-hat", "lowest ESS", "divergences", "converged")


@dataclass(frozen=True)
class Fits:
    """Makes each fit, or reads it from ``folder`` if it was saved there under its name."""

    folder: Path | None
    quick: bool

    def __call__(self, name: str, data: crf.Community) -> xr.DataTree:
        """Return the fit of a table."""
        path = self.folder and self.folder / f"{name}{'-quick' * self.quick}.nc"
        if path and path.exists():
            return xr.load_datatree(path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", crf.ConvergenceWarning)  # the tables report it
            idata = crf.fit(data, random_seed=1, progressbar=False, **QUICK if self.quick else {})
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            idata.to_netcdf(partial := path.with_suffix(".part"), engine="h5netcdf")
            partial.replace(path)
        return idata


def start_table(title: str, *columns: str) -> None:
    """Print a heading and the head of a Markdown table."""
    print(f"\n## {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def converged(idata: xr.DataTree) -> bool:
    """Say whether a fit passes the checks that `fit` makes."""
    return not complaints(crf.convergence(idata))


def convergence_cells(idata: xr.DataTree) -> list[str]:
    """Return the cells under `CONVERGENCE`."""
    table = crf.convergence(idata)
    return [
        idata.attrs["likelihood"],
        f"{table['r_hat'].max():.3f}",
        f"{table['ess_bulk'].min():.0f} ({table['ess_bulk'].idxmin()})",
        str(table.attrs["divergences"]),
        verdict(not complaints(table)),
    ]


def log_loss(chance: NDArray, truth: NDArray) -> float:
    """Return the mean log loss of chances of presence."""
    return float(-np.log(np.where(truth == 1, chance, 1 - chance)).mean())


def glm_chances(x: NDArray, y: NDArray) -> NDArray:
    """Return every cell's chance from a logistic regression of each species' records alone.

    Slopes have a standard normal penalty per sd, and the intercept a normal one with an sd of 10.
    With none, a rare species' chances would be 0 or 1, and any model would beat them.
    """
    x = np.c_[np.ones(len(x)), stats.zscore(x)]
    precision = np.r_[0.01, np.ones(x.shape[1] - 1)]

    def loss(beta: NDArray, signed: NDArray) -> tuple[float, NDArray]:
        margin, pull = signed @ beta, precision * beta
        return pull @ beta / 2 - log_expit(margin).sum(), pull - expit(-margin) @ signed

    signed = [(x * (2 * records[:, None] - 1))[~np.isnan(records)] for records in y.T]
    betas = [optimize.minimize(loss, np.zeros(x.shape[1]), (s,), jac=True).x for s in signed]
    return expit(x @ np.transpose(betas))


def inside(check: xr.Dataset) -> xr.DataArray:
    """Say which statistics of a check lie within their intervals."""
    return (check["lower"] <= check["observed"]) & (check["observed"] <= check["upper"])


def count(hits: xr.DataArray | NDArray | pd.Series) -> str:
    """Return how many of some things hold."""
    return f"{int(hits.sum())} of {hits.size}"


def community(name: str) -> crf.Community:
    """Return a whole public table."""
    covariates, unused = COMMUNITIES[name]
    frame = tables.read_public(f"{name}.csv").drop(columns=unused)
    return crf.Community(frame, covariates=covariates)


def held_out(fits: Fits, names: list[str]) -> None:
    """Score `impute` on tables with 15% of their cells hidden."""
    start_table(
        "Log loss of `impute` on hidden cells",
        "table", "GLM (recorded)", "Hmsc (recorded)", "GLM (this run)", "network", "factors",
        "default", "gain over Hmsc's gain", "below Hmsc", "converged",
    )  # fmt: skip
    ratios = []
    for name in (name for name in tables.HELD_OUT if name in names):
        (data, truth), (glm, hmsc) = tables.held_out(name), RECORDED[name]
        idata, hidden = fits(f"held-out-{name}", data), np.isnan(data.y)
        chances = [glm_chances(data.design().x, data.y)] + [
            crf.impute(idata, source=source)["probability"].to_numpy()
            for source in ("network", "factors", None)
        ]
        losses = [log_loss(chance[hidden], truth[hidden]) for chance in chances]
        ratios.append((glm - losses[-1]) / (glm - hmsc))
        print_row(
            name,
            *(f"{loss:.4f}" for loss in (glm, hmsc, *losses)),
            f"{ratios[-1]:.2f}",
            verdict(losses[-1] < hmsc),
            verdict(converged(idata)),
        )
    if ratios:
        mean = stats.gmean(np.maximum(ratios, 0))
        print(
            f"\nGains are from the recorded GLM. The geometric mean of their ratio is {mean:.2f}; "
            f"at least 2: {verdict(mean >= 2)}."
        )


def prevalences(fits: Fits, names: list[str]) -> None:
    """Check the prevalences of whole tables, against the width of binomial sampling alone."""
    start_table(
        "Prevalences and their 95% predictive intervals",
        "table", *CONVERGENCE, "half", "inside", "mean width over the binomial's", "at most 2",
    )  # fmt: skip
    for name in (name for name in COMMUNITIES if name in names):
        data = community(name)
        idata = fits(name, data)
        check = crf.ppc_prevalence(idata, ci_prob=0.95, ci_kind="eti")
        n, share = check["n"], check["observed"]
        binomial = 2 * stats.norm.ppf(0.975) * np.sqrt(share * (1 - share) / n)
        ratio = float((check["upper"] - check["lower"]).mean() / binomial.mean())
        print_row(
            f"{name}, {len(data)} × {len(data.species)}",
            *convergence_cells(idata),
            check.attrs["source"],
            count(inside(check)),
            f"{ratio:.2f}",
            verdict(ratio <= 2),
        )


def new_rows(fits: Fits, names: list[str]) -> None:
    """Score `predict` from covariates alone, on each fold of a whole table's rows in turn."""
    start_table(
        f"Log loss of `predict` with no species given, in {N_FOLDS} folds of rows",
        "table", "GLM", "`predict`", "difference", "at most +2%", "fits converged",
    )  # fmt: skip
    for name in (name for name in COMMUNITIES if name in names):
        data, covariates = community(name), COMMUNITIES[name][0]
        fold = np.random.default_rng(1).permutation(len(data)) % N_FOLDS
        (glm, ours), passed = np.empty((2, *data.y.shape)), []
        for k in range(N_FOLDS):
            new = fold == k
            idata = fits(f"{name}-{k}", crf.Community(data.frame[~new], data.species, covariates))
            ours[new] = crf.predict(idata, data.frame.loc[new, covariates])["probability"]
            glm[new] = glm_chances(data.design().x, np.where(new[:, None], np.nan, data.y))[new]
            passed.append(converged(idata))
        theirs, our = log_loss(glm, data.y), log_loss(ours, data.y)
        print_row(
            name,
            f"{theirs:.4f}",
            f"{our:.4f}",
            f"{our / theirs - 1:+.1%}",
            verdict(our <= 1.02 * theirs),
            count(np.array(passed)),
        )


def simulated(fits: Fits) -> None:
    """Score `impute` against the hidden truth of simulated tables, and check its calibration."""
    parts, passed = [], []
    for seed in range(2 if fits.quick else N_SIMULATED):
        data = crf.datasets.simulate_zosterops(seed)
        idata, gaps = fits(f"simulated-{seed}", data), np.isnan(data.y)
        cells = {
            "chance": crf.impute(idata)["probability"].to_numpy(),
            "prevalence": np.broadcast_to(np.nanmean(data.y, 0), gaps.shape),
            "truth": data.truth["complete"].to_numpy(),
        }
        parts.append(pd.DataFrame({name: values[gaps] for name, values in cells.items()}))
        passed.append(converged(idata))
    theirs, ours = (
        np.array([log_loss(part[name], part["truth"]) for part in parts])
        for name in ("prevalence", "chance")
    )
    start_table(
        "Log loss on the gaps of `simulate_zosterops` tables",
        "each species' prevalence", "`impute`", "difference ± standard error",
        "tables where `impute` is better", "fits converged",
    )  # fmt: skip
    print_row(
        f"{theirs.mean():.4f}",
        f"{ours.mean():.4f}",
        f"{np.mean(ours - theirs):+.4f} ± {stats.sem(ours - theirs):.4f}",
        count(ours < theirs),
        count(np.array(passed)),
    )

    start_table(
        "Calibration of `impute` on the same gaps",
        "chance", "gaps", "mean chance", "share present", "difference ± standard error",
    )  # fmt: skip
    cells = pd.concat(parts, keys=range(len(parts)), names=["table", "gap"])
    for span, some in cells.groupby(pd.cut(cells["chance"], CHANCE_BINS), observed=True):
        miss = some["truth"] - some["chance"]
        # One table's gaps share a fit, so the error is taken over tables.
        by_table = (miss - miss.mean()).groupby("table").sum()
        error = np.sqrt((by_table**2).sum() * len(parts) / (len(parts) - 1)) / len(some)
        print_row(
            f"{span.left:g} to {span.right:g}",
            len(some),
            f"{some['chance'].mean():.3f}",
            f"{some['truth'].mean():.3f}",
            f"{miss.mean():+.3f} ± {error:.3f}",
        )


def birds(fits: Fits) -> None:
    """Check the Zosterops fits, and the signs of their edges without groups."""
    start_table(
        "Zosterops birds and their 95% predictive intervals",
        "table", *CONVERGENCE, "prevalences inside", "co-infection rates inside",
    )  # fmt: skip
    real = crf.datasets.load_zosterops()
    for name, data in (("zosterops", real), ("zosterops_masked", tables.zosterops_masked())):
        idata = fits(name, data)
        checks = (check(idata, ci_prob=0.95) for check in (crf.ppc_prevalence, crf.ppc_coinfection))
        print_row(name, *convergence_cells(idata), *(count(inside(check)) for check in checks))

    start_table("Zosterops edges without groups", "pair", "MRFcov", "ours", "same sign")
    idata = fits("zosterops-ungrouped", crf.Community(real.frame, real.species, ["prop_zos"]))
    theta = crf.associations(idata)
    for (first, second), theirs in MRFCOV_EDGES.items():
        draws = theta.sel(species=first, species_other=second).to_numpy()
        print_row(
            f"{first} – {second}",
            f"{theirs:.2f}",
            f"{draws.mean():.2f} (sd {draws.std():.2f})",
            verdict(draws.mean() * theirs > 0),
        )


def trap17(fits: Fits) -> None:
    """Fit the viruses of TRAP17 from the file as it was saved."""
    data = crf.read_community(
        tables.public_path("as_saved/TRAP17.csv"),
        VIRUSES,
        ["Plant area", "Genotype"],
        ["Population", "Plant"],
        categorical="Genotype",
    )
    idata = fits("trap17", data)
    start_table(
        "TRAP17", "rows", "gaps by virus", "plant areas imputed", *CONVERGENCE,
        "prevalences inside their 95% intervals",
    )  # fmt: skip
    print_row(
        len(data),
        "/".join(map(str, np.isnan(data.y).sum(0))),
        int((crf.impute(idata)["covariate_sd"] > 0).sum()),
        *convergence_cells(idata),
        count(inside(crf.ppc_prevalence(idata, ci_prob=0.95))),
    )


def ticks(fits: Fits) -> None:
    """Fit the NEON ticks from their list of tests, and see that what was never tested is marked."""
    columns = {"host": "testingID", "test": "testPathogenName", "result": "testResult"}
    path = tables.public_path("neon_ticks_long.csv.gz")
    data = crf.read_community(path, PATHOGENS, groups="siteID", **columns)
    idata, gaps = fits("ticks", data), np.isnan(data.y)
    untested = pd.DataFrame(gaps).groupby(data.frame["siteID"].to_numpy()).transform("all")
    start_table(
        "NEON ticks", "ticks", "with no test", *CONVERGENCE, "pairs marked `prior_only`",
        "cells never tested at their site that are `extrapolated`",
        "prevalences inside their 95% intervals",
    )  # fmt: skip
    print_row(
        len(data),
        gaps.all(1).sum(),
        *convergence_cells(idata),
        count(crf.edge_table(idata)["prior_only"]),
        count(crf.impute(idata)["extrapolated"].to_numpy()[untested.to_numpy()]),
        count(inside(crf.ppc_prevalence(idata, ci_prob=0.95))),
    )


def storks(fits: Fits) -> None:
    """Compare the black storks' fit with the published zero-inflated Poisson mixed model."""
    idata = fits("storks", crf.datasets.load_blackstork())
    start_table("Black storks", *CONVERGENCE)
    print_row(*convergence_cells(idata))

    start_table("Black storks' terms", "term", "published (sd)", "ours (sd)", "within half an sd")
    for name, (mean, sd) in STORK_TERMS.items():
        draws = idata["posterior"][name].to_numpy()
        print_row(
            name,
            f"{mean:.2f} ({sd:.2f})",
            f"{draws.mean():.3f} ({draws.std():.3f})",
            verdict(abs(draws.mean() - mean) <= sd / 2),
        )

    start_table(
        "Black storks' checks",
        "statistic", "observed", "95% interval", "published interval", "replicates above the data",
    )  # fmt: skip
    for function, published in (
        (crf.ppc_zeros, " to ".join(map(str, STORK_ZEROS))),
        (crf.ppc_dispersion, ""),
    ):
        check = function(idata, ci_prob=0.95, n_samples=4000).squeeze("species")
        print_row(
            check.attrs["statistic"],
            f"{check['observed']:.3f}",
            f"{check['lower']:.3f} to {check['upper']:.3f}",
            published,
            f"{check['p_value']:.1%}",
        )


BY_TABLE = {f.__name__.replace("_", "-"): f for f in (held_out, prevalences, new_rows)}
OTHERS = {f.__name__: f for f in (simulated, birds, trap17, ticks, storks)}


def main() -> None:
    """Run the studies named on the command line, or all of them."""
    studies, names = [*BY_TABLE, *OTHERS], list(dict.fromkeys([*tables.HELD_OUT, *COMMUNITIES]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "studies", nargs="*", choices=studies, metavar="name", help=", ".join(studies)
    )
    parser.add_argument(
        "--tables", nargs="+", choices=names, default=names, help=f"for {', '.join(BY_TABLE)}"
    )
    parser.add_argument(
        "--fits", type=Path, help="a folder to save fits in and reuse; empty it if the code changes"
    )
    parser.add_argument("--quick", action="store_true", help="short chains, to try the benchmark")
    args = parser.parse_args()
    fits = Fits(args.fits, args.quick)
    for study in args.studies or studies:
        if study in BY_TABLE:
            BY_TABLE[study](fits, args.tables)
        else:
            OTHERS[study](fits)


if __name__ == "__main__":
    main()
