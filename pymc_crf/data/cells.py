"""What a cell means: a gap, a number, a species record or a label.

Each reader works on a column's distinct values, so text costs no more than its vocabulary.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from .messages import listing, name_rows, name_values

GAPS = frozenset({"", "na", "n/a"})
RESULTS = {
    **dict.fromkeys(["true", "yes", "pos", "positive", "present"], 1.0),
    **dict.fromkeys(["false", "no", "neg", "negative", "absent"], 0.0),
}
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_NUMBER_LIKE = re.compile(r"\W*\d")  # also "19,2", "<0.5", "12 cm" and "2020-05-01"
_MOST_CODES = 3  # positive, negative and untested
_WHOLE = re.compile(r"(-?[0-9]+)\.0")


def label(value: Any) -> str:
    """Spell a value as text, so that 10, 10.0 and " 10" are one label, however spaced."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    text = unicodedata.normalize("NFC", " ".join(str(value).replace("\0", " ").split()))
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text.removesuffix(" 00:00:00")


def distinct_labels(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each cell's position in a list of labels, where a missing cell is ``""``."""
    positions, values = pd.factorize(column, use_na_sentinel=False)
    blank = pd.isna(values)
    return positions, ["" if gap else label(v) for v, gap in zip(values, blank, strict=True)]


def natural_order(labels: set[str]) -> list[str]:
    """Sort labels as people do: 2 before 10, and "plot 2" before "plot 10"."""
    if all(NUMBER.fullmatch(text) for text in labels):
        return sorted(labels, key=lambda text: (float(text), text))

    def key(text: str) -> tuple[list[Any], str]:
        parts = re.split(r"([0-9]+)", unicodedata.normalize("NFKD", text).casefold())
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], text

    return sorted(labels, key=key)


@dataclass(frozen=True)
class Spelling:
    """A table's own conventions, as given in the options of the same names to ``Community``."""

    codes: dict[str, float | None] = field(default_factory=dict)
    na_values: list[str] = field(default_factory=list)
    na_is_name: bool = False
    gap_level: str | None = None
    ignore_case: bool | None = None

    @classmethod
    def from_options(
        cls,
        given_codes: Mapping[Any, Any] | None,
        gaps: Any,
        na_is_name: bool | None,
        gap_level: Any,
        ignore_case: bool | None,
    ) -> Self:
        """Check the options, and fold the letter case of codes and gaps."""
        codes: dict[str, float | None] = {}
        for code, record in (given_codes or {}).items():
            if pd.isna(code) or not label(code):
                raise ValueError(
                    "A blank is always a gap. If blanks are absences here, fill them with 0 first."
                )
            if not (pd.isna(record) or isinstance(record, int | float | np.number | np.bool)):
                raise ValueError(f"codes= maps {code!r} to {record!r}; use a number, or None.")
            codes[label(code).casefold()] = None if pd.isna(record) else float(record)
        # A decoded table must read the same a second time, as when it is passed to predict.
        for record in {0.0, 1.0, *codes.values()} - {None}:
            if codes.get(label(record), record) != record:
                raise ValueError(
                    f"codes= gives {label(record)} another meaning, so a {label(record)} in new "
                    "data would be ambiguous. Recode those columns first, with DataFrame.replace."
                )
        gaps = [] if gaps is None else gaps if pd.api.types.is_list_like(gaps) else [gaps]
        return cls(
            codes,
            sorted(label(gap).casefold() for gap in gaps),
            bool(na_is_name),
            None if gap_level is None else label(gap_level),
            None if ignore_case is None else bool(ignore_case),
        )

    def records(self, column: pd.Series, *, binary: bool) -> np.ndarray:
        """Read a species column as 0/1 results or as counts, with NaN for gaps."""
        values, unread = self._floats(column, {**(RESULTS if binary else {}), **self.codes})
        valid = (values >= 0) & (values == np.floor(values)) & (values <= (1 if binary else 2**53))
        bad = unread | ~(valid | np.isnan(values))
        if bad.any():
            expected = "0, 1 or a gap" if binary else "a count (a whole number from 0) or a gap"
            other = ' For counts, choose a family=, such as "poisson".' if binary else ""
            if unread.all() and column.nunique() > _MOST_CODES:
                other = (
                    " If these are names: the host's species belongs in groups=, and a table with "
                    "a row per test is read by Community.from_long."
                )
            raise ValueError(
                f"Species column {column.name!r} holds {name_values(column, bad)}, but a record "
                f"is {expected}. Say what each means with codes=, as in "
                f"codes={{{listing(column[bad].iloc[:1])}: None}} for a gap.{other}"
            )
        return values

    def numbers(self, column: pd.Series) -> np.ndarray:
        """Read a numeric column, with NaN for gaps."""
        values, unread = self._floats(column, {})
        if unread.any():
            raise ValueError(
                f"Column {column.name!r} should hold numbers, but has "
                f"{name_values(column, unread)}. List words that mean a gap in na_values=, or name "
                "the column in categorical= if its values are categories. Dates and units must "
                "be turned into plain numbers; read_community takes decimal= and thousands=."
            )
        if np.isinf(values).any():
            rows = name_rows(column.index, np.isinf(values))
            raise ValueError(f"Column {column.name!r} is infinite in {rows}. Correct those cells.")
        return values

    def is_category(self, column: pd.Series) -> bool:
        """Tell whether a covariate holds names, rather than numbers or attempts at numbers."""
        if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind == "b":
            return True
        if column.dtype.kind in "iufmM":
            return False
        texts = {text.casefold() for text in distinct_labels(column)[1]}
        texts -= GAPS.union(self.na_values)
        return 2 * sum(bool(_NUMBER_LIKE.match(text)) for text in texts) < len(texts)

    def levels(self, column: pd.Series) -> list[str]:
        """Learn the levels of a category or grouping column, in natural order."""
        positions, texts = self._labels(column)

        def rows_with(wanted: set[str] | frozenset[str]) -> str:
            return name_rows(
                column.index, np.array([t.casefold() in wanted for t in texts])[positions]
            )

        unclear = sorted({text for text in texts if text and text.casefold() in GAPS})
        if unclear and not self.na_is_name:
            raise ValueError(
                f"Column {column.name!r} has {listing(unclear)} in {rows_with(GAPS - {''})}. "
                f"Pass na_is_name=True if that is a name, or na_values={unclear} if it is a gap."
            )
        if "" in texts:
            raise ValueError(
                f"Column {column.name!r} has a gap in {rows_with({''})}, and categories and groups "
                "are not imputed. Fill those cells, remove those rows, or give them a level of "
                'their own with gap_level="unknown".'
            )
        spellings: dict[str, list[str]] = {}
        for text in sorted(set(texts)):
            spellings.setdefault(self._key(text), []).append(text)
        clash = next((same for same in spellings.values() if len(same) > 1), None)
        if clash and self.ignore_case is None:
            raise ValueError(
                f"Column {column.name!r} has {listing(clash)}, which differ only in letter case "
                "or a full stop. Pass ignore_case=True if they are the same, or False if not."
            )
        return natural_order({same[0] for same in spellings.values()})

    def blank(self, column: pd.Series) -> np.ndarray:
        """Mark the gaps in a column of labels."""
        positions, texts = self._labels(column)
        return np.array([not text for text in texts], dtype=bool)[positions]

    def level_codes(self, column: pd.Series, levels: list[str]) -> np.ndarray:
        """Find each cell among the levels; a gap or an unknown label is -1."""
        positions, texts = self._labels(column)
        known = {self._key(level): code for code, level in enumerate(levels)}
        return np.array([known.get(self._key(t), -1) for t in texts], dtype=np.int64)[positions]

    def _key(self, text: str) -> str:
        if self.ignore_case is False:
            return text
        return unicodedata.normalize("NFKC", text).casefold().rstrip(".") or text

    def _labels(self, column: pd.Series) -> tuple[np.ndarray, list[str]]:
        positions, texts = distinct_labels(column)
        gaps = {"", *self.na_values}
        return positions, [(self.gap_level or "") if t.casefold() in gaps else t for t in texts]

    def _floats(
        self, column: pd.Series, words: Mapping[str, float | None]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a column's values, and a mask of the cells that could not be read."""
        meanings = {**dict.fromkeys(GAPS), **words, **dict.fromkeys(self.na_values)}
        if column.dtype.kind in "biuf":
            given = column.to_numpy(dtype=float, na_value=np.nan)
            values = given.copy()
            for text, meaning in meanings.items():
                if NUMBER.fullmatch(text):
                    values[given == float(text)] = np.nan if meaning is None else meaning
            return values, np.zeros(len(column), dtype=bool)
        positions, texts = distinct_labels(column)
        values, unread = np.full(len(texts), np.nan), np.zeros(len(texts), dtype=bool)
        for i, text in enumerate(texts):
            is_number = NUMBER.fullmatch(text)
            key = label(float(text)) if is_number and text not in meanings else text.casefold()
            if key in meanings:
                values[i] = np.nan if meanings[key] is None else meanings[key]
            elif is_number:
                values[i] = float(text)
            else:
                unread[i] = True
        return values[positions], unread[positions]
