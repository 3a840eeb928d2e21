"""Compare draws of Clark's model with a long JAGS run's means and standard deviations."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from ..measure import ROOT
from . import Draws

MEAN_TOLERANCE, SD_TOLERANCE = 0.2, 0.15


def deviations(draws: Draws, table: str, species: list[str]) -> pd.DataFrame:
    """Return how far each parameter is from the reference.

    ``mean`` is in reference standard deviations, ``sd`` is a share of that, and ``z`` is the
    mean's deviation in the Monte Carlo standard errors of both runs.
    """
    reference = pd.read_csv(
        ROOT / "tests" / "reference" / f"jags_{table}.csv",
        dtype={"index_1": str, "index_2": str},
        keep_default_na=False,
    )
    pairs = list(zip(*np.triu_indices(len(species), 1), strict=True))
    found = {}
    for row in reference.itertuples():
        labels = [label for label in (row.index_1, row.index_2) if label]
        index = tuple(species.index(n) if n in species else int(n) - 1 for n in labels)
        if row.parameter in ("beta_cooccur", "beta_x_ind"):
            index = (pairs.index(index),)
        if row.parameter in ("beta_x_dir", "beta_x_ind"):
            index = (0, *index)
        values = draws[row.parameter][:, :, *index]
        shift = abs(values.mean() - row.mean)
        error = np.hypot(array_stats.mcse(values, method="mean"), row.mcse_mean)
        name = row.parameter + (f"[{', '.join(labels)}]" if labels else "")
        found[name] = shift / row.sd, abs(values.std(ddof=1) / row.sd - 1), shift / error
    return pd.DataFrame.from_dict(found, orient="index", columns=["mean", "sd", "z"])


def agreement(draws: Draws, table: str, species: list[str]) -> str:
    """Say whether the draws match the reference, with the worst deviations.

    The loadings are judged apart, because a chain can stay in a minor mode that mirrors them.
    """
    found = deviations(draws, table, species)
    loadings = found.index.str.startswith("lv_coefs")
    return f"terms {_judged(found[~loadings])}; loadings {_judged(found[loadings])}"


def _judged(found: pd.DataFrame) -> str:
    worst = found.max(skipna=False)
    matches = worst["mean"] <= MEAN_TOLERANCE and worst["sd"] <= SD_TOLERANCE
    return (
        f"{'match' if matches else '**miss**'} the reference (means {worst['mean']:.2f} sd, "
        f"{worst['z']:.1f} MCSE; sds {worst['sd']:.0%})"
    )
