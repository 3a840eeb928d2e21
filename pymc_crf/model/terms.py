"""The vocabulary in which a model is described: priors, and sums and products of them.

A description is data. `factory` turns it into a PyMC model, and `sampling.density` into a
compiled log density.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..numerics.compiled import Array

#: Degrees of freedom of the heavy-tailed prior on coefficients.
STUDENT_DF = 3.0


class Law(IntEnum):
    """A distribution, and what a prior's ``loc`` and ``scale`` mean for it."""

    STANDARD = -1  # normal, with no loc or scale
    NORMAL = 0
    STUDENT = 1
    LAPLACE = 2
    LOG_NORMAL = 3  # on the log scale
    HALF_NORMAL = 4
    BETA = 5  # the two shapes
    BOUNDED_NORMAL = 6  # the bounds of a standard normal


@dataclass(frozen=True, eq=False)
class Term:
    """A named array in the model. Those that are not ``stored`` are left out of a fit's result."""

    name: str
    dims: tuple[str, ...] | None
    shape: tuple[int, ...]
    stored: bool = field(default=True, kw_only=True)

    @property
    def size(self) -> int:
        """The number of elements."""
        return prod(self.shape)

    @property
    def index(self) -> Array:
        """Each element's position in the flattened array."""
        return np.arange(self.size).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Prior(Term):
    """A random term, whose ``loc`` may name another term.

    Attributes
    ----------
    scaled_by : str, optional
        A term, scalar or along the first axis, that multiplies ``scale`` after being raised to
        ``power``.
    information : array_like, optional
        Roughly the precision that the data give each element. It changes the geometry and not the
        prior. PyMC's free variable is ``(value - loc) * sqrt(1 / scale**2 + information)``, whose
        posterior sd is near 1 at any scale: non-centred where the prior dominates, centred where
        the data do. `sampling.density` centres its location to the same degree.
    beside : str, optional
        A `Product` that is added to this term. Where the data dominate, `sampling.density` samples
        their sum, because that is what the data know.
    like : str, optional
        The term whose prior this one copies if the user replaces that.
    """

    law: Law
    loc: Any = 0.0
    scale: Any = 1.0
    scaled_by: str | None = None
    power: int = 1
    information: Any = None
    beside: str | None = None
    like: str | None = None

    @property
    def sources(self) -> list[str]:
        """The terms that this one depends on."""
        return [name for name in (self.loc, self.scaled_by) if isinstance(name, str)]


class Part(NamedTuple):
    """Adds ``weight * source.flat[taken]`` to ``result.flat[placed]``."""

    source: str
    placed: Array
    taken: Array
    weight: Array


def part(
    source: str, placed: ArrayLike, taken: ArrayLike | None = None, weight: ArrayLike = 1.0
) -> Part:
    """Return a Part from arrays that broadcast. By default the source is taken whole, in order."""
    if taken is None:
        taken = np.arange(np.size(placed)).reshape(np.shape(placed))
    return Part(source, *(a.flatten() for a in np.broadcast_arrays(placed, taken, weight)))


@dataclass(frozen=True, eq=False)
class Sum(Term):
    """A linear function of other terms."""

    parts: list[Part]
    constant: Any = 0.0

    @property
    def sources(self) -> list[str]:
        """The terms that this one depends on."""
        return [p.source for p in self.parts]


@dataclass(frozen=True, eq=False)
class Product(Term):
    """One prior times another's transpose. It is the only term that is not linear."""

    left: str
    right: str

    @property
    def sources(self) -> list[str]:
        """The terms that this one depends on."""
        return [self.left, self.right]


type AnyTerm = Prior | Sum | Product
type Terms = dict[str, AnyTerm]


class Layout:
    """Where each of some terms lies in one flat vector."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self.slices: dict[str, slice] = {}
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.size = 0
        for term in terms:
            self.slices[term.name] = slice(self.size, self.size + term.size)
            self.shapes[term.name] = term.shape
            self.size += term.size

    def views(self, flat: Array) -> dict[str, Array]:
        """Split the last axis of ``flat`` into the terms."""
        return {
            name: flat[..., where].reshape(flat.shape[:-1] + self.shapes[name])
            for name, where in self.slices.items()
        }


def linear_map(
    outputs: Iterable[AnyTerm], given: Layout, terms: Mapping[str, AnyTerm]
) -> sparse.csr_array:
    """Return the matrix from the ``given`` terms, followed by a 1, to the flattened outputs.

    Sums in ``terms`` stand between the two.
    """
    width = given.size + 1

    def of_name(name: str) -> sparse.csr_array:
        if name not in given.slices:
            return of_term(terms[name])
        where = given.slices[name]
        return sparse.eye_array(where.stop - where.start, width, k=where.start, format="csr")

    def of_term(term: AnyTerm) -> sparse.csr_array:
        if not isinstance(term, Sum):
            return of_name(term.name)
        constant = np.broadcast_to(term.constant, term.shape).ravel()
        nonzero = np.flatnonzero(constant)
        cells = nonzero, np.full(len(nonzero), given.size)
        total = sparse.csr_array((constant[nonzero], cells), shape=(term.size, width))
        for p in term.parts:
            source = of_name(p.source)
            shape = term.size, source.shape[0]
            total = total + sparse.csr_array((p.weight, (p.placed, p.taken)), shape=shape) @ source
        return total

    return sparse.vstack([of_term(term) for term in outputs], format="csr")
