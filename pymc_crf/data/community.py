"""A table of species records, checked and ready to model."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from . import display
from .cells import Spelling
from .columns import (
    as_names,
    as_table,
    refuse_respelt,
    replace_columns,
    require_columns,
    table_from_arrays,
)
from .covariates import Covariates
from .design import Design
from .formula import Term, columns_of, parse_terms
from .groups import Grouping, learn_groupings
from .long import widen
from .messages import listing
from .notes import table_notes
from .observation import COUNT_FAMILIES, Observation, source_columns
from .schema import Schema

type Names = str | Sequence[str]
type Accuracy = float | tuple[float, float]


class Community:
    """A table of hosts or sites by species, with its covariates and groups.

    The table is copied and checked, and no row is dropped. Treat the result as immutable.

    Parameters
    ----------
    frame : DataFrame or array
        A row per host or site. An array (plain or masked) holds the species records alone; then
        `covariates` and `groups` are arrays, mappings or DataFrames, matched to it by position.
    species : list of str, optional
        The species columns; by default, every column with no other role. Records are 0/1,
        True/False, yes/no, pos/neg, positive/negative or present/absent, in any letter case.
        A blank, NA or N/A is a gap.
    covariates : list of str or str, optional
        Column names, or a formula such as ``"sex * log(mass) + cr(lat, df=4)"``. Text columns are
        categories. Numeric columns may have gaps.
    groups : str or list of str, optional
        Columns whose levels get random effects.
    edge_covariates : list of str or str, optional
        What the associations may vary with: by default the numeric `covariates` that are not
        transformed, and nothing if ``[]``. A term with a column that `covariates` lacks is added
        there too.
    categorical : list of str or mapping, optional
        Covariates whose numbers are codes. A mapping also gives each one's reference level.
    standardize : bool, default True
        Divide numeric design columns by their standard deviation. They are centred either way.
    family : {"bernoulli", "poisson", "negative_binomial", "binomial"}
        Whether records are presences, zero-inflated counts, or detections in `trials`.
    trials : int, str or mapping, optional
        Replicates behind each binomial record: a number, a column, or either by species.
    offset : str or mapping, optional
        A column added to the log mean count, such as log effort, or one per species.
    count_covariates, count_groups : optional
        Terms of the count given presence: by default `covariates`, and no groups.
    sensitivity, specificity : float, (float, float) or mapping, optional
        Accuracy of 0/1 tests: a known value, a Beta prior's ``(a, b)``, or either by species.
    codes : mapping, optional
        Other species codes and their records, such as ``{"equivocal": None, "+": 1}``.
    na_values : list, optional
        Other spellings of a gap in any modelled column, such as ``["Unknown", -999]``.
    na_is_name : bool, default False
        Take a literal NA in a category or grouping column as a name.
    gap_level : str, optional
        The level for rows with a gap in a category or grouping column, otherwise an error.
    ignore_case : bool, optional
        Whether levels that differ only in letter case or a final full stop are the same.
        Unstated, they are an error.
    remarks : list of str, optional
        Sentences to show with the table's `notes`.

    Attributes
    ----------
    frame : DataFrame
        All the columns and the index, with species and numeric covariates decoded to numbers.
    y : ndarray
        The records, rows by species, with NaN for gaps.

    Examples
    --------
    >>> import pandas as pd
    >>> import pymc_crf as crf
    >>> table = pd.DataFrame({"A": ["pos", "neg", "NA"], "B": [0, 1, 1], "mass": [9, 12, 15]})
    >>> data = crf.Community(table, species=["A", "B"], covariates=["mass"])
    >>> data.y.tolist()
    [[1.0, 0.0], [0.0, 1.0], [nan, 1.0]]
    >>> data.design().x.ravel().tolist()
    [-1.0, 0.0, 1.0]
    """

    frame: pd.DataFrame
    y: np.ndarray
    schema: Schema

    def __init__(
        self,
        frame: Any,
        species: Names | None = None,
        covariates: Any = None,
        groups: Any = None,
        *,
        edge_covariates: Names | None = None,
        categorical: Names | Mapping[str, Any] | None = None,
        standardize: bool = True,
        family: str = "bernoulli",
        trials: int | str | Mapping[str, int | str] | None = None,
        offset: str | Mapping[str, str] | None = None,
        count_covariates: Names | None = None,
        count_groups: Names | None = None,
        sensitivity: Accuracy | Mapping[str, Accuracy] | None = None,
        specificity: Accuracy | Mapping[str, Accuracy] | None = None,
        codes: Mapping[Any, float | None] | None = None,
        na_values: Sequence[Any] | None = None,
        na_is_name: bool = False,
        gap_level: str | None = None,
        ignore_case: bool | None = None,
        remarks: Names | None = None,
    ) -> None:
        if not isinstance(frame, pd.DataFrame | Mapping | str | PathLike):
            frame, species, covariates, groups = table_from_arrays(
                frame, species, covariates, groups
            )
        frame = as_table(frame)
        if not len(frame):
            raise ValueError("The table has no rows.")
        spelling = Spelling.from_options(codes, na_values, na_is_name, gap_level, ignore_case)

        main = parse_terms(covariates, frame.columns)
        edge = None if edge_covariates is None else parse_terms(edge_covariates, frame.columns)
        count = main if family in COUNT_FAMILIES else []
        if count_covariates is not None:
            count = parse_terms(count_covariates, frame.columns)
        main, added = _with_main_effects(main, edge or [])
        groups, count_group_names = as_names(groups), as_names(count_groups)
        explanatory = [*columns_of(main + count), *groups, *count_group_names]
        explanatory += source_columns(trials) + source_columns(offset)
        unnamed = species is None
        if unnamed:
            species = [name for name in frame.columns if name not in explanatory]
        species = as_names(species)
        require_columns(frame, [*species, *explanatory, *as_names(categorical)])
        _check_roles(species, explanatory, [groups, count_group_names])

        observation = Observation.from_options(
            species,
            family,
            trials=trials,
            offset=offset,
            count_covariates=count_covariates,
            count_groups=count_groups,
            sensitivity=sensitivity,
            specificity=specificity,
        )
        groupings = learn_groupings(frame, groups + count_group_names, spelling)
        self.schema = Schema(
            species,
            spelling,
            Covariates.learn(frame, spelling, (main, edge, count), categorical, bool(standardize)),
            [groupings[name] for name in groups],
            [groupings[name] for name in count_group_names],
            observation,
            bool(standardize),
            as_names(remarks) + added,
        )
        try:
            self.y = self.schema.records(frame)
        except ValueError as error:
            if unnamed:
                raise ValueError(
                    "Without species=, every column with no other role is a species. If some are "
                    f"not, name those that are. {error}"
                ) from None
            raise
        if family != "bernoulli":
            observation.check(frame, spelling, species, self.y)
        self.frame = self.schema.decoded(frame, self.y)
        if family == "binomial" and not (self.design().trials[~np.isnan(self.y)] > 1).any():
            raise ValueError(
                "Every record has one trial, so a miss can't be told from an absence. "
                'Use family="bernoulli", with sensitivity= if it is known.'
            )

    @classmethod
    def from_long(
        cls,
        frame: pd.DataFrame,
        *,
        host: Names,
        test: str,
        result: str | None = None,
        species: Names | None = None,
        presences_only: bool = False,
        **options: Any,
    ) -> Self:
        """Build a community from a table with a row per host and test.

        Every host is kept, in order of first appearance, with the columns that are constant
        within hosts. Repeats of a 0/1 test must agree.

        Parameters
        ----------
        frame : DataFrame
            The long table.
        host : str or list of str
            The columns that identify a host or site. They become the index.
        test, result : str
            The columns with the test's (or species') name and its result.
        species : list of str, optional
            The tests to keep; by default all, in natural order.
        presences_only : bool, default False
            Take a test that is not listed for a host as 0, not as a gap. `result` is then optional.
        **options
            As for `Community`. A `trials` or `offset` column may differ between a host's tests.

        Examples
        --------
        >>> import pandas as pd
        >>> tests = pd.DataFrame({"id": [1, 1, 2], "pcr": ["A", "B", "A"], "ok": [1, 0, 0]})
        >>> Community.from_long(tests, host="id", test="pcr", result="ok").y.tolist()
        [[1.0, 0.0], [0.0, nan]]
        """
        wide, options = widen(frame, as_names(host), test, result, species, presences_only, options)
        return cls(wide, **options)

    @classmethod
    def from_parts(cls, frame: pd.DataFrame, schema: Schema) -> Self:
        """Join a decoded table to the schema that was learnt from it, with no checks."""
        self = cls.__new__(cls)
        self.frame, self.schema = frame, schema
        self.y = np.array(frame[schema.species].to_numpy(dtype=float), order="C")
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_parts, (self.frame, self.schema)

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

    @property
    def species(self) -> list[str]:
        """The species' names."""
        return list(self.schema.species)

    @cached_property
    def obs(self) -> np.ndarray:
        """Row labels: the index if it is unique integers or text, else the row positions."""
        index = self.frame.index
        if index.nlevels == 1 and index.is_unique and not index.hasnans:
            if index.inferred_type == "integer":
                return index.to_numpy(dtype=np.int64)
            if index.inferred_type == "string":
                return index.to_numpy(dtype=object)
        return np.arange(len(self))

    @cached_property
    def pairs(self) -> list[str]:
        """Unique labels "A – B" of the species pairs, in ``np.triu_indices`` order."""
        labels: dict[str, None] = {}
        for first, second in itertools.combinations(self.species, 2):
            label = f"{first} – {second}"
            while label in labels:
                label += "′"
            labels[label] = None
        return list(labels)

    @property
    def family(self) -> str:
        """The kind of record."""
        return self.schema.observation.family

    @property
    def standardize(self) -> bool:
        """Whether numeric design columns are divided by their standard deviation."""
        return self.schema.standardize

    @property
    def sensitivity(self) -> np.ndarray | None:
        """Per species, (value, NaN) if known or a Beta prior's (a, b); None for perfect tests."""
        rows = self.schema.observation.sensitivity
        return None if rows is None else np.array(rows)

    @property
    def specificity(self) -> np.ndarray | None:
        """The tests' specificity, in the form of `sensitivity`."""
        rows = self.schema.observation.specificity
        return None if rows is None else np.array(rows)

    @property
    def covariate_names(self) -> list[str]:
        """Labels of the main effects' design columns."""
        return list(self.schema.covariates.matrices[0].names)

    @property
    def edge_covariate_names(self) -> list[str]:
        """Labels of the edges' design columns."""
        return list(self.schema.covariates.matrices[1].names)

    @property
    def count_covariate_names(self) -> list[str]:
        """Labels of the counts' design columns."""
        return list(self.schema.covariates.matrices[2].names)

    @property
    def covariate_scales(self) -> np.ndarray:
        """What each main-effect column was divided by."""
        return np.array(self.schema.covariates.matrices[0].scales)

    @property
    def edge_covariate_scales(self) -> np.ndarray:
        """What each edge column was divided by."""
        return np.array(self.schema.covariates.matrices[1].scales)

    @property
    def count_covariate_scales(self) -> np.ndarray:
        """What each count column was divided by."""
        return np.array(self.schema.covariates.matrices[2].scales)

    @property
    def numeric_columns(self) -> list[str]:
        """The table's numeric columns that any design uses."""
        return list(self.schema.covariates.means)

    @property
    def categorical_columns(self) -> list[str]:
        """The table's categorical columns that any design uses."""
        return list(self.schema.covariates.levels)

    @property
    def levels(self) -> dict[str, list[str]]:
        """Each categorical column's levels as text, the reference first."""
        return {name: list(levels) for name, levels in self.schema.covariates.levels.items()}

    @property
    def reference(self) -> dict[str, Any]:
        """Each covariate column's mean or reference level, where every design column is zero."""
        return self.schema.covariates.reference

    @property
    def groupings(self) -> list[Grouping]:
        """The grouping columns of presence."""
        return list(self.schema.groupings)

    @property
    def count_groupings(self) -> list[Grouping]:
        """The grouping columns of the count given presence."""
        return list(self.schema.count_groupings)

    @cached_property
    def notes(self) -> list[str]:
        """Remarks on the table, and what it can't inform."""
        return self.schema.remarks + table_notes(self)

    @cached_property
    def _own_design(self) -> Design:
        return self.schema.design(self.frame, allow_gaps=True)

    def design(self, frame: pd.DataFrame | None = None) -> Design:
        """Encode the community's own rows, or new ones with the same encodings and scaling.

        Parameters
        ----------
        frame : DataFrame, optional
            New rows, with a value for every covariate. Columns are matched by name.

        Returns
        -------
        Design
            For the community's own rows, NaN marks a gap in a numeric covariate.
        """
        if frame is None:
            return self._own_design
        frame, observation = self._new_table(frame), self.schema.observation
        if self.family == "binomial" or observation.columns:
            observation.check(frame, self.schema.spelling, self.species, self.records(frame))
        return self.schema.design(frame, allow_gaps=False)

    def design_at(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> Design:
        """Encode every combination of some covariate values, with the rest at `reference`.

        Parameters
        ----------
        values, **named
            A value or a sequence per column, in the table's units. The last varies fastest.

        Returns
        -------
        Design
            Every row is in a new group.
        """
        given, reference = {**(values or {}), **named}, self.reference
        if unknown := [name for name in given if name not in reference]:
            raise ValueError(
                f"{listing(unknown)} is not a covariate column. "
                f"The covariate columns are: {listing(reference, 20) or 'none'}."
            )
        axes = [np.atleast_1d(np.asarray(value, dtype=object)) for value in given.values()]
        grid = {
            name: cells.ravel()
            for name, cells in zip(given, np.meshgrid(*axes, indexing="ij"), strict=True)
        }
        rows = pd.RangeIndex(math.prod(map(len, axes)))
        table = pd.DataFrame(reference | grid, index=rows).infer_objects()
        design = self.schema.design(table, allow_gaps=False)
        design.groups[:] = design.count_groups[:] = -1
        return design

    def records(self, frame: pd.DataFrame) -> np.ndarray:
        """Decode a new table's species columns to rows by species; absent columns are NaN."""
        return self.schema.records(self._new_table(frame))

    def _new_table(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame, groups = as_table(frame), self.groupings + self.count_groupings
        optional = [*self.species, *(g.column for g in groups), *self.schema.observation.columns]
        refuse_respelt(frame, optional, self.frame.columns)
        return frame

    def with_records(self, y: np.ndarray) -> Self:
        """Return a community with the same design and other records, given as rows by species."""
        if np.shape(y) != self.y.shape:
            raise ValueError(f"Expected records of shape {self.y.shape}, not {np.shape(y)}.")
        table = table_from_arrays(y, self.species, None, None)[0].set_axis(self.frame.index)
        decoded = dict(zip(self.species, self.schema.records(table).T, strict=True))
        return self.from_parts(replace_columns(self.frame, decoded), self.schema)

    def subset(self, rows: Any) -> Self:
        """Return the rows at some positions, keeping this community's encodings and levels."""
        return self.from_parts(self.frame.iloc[rows].copy(), self.schema)


def _with_main_effects(main: list[Term], edge: list[Term]) -> tuple[list[Term], list[str]]:
    """Give each edge covariate a main effect, or its edge slopes would stand in for one."""
    lacking = [name for name in columns_of(edge) if name not in columns_of(main)]
    added = [term for term in edge if set(columns_of([term])).intersection(lacking)]
    remark = f"Added to the main effects, because the edges vary with it: {listing(lacking)}."
    return main + added, [remark] if added else []


def _check_roles(species: list[str], explanatory: list[str], others: list[list[str]]) -> None:
    if not species:
        raise ValueError("There is no species column. Name at least one in species=.")
    for names in (species, *others):
        if repeated := [name for name, times in Counter(names).items() if times > 1]:
            raise ValueError(f"{listing(repeated)} is named twice in one option.")
    if both := [name for name in species if name in explanatory]:
        raise ValueError(
            f"{listing(both)} is a species, so it can't also be a covariate, group, offset or "
            "number of trials."
        )
