"""Split a table's rows by the values of a column, for ``by=``."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ..data.cells import distinct_labels, natural_order
from ..data.columns import require_columns
from ..data.community import Community
from ..numerics.compiled import Array
from .summaries import free_name

#: A measurement with more distinct values than this is cut into bins with equal numbers of rows.
MAX_VALUES, N_BINS = 20, 5
_MISSING = "(missing)"


@dataclass(frozen=True, eq=False)
class Strata:
    """Each row's position among some labels. With no ``name``, all rows are one stratum."""

    name: str | None
    labels: list[str]
    codes: Array

    @classmethod
    def of(cls, data: Community, by: Any, taken: Container[str]) -> Self:
        """Read a column's name, or a label for each row. ``taken`` are the summary's own names."""
        if by is None:
            return cls(None, [""], np.zeros(len(data), int))
        if isinstance(by, str):
            require_columns(data.frame, [by])
            column = data.frame[by]
        elif np.shape(by) == (len(data),):
            column = pd.Series(by)
        else:
            raise ValueError(
                f"by must be one column's name, or a label for each of the {len(data):,} rows. "
                "To cross two columns, join their labels first."
            )
        name = "group" if column.name is None else str(column.name)
        if isinstance(by, str) and _is_measurement(data, column):
            column = _binned(column)
        positions, texts = distinct_labels(column)
        labels = natural_order(set(texts) - {""})
        if isinstance(column.dtype, pd.CategoricalDtype):
            order = distinct_labels(pd.Series(column.cat.categories))[1]
            labels = [text for text in dict.fromkeys(order) if text and text in texts]
        codes = pd.Index([*labels, ""]).get_indexer(texts)[positions]
        return cls(free_name(name, taken), labels + [_MISSING] * ("" in texts), codes)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def _members(self) -> sparse.csr_array:
        n = len(self.codes)
        return sparse.csr_array((np.ones(n), (self.codes, np.arange(n))), (len(self), n))

    @cached_property
    def rows(self) -> list[Array]:
        """The rows of each stratum."""
        return np.split(self._members.indices, self._members.indptr[1:-1])

    def totals(self, values: Array) -> Array:
        """Sum (row, column) over the rows of each stratum."""
        return self._members @ values


def _is_measurement(data: Community, column: pd.Series) -> bool:
    """Tell a measurement from identifiers, which are whole numbers and not covariates."""
    names = [g.column for g in data.groupings + data.count_groupings] + data.categorical_columns
    if column.dtype.kind not in "iuf" or column.name in names or column.nunique() <= MAX_VALUES:
        return False
    return column.name in data.numeric_columns or bool((column.dropna() % 1).any())


def _binned(column: pd.Series) -> pd.Series:
    """Cut a measurement by rank, so that ties stay together, into bins such as "1979 to 1995"."""
    values = pd.Series(column.to_numpy(dtype=float, na_value=np.nan))
    bins = values.groupby((values.rank() - 0.5) * N_BINS // values.count())
    lows, highs = bins.min().to_numpy(), bins.max().to_numpy()
    # Two digits of the narrowest bin keep the labels apart.
    narrowest = np.diff(np.unique([*lows, highs[-1]])).min()
    decimals = max(0, 1 - int(np.floor(np.log10(narrowest))))

    def spelt(value: float) -> str:
        return np.format_float_positional(round(value, decimals) + 0.0, trim="-")

    labels = [" to ".join(dict.fromkeys(map(spelt, e))) for e in zip(lows, highs, strict=True)]
    return pd.Series(pd.Categorical.from_codes(bins.ngroup().fillna(-1).astype(int), labels))


def share(part: Array, whole: Array) -> Array:
    """Divide, with NaN where there is nothing to divide by."""
    return part / np.where(whole > 0, whole, np.nan)
