"""Phrases that errors and notes share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def listing(items: Iterable[Any], limit: int = 8, *, quote: bool = True) -> str:
    """Join the first few items with commas and count the rest."""
    items = list(items)
    shown = [item.item() if isinstance(item, np.generic) else item for item in items[:limit]]
    text = ", ".join(map(repr if quote else str, shown))
    return text if len(items) <= limit else f"{text} and {len(items) - limit:,} more"


def counted(number: int, noun: str) -> str:
    """Write "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def name_rows(index: pd.Index, mask: np.ndarray, limit: int = 5) -> str:
    """Name the rows under a mask by their labels: "row 3", or "line 7, 12 and 40 more"."""
    return f"{index.name or 'row'} {listing(index[mask], limit)}"


def name_values(column: pd.Series, mask: np.ndarray) -> str:
    """List the distinct values under a mask, each with the first row that holds it."""
    picked = column[mask]
    first = picked[~picked.astype(str).duplicated().to_numpy()]
    noun = column.index.name or "row"
    cells = (f"{listing([value])} ({noun} {listing([row])})" for row, value in first.items())
    return listing(cells, quote=False)
