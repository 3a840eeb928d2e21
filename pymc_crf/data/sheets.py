"""Cut the table out of a text file or workbook: its header, and the rows below it."""

import csv
import gzip
import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from .cells import label
from .columns import name_key
from .messages import listing

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SEPARATORS = (",", ";", "\t", "|")
_HEADER_WITHIN = 100

type Rows = Iterable[tuple[int, list[Any]]]  # each with its line number


def read_cells(
    path: Path,
    wanted: list[str],
    *,
    sep: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
    skip_footer: int | None = None,
) -> tuple[pd.DataFrame, str | None]:
    """Return the untyped cells below the header that names `wanted`, and the separator.

    The cells are indexed by line number. Rows with nothing in them are not part of the table.
    """
    if path.suffix.lower() in _WORKBOOKS:
        sheets = _read_workbook(path, sheet)
        sheet, start = _find_header(path, sheets, wanted, "sheet")
        rows, sep = sheets[sheet], None
    else:
        text = _read_text(path, encoding)
        readings = {s: _split(text, s, strict=False) for s in ([sep] if sep else _SEPARATORS)}
        sep, start = _find_header(path, readings, wanted, "sep")
        rows = _split(text, sep, strict=True, skip=start - 1)
    filled = [(line, row) for line, row in rows if line >= start and any(map(_is_filled, row))]
    (_, header), *body = filled
    if skip_footer is None:
        _refuse_footer(body, header, wanted)
    return _to_frame(header, body[: max(len(body) - (skip_footer or 0), 0)]), sep


def _is_filled(cell: Any) -> bool:
    return bool(str(cell).strip())


def _read_text(path: Path, encoding: str) -> str:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            return file.read()
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text. Pass its encoding=, such as "
            '"cp1252" for Excel\'s CSV on Windows or "utf-16" for its Unicode text.'
        ) from error


def _split(text: str, sep: str, *, strict: bool, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    lines = itertools.islice(io.StringIO(text), skip, None)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict)
    line = skip + 1
    try:
        for row in reader:
            yield line, row
            line = skip + reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise ValueError(
                f"Line {line} is not valid CSV ({error}). Check its quotation marks."
            ) from error


def _read_workbook(path: Path, sheet: str | None) -> dict[str, Rows]:
    from python_calamine import CalamineError, CalamineWorkbook, CellError

    sheets: dict[str, Rows] = {}
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise ValueError(f"sheet={sheet!r} is not one of {listing(book.sheet_names)}.")
            for name in book.sheet_names if sheet is None else [sheet]:
                page = book.get_sheet_by_name(name, load_merged_cells=False)
                rows: list[list[Any]] = page.to_python(skip_empty_area=False, preserve_errors=True)
                sheets[name] = [
                    (line, [cell.value if isinstance(cell, CellError) else cell for cell in row])
                    for line, row in enumerate(rows, 1)
                ]
    except CalamineError as error:
        raise ValueError(f"{path.name} is not a readable workbook: {error}") from error
    return sheets


def _find_header(
    path: Path, readings: dict[str, Any], wanted: list[str], option: str
) -> tuple[str, int]:
    """Return the sheet or separator, and the line, of the first row that has every wanted name."""
    keys = set(map(name_key, wanted))
    found: dict[str, int] = {}
    nearest: list[str] = []
    best = (0, 0)
    for choice, rows in readings.items():
        for line, row in itertools.islice(rows, _HEADER_WITHIN):
            cells = [_header_text(cell) for cell in row if _is_filled(cell)]
            matched = len(keys.intersection(map(name_key, cells)))
            if matched == len(keys):
                found[choice] = line
                break
            if (matched, len(cells)) > best:
                best, nearest = (matched, len(cells)), cells
    if len(found) > 1 and option == "sheet":
        raise ValueError(f"Sheets {listing(found)} all have these columns. Choose one with sheet=.")
    if found:
        return next(iter(found.items()))
    missing = [name for name in wanted if name_key(name) not in map(name_key, nearest)]
    settings = "sheet=" if option == "sheet" else "sep= and encoding="
    raise ValueError(
        f"{path.name} has no header with {listing(missing)} in its first {_HEADER_WITHIN} rows. "
        f"The nearest row has: {listing(nearest, 20) or 'nothing'}. "
        f"Check the names, then {settings}."
    )


def _refuse_footer(body: list[tuple[int, list[Any]]], header: list[Any], wanted: list[str]) -> None:
    """Stop at a last row that may be a note or a total, which would pass for a host."""
    if not body:
        return
    line, row = body[-1]
    filled = [j for j, cell in enumerate(row) if _is_filled(cell)]
    first, column = row[filled[0]], header[filled[0]] if filled[0] < len(header) else ""
    is_note = len(filled) == 1 and name_key(column) not in map(name_key, wanted)
    if is_note or name_key(first).rstrip(":s") in ("total", "grand total", "sum"):
        raise ValueError(
            f"Line {line}, which starts with {first!r}, looks like a note or a total below the "
            "table. Pass skip_footer= with the number of such lines, or 0 if it is data."
        )


def _to_frame(header: list[Any], body: list[tuple[int, list[Any]]]) -> pd.DataFrame:
    named = max(j for j, cell in enumerate(header) if _is_filled(cell)) + 1
    width = len(header)
    for line, row in body:
        if len(row) < named or any(map(_is_filled, row[width:])):
            raise ValueError(
                f"Line {line} has {len(row)} cells, but the header has {named}, so its values "
                "may be in the wrong columns. Give every row a cell for each column, quote cells "
                "that contain the separator, or drop notes below the table with skip_footer=."
            )
    cells = pd.DataFrame(
        [row if len(row) == width else (row + [""] * width)[:width] for _, row in body],
        index=pd.Index([line for line, _ in body], name="line"),
        columns=range(width),
        dtype=object,
    )
    used = [j for j in cells.columns if _is_filled(header[j]) or cells[j].map(_is_filled).any()]
    names = [_header_text(header[j]) or f"column {j + 1}" for j in used]
    return cells[used].set_axis(names, axis=1)


def _header_text(cell: Any) -> str:
    return cell.strip() if isinstance(cell, str) else label(cell)
