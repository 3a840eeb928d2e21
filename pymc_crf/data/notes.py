"""Plain sentences on what a table can't inform."""

import math
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from .messages import counted, listing
from .tallies import cross_counts

if TYPE_CHECKING:
    from .community import Community

_MOST_UNIONS = 5
_LEAST_ROWS = 20  # in fewer, a covariate could match a tally by chance


def table_notes(data: "Community") -> list[str]:
    """Describe the species, pairs, rows and groups that leave something to the prior."""
    tested, present = ~np.isnan(data.y), data.y > 0
    return [
        *_species_notes(data, tested.sum(axis=0), present.sum(axis=0)),
        *_pair_notes(data, tested),
        *_union_notes(data.species, tested, present),
        *_covariate_notes(data, tested, present),
        *_row_notes(data, tested),
        *_accuracy_notes(data),
    ]


def _species_notes(data: "Community", tested: np.ndarray, present: np.ndarray) -> list[str]:
    varies = (present > 0) & (present < tested)
    cases = {
        "No record at all": tested == 0,
        "Never present": (tested > 0) & (present == 0),
        "Present only once": varies & (present == 1),
        "Present in every record": (tested > 0) & (present == tested),
    }
    return [
        f"{case}, so the prior decides most of the associations: "
        f"{listing(compress(data.species, which))}."
        for case, which in cases.items()
        if which.any()
    ]


def _pair_notes(data: "Community", tested: np.ndarray) -> list[str]:
    first, second = np.triu_indices(len(data.species), 1)
    recorded = tested.any(axis=0)
    apart = (cross_counts(tested, tested)[first, second] == 0) & recorded[first] & recorded[second]
    if not apart.any():
        return []
    return [
        f"The prior decides the association of {counted(apart.sum(), 'pair')} never tested "
        f"together: {listing(compress(data.pairs, apart), 4)}."
    ]


def _union_notes(species: list[str], tested: np.ndarray, present: np.ndarray) -> list[str]:
    """Find each species that is present exactly where one of a set of others is."""
    absent = tested & ~present
    # within[k, j]: k is seen with j, and never without it
    within = (cross_counts(present, absent) == 0) & (cross_counts(present, present) > 0)
    np.fill_diagonal(within, False)
    prevalence = present.sum(axis=0) / (tested.sum(axis=0) + 1)
    both_absent = cross_counts(absent, absent)
    notes = []
    for j in np.flatnonzero(within.any(axis=0)):
        parts = np.flatnonzero(within[:, j])
        rows = np.ix_(np.flatnonzero(present[:, j]), parts)
        # How many such sets of independent species would avoid all of j's absences by chance?
        log_chance = both_absent[parts, j] @ np.log1p(-prevalence[parts])
        log_chance += math.log(len(species) * math.comb(len(species) - 1, len(parts)))
        if log_chance > math.log(0.001) or absent[rows].all(axis=1).any():
            continue
        if present[rows].any(axis=1).mean() < 0.5:
            continue  # mostly gaps, which neither bear it out nor refute it
        twins = parts[within[j, parts]]
        if (twins > j).any():
            continue  # identical columns are reported once, at the last of them
        relation = "the same as" if twins.size or parts.size == 1 else "just the union of"
        others = listing(species[k] for k in (twins if twins.size else parts))
        notes.append(
            f"{species[j]!r} is {relation} {others}. If it was derived that way, leave it out: "
            "those associations would be true by definition."
        )
    return notes[:_MOST_UNIONS]


def _covariate_notes(data: "Community", tested: np.ndarray, present: np.ndarray) -> list[str]:
    """Find each covariate that is a tally of the species, or that is a group as well."""
    whole = tested.all(axis=1)
    richness = present[whole].sum(axis=1)
    tallies = {"whether any species is present": richness > 0, "the number of species": richness}
    notes = []
    for name in data.numeric_columns:
        values = data.frame[name].to_numpy()[whole]
        for meaning, tally in tallies.items():
            if len(tally) >= _LEAST_ROWS and tally.any() and np.array_equal(values, tally):
                notes.append(
                    f"Covariate {name!r} is just {meaning}. If it was derived that way, leave it "
                    "out: it would make the species look opposed."
                )
                break
    return notes + [
        f"{g.column!r} is both a category and a group, whose effects can't be told apart."
        for g in data.groupings
        if g.column in data.categorical_columns
    ]


def _row_notes(data: "Community", tested: np.ndarray) -> list[str]:
    notes = []
    if empty := int((~tested.any(axis=1)).sum()):
        notes.append(f"No species has a record in {counted(empty, 'row')}, kept for prediction.")
    for grouping in {g.column: g for g in data.groupings + data.count_groupings}.values():
        if len(grouping.levels) == 1:
            notes.append(f"Group {grouping.column!r} has one level, which the intercepts absorb.")
        elif len(grouping.levels) == len(data):
            notes.append(f"Group {grouping.column!r} has a level for every row.")
    return notes


def _accuracy_notes(data: "Community") -> list[str]:
    if data.sensitivity is None or data.specificity is None:
        return []
    uncertain = ~np.isnan(data.sensitivity[:, 1]) | ~np.isnan(data.specificity[:, 1])
    if not uncertain.any():
        return []
    return [
        "A single test can't identify its own sensitivity or specificity, so the prior decides "
        f"them for {listing(compress(data.species, uncertain))}."
    ]
