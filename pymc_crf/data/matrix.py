"""One design matrix: learn its columns from a table, then replay them on any other."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .expressions import Columns, Learnt, evaluate
from .formula import Factor, Term, columns_of
from .messages import listing, name_rows

type Levels = Mapping[str, list[str]]


@dataclass(frozen=True)
class Matrix:
    """The recipe ``(terms(row) - terms(reference)) / scales``.

    Its methods take `columns`, the table's values as floats or level codes, with the reference
    point appended as a last row.
    """

    terms: list[Term]
    learnt: Learnt
    names: list[str]
    scales: list[float]

    @classmethod
    def learn(
        cls, terms: list[Term], columns: Columns, levels: Levels, index: pd.Index, standardize: bool
    ) -> Self:
        """Learn transforms and scales from the recorded values, and refuse useless columns."""
        learnt: Learnt = {}
        own_rows = {name: values[:-1] for name, values in columns.items()}
        for factor in itertools.chain(*terms):
            if factor.kind == "expression":
                evaluate(factor.text, own_rows, learnt)
        x, names, is_dummy = _expand(terms, columns, levels, learnt, index)
        sd = _spread(x[:-1], names)
        _refuse_collinear((x[:-1] - np.nanmean(x[:-1], axis=0)) / sd, names)
        extreme = ~is_dummy & ((sd < 0.01) | (sd > 100))
        if extreme.any() and not standardize:
            j = int(extreme.argmax())
            raise ValueError(
                f"Covariate {names[j]!r} has a standard deviation of {sd[j]:.3g}, but the priors "
                "expect about 1. Rescale it, or use standardize=True."
            )
        return cls(terms, learnt, names, np.where(~is_dummy & standardize, sd, 1.0).tolist())

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        """Rebuild a saved recipe, checking its expressions again."""
        terms = [tuple(Factor(*factor) for factor in term) for term in saved["terms"]]
        columns_of(terms)
        return cls(terms, saved["learnt"], saved["names"], saved["scales"])

    def apply(self, columns: Columns, levels: Levels, index: pd.Index) -> np.ndarray:
        """Return the matrix for the rows of `index`."""
        x = _expand(self.terms, columns, levels, self.learnt, index)[0]
        return np.ascontiguousarray((x[:-1] - x[-1]) / self.scales)


def _expand(
    terms: list[Term], columns: Columns, levels: Levels, learnt: Learnt, index: pd.Index
) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Return the unscaled columns of all terms, their names, and which are 0/1 dummies."""
    present = {frozenset(), *(frozenset(factor.text for factor in term) for term in terms)}
    blocks, names, is_dummy = [np.empty((len(index) + 1, 0))], [], []
    for term in terms:
        texts = frozenset(factor.text for factor in term)
        # With all its lower-order terms in the model, a product of centred factors spans the
        # same space, and leaves each main effect as the effect at the reference point.
        centred = len(term) > 1 and all(
            frozenset(lower) in present
            for size in range(len(term))
            for lower in itertools.combinations(texts, size)
        )
        block = np.ones((len(index) + 1, 1))
        labels: list[tuple[str, ...]] = [()]
        for factor in term:
            if factor.text in levels:
                first = int(texts - {factor.text} in present)  # R's rule for dropping a level
                values = columns[factor.text][:, None] == np.arange(first, len(levels[factor.text]))
                parts = [f"{factor.text}[{level}]" for level in levels[factor.text][first:]]
            else:
                values, parts = _numeric_factor(factor, columns, learnt, index)
                values = values - values[-1] if centred else values
            block = (block[:, :, None] * values[:, None, :]).reshape(len(block), -1)
            labels = [(*label, part) for label in labels for part in parts]
        dummies = texts <= levels.keys()
        keep = block[-1] == 0 if dummies else np.ones(len(labels), dtype=bool)
        blocks.append(block[:, keep])  # the reference cell of a category is the intercept
        names += [":".join(label) for label in itertools.compress(labels, keep)]
        is_dummy += [dummies] * int(keep.sum())
    return np.hstack(blocks), names, np.array(is_dummy, dtype=bool)


def _numeric_factor(
    factor: Factor, columns: Columns, learnt: Learnt, index: pd.Index
) -> tuple[np.ndarray, list[str]]:
    if factor.kind != "expression":
        return columns[factor.text][:, None], [factor.text]
    values = evaluate(factor.text, columns, learnt)
    gaps = np.any([np.isnan(columns[name]) for name in factor.columns], axis=0)
    bad = ~gaps & ~np.isfinite(values).all(axis=1)
    if bad.any():
        where = name_rows(index, bad[:-1]) if bad[:-1].any() else "the reference row of means"
        first = ", ".join(f"{name!r} is {columns[name][bad][0]:g}" for name in factor.columns)
        raise ValueError(
            f"{factor.text} is not finite in {where}, where {first}. "
            "Correct the value or choose another transform."
        )
    name, width = factor.text.replace("`", ""), values.shape[1]
    return values, [name] if width == 1 else [f"{name}[{j + 1}]" for j in range(width)]


def _spread(x: np.ndarray, names: list[str]) -> np.ndarray:
    """Return each column's standard deviation, refusing a constant."""
    sd = np.zeros(len(names))
    for j, name in enumerate(names):
        recorded = x[~np.isnan(x[:, j]), j]
        if len(recorded) < 2 or np.ptp(recorded) <= 1e-12 * np.abs(recorded).max():
            raise ValueError(
                f"Covariate {name!r} is constant, so it can't be told from the intercept. "
                "Leave it out."
            )
        sd[j] = recorded.std(ddof=1)
    return sd


def _refuse_collinear(z: np.ndarray, names: list[str]) -> None:
    """Name the first standardised column that those before it determine."""
    if len(names) < 2:
        return
    if len(names) >= len(z):
        raise ValueError(
            f"The covariates make {len(names)} columns ({listing(names, 4)}) for {len(z)} rows. "
            "Use fewer; a category with many levels belongs in groups=."
        )
    r = np.linalg.qr(np.nan_to_num(z), mode="r") / np.sqrt(len(z))
    dependent = np.flatnonzero(np.abs(np.diag(r)) < 1e-7)
    if dependent.size:
        j = dependent[0]
        weights = np.linalg.solve(r[:j, :j], r[:j, j])
        others = itertools.compress(names, np.abs(weights) > 1e-6)
        raise ValueError(
            f"Covariate {names[j]!r} is collinear with {listing(others)}, so their effects can't "
            "be told apart. Leave one of them out."
        )
    if len(set(names)) < len(names):
        raise ValueError(f"Two of the covariates {listing(names)} have one name. Rename a column.")
