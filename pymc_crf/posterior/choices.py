"""Read the species, groups and covariate values that a call names, and fill in their defaults."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..data.community import Community
from ..data.formula import columns_of
from ..data.groups import Grouping
from ..data.messages import listing
from ..numerics.compiled import Array

_N_POINTS = 40


def species_positions(
    names: Iterable[str], asked: str | Sequence[str] | None, option: str = "species"
) -> list[int]:
    """Return where the species that an option names stand among all; by default, every position."""
    names = list(names)
    chosen = names if asked is None else [asked] if isinstance(asked, str) else list(asked)
    if (unknown := [name for name in chosen if name not in names]) or not chosen:
        raise ValueError(
            f"{option} has {listing(unknown) or 'no name'}, but the species are "
            f"{listing(names, 20)}."
        )
    return [names.index(name) for name in dict.fromkeys(chosen)]


def find_grouping(data: Community, column: str | None, count: bool) -> Grouping:
    """Return a grouping of presence or of counts; by default the first."""
    groupings = {g.column: g for g in (data.count_groupings if count else data.groupings)}
    option = "count_groups" if count else "groups"
    if not groupings:
        raise ValueError(f"This fit has no {option}, so it has no such effects.")
    if column is not None and column not in groupings:
        raise ValueError(f"{column!r} is not among this fit's {option}: {listing(groupings)}.")
    return groupings[column or next(iter(groupings))]


def edge_covariate(data: Community, covariate: str | None) -> str:
    """Return a column that the edges vary with; by default the first."""
    varying = columns_of(data.schema.covariates.matrices[1].terms)
    if not varying:
        raise ValueError("This fit's edges vary with no covariate. See edge_covariates=.")
    if covariate is not None and covariate not in varying:
        raise ValueError(f"This fit's edges vary with {listing(varying)}, not with {covariate!r}.")
    return covariate or varying[0]


def covariate_grid(data: Community, covariate: str, values: ArrayLike | None) -> Array:
    """Return a covariate's values: as given, across its recorded range, or its levels."""
    if covariate not in data.reference:
        raise ValueError(
            f"{covariate!r} is not a covariate column. This fit's are: "
            f"{listing(data.reference, 20) or 'none'}."
        )
    if values is None:
        if covariate in data.levels:
            return np.array(data.levels[covariate])
        return np.linspace(data.frame[covariate].min(), data.frame[covariate].max(), _N_POINTS)
    grid = np.atleast_1d(values)
    if grid.ndim != 1 or not grid.size:
        raise ValueError(f"values must be a list of values of {covariate!r}, not {values!r}.")
    return grid


def low_to_high(data: Community, covariate: str) -> list[Any]:
    """Return a category's levels, or a number's 10th, 50th and 90th percentiles, rounded."""
    if covariate in data.levels:
        return data.levels[covariate]
    column = data.frame[covariate]
    values = column.quantile([0.1, 0.5, 0.9]).unique()
    if len(values) == 1:  # nearly every row has one value
        values = np.array([column.min(), column.max()])
    digits = 1 - int(np.floor(np.log10(np.ptp(values))))
    return (np.unique(values.round(digits)) + 0.0).tolist()  # adding 0 turns -0.0 into 0.0


def require_one_point(at: Mapping[str, Any] | None) -> None:
    """Refuse several values of a covariate."""
    if several := [name for name, value in (at or {}).items() if np.size(value) != 1]:
        raise ValueError(
            f"at takes one value for each covariate here, but not so for {several}. Call this once "
            "for each value."
        )


def along(at: Mapping[str, Any] | None, covariate: str, values: Any) -> dict[str, Any]:
    """Add the covariate that a curve or a figure runs along to those that are fixed."""
    if covariate in (at or {}):
        raise ValueError(f"at fixes {covariate!r}, which this call runs along. Use values= for it.")
    require_one_point(at)
    return {**(at or {}), covariate: values}
