"""Each likelihood of a table, with its gradient, as a function of plain coefficient arrays.

The coefficients are ``fixed`` (1 + covariate, species), ``groups`` (level, species), ``edges``
(1 + edge covariate, species, species), ``loadings`` (factor, species), ``LV`` (row, factor) and
the family's own. Gradients are added to arrays of the same names.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit

from .compiled import Array, f32
from .conditionals import conditional_rows
from .exact import exact_rows
from .families import Coefficients, Presence
from .quadrature import factor_rule, quadrature_rows
from .rows import Rows, Variants

# Stands in for gradients when no row has weight, so that nothing is written.
_UNUSED = {
    "fixed": np.empty((0, 0)),
    "groups": np.empty((0, 0)),
    "edges": np.empty((0, 0, 0)),
    "loadings": np.empty((0, 0)),
}


class Likelihood(ABC):
    """A term for each distinct row, summed over the variants of each source row."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._no_weight = np.zeros(len(rows))

    @abstractmethod
    def terms(self, coefs: Coefficients, grads: Coefficients, weight: Array) -> Array:
        """Return each distinct row's term, and add the gradient of ``weight @ terms``."""

    def values(self, coefs: Coefficients) -> Array:
        """Return each distinct row's term."""
        return self.terms(coefs, _UNUSED, self._no_weight)

    def mix(self, coefs: Coefficients) -> tuple[Array, Array]:
        """Return each source row's log-likelihood, and each variant's share of it."""
        return self.rows.mix(self.values(coefs))

    def __call__(
        self, coefs: Coefficients, grads: Coefficients, weight: Array | None = None
    ) -> float:
        """Return the log-likelihood, with a weight for each source row, and add its gradient."""
        rows = self.rows
        if weight is None and not rows.mixed:
            return self.terms(coefs, grads, rows.multiplicity) @ rows.multiplicity
        logp, shares = self.mix(coefs)
        if weight is not None:
            logp, shares = logp * weight, shares * weight[rows.source]
        self.terms(coefs, grads, np.bincount(rows.distinct, shares, len(rows)))
        return logp.sum()


class Exact(Likelihood):
    """The network, normalised over all states."""

    def __init__(self, rows: Rows, family: type[Presence]) -> None:
        super().__init__(rows)
        self.family = family(rows)

    def terms(self, coefs: Coefficients, grads: Coefficients, weight: Array) -> Array:
        rows = self.rows
        logp, chance = exact_rows(
            rows.x, rows.levels, rows.x_edge, rows.contexts, self.family.log_weights(coefs), weight,
            coefs["fixed"], coefs["groups"], coefs["edges"],
            grads["fixed"], grads["groups"], grads["edges"],
        )  # fmt: skip
        if grads is not _UNUSED:
            self.family.pull_back(coefs, grads, weight, chance)
        return logp


class Quadrature(Likelihood):
    """The factor half with ``LV`` integrated out."""

    def __init__(
        self, rows: Rows, family: type[Presence], n_factors: int, bounded: bool = False
    ) -> None:
        super().__init__(rows)
        self.family, self.rule = family(rows), factor_rule(n_factors, bounded)

    def terms(self, coefs: Coefficients, grads: Coefficients, weight: Array) -> Array:
        rows = self.rows
        logp, chance = quadrature_rows(
            rows.x, rows.levels, rows.contexts, self.family.log_weights(coefs), weight, *self.rule,
            coefs["fixed"], coefs["groups"], coefs["loadings"],
            grads["fixed"], grads["groups"], grads["loadings"],
        )  # fmt: skip
        if grads is not _UNUSED:
            self.family.pull_back(coefs, grads, weight, chance)
        return logp


class _Logistic(Likelihood):
    """A logistic term for each ``scored`` cell, with the gaps summed out if ``fill`` is given."""

    def __init__(self, rows: Rows, scored: Array, fill: Array | None = None) -> None:
        super().__init__(rows)
        self.sign = np.where(scored, 2 * rows.y - 1, 0).astype(f32)
        gaps = np.isnan(rows.y) & (fill is not None)
        self._table = (
            self.sign,
            rows.levels,
            np.r_[0, gaps.sum(1).cumsum()],
            np.ascontiguousarray(np.nonzero(gaps)[1]),
            np.zeros(0, f32) if fill is None else fill.astype(f32),
            rows.x_edge.astype(f32),
        )

    def _score(
        self, field: Array, coefs: Coefficients, grads: Coefficients, weight: Array, edges: Array
    ) -> tuple[Array, Array]:
        """Return the terms and the gradient through gaps; ``field`` becomes its own gradient."""
        d_edges = np.zeros(edges.shape, f32)
        logp = conditional_rows(
            field, *self._table, weight, coefs["groups"], edges, grads["groups"], d_edges
        )
        return logp, d_edges


class Latent(_Logistic):
    """The factor half given ``LV``. Each distinct row must belong to one source row."""

    _NO_EDGES = np.zeros((0, 0, 0), f32)

    def __init__(self, rows: Rows, family: type[Presence]) -> None:
        super().__init__(rows, ~np.isnan(rows.y))
        self.family, self.owner, self.x = family(rows), rows.source[rows.first], rows.x.astype(f32)

    def terms(self, coefs: Coefficients, grads: Coefficients, weight: Array) -> Array:
        n_fixed, loadings = self.x.shape[1], coefs["loadings"].astype(f32)
        features = np.concatenate([self.x, coefs["LV"].take(self.owner, 0)], 1, dtype=f32)
        field = features @ np.concatenate([coefs["fixed"], loadings], dtype=f32)
        if self.family.direct:
            logp, _ = self._score(field, coefs, grads, weight, self._NO_EDGES)
        else:
            logp = self._score_indirect(field, coefs, grads, weight)
        if grads is not _UNUSED:
            both = features.T @ field
            grads["fixed"] += both[:n_fixed]
            grads["loadings"] += both[n_fixed:]
            d_latent = field @ loadings.T
            if self.rows.mixed:
                grads["LV"] += np.add.reduceat(d_latent[self.rows.distinct], self.rows.starts[:-1])
            else:
                grads["LV"] += d_latent.take(self.rows.distinct, 0)
        return logp

    def _score_indirect(
        self, field: Array, coefs: Coefficients, grads: Coefficients, weight: Array
    ) -> Array:
        logit = field + coefs["groups"][self.rows.levels].sum(1)
        if_absent, if_present = np.moveaxis(self.family.log_weights(coefs), -1, 0)
        total = np.logaddexp(if_absent, if_present + logit)
        if grads is not _UNUSED:
            chance = np.exp(if_present + logit - total)
            field[:] = weight[:, None] * (chance - expit(logit))
            np.add.at(grads["groups"], self.rows.levels, field[:, None])
            self.family.pull_back(coefs, grads, weight, chance)
        return (total - np.logaddexp(0, logit)).sum(1)


class Conditionals(_Logistic):
    """The product of each scored cell's conditional given the rest of its row.

    ``fill`` is each species' prevalence, at which gaps see one another.
    """

    def __init__(self, rows: Rows, scored: Array, fill: Array) -> None:
        super().__init__(rows, scored, fill)
        y = np.where(np.isnan(rows.y), fill, rows.y).astype(f32)
        by_covariate = [x[:, None] * y for x in rows.x_edge.T.astype(f32)]
        self.features = np.concatenate([rows.x, *by_covariate], 1, dtype=f32)

    def terms(self, coefs: Coefficients, grads: Coefficients, weight: Array) -> Array:
        return self._terms(coefs, grads, weight)[0]

    def cell_terms(self, coefs: Coefficients) -> Array:
        """Return each scored cell's conditional probability of its record, and 1 for the rest."""
        scratch = {name: np.zeros_like(coefs[name]) for name in ("fixed", "groups", "edges")}
        return np.maximum(
            1 - np.abs(self.sign * self._terms(coefs, scratch, self._no_weight + 1)[1]), 1e-7
        )

    def _terms(
        self, coefs: Coefficients, grads: Coefficients, weight: Array
    ) -> tuple[Array, Array]:
        n_fixed, shape = len(coefs["fixed"]), coefs["edges"].shape
        stacked = np.concatenate([coefs["fixed"], coefs["edges"].reshape(-1, shape[2])], dtype=f32)
        field = self.features @ stacked
        logp, d_edges = self._score(field, coefs, grads, weight, stacked[n_fixed:].reshape(shape))
        if grads is not _UNUSED:
            both = self.features.T @ field
            grads["fixed"] += both[:n_fixed]
            grads["edges"] += both[n_fixed:].reshape(shape) + d_edges
        return logp, field


class Pseudo(Likelihood):
    """The conditionals to the power 1/2, because each edge stands in two of them.

    Group effects stand in one only. Where the coefficients hold a twin network, which shares them
    and has edges of its own, it takes the other half of the power, so they are not tempered.

    The conditionals have no normaliser, so they cannot weigh a row's variants: the term is the
    mean over the shares that the variants come with.
    """

    def __init__(self, rows: Rows, fill: Array) -> None:
        super().__init__(rows)
        self.conditionals = Conditionals(rows, ~np.isnan(rows.y), fill)

    def terms(self, coefs: Coefficients, grads: Coefficients, weight: Array) -> Array:
        logp = self.conditionals.terms(coefs, grads, weight / 2)
        if "twin_edges" in coefs:
            logp += self.conditionals.terms(_twin(coefs), _twin(grads), weight / 2)
        return logp / 2

    def mix(self, coefs: Coefficients) -> tuple[Array, Array]:
        shares = np.exp(self.rows.log_share)
        return self.rows.average(self.values(coefs)[self.rows.distinct], shares), shares

    def __call__(
        self, coefs: Coefficients, grads: Coefficients, weight: Array | None = None
    ) -> float:
        if weight is not None:
            return super().__call__(coefs, grads, weight)
        return self.terms(coefs, grads, self.rows.multiplicity) @ self.rows.multiplicity


def _twin(arrays: Coefficients) -> Coefficients:
    if arrays is _UNUSED:
        return arrays
    return {
        "fixed": arrays["twin_fixed"],
        "groups": arrays["groups"],
        "edges": arrays["twin_edges"],
    }


class Clark(Likelihood):
    """Both halves at once, summed over every way to fill the gaps.

    A completed row has the factor half's probability times the conditionals of its recorded cells.
    ``n_factors`` are integrated out; with None, the coefficients hold ``LV``.
    """

    def __init__(self, variants: Variants, n_factors: int | None) -> None:
        completed, recorded = variants.completed()
        apart = np.c_[recorded, completed.source] if n_factors is None else recorded
        rows = Rows(completed, apart)
        super().__init__(rows)
        self.factors = (
            Latent(rows, Presence)
            if n_factors is None
            else Quadrature(rows, Presence, n_factors, bounded=True)
        )
        self.conditionals = Conditionals(rows, recorded[rows.first], np.zeros(rows.y.shape[1]))

    def terms(self, coefs: Coefficients, grads: Coefficients, weight: Array) -> Array:
        return self.factors.terms(coefs, grads, weight) + self.conditionals.terms(
            coefs, grads, weight
        )
