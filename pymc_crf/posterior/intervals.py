"""Credible intervals, with ArviZ's arguments and defaults."""

from typing import NamedTuple, Self

import numpy as np
from arviz_base import rcParams

from ..numerics.compiled import Array


class Interval(NamedTuple):
    """An interval's probability and kind, "eti" or "hdi"."""

    ci_prob: float
    ci_kind: str

    @classmethod
    def of(cls, ci_prob: float | None, ci_kind: str | None) -> Self:
        """Fill in ArviZ's rcParams, and check both arguments."""
        ci_prob = rcParams["stats.ci_prob"] if ci_prob is None else ci_prob
        ci_kind = ci_kind or rcParams["stats.ci_kind"]
        if not 0 < ci_prob < 1:
            raise ValueError(f"ci_prob must lie between 0 and 1, not {ci_prob!r}.")
        if ci_kind not in ("eti", "hdi"):
            raise ValueError(f"ci_kind must be 'eti' or 'hdi', not {ci_kind!r}.")
        return cls(float(ci_prob), ci_kind)

    def bounds(self, draws: Array) -> tuple[Array, Array]:
        """Return the lower and upper ends over the first axis.

        ArviZ's own functions loop over elements in Python, which is too slow for whole tables.
        """
        ordered, n = np.array(np.moveaxis(draws, 0, -1), order="C"), len(draws)
        ordered.sort()
        if self.ci_kind == "hdi":
            span = int(self.ci_prob * n)
            start = (ordered[..., span:] - ordered[..., : n - span]).argmin(-1)[..., None]
            lower, upper = (
                np.take_along_axis(ordered, at, -1)[..., 0] for at in (start, start + span)
            )
            return lower, upper
        position = (n - 1) * (1 - self.ci_prob) / 2
        whole, part = int(position), position % 1
        inner = min(whole + 1, n - 1)
        lower, upper = (
            (1 - part) * side[..., whole] + part * side[..., inner]
            for side in (ordered, ordered[..., ::-1])
        )
        return lower, upper
