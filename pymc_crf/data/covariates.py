"""The covariates of a table: their types, their reference point and the three design matrices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .cells import Spelling, label
from .columns import as_names, require_columns
from .formula import Term, columns_of
from .matrix import Matrix
from .messages import listing, name_rows, name_values


@dataclass(frozen=True)
class Covariates:
    """What was learnt from the covariate columns, to be replayed on new data."""

    means: dict[str, float]
    levels: dict[str, list[str]]
    matrices: list[Matrix]  # main effects, edges, counts

    @classmethod
    def learn(
        cls,
        frame: pd.DataFrame,
        spelling: Spelling,
        terms: tuple[list[Term], list[Term] | None, list[Term]],
        categorical: Any,
        standardize: bool,
    ) -> Self:
        """Learn the encodings of the main, edge (None for the default) and count terms."""
        main, edge, count = terms
        every = [*main, *(edge or []), *count]
        factors = [factor for term in every for factor in term]
        marked = {*as_names(categorical), *(f.text for f in factors if f.kind == "category")}
        computed = set(columns_of((f,) for f in factors if f.kind == "expression"))
        references = categorical if isinstance(categorical, Mapping) else {}
        if marked & computed:
            raise ValueError(
                f"The formula computes with {listing(sorted(marked & computed))}, which is marked "
                "as a category. Use the column in one way only."
            )
        means, levels = {}, {}
        for name in columns_of(every):
            column = frame[name]
            if name in marked or (name not in computed and spelling.is_category(column)):
                levels[name] = _category_levels(column, spelling, references.get(name))
            else:
                values = spelling.numbers(column)
                if np.isnan(values).all():
                    raise ValueError(f"Covariate {name!r} has no recorded value. Leave it out.")
                means[name] = float(np.nanmean(values))
        if edge is None:
            edge = [t for t in main if len(t) == 1 and t[0].kind == "column" and t[0].text in means]
        covariates = cls(means, levels, [])
        columns = covariates._read(frame, spelling, allow_gaps=True)
        matrices = [
            Matrix.learn(part, columns, levels, frame.index, standardize)
            for part in (main, edge, count)
        ]
        return replace(covariates, matrices=matrices)

    @property
    def reference(self) -> dict[str, Any]:
        """The point at which every design column is zero."""
        return {**self.means, **{name: levels[0] for name, levels in self.levels.items()}}

    def encode(
        self, frame: pd.DataFrame, spelling: Spelling, *, allow_gaps: bool
    ) -> list[np.ndarray]:
        """Return the main, edge and count matrices of a table."""
        columns = self._read(frame, spelling, allow_gaps=allow_gaps)
        return [matrix.apply(columns, self.levels, frame.index) for matrix in self.matrices]

    def _read(
        self, frame: pd.DataFrame, spelling: Spelling, *, allow_gaps: bool
    ) -> dict[str, np.ndarray]:
        """Read floats and level codes, and append the reference point as a last row."""
        require_columns(frame, self.reference)
        columns = {}
        for name, mean in self.means.items():
            values = spelling.numbers(frame[name])
            if not allow_gaps and np.isnan(values).any():
                raise ValueError(
                    f"Column {name!r} has a gap in {name_rows(frame.index, np.isnan(values))}. "
                    "New data needs a value for every covariate."
                )
            columns[name] = np.append(values, mean)
        for name, levels in self.levels.items():
            codes = spelling.level_codes(frame[name], levels)
            if (codes < 0).any():
                raise ValueError(
                    f"Column {name!r} has {name_values(frame[name], codes < 0)}, but its levels "
                    f"are {listing(levels, 20)}."
                )
            columns[name] = np.append(codes, 0)
        return columns


def _category_levels(column: pd.Series, spelling: Spelling, reference: Any) -> list[str]:
    """Order a category's levels: the stated reference, a Categorical's order, natural order."""
    levels = spelling.levels(column)
    if len(levels) < 2:
        raise ValueError(f"Covariate {column.name!r} is constant ({levels[0]!r}). Leave it out.")
    if len(levels) > np.clip(len(column) / 2, 20, 1000):
        raise ValueError(
            f"Covariate {column.name!r} has {len(levels):,} levels, too many for an effect each. "
            "Name it in groups= instead."
        )
    first = []
    if reference is not None:
        first.append(label(reference))
        if first[0] not in levels:
            raise ValueError(
                f"categorical= makes {reference!r} the reference of {column.name!r}, whose levels "
                f"are {listing(levels, 20)}."
            )
    if isinstance(column.dtype, pd.CategoricalDtype):
        first += map(label, column.cat.categories)
    known = set(levels)
    return [level for level in dict.fromkeys(first + levels) if level in known]
