"""Read a Community from a CSV, TSV or spreadsheet file."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from .columns import as_names, name_key, require_columns
from .community import Community, Names
from .numerals import decimal_mark, typed
from .roles import FORMULA_OPTIONS, explanatory_columns
from .sheets import read_cells


def read_community(
    path: str | PathLike[str],
    species: Names | None = None,
    covariates: Names | None = None,
    groups: Names | None = None,
    *,
    index: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
    skip_footer: int | None = None,
    **options: Any,
) -> Community:
    r"""Read a table of species records from a file.

    The header is the first row that holds the named species, in any letter case or padding, so
    titles above it need no option. Empty rows are skipped. Errors name the file's line numbers.

    Parameters
    ----------
    path : path-like
        A delimited text file (``.gz`` too), or an ``.xlsx``, ``.xlsm``, ``.xls`` or ``.ods`` file.
    species, covariates, groups
        As for `Community`, except that a table with a column per species needs `species`.
    index : str, optional
        A column that labels the rows. By default they are numbered from 0.
    sep : str, optional
        The separator; by default whichever of comma, semicolon, tab and bar gives that header.
    decimal, thousands : str, optional
        The decimal mark, needed only when the values leave it open, and the digit grouping mark.
    encoding : str, default "utf-8-sig"
        The encoding of a text file.
    sheet : str, optional
        A workbook's sheet, needed only when several have that header.
    skip_footer : int, optional
        How many non-empty lines at the end are notes or totals.
    **options
        Other options of `Community`. With ``host=`` and ``test=``, the file has a row per host and
        test, and the options are those of `Community.from_long`.

    Returns
    -------
    Community

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "birds.csv")
    ...     _ = path.write_text("Survey of 2024\nA;B;mass\npos;neg;9,5\nneg;;12\n")
    ...     data = read_community(path, species=["A", "B"], covariates=["mass"])
    >>> data.reference
    {'mass': 10.75}
    """
    options |= {"species": species, "covariates": covariates, "groups": groups}
    keys = as_names(options.get("host")) + as_names(options.get("test"))
    records = as_names(options.get("result") if keys else species)
    if not keys + records:
        raise ValueError(
            "Name the species= columns or, for a row per host and test, host=, test= and result=."
        )
    if keys and index is not None:
        raise ValueError("The rows of a long table are labelled by host=; leave index= out.")
    cells, sep = read_cells(
        Path(path).expanduser(),
        keys + records,
        sep=sep,
        encoding=encoding,
        sheet=sheet,
        skip_footer=skip_footer,
    )
    # Names first, because whatever is not a column is then read as a formula.
    cells = _respelt(
        cells, [name for key in FORMULA_OPTIONS for name in as_names(options.get(key))]
    )
    labels, numbers = explanatory_columns(options, cells.columns)
    labels += keys + as_names(index)
    cells = _respelt(cells, records + labels + numbers)
    decimal = decimal_mark(cells, records + numbers, sep, decimal, thousands)
    frame = typed(cells, labels, decimal, thousands)
    if keys:
        return Community.from_long(frame, **options)
    require_columns(frame, as_names(index))
    data = Community(frame, **options)
    rows = pd.RangeIndex(len(frame)) if index is None else pd.Index(frame[index]).rename(None)
    return Community.from_parts(data.frame.set_axis(rows), data.schema)


def _respelt(cells: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Give the headers the caller's spelling, where they differ only in letter case or spacing."""
    spellings = {name_key(name): name for name in names if name not in cells.columns}
    return cells.rename(
        columns=lambda header: (
            header if header in names else spellings.get(name_key(header), header)
        )
    )
