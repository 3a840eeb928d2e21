"""The one way to condition each half on records, and to draw from it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from .compiled import Array, f32
from .factor_states import factor_states
from .families import Coefficients, Presence
from .network_states import network_states
from .quadrature import MAX_FACTORS, factor_rule, fits_rule
from .rows import Rows


class Half(ABC):
    """One half of the model, set to work on some rows."""

    def __init__(self, rows: Rows, family: type[Presence]) -> None:
        self.rows, self.family = rows, family(rows)
        self._all = np.arange(len(rows))

    @abstractmethod
    def _states(
        self, coefs: Coefficients, log_weights: Array, index: Array, draw: bool, seed: int
    ) -> Array:
        """Return the chances of presence, or a draw, for the distinct rows ``index``."""

    def chances(self, coefs: Coefficients, seed: int, present: Sequence[int] = ()) -> Array:
        """Return each distinct row's chances of presence, given its records and any ``present``."""
        log_weights = self.family.log_weights(coefs)
        if present:
            log_weights = log_weights.copy()
            log_weights[:, present] = -np.inf, 0.0
        return self._states(coefs, log_weights, self._all, False, seed)

    def complete(self, coefs: Coefficients, index: Array, rng: np.random.Generator) -> Array:
        """Draw presence in the distinct rows ``index``, given their records."""
        return self._draw(coefs, self.family.log_weights(coefs), index, rng)

    def replicate(self, coefs: Coefficients, index: Array, rng: np.random.Generator) -> Array:
        """Draw whole new records for the distinct rows ``index``."""
        contexts = self.rows.contexts
        alike = contexts[np.searchsorted(contexts, index, side="right") - 1]
        present = self._draw(coefs, np.zeros((*self.rows.y.shape, 2)), alike, rng)
        return self.family.draw(coefs, index, present, rng)

    def _draw(
        self, coefs: Coefficients, log_weights: Array, index: Array, rng: np.random.Generator
    ) -> Array:
        order = np.argsort(index, kind="stable")
        present = np.empty((len(index), log_weights.shape[1]))
        present[order] = self._states(
            coefs, log_weights, index[order], True, int(rng.integers(2**32))
        )
        return present


class Network(Half):
    """The Markov network. Rows with more than ``max_exact`` free cells get Gibbs sampling."""

    # A chance is averaged over posterior draws as well, whereas a draw must have mixed by itself.
    _SWEEPS_FOR_CHANCES, _SWEEPS_FOR_DRAWS = 80, 200

    def __init__(self, rows: Rows, family: type[Presence], max_exact: int = 12) -> None:
        super().__init__(rows, family)
        self.max_exact = max_exact

    def _states(
        self, coefs: Coefficients, log_weights: Array, index: Array, draw: bool, seed: int
    ) -> Array:
        rows, sweeps = self.rows, self._SWEEPS_FOR_DRAWS if draw else self._SWEEPS_FOR_CHANCES
        return network_states(
            rows.x, rows.levels, rows.x_edge, log_weights, index,
            coefs["fixed"], coefs["groups"], coefs["edges"], draw, self.max_exact, sweeps, seed,
        )  # fmt: skip


class Factors(Half):
    """The latent factor model, with ``LV`` integrated out anew for each row."""

    def __init__(self, rows: Rows, family: type[Presence]) -> None:
        super().__init__(rows, family)
        self._blank = bool(np.isnan(rows.y).all())

    def log_likelihood(self, coefs: Coefficients, seed: int) -> Array:
        """Return the log probability of each distinct row's records."""
        return self.condition(coefs, seed)[0]

    def chances(self, coefs: Coefficients, seed: int, present: Sequence[int] = ()) -> Array:
        return super().chances(coefs, seed, present) if present else self.condition(coefs, seed)[1]

    def condition(self, coefs: Coefficients, seed: int) -> tuple[Array, Array]:
        """Return `log_likelihood` and `chances` for the price of one."""
        if self._blank and len(coefs["loadings"]):
            # With nothing given, each species needs only the total variance of its factors.
            coefs = coefs | {"loadings": np.linalg.norm(coefs["loadings"], axis=0, keepdims=True)}
        return self._run(coefs, self.family.log_weights(coefs), self._all, False, seed)

    def _states(
        self, coefs: Coefficients, log_weights: Array, index: Array, draw: bool, seed: int
    ) -> Array:
        return self._run(coefs, log_weights, index, draw, seed)[1]

    def _run(
        self, coefs: Coefficients, log_weights: Array, index: Array, draw: bool, seed: int
    ) -> tuple[Array, Array]:
        n_factors, n_species = coefs["loadings"].shape
        nodes, weights = factor_rule(n_factors)
        if n_factors > MAX_FACTORS:  # a new rotation for each seed, so that errors average out
            normal = np.random.default_rng(seed).standard_normal((n_factors, n_factors))
            nodes = np.linalg.qr(normal)[0].astype(f32) @ nodes
        adapt = bool(n_factors) and not self._blank and not fits_rule(n_species, n_factors)
        return factor_states(
            self.rows.x, self.rows.levels, log_weights, index, nodes, weights,
            coefs["fixed"], coefs["groups"], coefs["loadings"], draw, adapt, seed,
        )  # fmt: skip
