"""The parts of a model that are independent a posteriori, and so can be sampled apart."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..numerics.likelihoods import Likelihood
from .clark_priors import clark_priors
from .coefficients import coefficients, latent_coefficients, twin_coefficients
from .priors import default_priors, prior
from .spec import Source, Spec
from .terms import AnyTerm, Law, Prior, Sum, Terms


@dataclass(frozen=True, eq=False)
class Block:
    """One half of the model or, under "clark", both.

    Attributes
    ----------
    terms : dict
        The priors and sums by name, each after those it depends on.
    arrays : list of Sum
        What the likelihood reads.
    latent : bool
        Whether ``LV`` is sampled.
    masked : bool
        Whether ``y_marginal`` is a plain Bernoulli that is given the masked array.
    """

    spec: Spec
    sources: tuple[Source, ...]
    terms: Terms
    arrays: list[Sum]
    latent: bool = False
    masked: bool = False

    @property
    def priors(self) -> list[Prior]:
        """The terms that are random."""
        return [term for term in self.terms.values() if isinstance(term, Prior)]

    @cached_property
    def likelihood(self) -> Likelihood:
        """The likelihood of everything that the block observes."""
        if "network" in self.sources:
            return self.spec.network_likelihood(self.latent)
        return self.spec.factor_likelihood(self.latent)


def blocks(spec: Spec, marginalize: bool = True) -> list[Block]:
    """Return a model's blocks. ``marginalize`` sums out the gaps, and ``LV`` where it can."""
    masked = not marginalize and spec.family.direct and not np.isnan(spec.data.design().x).any()
    latent = masked or not spec.integrates_factors
    factors = coefficients(spec, "factors") + (latent_coefficients(spec) if latent else [])
    network = coefficients(spec, "network") + (twin_coefficients(spec) if spec.has_twin else [])
    lv = [prior(spec, "LV", ("obs", "factor"), Law.STANDARD, stored=masked)] if latent else []
    if spec.likelihood == "clark":
        both = list({array.name: array for array in network + factors}.values())
        terms = _used([*clark_priors(spec), *lv], both)
        return [Block(spec, ("network", "factors"), terms, both, latent, masked)]
    terms = _used([*default_priors(spec, "factors"), *lv], factors)
    return [
        Block(spec, ("network",), _used(default_priors(spec, "network"), network), network),
        Block(spec, ("factors",), terms, factors, latent, masked),
    ]


def check_priors(priors: Mapping[str, Any] | None, parts: Iterable[Block]) -> dict[str, Any]:
    """Return the user's priors, once every key is known to name a term."""
    known = [name for block in parts for name, term in block.terms.items() if term.stored]
    if unknown := [name for name in priors or {} if name not in known]:
        raise ValueError(f"priors has the unknown terms {unknown}. This model's terms are {known}.")
    return dict(priors or {})


def _used(terms: Iterable[AnyTerm], arrays: list[Sum]) -> Terms:
    """Keep the terms that the arrays depend on, and sums that only restate those."""
    terms = [term for term in terms if term.size]
    needed = {name for array in arrays for name in array.sources}
    for term in reversed(terms):
        if term.name in needed:
            needed.update(term.sources)
    return {
        term.name: term
        for term in terms
        if term.name in needed or (isinstance(term, Sum) and needed.issuperset(term.sources))
    }
