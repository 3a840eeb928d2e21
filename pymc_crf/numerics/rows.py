"""A table as the kernels read it: distinct rows, each standing for a share of some source rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..data.community import Community
from ..data.design import Design
from ..data.groups import Grouping
from .compiled import Array, kernel


@dataclass(frozen=True, eq=False)
class Variants:
    """Versions of a table's rows, such as one for each value that a missing covariate may have.

    Attributes
    ----------
    design : Design
        A row per variant. Its group codes count through the levels of all groupings in turn.
    y : ndarray
        The records of each variant.
    source : ndarray of int
        The table's row that each variant stands for, in ascending order.
    log_share : ndarray
        The log of each variant's share of its source row, before the records are seen.
    """

    design: Design
    y: Array
    source: Array
    log_share: Array

    @classmethod
    def plain(cls, design: Design, y: Array) -> Self:
        """Return one variant for each row."""
        return cls(design, y, np.arange(len(y)), np.zeros(len(y)))

    def repeat(self, counts: Array) -> tuple[Self, Array]:
        """Return each variant ``counts`` times with its share undivided, and each copy's number."""
        origin, number = _copies(counts)
        design = self.design.take(origin)
        return type(self)(
            design, self.y[origin], self.source[origin], self.log_share[origin]
        ), number

    def select(self, rows: Array, y: Array | None = None) -> Self:
        """Return the variants of some source rows, renumbered, with the records ``y`` if given."""
        first, last = (np.searchsorted(self.source, rows, side) for side in ("left", "right"))
        source, number = _copies(last - first)
        taken = first[source] + number
        records = self.y[taken] if y is None else y[source]
        return type(self)(self.design.take(taken), records, source, self.log_share[taken])

    def completed(self) -> tuple[Self, Array]:
        """Return every way to fill the gaps, and which cells were recorded."""
        copies, number = self.repeat(1 << np.isnan(self.y).sum(1))
        gaps = np.isnan(copies.y)
        bits = (number[:, None] >> np.maximum(gaps.cumsum(1) - 1, 0)) & 1
        return replace(copies, y=np.where(gaps, bits, copies.y)), ~gaps


def _copies(counts: Array) -> tuple[Array, Array]:
    origin = np.repeat(np.arange(len(counts)), counts)
    return origin, np.arange(len(origin)) - (np.cumsum(counts) - counts)[origin]


def stacked(data: Community, design: Design) -> Design:
    """Return a design whose group codes count through all groupings; a new group stays -1."""

    def renumbered(codes: Array, groupings: Sequence[Grouping]) -> Array:
        starts = np.cumsum([0, *(len(g.levels) for g in groupings)], dtype=np.int64)[:-1]
        return np.where(codes < 0, -1, codes + starts)

    return replace(
        design,
        groups=renumbered(design.groups, data.groupings),
        count_groups=renumbered(design.count_groups, data.count_groupings),
    )


class Rows:
    """The distinct variants of a table, sorted so that equal covariates and groups are adjacent.

    Parameters
    ----------
    variants : Variants
    apart : ndarray, optional
        Variants that differ in these columns are kept apart too.
    merge : bool
        If false, every variant stays a row of its own, in the table's order.
    """

    def __init__(self, variants: Variants, apart: Array | None = None, merge: bool = True) -> None:
        design, n = variants.design, len(variants.y)
        context = np.hstack([np.ones((n, 1)), design.x, design.x_edge, design.groups]) + 0.0
        first = distinct = np.arange(n)
        if merge:
            columns = [context, np.nan_to_num(variants.y, nan=-1.0)]
            columns += [design.x_count, design.count_groups]
            columns += [a for a in (design.offset, design.trials) if any(a.strides)]
            key = np.ascontiguousarray(np.hstack(columns if apart is None else [*columns, apart]))
            as_bytes = key.view(f"V{key.strides[0]}").ravel()
            _, first, distinct = np.unique(as_bytes, return_index=True, return_inverse=True)

        #: Each distinct row's first variant, and each variant's distinct row.
        self.first, self.distinct = first, distinct
        self.source, self.log_share = variants.source, variants.log_share
        #: Variants ``starts[i]:starts[i + 1]`` belong to source row ``i``.
        self.starts = np.flatnonzero(np.diff(self.source, prepend=-1, append=-1))
        self.n_sources = len(self.starts) - 1
        self.mixed = n > self.n_sources

        kept = design.take(first)
        self.y, self.offset, self.trials = variants.y[first], kept.offset, kept.trials
        self.x, self.x_edge, self.x_count = (
            np.hstack([np.ones((len(first), 1)), x]) for x in (kept.x, kept.x_edge, kept.x_count)
        )
        self.levels, self.count_levels = kept.groups, kept.count_groups
        changes = np.diff(context[first], axis=0).any(1)
        self.contexts = np.flatnonzero(np.r_[True, changes, True])

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def multiplicity(self) -> Array:
        """How many source rows each distinct row stands for, before the records are seen."""
        return np.bincount(self.distinct, np.exp(self.log_share), len(self))

    def mix(self, logp: Array) -> tuple[Array, Array]:
        """Sum over variants: return each source row's log-likelihood and each variant's share."""
        if not self.mixed:
            return logp[self.distinct], np.ones(self.n_sources)
        return _mix(logp, self.distinct, self.log_share, self.starts)

    def average(self, values: Array, shares: Array) -> Array:
        """Return each source row's mean of values that are given by variant."""
        if not self.mixed:
            return values
        return np.add.reduceat((values.T * shares).T, self.starts[:-1])

    def choose(self, shares: Array, uniform: Array | float) -> Array:
        """Return a variant for each source row, drawn by the shares."""
        if not self.mixed:
            return self.source
        chosen = np.searchsorted(np.cumsum(shares), np.arange(self.n_sources) + uniform)
        return np.clip(chosen, self.starts[:-1], self.starts[1:] - 1)


@kernel
def _mix(logp: Array, distinct: Array, log_share: Array, starts: Array) -> tuple[Array, Array]:
    totals, shares = np.empty(len(starts) - 1), np.empty(len(distinct))
    for i in range(len(totals)):
        first, last = starts[i], starts[i + 1]
        if last == first + 1:
            totals[i], shares[first] = logp[distinct[first]] + log_share[first], 1.0
            continue
        top, total = -np.inf, 0.0
        for v in range(first, last):
            shares[v] = logp[distinct[v]] + log_share[v]
            top = max(top, shares[v])
        for v in range(first, last):
            shares[v] = np.exp(shares[v] - top)
            total += shares[v]
        for v in range(first, last):
            shares[v] /= total
        totals[i] = top + np.log(total)
    return totals, shares
