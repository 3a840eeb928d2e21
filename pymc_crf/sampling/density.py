"""A block's log posterior as a compiled function of one unconstrained vector.

It reads the same description as the PyMC model and calls the same likelihood. Its kernels are
compiled once for all models, so a new table or a new form of model costs no compilation.
"""

import numpy as np

from ..model.blocks import Block
from ..model.terms import Law, Layout, Prior, Product, linear_map
from ..numerics.compiled import Array
from .prior_kernels import constrain, pull_back
from .sparse_map import as_stretches
from .turning import Frame, LogDensity

#: From this size on, a Student term's tails are drawn in further.
_MANY_ELEMENTS = 500


class Density:
    """The log posterior of a block with its default priors, and what a sampler needs around it."""

    def __init__(self, block: Block) -> None:
        turns = block.latent and block.spec.likelihood != "clark" and block.spec.n_factors > 1
        turned = [prior for prior in block.priors if turns and "factor" in (prior.dims or ())]
        self.priors = [prior for prior in block.priors if prior not in turned] + turned
        self.block, self.likelihood = block, block.likelihood
        products = [term for term in block.terms.values() if isinstance(term, Product)]
        self.free, self.arrays = Layout(self.priors), Layout(block.arrays)
        start = self.free.size - Layout(turned).size
        self._frame = Frame(start, self.free.size, block.spec.n_factors) if turns else None
        #: The length of the sampler's vector.
        self.size = self.free.size + (self._frame.n_angles if self._frame else 0)
        self._values = Layout([*self.priors, *products])
        stored = [term for term in block.terms.values() if term.stored]
        self.stored = Layout(stored)
        self._to_stored = linear_map(stored, self._values, block.terms)

        to_arrays = as_stretches(linear_map(block.arrays, self._values, block.terms))
        runs = np.array([run for prior in self.priors for run in self._runs(prior)], np.int64)
        constants = np.hstack([_constants(prior) for prior in self.priors])
        factors = np.array([self._factors(product) for product in products], np.int64)
        self._description = runs, constants, factors.reshape(-1, 6), *to_arrays

    def _factors(self, product: Product) -> tuple[int, ...]:
        starts = [self._values.slices[name].start for name in (product.name, *product.sources)]
        n_columns, n_inner = self._values.shapes[product.right]
        return *starts, product.size // n_columns, n_columns, n_inner

    def _runs(self, prior: Prior) -> list[tuple[int, ...]]:
        start = self.free.slices[prior.name].start
        loc = self.free.slices[prior.loc].start if isinstance(prior.loc, str) else -1
        parents = self.free.slices[prior.scaled_by] if prior.scaled_by else slice(-1, 0)
        beside = self._values.slices[prior.beside].start if prior.beside else -1
        length = prior.size // (parents.stop - parents.start)
        return [
            (
                start + n * length,
                start + (n + 1) * length,
                prior.law,
                loc,
                parent,
                prior.power,
                prior.information is None,
                beside + n * length if prior.beside else -1,
            )
            for n, parent in enumerate(range(parents.start, parents.stop))
        ]

    def log_density(self) -> LogDensity:
        """Return a function for the log density and gradient, with buffers for one thread."""
        # Large arrays that were made anew for each call would cost page faults each time.
        values, gains, grad, work = np.ones((4, self._values.size + 1))
        gradient, frame = grad[: self.free.size], self._frame
        flat, d_flat = np.zeros((2, self.arrays.size))
        coefs, grads = self.arrays.views(flat), self.arrays.views(d_flat)
        description, likelihood = self._description, self.likelihood

        # Far from the posterior a term may overflow, and the sampler then rejects the step.
        @np.errstate(all="ignore")
        def evaluate(x: Array) -> tuple[float, Array]:
            constrain(x, *description, values, gains, flat)
            log_likelihood = likelihood(coefs, grads)
            log_prior = pull_back(x, *description, values, gains, d_flat, grad, work)
            return log_prior + log_likelihood, gradient if frame else gradient.copy()

        return frame.wrap(evaluate) if frame else evaluate

    def expand(self, x: Array) -> Array:
        """Return the stored terms at ``x``, flattened."""
        return self._to_stored @ self._flat_values(x)

    def values(self, x: Array) -> dict[str, Array]:
        """Return the priors' and products' values at ``x``."""
        return self._values.views(self._flat_values(x))

    def _flat_values(self, x: Array) -> Array:
        x = self._frame.to_model(x) if self._frame else x
        values, gains = np.ones((2, self._values.size + 1))
        no_map = np.empty((0, 4), np.int64), np.empty(0)
        constrain(x, *self._description[:3], *no_map, values, gains, np.empty(0))
        return values

    def initial_point(self, seed: int) -> Array:
        """Return a point near the middle of the prior."""
        middle = np.concatenate([_middle(prior) for prior in self.priors])
        middle = np.pad(middle, (0, self.size - len(middle)))
        return middle + np.random.default_rng(seed).uniform(-0.5, 0.5, len(middle))


def tail_cubic(prior: Prior) -> float:
    """Return ``c``, where a raw variable is sampled as ``u`` and equals ``u + c * u**3``.

    That draws a Student prior's tails in, so that a chain comes back from them in a few steps. The
    more elements a term has, the smaller their scale, and the further out the real effects lie.
    """
    if prior.law != Law.STUDENT or prior.information is None:
        return 0.0
    return 1 / 10 if prior.size >= _MANY_ELEMENTS else 1 / 30


def _constants(prior: Prior) -> Array:
    loc = 0.0 if isinstance(prior.loc, str) else prior.loc
    information = 0.0 if prior.information is None else prior.information
    rows = loc, prior.scale, information, 0, tail_cubic(prior)
    return np.array([np.broadcast_to(row, prior.shape).ravel() for row in rows], float)


def _middle(prior: Prior) -> Array:
    loc, scale, *_ = _constants(prior)
    if prior.law == Law.BETA:
        return np.log(loc / scale)
    return loc if prior.law in (Law.NORMAL, Law.LOG_NORMAL) else np.zeros(prior.size)
