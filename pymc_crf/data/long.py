"""Turn a table with a row per host and test into one with a row per host."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .cells import Spelling, distinct_labels, label
from .columns import as_names, as_table, require_columns
from .messages import counted, listing, name_rows, name_values
from .roles import explanatory_columns


def widen(
    frame: pd.DataFrame,
    host: list[str],
    test: str,
    result: str | None,
    species: Any,
    presences_only: bool,
    options: dict[str, Any],
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the wide table, and the options with which Community should read it."""
    if result is None and not presences_only:
        raise ValueError(
            "Name the result= column, or pass presences_only=True if each row is a presence."
        )
    frame = as_table(frame)
    needed = [name for part in explanatory_columns(options, frame.columns) for name in part]
    require_columns(frame, [*host, test, *as_names(result), *needed])
    spelling = Spelling.from_options(
        *map(options.get, ["codes", "na_values", "na_is_name", "gap_level", "ignore_case"])
    )
    binary = options.get("family", "bernoulli") == "bernoulli"
    hosts = _host_codes(frame, host, spelling)
    first = np.unique(hosts, return_index=True)[1]
    names, tests = _test_codes(frame[test], species, presences_only, spelling)
    picked = tests >= 0
    rows = frame[picked]
    cells = hosts[picked] * len(names) + tests[picked]
    records = (
        np.ones(len(rows)) if result is None else spelling.records(rows[result], binary=binary)
    )
    _refuse_repeats(rows[[*host, test, *as_names(result)]], cells, records, binary)
    recorded = ~np.isnan(records)

    def spread(values: np.ndarray, unlisted: float, labels: list[str]) -> pd.DataFrame:
        table = np.full(len(first) * len(names), unlisted)
        table[cells] = np.nan
        table[cells[recorded]] = values[recorded]
        return pd.DataFrame(table.reshape(len(first), len(names)), columns=labels)

    varying = {
        name: differs
        for name, column in frame.drop(columns=[*host, test, *as_names(result)]).items()
        if (differs := _differs_within(column, hosts, first)).any()
    }
    kept = frame.drop(columns=[test, *as_names(result), *varying]).iloc[first]
    blocks = [
        kept.reset_index(drop=True),
        spread(records, 0.0 if presences_only else np.nan, names),
    ]
    options = options | {"species": names}
    for option in ("trials", "offset"):
        column = options.get(option)
        if isinstance(column, str) and column in varying:
            options[option] = {name: f"{column} ({name})" for name in names}
            blocks.append(
                spread(spelling.numbers(rows[column]), np.nan, [*options[option].values()])
            )
            needed.remove(column)
    for name in needed:
        if name in varying:
            culprit = hosts == hosts[varying[name].argmax()]
            raise ValueError(
                f"Column {name!r} must be the same in all of a host's rows, but host "
                f"{listing(frame[host].iloc[culprit.argmax()])} has "
                f"{name_values(frame[name], culprit)}. Correct it, or add to host= the column "
                "that tells these samples apart."
            )
    if not picked.all() and (others := set(distinct_labels(frame[test][~picked])[1]) - {""}):
        remark = f"Left out {counted(len(others), 'test')}: {listing(sorted(others))}."
        options["remarks"] = [*as_names(options.get("remarks")), remark]
    wide = pd.concat(blocks, axis=1)
    index = kept.set_index(host).index
    # Unnamed, so that a host column is not also an index level, which groupby refuses.
    return wide.set_axis(index.set_names([None] * len(host))), options


def _host_codes(frame: pd.DataFrame, host: list[str], spelling: Spelling) -> np.ndarray:
    """Give each row its host's number, in order of first appearance."""
    spelling = replace(spelling, gap_level=None)
    hosts = np.zeros(len(frame), dtype=np.int64)
    for name in host:
        if (blank := spelling.blank(frame[name])).any():
            raise ValueError(
                f"Host column {name!r} has a gap in {name_rows(frame.index, blank)}. "
                "Fill those cells or remove those rows."
            )
        levels = spelling.levels(frame[name])
        hosts = pd.factorize(hosts * len(levels) + spelling.level_codes(frame[name], levels))[0]
    return hosts


def _test_codes(
    column: pd.Series, species: Any, presences_only: bool, spelling: Spelling
) -> tuple[list[str], np.ndarray]:
    """Return the species' names, and each row's position among them (-1 for other tests)."""
    spelling = replace(spelling, gap_level=None)
    blank = spelling.blank(column)
    if species is None and blank.any() and not presences_only:
        raise ValueError(
            f"Column {column.name!r} names no test in {name_rows(column.index, blank)}. "
            "Fill those cells, or pick the tests with species=."
        )
    names = spelling.levels(column[~blank]) if species is None else as_names(species)
    tests = spelling.level_codes(column, [label(name) for name in names])
    spelling.levels(column[tests >= 0])  # refuses two spellings of one test, unless told
    listed = np.isin(np.arange(len(names)), tests)
    if not listed.all():
        found = sorted(set(distinct_labels(column)[1]) - {""})
        raise ValueError(
            f"Column {column.name!r} never names {listing(np.array(names)[~listed])}. "
            f"Its tests are {listing(found, 20)}."
        )
    return names, tests


def _refuse_repeats(
    rows: pd.DataFrame, cells: np.ndarray, records: np.ndarray, binary: bool
) -> None:
    """Refuse 0/1 repeats that disagree, and repeated counts, which may or may not add up."""
    known = pd.DataFrame({"cell": cells, "record": records}).dropna()
    known = known.drop_duplicates() if binary else known
    clashes = known[known["cell"].duplicated(keep=False)].sort_values("cell", kind="stable")
    if len(clashes):
        fault = "conflicting results" if binary else "more than one count"
        raise ValueError(
            f"The same host and test has {fault} in {counted(clashes['cell'].nunique(), 'case')}:\n"
            f"{rows.iloc[clashes.index[:10]].to_string()}\n"
            "Keep one row for each, or add to host= the column that tells the samples apart."
        )


def _differs_within(column: pd.Series, hosts: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Mark the rows whose value is not that of their host's first row."""
    positions, texts = distinct_labels(column)
    codes = pd.factorize(np.array(texts, dtype=object))[0][positions]
    return codes != codes[first][hosts]
