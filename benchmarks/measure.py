"""Run a piece of work in a fresh process, and measure its wall time, CPU time and peak memory."""

import os
import pickle
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

ROOT = Path(__file__).parents[1]
POLL_SECONDS = 0.1
#: What every measured process runs under.
ENVIRONMENT = {
    **os.environ,
    "PYTHONPATH": str(ROOT),
    # Python keeps its bytecode, as it does by default, or each import would compile its source.
    "PYTHONDONTWRITEBYTECODE": "",
    # Idle BLAS threads spin, which would add CPU time to a contestant that does no more work.
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
}


@dataclass
class Span:
    """A stretch of work: when it ended, its seconds, and the most resident bytes up to its end.

    ``cpu`` and ``peak`` count all threads and child processes.
    """

    end: float = 0.0
    wall: float = 0.0
    cpu: float = 0.0
    peak: int = 0


@contextmanager
def stopwatch(own: bool = True) -> Iterator[Span]:
    """Time the body. CPU time is that of children that end within it and, if ``own``, ours."""
    counted = slice(0 if own else 2, 4)
    span, start, used = Span(), time.time(), sum(os.times()[counted])
    yield span
    span.end = time.time()
    span.wall, span.cpu = span.end - start, sum(os.times()[counted]) - used


def run_program(
    command: Sequence[str], folder: Path, env: Mapping[str, str] | None = None
) -> tuple[Span, dict[float, int]]:
    """Run a command in a folder. Return its whole span, and its resident bytes by time."""
    env = {**ENVIRONMENT, **(env or {})}
    memory, log = {}, folder / "log.txt"
    with log.open("w") as output, stopwatch(own=False) as span:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        with psutil.Popen(command, cwd=folder, env=env, **streams) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    family = [process, *process.children(recursive=True)]
                    memory[time.time()] = sum(member.memory_info().rss for member in family)
                with suppress(psutil.TimeoutExpired):
                    process.wait(POLL_SECONDS)
    if process.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{log.read_text()[-3000:]}")
    return with_peak(span, memory), memory


def with_peak(span: Span, memory: Mapping[float, int]) -> Span:
    """Return a span with the peak of the memory readings up to its end."""
    return replace(span, peak=max((n for t, n in memory.items() if t <= span.end), default=0))


def run_function[T](
    function: Callable[..., tuple[Span, T]],
    *args: Any,
    env: Mapping[str, str] | None = None,
    **options: Any,
) -> tuple[Span, T]:
    """Call a function in a fresh Python. It returns a `stopwatch`'s span and a result."""
    module = sys.modules[function.__module__].__spec__.name  # its real name, also under -m
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "call").write_bytes(pickle.dumps((module, function.__name__, args, options)))
        command = [sys.executable, "-c", "from benchmarks.measure import _serve; _serve()"]
        _, memory = run_program(command, folder, env)
        span, result = pickle.loads((folder / "result").read_bytes())
    return with_peak(span, memory), result


def _serve() -> None:
    module, name, args, options = pickle.loads(Path("call").read_bytes())
    result = getattr(import_module(module), name)(*args, **options)
    Path("result").write_bytes(pickle.dumps(result))


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table at once."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*columns: str) -> None:
    """Print the hardware and the versions, then the head of a Markdown table."""
    processor = platform.machine()
    with suppress(OSError, IndexError):  # only Linux names the model, and not on every processor
        processor = Path("/proc/cpuinfo").read_text().split("model name\t: ")[1].splitlines()[0]
    versions = ", ".join(f"{name} {version(name)}" for name in ("pymc_crf", "pymc", "nutpie"))
    print(
        f"{processor}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 1e9:.0f} GB, "
        f"{platform.system()}; Python {platform.python_version()}, {versions}.\n"
    )
    print_row(*columns)
    print_row(*["---"] * len(columns))


def verdict(met: bool) -> str:
    """Return the word for a target that is met or missed."""
    return "yes" if met else "**no**"
