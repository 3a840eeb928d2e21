"""Compare predicted probabilities with how often the event happened."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ..data.messages import listing


def reliability_table(
    probability: ArrayLike, outcomes: ArrayLike, n_bins: int, ci_prob: float
) -> pd.DataFrame:
    """Cut predictions into bins of about equal size, leaving out those with a NaN on either side.

    Return each bin's mean ``predicted``, its ``observed`` share with Wilson's interval from
    ``lower`` to ``upper``, and its size ``n``. Equal predictions stay in one bin.
    """
    p, y = np.asarray(probability, float), np.asarray(outcomes, float)
    if p.shape != y.shape:
        raise ValueError(f"The probabilities have shape {p.shape}, but the outcomes {y.shape}.")
    if not isinstance(n_bins, int | np.integer) or n_bins < 1:
        raise ValueError(f"n_bins must be a whole number from 1 up, not {n_bins!r}.")
    scored = ~np.isnan(p + y)
    p, y = p[scored], y[scored]
    if not p.size:
        raise ValueError("No record has both a probability and an outcome.")
    if (wrong := p[(p < 0) | (p > 1)]).size:
        raise ValueError(f"Probabilities must lie from 0 to 1, but some are {listing(wrong, 3)}.")
    if (wrong := y[(y != 0) & (y != 1)]).size:
        raise ValueError(f"Outcomes must be 0, 1 or NaN, but some are {listing(wrong, 3)}.")

    bins = np.searchsorted(np.quantile(p, np.arange(1, n_bins) / n_bins), p)
    groups = pd.DataFrame({"predicted": p, "observed": y}).groupby(bins)
    table = groups.mean().assign(n=groups.size()).reset_index(drop=True)
    share, pull = table["observed"], ndtri((1 + ci_prob) / 2) ** 2 / table["n"]
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return table.assign(lower=centre - half, upper=centre + half)
