"""Everything about a Community but its rows: column roles and learnt encodings, as plain data."""

import json
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd

from .cells import Spelling
from .columns import replace_columns, require_columns
from .covariates import Covariates
from .design import Design
from .groups import Grouping, group_codes
from .matrix import Matrix
from .observation import Observation


@dataclass(frozen=True)
class Schema:
    """How to read any table that has the community's columns."""

    species: list[str]
    spelling: Spelling
    covariates: Covariates
    groupings: list[Grouping]
    count_groupings: list[Grouping]
    observation: Observation
    standardize: bool
    remarks: list[str]

    def records(self, frame: pd.DataFrame) -> np.ndarray:
        """Decode the species columns that a table has; the others are gaps."""
        require_columns(frame, [name for name in self.species if name in frame.columns])
        binary = self.observation.family == "bernoulli"
        y = np.full((len(self.species), len(frame)), np.nan)
        for j, name in enumerate(self.species):
            if name in frame.columns:
                y[j] = self.spelling.records(frame[name], binary=binary)
        return np.ascontiguousarray(y.T)

    def decoded(self, frame: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        """Copy the table that was learnt from, with its modelled columns as they were read."""
        values = dict(zip(self.species, y.T, strict=True))
        groups = {g.column: g.levels for g in self.groupings + self.count_groupings}
        for name, levels in (groups | self.covariates.levels).items():
            if frame[name].hasnans or frame[name].nunique() != len(levels):  # filled or merged
                codes = self.spelling.level_codes(frame[name], levels)
                values[name] = np.array(levels, dtype=object)[codes]
        for name in [*self.covariates.means, *self.observation.columns]:
            numbers = self.spelling.numbers(frame[name])
            if frame[name].dtype.kind not in "iu" or np.isnan(numbers).any():
                values[name] = numbers
        return replace_columns(frame, values)

    def design(self, frame: pd.DataFrame, *, allow_gaps: bool) -> Design:
        """Encode a table's covariates, groups, offsets and trials."""
        x, x_edge, x_count = self.covariates.encode(frame, self.spelling, allow_gaps=allow_gaps)
        groups = group_codes(frame, self.groupings, self.spelling)
        count_groups = group_codes(frame, self.count_groupings, self.spelling)
        offset, trials = self.observation.cell_values(frame, self.spelling)
        return Design(x, x_edge, x_count, groups, count_groups, offset, trials)

    def to_json(self) -> str:
        """Write the schema as JSON."""
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read what `to_json` wrote."""
        saved = json.loads(text)
        covariates = saved["covariates"]
        matrices = [Matrix.from_json(matrix) for matrix in covariates["matrices"]]
        return cls(
            saved["species"],
            Spelling(**saved["spelling"]),
            Covariates(covariates["means"], covariates["levels"], matrices),
            [Grouping(**grouping) for grouping in saved["groupings"]],
            [Grouping(**grouping) for grouping in saved["count_groupings"]],
            Observation(**saved["observation"]),
            saved["standardize"],
            saved["remarks"],
        )
