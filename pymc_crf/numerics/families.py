"""Observation models: the probability of each record if its species is absent, and if present."""

from functools import cached_property

import numpy as np
from scipy.special import digamma, gammaln, xlog1py, xlogy

from ..data.community import Community
from .compiled import Array
from .rows import Rows

type Coefficients = dict[str, Array]


def _log(condition: Array) -> Array:
    return np.where(condition, 0.0, -np.inf)


class Presence:
    """Records that are presence itself: a 0 has the weights (1, 0), and a 1 has (0, 1)."""

    #: Whether the records are presence itself, so that the weights have no parameters.
    direct = True

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.seen, self.y = ~np.isnan(rows.y), np.nan_to_num(rows.y)

    def log_weights(self, coefs: Coefficients) -> Array:
        """Return the log weights (row, species, absent or present). A gap has (0, 0)."""
        return self._direct_weights

    def pull_back(
        self, coefs: Coefficients, grads: Coefficients, weight: Array, chance: Array
    ) -> None:
        """Add the gradient for the family's parameters, given each cell's chance of presence."""

    def expected(self, coefs: Coefficients) -> tuple[Array | float, Array | float]:
        """Return the mean record if absent, and if present."""
        return 0.0, 1.0

    def draw(
        self, coefs: Coefficients, index: Array, present: Array, rng: np.random.Generator
    ) -> Array:
        """Return records for the distinct rows ``index``, given what is present in them."""
        return present

    @cached_property
    def _direct_weights(self) -> Array:
        return self._stack(_log(self.y == 0), _log(self.y > 0))

    def _stack(self, if_absent: Array, if_present: Array) -> Array:
        return np.where(self.seen[..., None], np.stack([if_absent, if_present], -1), 0.0)

    def _split(self, weight: Array, chance: Array) -> tuple[Array, Array]:
        """Return the gradients for the two log weights."""
        total = weight[:, None] * self.seen
        return total * (1 - chance), total * chance


class ImperfectTest(Presence):
    """A positive has the weights (1 - specificity, sensitivity)."""

    direct = False

    def log_weights(self, coefs: Coefficients) -> Array:
        false, true = self.expected(coefs)
        if np.any(true <= false):  # a test that is worse than chance swaps the two states
            return np.full((*self.y.shape, 2), np.nan)
        return self._stack(*(xlogy(self.y, p) + xlog1py(1 - self.y, -p) for p in (false, true)))

    def pull_back(
        self, coefs: Coefficients, grads: Coefficients, weight: Array, chance: Array
    ) -> None:
        absent, present = self._split(weight, chance)
        grads["sensitivity"] += _binomial_score(present, self.y, 1.0, coefs["sensitivity"])
        grads["specificity"] += _binomial_score(absent, 1 - self.y, 1.0, coefs["specificity"])

    def expected(self, coefs: Coefficients) -> tuple[Array, Array]:
        return 1 - coefs["specificity"], coefs["sensitivity"]

    def draw(
        self, coefs: Coefficients, index: Array, present: Array, rng: np.random.Generator
    ) -> Array:
        false, true = self.expected(coefs)
        return (rng.random(present.shape) < np.where(present, true, false)).astype(float)


class Detections(Presence):
    """``k`` detections in ``n`` trials have the weights (``k == 0``, Binomial(``k``))."""

    direct = False

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self.trials = np.nan_to_num(rows.trials)
        self.misses = self.trials - self.y
        self.log_ways = gammaln(self.trials + 1) - gammaln(self.y + 1) - gammaln(self.misses + 1)

    def log_weights(self, coefs: Coefficients) -> Array:
        p = coefs["detection"]
        return self._stack(
            _log(self.y == 0), self.log_ways + self.y * np.log(p) + self.misses * np.log1p(-p)
        )

    def pull_back(
        self, coefs: Coefficients, grads: Coefficients, weight: Array, chance: Array
    ) -> None:
        present = self._split(weight, chance)[1]
        grads["detection"] += _binomial_score(present, self.y, self.trials, coefs["detection"])

    def expected(self, coefs: Coefficients) -> tuple[float, Array]:
        return 0.0, self.trials * coefs["detection"]

    def draw(
        self, coefs: Coefficients, index: Array, present: Array, rng: np.random.Generator
    ) -> Array:
        return present * rng.binomial(self.trials[index].astype(int), coefs["detection"])


def _binomial_score(weight: Array, hits: Array, trials: Array | float, p: Array) -> Array:
    misses = (weight * (trials - hits)).sum(0)
    return (weight * hits).sum(0) / p - misses / np.where(p < 1, 1 - p, 1.0)


class Poisson(Presence):
    """A count ``c`` has the weights (``c == 0``, Poisson(``c``))."""

    direct = False
    # Above this log mean, NumPy cannot draw a Poisson count.
    _MAX_LOG_MEAN = 35.0

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self.log_factorial, self.if_absent = gammaln(self.y + 1), _log(self.y == 0)
        self.offset = np.nan_to_num(rows.offset)

    def log_weights(self, coefs: Coefficients) -> Array:
        return self._stack(
            self.if_absent, self._log_mass(coefs, self._log_mean(coefs)) - self.log_factorial
        )

    def pull_back(
        self, coefs: Coefficients, grads: Coefficients, weight: Array, chance: Array
    ) -> None:
        present = self._split(weight, chance)[1]
        score = present * self._score(coefs, grads, present, self.expected(coefs)[1])
        grads["count_fixed"] += self.rows.x_count.T @ score
        for levels in self.rows.count_levels.T:
            np.add.at(grads["count_groups"], levels, score)

    def expected(self, coefs: Coefficients) -> tuple[float, Array]:
        return 0.0, np.exp(self._log_mean(coefs))

    def draw(
        self, coefs: Coefficients, index: Array, present: Array, rng: np.random.Generator
    ) -> Array:
        return present * rng.poisson(self._rate(coefs, self.expected(coefs)[1][index], rng))

    def _log_mean(self, coefs: Coefficients) -> Array:
        log_mean = self.rows.x_count @ coefs["count_fixed"] + self.offset
        for levels in self.rows.count_levels.T:
            log_mean += coefs["count_groups"][levels]
        return np.minimum(log_mean, self._MAX_LOG_MEAN)

    def _log_mass(self, coefs: Coefficients, log_mean: Array) -> Array:
        return self.y * log_mean - np.exp(log_mean)

    def _score(self, coefs: Coefficients, grads: Coefficients, weight: Array, mean: Array) -> Array:
        """Return the derivative of the log mass by the log mean, and add any other to ``grads``."""
        return self.y - mean

    def _rate(self, coefs: Coefficients, mean: Array, rng: np.random.Generator) -> Array:
        return mean


class NegativeBinomial(Poisson):
    """Counts whose variance given presence is ``mean + mean**2 / dispersion``."""

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        # The gamma functions are the main cost, so they see each distinct count once.
        self.values, inverse = np.unique(self.y, return_inverse=True)
        self.cell = inverse.reshape(self.y.shape), np.arange(self.y.shape[1])

    def _log_mass(self, coefs: Coefficients, log_mean: Array) -> Array:
        r = coefs["dispersion"]
        ways = gammaln(self.values[:, None] + r) - gammaln(r) + r * np.log(r)
        return ways[self.cell] + self.y * log_mean - (self.y + r) * np.log(r + np.exp(log_mean))

    def _score(self, coefs: Coefficients, grads: Coefficients, weight: Array, mean: Array) -> Array:
        r = coefs["dispersion"]
        ways = digamma(self.values[:, None] + r) - digamma(r) + np.log(r)
        scaled = (self.y - mean) / (r + mean)
        grads["dispersion"] += (weight * (ways[self.cell] - np.log(r + mean) - scaled)).sum(0)
        return r * scaled

    def _rate(self, coefs: Coefficients, mean: Array, rng: np.random.Generator) -> Array:
        return rng.gamma(coefs["dispersion"], mean / coefs["dispersion"])


def family_of(data: Community) -> type[Presence]:
    """Return the observation model that a community declares."""
    if data.sensitivity is not None:
        return ImperfectTest
    return {
        "bernoulli": Presence,
        "binomial": Detections,
        "poisson": Poisson,
        "negative_binomial": NegativeBinomial,
    }[data.family]
