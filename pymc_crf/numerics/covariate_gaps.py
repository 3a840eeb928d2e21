"""Turn rows with missing numeric covariates into weighted variants, which likelihoods sum over.

The missing values follow a Gaussian copula regression on the other covariates and the groups.
Its nodes map back to values that were recorded, so every transform and spline is defined on them.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ..data.community import Community
from .compiled import Array
from .nodes import hermite_rule, sobol_rule
from .rows import Variants, stacked

# A pair's product joins the regression on species only with this many rows for each pair.
_ROWS_PER_PAIR = 5
# A value with over this share of a column makes a step that a few Hermite nodes cannot measure.
_TIED_SHARE = 0.1


def covariate_variants(
    data: Community, given_species: bool = False
) -> tuple[Variants, pd.DataFrame]:
    """Return the table's variants, and their values of the covariates that have gaps.

    With ``given_species`` the regression reads the species too. The shares then already account
    for the records, which is what a likelihood without a normaliser needs.
    """
    plain = Variants.plain(stacked(data, data.design()), data.y)
    numbers = data.frame[data.numeric_columns].astype(float)
    gappy = numbers.loc[:, numbers.isna().any()]
    if gappy.shape[1] == 0:
        return plain, gappy

    scores = _normal_scores(gappy)
    predictors = _predictors(data, numbers.drop(columns=gappy.columns), given_species)
    fits = [_regress(column, predictors, data.design().groups) for column in scores.T]
    mean, residual = (np.column_stack(part) for part in zip(*fits, strict=True))
    covariance = _pairwise_covariance(residual)

    patterns, pattern = np.unique(np.isnan(scores), axis=0, return_inverse=True)
    tied = gappy.apply(lambda c: c.value_counts(normalize=True).max() > _TIED_SHARE).to_numpy()
    rules = [_rule(int(missing.sum()), tied[missing].any()) for missing in patterns]
    variants, number = plain.repeat(np.array([len(weights) for _, weights in rules])[pattern])
    values = gappy.to_numpy()[variants.source]
    for p, (missing, (nodes, weights)) in enumerate(zip(patterns, rules, strict=True)):
        where = np.flatnonzero(pattern[variants.source] == p)
        rows, seen = variants.source[where], ~missing
        slope = np.linalg.solve(covariance[seen][:, seen], covariance[seen][:, missing])
        left = covariance[missing][:, missing] - covariance[missing][:, seen] @ slope
        z = mean[rows][:, missing] + residual[rows][:, seen] @ slope
        z += (np.linalg.cholesky(left) @ nodes).T[number[where]]
        for column, share in zip(np.flatnonzero(missing), ndtr(z).T, strict=True):
            recorded = np.sort(gappy.iloc[:, column].dropna().to_numpy())
            values[where, column] = recorded[
                np.minimum(share * len(recorded), len(recorded) - 1).astype(int)
            ]
        variants.log_share[where] = np.log(weights[number[where]])

    filled = data.frame.iloc[variants.source].reset_index(drop=True)
    filled[list(gappy.columns)] = values
    return replace(variants, design=stacked(data, data.design(filled))), filled[list(gappy.columns)]


def _rule(n_missing: int, tied: bool) -> tuple[Array, Array]:
    if n_missing == 0:
        return np.zeros((0, 1)), np.ones(1)
    if tied:
        return sobol_rule(n_missing, 64)
    if n_missing <= 2:
        return hermite_rule(n_missing, 7 if n_missing == 1 else 5, keep=21)
    return sobol_rule(n_missing, 32)


def _normal_scores(columns: pd.DataFrame) -> Array:
    scores = ndtri((columns.rank() - 0.5) / columns.count()).astype(float)
    # Ties shrink the scores' variance, and the map back to values takes it to be 1.
    return ((scores - scores.mean()) / scores.std(ddof=0)).to_numpy()


def _predictors(data: Community, complete: pd.DataFrame, given_species: bool) -> Array:
    parts = [_normal_scores(complete)]
    parts += [
        pd.get_dummies(data.frame[c].astype(str)).to_numpy(float) for c in data.categorical_columns
    ]
    if given_species:
        y = pd.DataFrame(data.y)
        centred = (y - y.mean()).fillna(0.0).to_numpy()
        parts.append(centred)
        if len(data.pairs) * _ROWS_PER_PAIR <= len(data):
            j, k = np.triu_indices(len(data.species), 1)
            parts.append(centred[:, j] * centred[:, k])
    return np.hstack(parts)


def _regress(score: Array, predictors: Array, groups: Array) -> tuple[Array, Array]:
    """Return a ridge regression's predictions, and its leave-one-out residuals."""
    seen = ~np.isnan(score)
    known = np.nan_to_num(score)
    # The mean of the other rows in each group, shrunk a little.
    others = [
        (np.bincount(g, known)[g] - known) / (np.bincount(g, seen)[g] - seen + 1) for g in groups.T
    ]
    x = np.column_stack([predictors, *others])
    spread = x[seen].std(0)
    x = (x - x[seen].mean(0))[:, spread > 0] / spread[spread > 0]
    inverse = np.linalg.inv(x[seen].T @ x[seen] + x.shape[1] * np.eye(x.shape[1]))
    mean = x @ (inverse @ (x.T @ known))
    return mean, (score - mean) / (1 - seen * ((x @ inverse) * x).sum(1))


def _pairwise_covariance(residual: Array) -> Array:
    seen, known = (~np.isnan(residual)).astype(float), np.nan_to_num(residual)
    values, vectors = np.linalg.eigh(known.T @ known / np.maximum(seen.T @ seen, 1))
    return (vectors * np.maximum(values, 1e-3)) @ vectors.T
