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
from .latent import latent_rows
from .logistic import padded
from .quadrature import factor_rule, quadrature_rows
from .rows import Rows, Variants

# Stands in for gradients when no row has weight, so that nothing is written.
_UNUSED = {
    "fixed": np.empty((0, 0)),
    "groups": np.empty((0, 0)),
    "edges": np.empty((0, 0, 0)),
    "loadings": np.empty((0, 0)),
    "LV": np.empty((0, 0)),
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
        nodes, weights = factor_rule(n_factors, bounded)
        self.family, self.rule = family(rows), padded(np.vstack([weights, nodes], dtype=float))

    def terms(self, coefs: Coefficients, grads: Coefficients, weight: Array) -> Array:
        rows = self.rows
        logp, chance = quadrature_rows(
            rows.x, rows.levels, rows.contexts, self.family.log_weights(coefs), weight, self.rule,
            coefs["fixed"], coefs["groups"], coefs["loadings"],
            grads["fixed"], grads["groups"], grads["loadings"],
        )  # fmt: skip
        if grads is not _UNUSED:
            self.family.pull_back(coefs, grads, weight, chance)
        return logp


def _signs(y: Array, scored: Array) -> Array:
    return padded(np.where(scored, 2 * y - 1, 0.0))


class Latent(Likelihood):
    """The factor half given ``LV``. Each distinct row must belong to one source row."""

    def __init__(self, rows: Rows, family: type[Presence]) -> None:
        super().__init__(rows)
        self.family, self.owner = family(rows), rows.source[rows.first]
        self.sign = _signs(rows.y, ~np.isnan(rows.y))

    def terms(self, coefs: Coefficients, grads: Coefficients, weight: Array) -> Array:
        if not self.family.direct:
            return self._indirect_terms(coefs, grads, weight)
        return latent_rows(
            self.rows.x, self.rows.levels, self.owner, self.sign, weight,
            coefs["fixed"], coefs["groups"], coefs["loadings"], coefs["LV"],
            grads["fixed"], grads["groups"], grads["loadings"], grads["LV"],
        )  # fmt: skip

    def _indirect_terms(self, coefs: Coefficients, grads: Coefficients, weight: Array) -> Array:
        rows, latent = self.rows, coefs["LV"][self.owner]
        logit = rows.x @ coefs["fixed"] + coefs["groups"][rows.levels].sum(1)
        logit += latent @ coefs["loadings"]
        if_absent, if_present = np.moveaxis(self.family.log_weights(coefs), -1, 0)
        total = np.logaddexp(if_absent, if_present + logit)
        if grads is not _UNUSED:
            chance = np.exp(if_present + logit - total)
            score = weight[:, None] * (chance - expit(logit))
            grads["fixed"] += rows.x.T @ score
            grads["loadings"] += latent.T @ score
            np.add.at(grads["groups"], rows.levels, score[:, None])
            np.add.at(grads["LV"], self.owner, score @ coefs["loadings"].T)
            self.family.pull_back(coefs, grads, weight, chance)
        return (total - np.logaddexp(0, logit)).sum(1)


class Conditionals(Likelihood):
    """The product of each ``scored`` cell's conditional given the rest of its row.

    ``fill`` is each species' prevalence, at which gaps see one another.
    """

    _NO_SCORES = np.empty((0, 0), f32)

    def __init__(self, rows: Rows, scored: Array, fill: Array) -> None:
        super().__init__(rows)
        listed = np.stack([rows.y == 1, np.isnan(rows.y)], 1)
        self.sign = _signs(rows.y, scored)
        self._table = (
            rows.x.astype(f32),
            rows.levels,
            rows.x_edge.astype(f32),
            self.sign,
            np.r_[0, listed.sum(2).cumsum()],
            np.nonzero(listed)[2].astype(np.uint16),
            fill.astype(f32),
        )

    def terms(
        self, coefs: Coefficients, grads: Coefficients, weight: Array, scores: Array = _NO_SCORES
    ) -> Array:
        return conditional_rows(
            *self._table, weight, coefs["fixed"], coefs["groups"], coefs["edges"],
            grads["fixed"], grads["groups"], grads["edges"], scores,
        )  # fmt: skip

    def cell_terms(self, coefs: Coefficients) -> Array:
        """Return each scored cell's conditional probability of its record, and 1 for the rest."""
        scores = np.empty_like(self.sign)
        self.terms(coefs, _UNUSED, self._no_weight + 1, scores)
        return np.maximum(1 - np.abs(scores[:, : self.rows.y.shape[1]]), 1e-7)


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
