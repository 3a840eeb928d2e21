"""Put a half to work on some rows, draw by draw. Every prediction and replicate comes from here."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..model.spec import MAX_EXACT_SPECIES, Source
from ..numerics.compiled import Array
from ..numerics.families import Coefficients
from ..numerics.halves import Factors, Half, Network
from ..numerics.likelihoods import Conditionals, Exact, Pseudo
from ..numerics.rows import Rows, Variants
from .draws import Draws
from .fitted import Fitted


class Conditioned:
    """One half given the records of some rows, with their unknown covariates and groups."""

    def __init__(self, draws: Draws, source: Source, variants: Variants) -> None:
        split = draws.with_new_groups(variants)
        self.draws, self.source, self._new_levels = draws, source, split is not variants
        self._set_rows(Rows(split))

    def _set_rows(self, rows: Rows) -> None:
        self.rows, self.factors = rows, Factors(rows, self.draws.family)
        self.half: Half = self.factors
        if self.source == "network":
            limit = {"max_exact": MAX_EXACT_SPECIES} if self.draws.likelihood == "exact" else {}
            self.half = Network(rows, self.draws.family, **limit)
        self._informed = not np.isnan(rows.y).all()

    @property
    def normalised(self) -> bool:
        """Whether the half gives a row's records a probability."""
        return self.source == "factors" or self.draws.likelihood == "exact"

    @cached_property
    def _network(self) -> Exact | Pseudo:
        if self.normalised:
            return Exact(self.rows, self.draws.family)
        return Pseudo(self.rows, self.draws.prevalence)

    def coefs(self, d: int, source: Source | None = None) -> Coefficients:
        """Return the coefficient arrays of draw ``d``."""
        return self.draws.coefs(source or self.source, d, self._new_levels)

    def log_likelihood(self, d: int) -> Array:
        """Return each row's term, as the half was fitted."""
        if self.source == "factors":
            return self._by_factors(d)[0]
        return self._network.mix(self.coefs(d))[0]

    def shares(self, d: int) -> Array:
        """Return each variant's share of its row given the records, by a half that is normalised."""
        if not (self.rows.mixed and self._informed):
            return np.exp(self.rows.log_share)
        if self.source == "network" and self.normalised:
            return self._network.mix(self.coefs(d))[1]
        return self._by_factors(d)[1]

    def _by_factors(self, d: int) -> tuple[Array, Array]:
        return self.rows.mix(self.factors.log_likelihood(self.coefs(d, "factors"), d))

    def chances(self, d: int) -> tuple[Array, Array]:
        """Return each variant's chances of presence, and its share of its row."""
        return self.half.chances(self.coefs(d), d)[self.rows.distinct], self.shares(d)

    def expected_records(self, d: int, chances: Array) -> Array:
        """Return each variant's mean record, given its chances of presence."""
        if_absent, if_present = (
            np.broadcast_to(mean, self.rows.y.shape)[self.rows.distinct]
            for mean in self.half.family.expected(self.coefs(d))
        )
        return if_absent + chances * (if_present - if_absent)

    def complete(self, d: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Draw presence given the records. Return it, new records for it, and the variants used."""
        coefs, chosen = self.coefs(d), self._choose(d, rng)
        index = self.rows.distinct[chosen]
        present = self.half.complete(coefs, index, rng)
        return present, self.half.family.draw(coefs, index, present, rng), chosen

    def replicate(self, d: int, rng: np.random.Generator) -> Array:
        """Draw whole new records for the rows, with no gaps."""
        return self.half.replicate(self.coefs(d), self.rows.distinct[self._choose(d, rng)], rng)

    def _choose(self, d: int, rng: np.random.Generator) -> Array:
        if not self.rows.mixed:
            return self.rows.source
        return self.rows.choose(self.shares(d), rng.random(self.rows.n_sources))


class ClarkConditioned(Conditioned):
    """Clark's model given the table that it was fitted to, whose gaps both halves inform.

    Each way to fill a row is a variant, so the shares say everything.
    """

    def __init__(self, draws: Draws, variants: Variants) -> None:
        self.draws, self.source, self._new_levels = draws, "factors", False
        completed, recorded = variants.completed()
        self._set_rows(Rows(completed, apart=recorded))
        self._conditionals = Conditionals(self.rows, recorded[self.rows.first], draws.prevalence)
        self.origin = np.repeat(np.arange(len(variants.y)), 1 << np.isnan(variants.y).sum(1))

    def _by_factors(self, d: int) -> tuple[Array, Array]:
        network = self._conditionals.values(self.coefs(d, "network"))
        return self.rows.mix(self.factors.log_likelihood(self.coefs(d), d) + network)


def replicates(
    fitted: Fitted, source: Source, n_samples: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield whole new tables for the fitted rows and groups, one for each of some draws."""
    draws = Draws(fitted, fitted.thinned(n_samples))
    table = Conditioned(draws, source, fitted.spec.variants)
    for d in range(len(draws)):
        yield table.replicate(d, rng)
