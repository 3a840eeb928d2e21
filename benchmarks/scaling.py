"""Check the speed targets that need no peer: ``python -m benchmarks.scaling [case ...]``.

Whole calls are measured in fresh processes, with the compile cache warm. Gradients and imports
are the best of several repeats.
"""

import argparse
import subprocess
import sys
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numba.core.event import install_recorder
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

import pymc_crf as crf
from pymc_crf.model.blocks import Block, blocks
from pymc_crf.model.spec import Spec
from pymc_crf.sampling.density import Density

from . import tables
from .measure import ENVIRONMENT, Span, print_header, print_row, run_function, stopwatch, verdict
from .peers.ours import timed_fit

SUMMARIES = (
    "associations", "latent_correlations", "edge_table", "effect_table", "prevalence", "impute",
    "predict", "ppc_prevalence", "ppc_coinfection", "ppc_richness", "loo", "convergence",
    "variance_partition", "centrality", "to_networkx", "response_curves", "simulate",
    "replicate_tables", "log_densities",
)  # fmt: skip
QUICK = {"draws": 30, "tune": 20, "chains": 1}


def best_seconds(call: Callable[[], Any], quick: bool) -> float:
    """Return the time of a call: the best of some batches that last about 0.1 s."""
    call()
    number = max(1, int((0.01 if quick else 0.1) / timeit.timeit(call, number=1)))
    return min(timeit.repeat(call, number=number, repeat=1 if quick else 7)) / number


def gradient_call(block: Block) -> Callable[[], Any]:
    """Return one evaluation of a block's log density and gradient, as the sampler makes it."""
    density = Density(block)
    return partial(density.log_density(), density.initial_point(1))


def fit_twice(data: crf.Community, options: dict[str, int]) -> tuple[Span, tuple[int, int]]:
    """Fit a table, then a fold of it. Return the second span, and how often each used numba."""
    fold = crf.Community(
        data.frame.sample(frac=0.8, random_state=1),
        data.species,
        data.covariate_names,
        [grouping.dim for grouping in data.groupings],
    )
    counts = []
    for table in (data, fold):
        # numba takes this lock to compile a function, and also to load one from its cache.
        with install_recorder("numba:compiler_lock") as recorder:
            span, *_ = timed_fit(table, **options)
        counts.append(sum(event.is_start for _, event in recorder.buffer))
    return span, tuple(counts)


def second_fit(quick: bool) -> None:
    """Count what a second fit in the same process compiles or loads."""
    span, (first, second) = run_function(
        fit_twice, tables.zosterops_masked(), QUICK if quick else {}
    )
    print_row(
        "second fit, on 80% of zosterops_masked",
        f"{span.wall:.1f} s; the first fit entered numba's compiler {first:,} times",
        f"{second:,} times",
        "0",
        verdict(first > 0 and second == 0),
    )


def dense_form(y: NDArray, x: NDArray) -> Callable[[NDArray], tuple[float, NDArray]]:
    """Return the exact log-likelihood and its gradient by way of a rows × states matrix.

    The coefficients are (1 + covariate, species + pair). What does not depend on them is worked
    out once, and the covariates are applied before the states are, which is the cheap order.
    """
    n_species = y.shape[1]
    j, k = np.triu_indices(n_species, 1)
    states = (np.arange(2**n_species)[:, None] >> np.arange(n_species) & 1).astype(float)
    statistics = np.c_[states, states[:, j] * states[:, k]]
    observed = x.T @ np.c_[y, y[:, j] * y[:, k]]

    def evaluate(coefs: NDArray) -> tuple[float, NDArray]:
        weights = x @ (coefs @ statistics.T)
        top = weights.max(1, keepdims=True)
        weights -= top
        totals = np.exp(weights, out=weights).sum(1)
        value = (observed * coefs).sum() - np.log(totals).sum() - top.sum()
        return value, observed - (x.T / totals) @ weights @ statistics

    return evaluate


def exact_gradient(quick: bool) -> None:
    """Time the exact log density, priors included, against the dense form, once they agree."""
    data = tables.simulated(12, 450, n_covariates=1, gaps=0)
    block = blocks(Spec.resolve(data, "exact"))[0]
    dense = dense_form(data.y, np.c_[np.ones(len(data)), data.design().x])

    j, k = np.triu_indices(12, 1)
    flat = np.random.default_rng(1).normal(0, 0.5, (2, 12 + len(j)))
    coefs = {array.name: np.zeros(array.shape) for array in block.arrays}
    grads = {name: np.zeros_like(array) for name, array in coefs.items()}
    coefs["fixed"][:] = flat[:, :12]
    coefs["edges"][:, j, k] = coefs["edges"][:, k, j] = flat[:, 12:]
    value, gradient = dense(flat)
    np.testing.assert_allclose(block.likelihood(coefs, grads), value, rtol=1e-5)
    by_pair = grads["edges"][:, j, k] + grads["edges"][:, k, j]
    np.testing.assert_allclose(np.c_[grads["fixed"], by_pair], gradient, rtol=1e-4, atol=1e-3)

    our, their = (best_seconds(f, quick) for f in (gradient_call(block), partial(dense, flat)))
    print_row(
        "exact log density with gradient, 12 species × 450 distinct rows",
        f"{our * 1e3:.2f} ms; dense form {their * 1e3:.1f} ms",
        f"{their / our:.1f}×",
        "≥ 15×",
        verdict(their / our >= 15),
    )


def fit_and_summarise(data: crf.Community, options: dict[str, int]) -> tuple[Span, dict[str, Span]]:
    """Return the spans of a fit and of each summary. ``predict`` is given the fitted rows."""
    functions = {name: getattr(crf, name) for name in SUMMARIES}
    functions["predict"] = partial(crf.predict, new=data.frame)
    functions["response_curves"] = partial(crf.response_curves, covariate=data.covariate_names[0])
    span, idata, _ = timed_fit(data, **options)
    spans = {}
    for name, function in functions.items():
        with stopwatch() as spans[name]:
            function(idata)
    return span, spans


def summaries(quick: bool) -> None:
    """Time each summary against the fit, on an exact network and on a pseudo-likelihood one."""
    cases = {
        "zosterops_masked": tables.zosterops_masked(),
        "held-out eucalypts": tables.held_out("eucalypts")[0],
    }
    for label, data in cases.items():
        fit, spans = run_function(fit_and_summarise, data, QUICK)  # fills the compile cache
        if not quick:
            fit, spans = run_function(fit_and_summarise, data, {})
        for name, span in spans.items():
            print_row(
                f"`{name}` on {label}",
                f"{span.wall:.2f} s ({span.cpu:.2f} CPU s); fit {fit.wall:.1f} s ({fit.cpu:.1f})",
                f"{span.wall / fit.wall:.1%}",
                "≤ 25%",
                verdict(span.wall <= fit.wall / 4),
            )


def gradient_cost(data: crf.Community, half: int, quick: bool) -> tuple[float, int]:
    """Return a half's seconds per gradient, and the peak bytes to set it up and evaluate it."""

    def prepared() -> Callable[[], Any]:
        return gradient_call(blocks(Spec.resolve(data))[half])

    seconds = best_seconds(prepared(), quick)
    tracemalloc.start()  # sees NumPy's and numba's arrays, and not the interpreter's baseline
    prepared()()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def rows(quick: bool) -> None:
    """Compare the cost of a gradient on a table, all of whose rows differ, with ten times it."""
    few = 200 if quick else 5000
    for n_species in (4, 30):
        pair = [tables.simulated(n_species, n) for n in (few, 10 * few)]
        for half, name in enumerate([f"{Spec.resolve(pair[0]).likelihood} network", "factors"]):
            costs = np.array([gradient_cost(data, half, quick) for data in pair]) * [1e3, 1e-6]
            measures = zip(("time per gradient", "memory"), ("ms", "MB"), *costs, strict=True)
            for what, unit, small, large in measures:
                print_row(
                    f"{what}, {name}, {n_species} species, {few:,} to {10 * few:,} rows",
                    f"{small:.3g} to {large:.3g} {unit}",
                    f"{large / small:.1f}×",
                    "≤ 12×",
                    verdict(large <= 12 * small),
                )


def fit_and_predict(n_rows: int) -> tuple[Span, None]:
    """Return the span of ``predict`` from covariates alone, with as many draws as it ever uses."""
    data = tables.simulated(10, 1000)
    _, idata, _ = timed_fit(data, draws=400, tune=100, chains=1)
    x = np.random.default_rng(1).normal(size=(n_rows, len(data.covariate_names)))
    new = pd.DataFrame(x, columns=data.covariate_names)
    crf.predict(idata, new[:10])
    with stopwatch() as span:
        crf.predict(idata, new)
    return span, None


def predict(quick: bool) -> None:
    """Measure the peak memory of a process that predicts a million rows."""
    n_rows = 4000 if quick else 1_000_000
    span, _ = run_function(fit_and_predict, n_rows)
    print_row(
        f"`predict`, {n_rows:,} rows × 10 species",
        f"{span.wall:.1f} s ({span.cpu:.1f} CPU s)",
        f"{span.peak / 1e9:.2f} GB",
        "< 2 GB",
        verdict(span.peak < 2e9),
    )


def fit_rounded(n_rows: int, options: dict[str, int]) -> tuple[Span, bool]:
    """Fit four species whose covariate is recorded to a tenth of its sd, so that rows repeat."""
    data = tables.simulated(4, n_rows, n_covariates=1)
    span, _, converged = timed_fit(
        crf.Community(data.frame.round(1), data.species, "x1"), **options
    )
    return span, converged


def limits(quick: bool) -> None:
    """Fit a million rows, and measure one gradient where a whole fit would take hours."""
    n_rows = 4000 if quick else 1_000_000
    span, converged = run_function(fit_rounded, n_rows, {"n_factors": 0} | (QUICK if quick else {}))
    print_row(
        f"fit with no factors, 4 species × {n_rows:,} rows, covariate rounded",
        f"{span.wall:.0f} s ({span.cpu:.0f} CPU s)",
        f"{span.peak / 1e9:.2f} GB",
        "converged",
        verdict(converged),
    )
    for shape in ((4, n_rows), (30 if quick else 300, 1000)):
        data = tables.simulated(*shape, n_covariates=1)
        for half, name in enumerate([f"{Spec.resolve(data).likelihood} network", "factors"]):
            seconds, peak = gradient_cost(data, half, quick=True)
            work = f"one gradient, {name}, {shape[0]} species × {shape[1]:,} distinct rows"
            print_row(work, f"{seconds * 1e3:.3g} ms", f"{peak / 1e9:.2f} GB", "", "")


def imports(quick: bool) -> None:
    """Time a new Python that imports the package, and one that also loads its main names."""

    def seconds(statement: str) -> float:
        call = partial(
            subprocess.run, [sys.executable, "-c", statement], env=ENVIRONMENT, check=True
        )
        return min(timeit.repeat(call, number=1, repeat=1 if quick else 4))

    baseline = seconds("import pymc")
    for statement in ("import pymc_crf", "from pymc_crf import Community, build_model, fit"):
        our = seconds(statement)
        print_row(
            f"`{statement}`",
            f"{our:.2f} s; `import pymc` {baseline:.2f} s",
            f"{our / baseline:.2f}×",
            "≤ 1.2×",
            verdict(our <= 1.2 * baseline),
        )


CASES = {
    case.__name__.replace("_", "-"): case
    for case in (second_fit, exact_gradient, summaries, rows, predict, limits, imports)
}


def main() -> None:
    """Run the cases named on the command line, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=list(CASES))
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to try the benchmark")
    args = parser.parse_args()
    print_header("work", "measured", "figure", "target", "met")
    with threadpool_limits(1, "blas"):
        for case in args.cases or CASES:
            CASES[case](args.quick)


if __name__ == "__main__":
    main()
