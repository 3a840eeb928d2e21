"""Run nutpie's chains on a compiled density, side by side.

nutpie calls the density through Python, so chains on threads queue for the GIL between kernels,
which costs a small model its whole gain. Chains therefore run in forked processes where forking is
safe, as PyMC's own do, and on threads elsewhere. The draws are the same either way.
"""

import mmap
import multiprocessing
import sys
import threading
import warnings
from concurrent.futures import (
    FIRST_EXCEPTION,
    Executor,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from ..numerics.compiled import Array
from .density import Density
from .progress import progress_bar
from .settings import STATISTICS, DivergedError, Settings, stored_dtype
from .thread_state import ThreadState
from .tuning import nutpie_options

_POLL_SECONDS = 0.2
_worker = threading.local()


@dataclass(frozen=True, eq=False)
class _Job:
    density: Density
    settings: Settings
    # Shared with the workers: the kept draws, each chain's iterations so far, and a stop flag.
    draws: Array
    finished: Array
    stop: Array


def run_chains(
    density: Density, settings: Settings, seed: int, label: str
) -> tuple[Array, dict[str, Array]]:
    """Return the stored terms (chain, draw, element), thinned, and the statistics, unthinned."""
    density.log_density()(density.initial_point(seed))  # loads the kernels once, for every worker
    shape = settings.chains, settings.draws, density.stored.size
    job = _Job(
        density,
        settings,
        _shared(shape, stored_dtype(shape[2])),
        _shared(shape[:1], int),
        _shared((1,), bool),
    )
    seeds = np.random.default_rng(seed).integers(2**63, size=settings.chains).tolist()

    with _executor(job) as pool:
        try:
            with warnings.catch_warnings():  # the workers use nothing that other threads may hold
                warnings.filterwarnings("ignore", ".*fork.*")
                futures = [pool.submit(_run_chain, *task) for task in enumerate(seeds)]
            total, waiting = settings.chains * settings.length, set(futures)
            with progress_bar(label, total, settings.progressbar) as update:
                while waiting:
                    done, waiting = wait(waiting, _POLL_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    update(int(job.finished.sum()))
        finally:
            job.stop[0] = True
    chains = [future.result() for future in futures]
    return job.draws, {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}


def _shared(shape: tuple[int, ...], dtype: Any) -> Array:
    memory = mmap.mmap(-1, prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(memory, dtype).reshape(shape)


def _executor(job: _Job) -> Executor:
    cores, start = job.settings.cores, {"initializer": _start_worker, "initargs": (job,)}
    on_top = (
        threading.current_thread() is threading.main_thread()
        and not multiprocessing.current_process().daemon
    )
    if cores > 1 and sys.platform == "linux" and on_top:
        return ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), **start)  # type: ignore[call-overload]
    return ThreadPoolExecutor(cores, **start)  # type: ignore[call-overload]


def _start_worker(job: _Job) -> None:
    _worker.job = job


def _run_chain(chain: int, seed: int) -> dict[str, Array]:
    job: _Job = _worker.job
    density, settings = job.density, job.settings
    thread = ThreadState()

    # nutpie calls this once for each draw, in order, on the chain's thread. Storing here spares it
    # the warm-up's draws, those that are thinned away, and several copies of the rest.
    def store(x: Array) -> dict[str, Array]:
        draw, skipped = divmod(int(job.finished[chain]) - settings.tune, settings.thin)
        if draw >= 0 and not skipped:
            job.draws[chain, draw] = density.expand(x)
        job.finished[chain] += 1
        if job.finished[chain] == 1:
            thread.hold()
        if job.finished[chain] == settings.length:
            thread.release()
        return {"unused": np.zeros(1)}

    diverged = threading.Event()

    def watch(progress: list[nutpie.ChainProgress]) -> None:
        if max(progress[0].divergent_draws, default=-1) >= settings.tune:
            diverged.set()

    model = from_pyfunc(
        density.size, density.log_density, lambda *_: store,
        [np.dtype(float)], [(1,)], ["unused"], make_initial_point_fn=density.initial_point,
    )  # fmt: skip
    sampler = nutpie.sample(
        model,
        draws=settings.draws * settings.thin,
        tune=settings.tune,
        chains=1,
        seed=seed,
        target_accept=settings.target_accept,
        save_warmup=False,
        progress_bar=False,
        progress_callback=watch if settings.stops_at_divergence else None,
        blocking=False,
        **nutpie_options(density.block, settings.attempt),
    )
    while not (job.stop[0] or diverged.is_set()):
        try:
            found = sampler.wait(timeout=_POLL_SECONDS)["sample_stats"]
        except TimeoutError:
            continue
        if job.finished[chain] != settings.length:
            raise RuntimeError(f"nutpie made {job.finished[chain]} of {settings.length} draws.")
        return {ours: found[theirs].to_numpy()[0] for ours, theirs in STATISTICS.items()}
    sampler.cancel()
    if diverged.is_set():
        raise DivergedError
    return {}
