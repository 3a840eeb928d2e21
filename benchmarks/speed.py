"""Time pymc_crf beside plain PyMC, JAGS and Hmsc: ``python -m benchmarks.speed [case ...]``.

Each contestant runs alone in a fresh process. The clock covers its whole fitting call, and no
imports or loading of data. A tiny run in an earlier process fills the compile caches. ESS is the
lowest bulk effective sample size over the elements of the compared terms. Our run meets a target
only if it converged. JAGS (``jags``) and R (``Rscript``) are looked for on ``PATH``.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

import pymc_crf as crf

from . import tables
from .measure import Span, print_header, print_row, run_function, verdict
from .peers import Draws, NotInstalled, Table, hmsc, jags, ours, plain_pymc
from .peers.reference import agreement

CLARK_TERMS = ("alpha", "beta_x_dir", "beta_cooccur", "beta_x_ind")
ASSOCIATIONS = ("beta_cooccur", "beta_x_ind", "correlations")
CLARK_TABLES = {
    "zosterops_masked": tables.zosterops_masked,
    "four_species": crf.datasets.load_four_species,
}
#: Iterations of each of JAGS's two chains, a quarter of them to adapt: about 90 CPU seconds.
JAGS_ITERATIONS = {"zosterops_masked": 4800, "four_species": 3000}
MAX_BYTES = 4e9
QUICK = {"draws": 10, "tune": 10, "chains": 2}


@dataclass(frozen=True)
class Run:
    """A contestant's figures. ``converged`` is judged for our runs alone."""

    span: Span
    ess: float
    converged: bool = True
    note: str = ""

    @property
    def rate(self) -> float:
        """ESS per CPU second."""
        return self.ess / self.span.cpu


def lowest_ess(draws: Draws, terms: Sequence[str]) -> float:
    """Return ArviZ's lowest bulk ESS over every element of some terms."""
    sizes = [array_stats.ess(draws[t], chain_axis=0, draw_axis=1, method="bulk") for t in terms]
    return float(np.min([size.min() for size in sizes]))


def as_table(data: crf.Community) -> Table:
    """Return a community as the peers take it."""
    design = data.design()
    group = (data.groupings[0].dim, design.groups[:, 0]) if data.groupings else ()
    return Table(data.y, design.x, *group)


def run_ours(data: crf.Community, quick: bool, **options: Any) -> tuple[Span, Draws, bool]:
    """Fill the compile cache, then time our fit."""
    run_function(ours.fit, data, **options | ours.WARM_UP)
    span, result = run_function(ours.fit, data, **options | (QUICK if quick else {}))
    return span, *result


def clark_run(name: str, span: Span, draws: Draws, converged: bool = True) -> Run:
    """Score draws of Clark's model on a table, and check them against the reference."""
    note = agreement(draws, name, CLARK_TABLES[name]().species)
    return Run(span, lowest_ess(draws, CLARK_TERMS), converged, note)


@cache
def run_plain_pymc(name: str, quick: bool) -> Run:
    """Fill the compile cache, then time plain PyMC. Cases share the run."""
    table = as_table(CLARK_TABLES[name]())
    run_function(plain_pymc.fit, table, **QUICK)
    return clark_run(name, *run_function(plain_pymc.fit, table, **QUICK if quick else {}))


def show(case: str, who: str, run: Run, ratio: str = "", target: str = "", met: str = "") -> None:
    """Print a contestant's row."""
    span, notes = run.span, ["" if run.converged else "**did not converge**", run.note]
    print_row(
        case, who, f"{span.wall:.1f}", f"{span.cpu:.1f}", f"{span.peak / 1e6:,.0f}",
        f"{run.ess:,.0f}", f"{run.rate:.3g}", ratio, target, met, "; ".join(filter(None, notes)),
    )  # fmt: skip


def race(case: str, our: Run, who: str, peer: Callable[[], Run], target: float | None) -> None:
    """Run a peer, and print its row with our ESS per CPU second as a multiple of its own."""
    try:
        their = peer()
    except NotInstalled as missing:
        print_row(case, who, *[""] * 8, f"not installed: {missing}")
        return
    ratio = our.rate / their.rate
    judged = (f"≥ {target}×", verdict(our.converged and ratio >= target)) if target else ()
    show(case, who, their, f"ours {ratio:,.1f}×", *judged)


def clark(name: str, target: float, case: str, args: argparse.Namespace) -> None:
    """Race plain PyMC and JAGS on Clark's model, with one core for all."""
    data = CLARK_TABLES[name]()
    our = clark_run(name, *run_ours(data, args.quick, likelihood="clark", cores=1))
    show(case, "pymc_crf", our)
    race(case, our, "plain PyMC", partial(run_plain_pymc, name, args.quick), target)
    tune = JAGS_ITERATIONS[name] // 4
    length = QUICK if args.quick else {"draws": 3 * tune, "tune": tune}
    race(case, our, "JAGS", lambda: clark_run(name, *jags.fit(as_table(data), **length)), None)


def wall_time(case: str, args: argparse.Namespace) -> None:
    """Compare the default fit's wall time, with warm and empty caches, with plain PyMC's.

    A divergence makes a fit start again, so its time depends on the seed. Each seed gets a row.
    """
    data, plain = tables.zosterops_masked(), run_plain_pymc("zosterops_masked", args.quick)
    show(case, "plain PyMC", plain)
    runs = [
        (f"warm cache, seed {seed}", run_ours(data, args.quick, random_seed=seed), 20)
        for seed in range(1, 6)
    ]
    with TemporaryDirectory() as empty:
        env = {"NUMBA_CACHE_DIR": empty, "PYTENSOR_FLAGS": f"base_compiledir={empty}"}
        span, result = run_function(ours.fit, data, env=env, **QUICK if args.quick else {})
    runs.append(("empty cache, seed 1", (span, *result), 8))
    for state, (span, draws, converged), target in runs:
        run = Run(span, lowest_ess(draws, CLARK_TERMS), converged)
        ratio = plain.span.wall / span.wall
        judged = f"≤ 1/{target}", verdict(converged and ratio >= target)
        show(case, f"pymc_crf, {state}", run, f"wall 1/{ratio:.1f}", *judged)


def race_hmsc(table: Callable[[], crf.Community], case: str, args: argparse.Namespace) -> None:
    """Race Hmsc on the associations: our edges and latent correlations, and its correlations."""
    data = table()
    span, draws, converged = run_ours(data, args.quick)
    our = Run(span, lowest_ess(draws, ASSOCIATIONS), converged)
    del draws
    met = verdict(converged and span.peak < MAX_BYTES)
    show(case, "pymc_crf", our, "", f"< {MAX_BYTES / 1e9:.0f} GB", met)

    def peer() -> Run:
        span, draws = hmsc.fit(as_table(data), **QUICK | {"thin": 1} if args.quick else {})
        return Run(span, lowest_ess(draws, ["correlations"]))

    race(case, our, "Hmsc", peer, 10)


def held_out(name: str) -> crf.Community:
    """Return a table with some of its cells hidden."""
    return tables.held_out(name)[0]


CASES = {
    "clark-zosterops": partial(clark, "zosterops_masked", 80),
    "clark-four-species": partial(clark, "four_species", 3),
    "wall-time": wall_time,
    **{name: partial(race_hmsc, partial(held_out, name)) for name in tables.HELD_OUT},
    "hundred-species": partial(race_hmsc, tables.simulated),
}


def main() -> None:
    """Run the cases named on the command line, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=list(CASES))
    parser.add_argument("--quick", action="store_true", help="tiny chains, to try the benchmark")
    args = parser.parse_args()
    print_header(
        "case", "contestant", "wall s", "CPU s", "peak MB", "ESS", "ESS per CPU s", "ratio",
        "target", "met", "notes",
    )  # fmt: skip
    for case in args.cases or CASES:
        CASES[case](case, args)


if __name__ == "__main__":
    main()
