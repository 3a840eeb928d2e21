"""Give a file's columns their types, reading decimal commas where the file has them."""

import re
from collections.abc import Container, Iterable
from typing import Any

import numpy as np
import pandas as pd

from .cells import GAPS, NUMBER, label

_DECIMAL = re.compile(r"[+-]?[0-9]*([.,])[0-9]+([eE][+-]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_IDENTIFIER = re.compile(r"0[0-9]+|[0-9]{16,}")  # a number would lose digits


def decimal_mark(
    cells: pd.DataFrame, modelled: list[str], sep: str | None, stated: str | None, thousands: Any
) -> str:
    """Settle the decimal mark: as stated, or from values such as 19,2 that read only one way."""
    clear, unclear = _marks(cells.loc[:, cells.columns.isin(modelled)])
    unclear.pop(thousands, None)
    mark = stated or {".": ",", ",": "."}.get(thousands)
    if mark is None:
        evidence = clear or _marks(cells)[0]
        if len(evidence) == 1:
            mark = next(iter(evidence))
        elif sep != ";" or not unclear:  # 1.234 is in doubt where commas are likely decimal marks
            mark = "."
    examples = unclear | clear
    if mark is None or examples.keys() - {mark}:
        raise ValueError(
            f"The decimal mark is unclear: {'; '.join(examples.values())}. Pass "
            'decimal="." or decimal=",", and thousands= if digits are grouped. '
            "All the modelled columns must use the same mark."
        )
    return mark


def typed(
    cells: pd.DataFrame, labels: Container[str], decimal: str, thousands: str | None
) -> pd.DataFrame:
    """Turn columns of numbers into numbers. Columns in `labels` keep their spelling and NAs."""
    if decimal == thousands:
        raise ValueError(f"{decimal!r} can't be both decimal= and thousands=.")
    columns = {}
    for position, (name, column) in enumerate(cells.items()):
        codes, distinct = pd.factorize(column.to_numpy())
        values = [cell.strip() if isinstance(cell, str) else cell for cell in distinct]
        values = _as_labels(values) if name in labels else _as_numbers(values, decimal, thousands)
        columns[position] = pd.Series([np.nan if v == "" else v for v in values]).array.take(codes)
    return pd.DataFrame(columns, index=cells.index).set_axis(cells.columns, axis=1)


def _marks(cells: pd.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
    """Return an example of each mark used surely as a decimal, and of each that may group."""
    clear: dict[str, str] = {}
    unclear: dict[str, str] = {}
    for name, column in cells.items():
        for line, cell in column.drop_duplicates().items():
            if isinstance(cell, str) and (match := _DECIMAL.fullmatch(cell.strip())):
                examples = unclear if _MAYBE_THOUSANDS.fullmatch(match[0]) else clear
                if match[1] not in examples:
                    examples[match[1]] = f"column {name!r} has {match[0]!r} in line {line}"
    return clear, unclear


def _as_labels(values: Iterable[Any]) -> list[Any]:
    texts = [value if isinstance(value, str) else label(value) for value in values]
    return list(map(int, texts)) if all(map(_INTEGER.fullmatch, texts)) else list(texts)


def _as_numbers(values: list[Any], decimal: str, thousands: str | None) -> list[Any]:
    """Read the numbers among some values. If all are numbers or gaps, the gaps become NaN."""
    spaces = "[ \u00a0\u202f]"
    group = "" if not thousands else spaces if thousands.isspace() else re.escape(thousands)
    grouped = re.compile(rf"[+-]?[0-9]{{1,3}}({group}[0-9]{{3}})+({re.escape(decimal)}[0-9]*)?")
    swap = str.maketrans({decimal: ".", ".": decimal})

    def read(cell: Any) -> Any:
        if not isinstance(cell, str) or _IDENTIFIER.fullmatch(cell):
            return cell
        text = cell.replace("\N{MINUS SIGN}", "-")
        if group and grouped.fullmatch(text):
            text = re.sub(group, "", text)
        if NUMBER.fullmatch(text.translate(swap)):
            return float(text.translate(swap))
        return cell

    numbers = [read(cell) for cell in values]
    others = [cell for cell in numbers if type(cell) not in (int, float)]
    if not all(isinstance(cell, str) and cell.casefold() in GAPS for cell in others):
        return [label(cell) if type(cell) in (int, float) else cell for cell in numbers]
    if not others and all(float(cell).is_integer() and abs(cell) < 2**53 for cell in numbers):
        return list(map(int, numbers))
    return [np.nan if isinstance(cell, str) else float(cell) for cell in numbers]
