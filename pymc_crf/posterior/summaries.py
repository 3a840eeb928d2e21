"""Reduce draws to estimates, in blocks of columns so that copies stay small."""

from collections.abc import Container

import numpy as np

from ..numerics.compiled import Array
from .intervals import Interval

_BLOCK = 4_000_000


def summarise(draws: Array, interval: Interval, **within: float) -> dict[str, Array]:
    """Summarise each column of (draw, column).

    Return its mean ``estimate``, ``lower``, ``upper``, the probability ``p_sign`` of its likelier
    sign and, for each keyword, the probability that its size is at most that value.
    """
    blocks = []
    for block in np.array_split(draws, min(1 + draws.size // _BLOCK, draws.shape[1]), axis=1):
        lower, upper = interval.bounds(block)
        summary = {"estimate": block.mean(0, dtype=float), "lower": lower, "upper": upper}
        summary["p_sign"] = np.maximum((block > 0).mean(0), (block < 0).mean(0))
        blocks.append(summary | {name: (abs(block) <= n).mean(0) for name, n in within.items()})
    return {name: np.concatenate([b[name] for b in blocks], dtype=float) for name in blocks[0]}


def band(draws: Array, interval: Interval) -> dict[str, Array]:
    """Return the ``estimate``, ``lower`` and ``upper`` of draws of any shape."""
    summary = summarise(draws.reshape(len(draws), -1), interval)
    return {name: summary[name].reshape(draws.shape[1:]) for name in ("estimate", "lower", "upper")}


def free_name(column: str, taken: Container[str]) -> str:
    """Return the name that a user's column has in a summary that uses some names itself."""
    return f"{column}_value" if column in taken else column
