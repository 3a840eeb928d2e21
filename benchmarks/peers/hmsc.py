"""Hmsc, by way of ``hmsc.R``."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..measure import Span, run_program, with_peak
from . import Draws, NotInstalled, Table, find_program


def fit(
    table: Table, draws: int = 500, tune: int = 1000, thin: int = 4, chains: int = 2
) -> tuple[Span, Draws]:
    """Return the span of building and sampling the model, and the draws of its associations."""
    rscript = find_program("Rscript")
    if subprocess.run([rscript, "-e", "find.package('Hmsc')"], capture_output=True).returncode:
        raise NotInstalled("R lacks the package Hmsc")
    script = Path(__file__).with_suffix(".R")
    with TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "y.csv", table.y, "%g", ",")
        np.savetxt(folder / "x.csv", table.x, delimiter=",")
        _, memory = run_program([rscript, *map(str, (script, draws, tune, thin, chains))], folder)
        span = with_peak(Span(*np.fromfile(folder / "span.bin")), memory)
        return span, {"correlations": np.fromfile(folder / "draws.bin").reshape(chains, draws, -1)}
