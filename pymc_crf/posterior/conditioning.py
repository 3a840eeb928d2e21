"""Put a half to work on some rows, draw by draw. Every prediction and replicate comes from here."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from ..model.spec import MAX_EXACT_SPECIES, Source, Spec
from ..numerics.compiled import Array
from ..numerics.covariate_gaps import covariate_variants
from ..numerics.families import Coefficients, Presence
from ..numerics.halves import Factors, Half, Network
from ..numerics.likelihoods import Conditionals, Exact, Pseudo
from ..numerics.rows import Rows, Variants
from .draws import Draws
from .fitted import Fitted
from .parallel import threaded_map

#: With fewer cells than this, a draw takes too little time for threads to pay.
_CELLS_FOR_THREADS = 3000


class Conditioned:
    """One half given the records of some rows, with their unknown covariates and groups.

    ``apart`` is as in `Rows`.
    """

    def __init__(
        self, draws: Draws, source: Source, variants: Variants, apart: Array | None = None
    ) -> None:
        split = draws.with_new_groups(variants)
        self.draws, self.source, self._new_levels = draws, source, split is not variants
        self.rows = Rows(split, apart)
        self.factors = Factors(self.rows, draws.family)
        self.half: Half = self.factors
        if source == "network":
            limit = {"max_exact": MAX_EXACT_SPECIES} if draws.likelihood == "exact" else {}
            self.half = Network(self.rows, draws.family, **limit)
        self._informed = not np.isnan(variants.y).all()

    @property
    def normalised(self) -> bool:
        """Whether the half gives a row's records a probability."""
        return self.source == "factors" or self.draws.likelihood == "exact"

    @cached_property
    def _network(self) -> Exact | Pseudo:
        if self.normalised:
            return Exact(self.rows, self.draws.family)
        return Pseudo(self.rows, self.draws.prevalence)

    def each_draw[R](self, function: Callable[[int], R]) -> Iterator[R]:
        """Yield ``function(d)`` for each draw in turn, using every core if the rows are many."""
        apply = threaded_map if self.rows.y.size >= _CELLS_FOR_THREADS else map
        return apply(function, range(len(self.draws)))

    def coefs(self, d: int, source: Source | None = None) -> Coefficients:
        """Return the coefficient arrays of draw ``d``."""
        return self.draws.coefs(source or self.source, d, self._new_levels)

    def log_likelihood(self, d: int) -> Array:
        """Return each row's term, as the half was fitted."""
        if self.source == "factors":
            return self._by_factors(d)[0]
        return self._network.mix(self.coefs(d))[0]

    def shares(self, d: int) -> Array:
        """Return each variant's share of its row given the records, by a normalised half."""
        if not (self.rows.mixed and self._informed):
            return np.exp(self.rows.log_share)
        if self.source == "network" and self.normalised:
            return self._network.mix(self.coefs(d))[1]
        return self._by_factors(d)[1]

    def _by_factors(self, d: int) -> tuple[Array, Array]:
        return self.rows.mix(self.factors.log_likelihood(self.coefs(d, "factors"), d))

    def chances(self, d: int) -> tuple[Array, Array]:
        """Return each variant's chances of presence, and its share of its row."""
        if self.source == "factors" and self._informed:
            return self.scored_chances(d)[1:]
        return self.half.chances(self.coefs(d), d)[self.rows.distinct], self.shares(d)

    def scored_chances(self, d: int) -> tuple[Array, Array, Array]:
        """Return `log_likelihood` and both results of `chances`; the factors need one pass."""
        if self.source == "network":
            return self.log_likelihood(d), *self.chances(d)
        logp, chances = self.factors.condition(self.coefs(d), d)
        totals, shares = self.rows.mix(logp)
        return totals, chances[self.rows.distinct], shares

    def all_present(self, d: int, chances: Array, species: Sequence[int]) -> Array:
        """Return each variant's chance that all of some species are present, by the chain rule."""
        coefs, joint = self.coefs(d), chances[:, species[0]]
        for n in range(1, len(species)):
            joint = joint * self.half.chances(coefs, d, species[:n])[self.rows.distinct, species[n]]
        return joint

    def record_chances(self, d: int, chances: Array, family: Presence) -> Array:
        """Return each variant's probability of the records that a family holds, cell by cell."""
        weights = np.exp(family.log_weights(self.coefs(d)))[family.rows.distinct]
        return weights[..., 0] * (1 - chances) + weights[..., 1] * chances

    def positive_records(self, d: int, chances: Array) -> Array:
        """Return each variant's chances of a record above 0, given its chances of presence."""
        return 1 - self.record_chances(d, chances, self._zeros)

    @cached_property
    def _zeros(self) -> Presence:
        rows = copy(self.rows)
        rows.y = np.zeros_like(rows.y)
        return self.draws.family(rows)

    def expected_records(self, d: int, chances: Array) -> Array:
        """Return each variant's mean record, given its chances of presence."""
        if_absent, if_present = (
            np.broadcast_to(mean, self.rows.y.shape)[self.rows.distinct]
            for mean in self.half.family.expected(self.coefs(d))
        )
        return if_absent + chances * (if_present - if_absent)

    def complete(
        self, d: int, rng: np.random.Generator, rows: Array | slice = slice(None)
    ) -> tuple[Array, Array, Array]:
        """Draw presence given the records. Return it, new records for it, and the variants used."""
        coefs, chosen = self.coefs(d), self._choose(d, rng)[rows]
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

    Each way to fill a row is a variant, so the shares say everything. ``origin`` holds the variant
    that each of them fills.
    """

    def __init__(self, draws: Draws, variants: Variants) -> None:
        completed, recorded = variants.completed()
        super().__init__(draws, "factors", completed, apart=recorded)
        self.origin = np.repeat(np.arange(len(variants.y)), 1 << np.isnan(variants.y).sum(1))
        self._conditionals = Conditionals(self.rows, recorded[self.rows.first], draws.prevalence)

    def log_likelihood(self, d: int) -> Array:
        """Return each row's whole term: both halves, summed over the ways to fill the row."""
        return self._by_both(d)[0]

    def shares(self, d: int) -> Array:
        """Return each way's share of its row."""
        return self._by_both(d)[1]

    def chances(self, d: int) -> tuple[Array, Array]:
        """Return each way's presences, and its share of its row."""
        return self.scored_chances(d)[1:]

    def scored_chances(self, d: int) -> tuple[Array, Array, Array]:
        """Return `log_likelihood` and both results of `chances`."""
        totals, shares = self._by_both(d)
        return totals, self.rows.y[self.rows.distinct], shares

    def _by_both(self, d: int) -> tuple[Array, Array]:
        network = self._conditionals.values(self.coefs(d, "network"))
        return self.rows.mix(self.factors.log_likelihood(self.coefs(d), d) + network)


class FittedRows:
    """The fitted table's rows with the terms that they had in the fit of one half."""

    def __init__(self, spec: Spec, source: Source) -> None:
        self.source, self.variants = source, spec.variants
        if spec.likelihood == "pseudo" and source == "network":
            self.variants, _ = covariate_variants(spec.data, given_species=True)

    def conditioned(self, draws: Draws, rows: Array) -> Conditioned:
        """Return some rows, whose ``log_likelihood`` is then their term."""
        if draws.likelihood == "clark":
            return ClarkConditioned(draws, self.variants.select(rows))
        return Conditioned(draws, self.source, self.variants.select(rows))


def replicates(
    fitted: Fitted, source: Source, n_samples: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield whole new tables for the fitted rows and groups, one for each of some draws."""
    draws = Draws(fitted, fitted.thinned(n_samples))
    table = Conditioned(draws, source, fitted.spec.variants)
    for d in range(len(draws)):
        yield table.replicate(d, rng)
