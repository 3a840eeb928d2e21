"""The contestants of the speed benchmark, a module each.

Each has a ``fit`` that returns a span and the draws by name, as (chain, draw, ...) arrays.
"""

import shutil
from typing import NamedTuple

from numpy.typing import NDArray

type Draws = dict[str, NDArray]


class NotInstalled(Exception):
    """A peer's program or package is missing."""


class Table(NamedTuple):
    """What a peer is given: the very numbers that our own fit reads.

    ``y`` has NaN for gaps, and ``levels`` counts each row's ``group`` from 0.
    """

    y: NDArray
    x: NDArray
    group: str | None = None
    levels: NDArray | None = None


def find_program(name: str) -> str:
    """Return the path of a program on ``PATH``."""
    if path := shutil.which(name):
        return path
    raise NotInstalled(f"{name} is not on PATH")
