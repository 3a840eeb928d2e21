"""Grouping columns, and the dimension that each has in the model."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .cells import Spelling
from .columns import require_columns

_DIMS = """chain draw sample obs species species_other pair covariate edge_covariate
count_covariate factor"""
_VARIABLES = """alpha mu_alpha sigma_alpha beta_x_dir beta_cooccur beta_x_ind sigma_x_dir
sigma_cooccur sigma_x_ind lv_coefs sigma_lv LV ys y_marginal lambda alpha_count beta_x_count
dispersion detection sensitivity specificity"""
_ENDINGS = [
    part + raw for part in ("", "_marginal", "_count", "_count_marginal") for raw in ("", "_raw")
]


@dataclass(frozen=True)
class Grouping:
    """A grouping column, its dimension in the model, and its levels in natural order."""

    column: str
    dim: str
    levels: list[str]


def learn_groupings(
    frame: pd.DataFrame, columns: list[str], spelling: Spelling
) -> dict[str, Grouping]:
    """Find each column's levels, and a dimension whose variables clash with no other name."""
    taken = {*_DIMS.split(), *(name + end for name in _VARIABLES.split() for end in _ENDINGS)}
    groupings = {}
    for column in dict.fromkeys(columns):
        dim = re.sub(r"[^\w .-]+", "_", column).strip("_ .-") or "group"
        while taken & _names_used_by(dim):
            dim += "_group"
        taken |= _names_used_by(dim)
        groupings[column] = Grouping(column, dim, spelling.levels(frame[column]))
    return groupings


def group_codes(frame: pd.DataFrame, groupings: list[Grouping], spelling: Spelling) -> np.ndarray:
    """Return rows by groupings of level codes; -1 is a new, blank or unstated group."""
    codes = np.full((len(frame), len(groupings)), -1, dtype=np.int64)
    for g, grouping in enumerate(groupings):
        if grouping.column in frame.columns:
            require_columns(frame, [grouping.column])
            codes[:, g] = spelling.level_codes(frame[grouping.column], grouping.levels)
    return codes


def _names_used_by(dim: str) -> set[str]:
    stems = [f"beta_{dim}", f"sigma_{dim}", f"mu_{dim}"]
    stems += [f"beta_{dim}_species", f"sigma_{dim}_species"]
    return {dim, *(stem + ending for stem in stems for ending in _ENDINGS)}
