"""The choices that fix a model for a community: its likelihood, its factors and its names."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ..data.community import Community
from ..numerics import quadrature
from ..numerics.compiled import Array
from ..numerics.covariate_gaps import covariate_variants
from ..numerics.families import Presence, family_of
from ..numerics.likelihoods import Clark, Exact, Latent, Likelihood, Pseudo, Quadrature
from ..numerics.rows import Rows, Variants
from .terms import Term

type Source = Literal["network", "factors"]

MAX_SPECIES = 500
MAX_EXACT_SPECIES = 20
MAX_FACTORS = 30
#: Distinct covariate rows × states, up to which "auto" is exact, and beyond which "exact" refuses.
CHEAP_STATES, MAX_STATES = 2**19, 2**26
#: With this few species the exact form costs no more than the pseudo one, at any number of rows.
ALWAYS_EXACT = 6
#: Extra rows that "clark" may make by filling gaps in every way.
MAX_COMPLETIONS = 200_000


@dataclass(frozen=True, eq=False)
class Spec:
    """A community with its likelihood ("exact", "pseudo" or "clark") and number of factors."""

    data: Community
    likelihood: str
    n_factors: int

    @classmethod
    def resolve(
        cls, data: Community, likelihood: str = "auto", n_factors: int | str = "auto"
    ) -> Self:
        """Settle each "auto", and refuse what is too large or unsound."""
        if not isinstance(data, Community):
            raise TypeError(
                f"data must be a Community, not {type(data).__name__}. Wrap a table with "
                "Community(frame, species=[...])."
            )
        if likelihood not in ("auto", "exact", "pseudo", "clark"):
            raise ValueError(
                f"likelihood must be 'auto', 'exact', 'pseudo' or 'clark', not {likelihood!r}."
            )
        if len(data.species) > MAX_SPECIES:
            raise ValueError(
                f"The table has {len(data.species)} species, and the limit is {MAX_SPECIES}. "
                "Leave out the rarest, which say little about associations."
            )
        return cls(
            data, _choose_likelihood(data, likelihood), _choose_factors(data, likelihood, n_factors)
        )

    @property
    def n_species(self) -> int:
        """The number of species."""
        return len(self.data.species)

    @property
    def family(self) -> type[Presence]:
        """The observation model."""
        return family_of(self.data)

    @property
    def integrates_factors(self) -> bool:
        """Whether the fit can integrate ``LV`` out, or must sample it."""
        return quadrature.fits_rule(self.n_species, self.n_factors)

    @property
    def has_twin(self) -> bool:
        """Whether the network has a twin, which keeps its group effects from being tempered."""
        return self.likelihood == "pseudo" and bool(self.data.groupings)

    def suffix(self, source: Source) -> str:
        """Return the ending of a half's own terms."""
        return "_marginal" if source == "factors" and self.likelihood != "clark" else ""

    @cached_property
    def coords(self) -> dict[str, Any]:
        """The labels of each dim that is not empty."""
        data = self.data
        coords: dict[str, Any] = {
            "obs": data.obs,
            "species": data.species,
            "pair": data.pairs,
            "covariate": data.covariate_names,
            "edge_covariate": data.edge_covariate_names,
            "count_covariate": data.count_covariate_names,
            "factor": np.arange(1, self.n_factors + 1),
        } | {g.dim: g.levels for g in [*data.groupings, *data.count_groupings]}
        return {dim: labels for dim, labels in coords.items() if len(labels)}

    def term(self, name: str, *dims: str) -> Term:
        """Return a name with its dims and their sizes."""
        return Term(name, dims, tuple(len(self.coords.get(dim, ())) for dim in dims))

    @cached_property
    def prevalence(self) -> Array:
        """Each species' share of positive records, kept off 0 and 1."""
        y = self.data.y
        return ((y > 0).sum(0) + 0.5) / ((~np.isnan(y)).sum(0) + 1)

    @cached_property
    def variants(self) -> Variants:
        """The table, with a variant for each value that a missing covariate may take."""
        return covariate_variants(self.data)[0]

    def network_likelihood(self, latent: bool) -> Likelihood:
        """Return the likelihood of ``ys``; under "clark", that of both halves."""
        if self.likelihood == "exact":
            return Exact(Rows(self.variants), self.family)
        if self.likelihood == "pseudo":
            variants, _ = covariate_variants(self.data, given_species=True)
            return Pseudo(Rows(variants), self.prevalence)
        return Clark(self.variants, None if latent else self.n_factors)

    def factor_likelihood(self, latent: bool) -> Likelihood:
        """Return the likelihood of ``y_marginal``, given ``LV`` if ``latent``."""
        if latent:
            return Latent(Rows(self.variants, merge=False), self.family)
        return Quadrature(
            Rows(self.variants), self.family, self.n_factors, self.likelihood == "clark"
        )


def _choose_likelihood(data: Community, asked: str) -> str:
    n_species, direct = len(data.species), family_of(data).direct
    design = data.design()
    contexts = pd.DataFrame(np.hstack([np.ones((len(data), 1)), design.x, design.groups]))
    n_contexts = len(contexts) - int(contexts.duplicated().sum())
    states = n_contexts * 2**n_species

    if asked == "auto":
        cheap = n_species <= ALWAYS_EXACT or states <= CHEAP_STATES
        asked = "exact" if cheap or not direct else "pseudo"
    if n_species == 1 and asked == "pseudo":
        asked = "exact"  # one conditional is the whole likelihood

    if asked != "exact" and not direct:
        raise ValueError(
            f"likelihood={asked!r} needs records that show presence directly. Counts, replicate "
            "tests and imperfect tests need likelihood='exact'."
        )
    if (
        asked == "exact"
        and n_species > ALWAYS_EXACT
        and (n_species > MAX_EXACT_SPECIES or states > MAX_STATES)
    ):
        way_out = (
            "Use likelihood='pseudo'."
            if direct
            else "Counts and imperfect tests have no other likelihood: use fewer species, or turn "
            "the records into 0/1."
        )
        raise ValueError(
            f"The exact likelihood would sum over 2^{n_species} states for each of {n_contexts:,} "
            f"distinct rows; its limits are {MAX_EXACT_SPECIES} species and {MAX_STATES:,} terms. "
            + way_out
        )
    if asked == "clark":
        completions = (2.0 ** np.isnan(data.y).sum(1) - 1).sum()
        if completions > MAX_COMPLETIONS:
            raise ValueError(
                "likelihood='clark' sums over every way to fill each row's gaps, "
                f"{completions:.3g} here, and its limit is {MAX_COMPLETIONS:,}. "
                "Use likelihood='auto'."
            )
    return asked


def _choose_factors(data: Community, likelihood: str, asked: int | str) -> int:
    n_species = len(data.species)
    if asked == "auto":
        few = likelihood == "clark" or n_species <= quadrature.MAX_SPECIES
        return min(2, n_species - 1) if few else min(8, 1 + round(n_species**0.5))
    if not isinstance(asked, Integral) or isinstance(asked, bool) or asked < 0:
        raise ValueError(f"n_factors must be 'auto' or a whole number from 0 up, not {asked!r}.")
    if n_species == 1:
        return 0
    if int(asked) > (most := min(n_species, MAX_FACTORS)):
        raise ValueError(
            f"n_factors={asked} is too many: {n_species} species allow at most {most}."
        )
    return int(asked)
