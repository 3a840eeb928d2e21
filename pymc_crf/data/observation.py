"""How presence was observed: the family, its trials or offset, and the accuracy of 0/1 tests."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from .cells import Spelling
from .messages import listing, name_rows

COUNT_FAMILIES = ("poisson", "negative_binomial")
FAMILIES = ("bernoulli", *COUNT_FAMILIES, "binomial")
_FAMILIES_OF_OPTION = {
    "trials": ("binomial",),
    "offset": COUNT_FAMILIES,
    "count_covariates": COUNT_FAMILIES,
    "count_groups": COUNT_FAMILIES,
    "sensitivity": ("bernoulli",),
    "specificity": ("bernoulli",),
}

type Source = str | float  # a column's name, or one number for every row


@dataclass(frozen=True)
class Observation:
    """The family and its options, with one entry per species in each list."""

    family: str
    trials: list[Source]
    offset: list[Source]
    sensitivity: list[list[float]] | None
    specificity: list[list[float]] | None

    @classmethod
    def from_options(cls, species: list[str], family: str, **options: Any) -> Self:
        """Check the options against the family, and spell them out per species."""
        if family not in FAMILIES:
            raise ValueError(f"family={family!r} is not one of {listing(FAMILIES)}.")
        for option, families in _FAMILIES_OF_OPTION.items():
            if options[option] is not None and family not in families:
                raise ValueError(
                    f"{option}= needs family={' or '.join(map(repr, families))}, not {family!r}."
                )
        if family == "binomial" and options["trials"] is None:
            raise ValueError('family="binomial" needs trials=: a number, a column or a mapping.')
        trials, offset = (
            [_source(name, value) for value in _by_species(name, options[name], species, default)]
            for name, default in [("trials", 1), ("offset", 0)]
        )
        if options["sensitivity"] is None and options["specificity"] is None:
            return cls(family, trials, offset, None, None)
        sensitivity, specificity = (
            [_accuracy(name, value) for value in _by_species(name, options[name], species, 1)]
            for name in ("sensitivity", "specificity")
        )
        for name, *accuracies in zip(species, sensitivity, specificity, strict=True):
            total = sum(a if np.isnan(b) else a / (a + b) for a, b in accuracies)
            if total <= 1:
                raise ValueError(
                    f"Sensitivity and specificity of {name!r} sum to {total:.3g}. They must sum to "
                    "more than 1, or a positive result would not speak for presence."
                )
        return cls(family, trials, offset, sensitivity, specificity)

    @property
    def columns(self) -> list[str]:
        """The columns that hold trials or offsets."""
        return list(dict.fromkeys(s for s in self.trials + self.offset if isinstance(s, str)))

    def cell_values(self, frame: pd.DataFrame, spelling: Spelling) -> tuple[np.ndarray, np.ndarray]:
        """Return offset and trials, rows by species; they are 0 and 1 where not stated."""
        offset, trials = (_read(frame, part, spelling) for part in (self.offset, self.trials))
        shape = len(frame), len(self.trials)
        return (
            np.broadcast_to(np.nan_to_num(offset), shape),
            np.broadcast_to(np.fmax(trials, 1.0), shape),
        )

    def blanks(self, frame: pd.DataFrame, spelling: Spelling) -> np.ndarray:
        """Mark, as rows by species, the empty cells of the offset or trials columns it has."""
        sources = self.trials if self.family == "binomial" else self.offset
        blank = np.isnan(_read(frame, sources, spelling)) & [s in frame.columns for s in sources]
        return np.broadcast_to(blank, (len(frame), len(sources)))

    def check(
        self, frame: pd.DataFrame, spelling: Spelling, species: list[str], y: np.ndarray
    ) -> None:
        """Refuse records that lack their trials or offset, or that exceed their trials."""
        binomial = self.family == "binomial"
        option, sources = ("trials", self.trials) if binomial else ("offset", self.offset)
        values = np.broadcast_to(_read(frame, sources, spelling), y.shape)
        for name, source, records, n in zip(species, sources, y.T, values.T, strict=True):
            recorded = ~np.isnan(records)
            faults = {"is missing": recorded & np.isnan(n)}
            if binomial:
                faults["is not a whole number from 0"] = (n < 0) | (n % 1 > 0)
                faults["is 0 (with no trial, the record must be a gap)"] = recorded & (n == 0)
                faults["is less than the number of detections"] = records > n
            for fault, rows in faults.items():
                if rows.any():
                    raise ValueError(
                        f"For species {name!r}, {option}={source!r} {fault} in "
                        f"{name_rows(frame.index, rows)}."
                    )


def source_columns(option: Any) -> list[str]:
    """List the columns that a value of ``trials=`` or ``offset=`` names."""
    sources = option.values() if isinstance(option, Mapping) else [option]
    return [source for source in sources if isinstance(source, str)]


def _by_species(option: str, value: Any, species: list[str], default: float) -> list[Any]:
    if not isinstance(value, Mapping):
        return [default if value is None else value] * len(species)
    given = {str(name): entry for name, entry in value.items()}
    if unknown := [name for name in given if name not in species]:
        raise ValueError(
            f"{option}= names {listing(unknown)}, but the species are {listing(species, 20)}."
        )
    return [given.get(name, default) for name in species]


def _source(option: str, value: Any) -> Source:
    if isinstance(value, str):
        return value
    if isinstance(value, Real) and np.isfinite(float(value)):
        return float(value)
    raise ValueError(
        f"{option}= takes a number, a column's name, or a mapping from species to either."
    )


def _accuracy(option: str, value: Any) -> list[float]:
    """Return (value, NaN) for a known accuracy, or (a, b) for a Beta prior."""
    match value:
        case Real() if 0 < float(value) <= 1:
            return [float(value), np.nan]
        case (Real() as a, Real() as b) if 0 < float(a) < np.inf and 0 < float(b) < np.inf:
            return [float(a), float(b)]
    raise ValueError(
        f"{option}= got {value!r}. It takes a probability above 0, the two positive parameters "
        "(a, b) of a Beta prior, or a mapping from species to either."
    )


def _read(frame: pd.DataFrame, sources: list[Source], spelling: Spelling) -> np.ndarray:
    """Return values that broadcast to rows by species; a column that is not there is NaN."""

    def values(source: Source) -> Any:
        if not isinstance(source, str):
            return source
        return spelling.numbers(frame[source]) if source in frame.columns else np.nan

    sources = sources[:1] if len(set(sources)) == 1 else sources
    return np.column_stack(np.broadcast_arrays(*(np.atleast_1d(values(s)) for s in sources)))
