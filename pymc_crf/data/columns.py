"""Find a table's columns by name, and gather arrays into a table."""

import difflib
from collections.abc import Container, Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from .cells import label
from .messages import listing


def as_names(names: Any) -> list[str]:
    """Read an option that takes no column, one column or several."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    found = [str(name) for name in (names if several else [names])]
    return sorted(found) if isinstance(names, set | frozenset) else found


def name_key(name: Any) -> str:
    """Reduce a header to what counts in matching it: not its letter case or spacing."""
    return label(name).casefold()


def as_table(frame: Any) -> pd.DataFrame:
    """Return a DataFrame, or a mapping of columns, as a DataFrame whose column names are text."""
    if isinstance(frame, Mapping):
        frame = pd.DataFrame(dict(frame))
    if not isinstance(frame, pd.DataFrame):
        hint = " Read a file with read_community." if isinstance(frame, str | PathLike) else ""
        raise TypeError(f"Expected a pandas DataFrame, not {type(frame).__name__}.{hint}")
    return frame.set_axis([str(name) for name in frame.columns], axis=1)


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    """Refuse a table that lacks one of the named columns, or has it twice."""
    names = list(dict.fromkeys(names))
    missing = [name for name in names if name not in frame.columns]
    if missing:
        spellings = {name_key(column): column for column in frame.columns}
        close = difflib.get_close_matches(name_key(missing[0]), spellings, n=1)
        hint = f" Did you mean {spellings[close[0]]!r}?" if close else ""
        raise ValueError(
            f"The table has no column {listing(missing)}.{hint} "
            f"Its columns are {listing(frame.columns, 20)}."
        )
    repeated = set(frame.columns[frame.columns.duplicated()]).intersection(names)
    if repeated:
        raise ValueError(
            f"The table has more than one column named {listing(sorted(repeated))}. "
            "Rename or remove the others."
        )


def refuse_respelt(frame: pd.DataFrame, optional: Iterable[str], known: Container[str]) -> None:
    """Refuse a column that would be ignored for its letter case or spacing, unless `known`."""
    absent = {name_key(name): name for name in optional if name not in frame.columns}
    renames = {c: absent[name_key(c)] for c in frame if name_key(c) in absent and c not in known}
    if renames:
        raise ValueError(
            f"Column {listing(renames)} would be ignored, because the fitted table has "
            f"{listing(renames.values())}. Use .rename(columns={renames})."
        )


def replace_columns(frame: pd.DataFrame, values: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Copy a table, with other values in some of its columns."""
    plain = frame.reset_index(drop=True)
    columns = {
        position: values[name] if name in values else plain.iloc[:, position]
        for position, name in enumerate(frame.columns)
    }
    table = pd.DataFrame(columns, index=pd.RangeIndex(len(frame)), copy=True)
    return table.set_axis(frame.columns, axis=1).set_axis(frame.index.copy(deep=True), axis=0)


def table_from_arrays(
    records: Any, species: Any, covariates: Any, groups: Any
) -> tuple[pd.DataFrame, list[str], list[str], list[str]]:
    """Gather an array of records and its companions; return the table and the three name lists."""
    table = _block(records, "sp")
    if species is not None:
        names = as_names(species)
        if len(names) != table.shape[1]:
            raise ValueError(
                f"species= has {len(names)} names for an array of {table.shape[1]} columns."
            )
        table = table.set_axis(names, axis=1)
    blocks = [table]
    for option, stem, values in [("covariates", "x", covariates), ("groups", "group", groups)]:
        if isinstance(values, str):
            raise TypeError(
                f"With an array of records, {option}= takes the values themselves: an array, "
                "a mapping from name to values, or a DataFrame."
            )
        block = table.iloc[:, :0] if values is None else _block(values, stem)
        if len(block) != len(table):
            raise ValueError(f"{option}= has {len(block)} rows, but the records have {len(table)}.")
        blocks.append(block)
    species_names, covariate_names, group_names = (list(block.columns) for block in blocks)
    return pd.concat(blocks, axis=1), species_names, covariate_names, group_names


def _block(values: Any, stem: str) -> pd.DataFrame:
    """Turn values into named columns, matched by position. Masked cells become gaps."""
    if isinstance(values, pd.Series):
        values = values.to_frame(f"{stem}1" if values.name is None else values.name)
    if isinstance(values, Mapping):
        values = {name: pd.Series(column).array for name, column in values.items()}
    if isinstance(values, Mapping | pd.DataFrame):
        return as_table(values).reset_index(drop=True)
    array = np.ma.asarray(values)
    if array.ndim not in (1, 2):
        raise ValueError(f"Expected an array of rows by columns, not one of shape {array.shape}.")
    array = array[:, None] if array.ndim == 1 else array
    cells = array.data
    if np.ma.is_masked(array):
        cells = np.ma.filled(array.astype(float if array.dtype.kind in "biuf" else object), np.nan)
    return pd.DataFrame(cells, columns=[f"{stem}{j + 1}" for j in range(array.shape[1])])
