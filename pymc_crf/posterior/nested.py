"""Credible intervals at several probabilities, one inside another."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ..numerics.compiled import Array
from .intervals import Interval

CI_PROBS = (0.5, 0.8, 0.95)


class Bands(NamedTuple):
    """Each item's ``centre``, and its ``lower`` and ``upper`` ends at each of ``probs``.

    The probabilities run from the widest to the narrowest, along the first axis of the ends.
    """

    centre: Array
    lower: Array
    upper: Array
    probs: list[float]

    @classmethod
    def of(cls, draws: Array, ci_probs: Sequence[float], ci_kind: str | None) -> Self:
        """Summarise (draw, item), with the median as the centre."""
        probs = widest_first(ci_probs)
        ends = np.array([Interval.of(prob, ci_kind).bounds(draws) for prob in probs])
        return cls(np.median(draws, axis=0), ends[:, 0], ends[:, 1], probs)

    def take(self, items: Any) -> Self:
        """Return some of the items."""
        return type(self)(
            self.centre[items], self.lower[:, items], self.upper[:, items], self.probs
        )


def widest_first(ci_probs: Sequence[float]) -> list[float]:
    """Order some intervals' probabilities for drawing."""
    probs = np.unique(ci_probs)[::-1].tolist()
    if not probs or not all(0 < prob < 1 for prob in probs):
        raise ValueError(f"ci_probs must be probabilities between 0 and 1, not {ci_probs!r}.")
    return probs
