"""Turn a description's terms into PyMC variables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pytensor.tensor import TensorVariable

from .terms import STUDENT_DF, Law, Prior, Product, Sum, Term, Terms


def distribution(law: Law, loc: Any, scale: Any) -> tuple[Any, dict[str, Any]]:
    """Return the PyMC distribution of a law, and its arguments."""
    return {
        Law.STANDARD: (pm.Normal, {}),
        Law.NORMAL: (pm.Normal, {"mu": loc, "sigma": scale}),
        Law.STUDENT: (pm.StudentT, {"nu": STUDENT_DF, "mu": loc, "sigma": scale}),
        Law.LAPLACE: (pm.Laplace, {"mu": loc, "b": scale}),
        Law.LOG_NORMAL: (pm.LogNormal, {"mu": loc, "sigma": scale}),
        Law.HALF_NORMAL: (pm.HalfNormal, {"sigma": scale}),
        Law.BETA: (pm.Beta, {"alpha": loc, "beta": scale}),
        Law.BOUNDED_NORMAL: (
            pm.TruncatedNormal,
            {"mu": 0.0, "sigma": 1.0, "lower": loc, "upper": scale},
        ),
    }[law]


class Variables:
    """Adds terms to the model in context as they are asked for.

    So a term that the user's ``priors`` replace takes its hyperparameters with it.
    """

    def __init__(self, terms: Terms, priors: Mapping[str, Any]) -> None:
        self.terms, self.priors = terms, priors
        self.made: dict[str, TensorVariable] = {}

    def __getitem__(self, name: str) -> TensorVariable:
        if name not in self.made:
            term = self.terms[name]
            key = term.like if isinstance(term, Prior) and term.like else name
            if key in self.priors:
                self.made[name] = _custom(term, self.priors[key])
            elif isinstance(term, Sum):
                self.made[name] = pm.Deterministic(name, self.total(term), dims=term.dims)
            elif isinstance(term, Product):
                self.made[name] = self[term.left] @ self[term.right].T
            else:
                self.made[name] = self._default(term)
        return self.made[name]

    def total(self, term: Sum) -> TensorVariable:
        """Return the value of a sum, without naming it in the model."""
        flat = pt.as_tensor(np.broadcast_to(term.constant, term.shape).ravel().astype(float))
        for p in term.parts:
            flat = flat[p.placed].inc(p.weight * self[p.source].ravel()[p.taken])
        return flat.reshape(term.shape)

    def _default(self, prior: Prior) -> TensorVariable:
        loc = self[prior.loc] if isinstance(prior.loc, str) else prior.loc
        scale = prior.scale
        if prior.scaled_by:
            factor = self[prior.scaled_by] ** prior.power
            scale = scale * pt.shape_padright(factor, len(prior.shape) - factor.ndim)
        where = {"dims": prior.dims, "shape": prior.shape}
        if prior.information is None:
            kind, arguments = distribution(prior.law, loc, scale)
            return kind(prior.name, **arguments, **where)
        width = pt.sqrt(1 + prior.information * scale**2)
        kind, arguments = distribution(prior.law, 0.0, width)
        raw = kind(f"{prior.name}_raw", **arguments, **where)
        return pm.Deterministic(prior.name, loc + raw * scale / width, dims=prior.dims)


def _custom(term: Term, prior: Any) -> TensorVariable:
    """Return the user's prior for a term, with an independent draw for each element."""
    model = pm.modelcontext(None)
    if hasattr(prior, "create_variable"):
        if term.dims and not getattr(prior, "dims", True):
            prior = prior.deepcopy()
            prior.dims = term.dims
        variable = prior.create_variable(term.name)
    elif isinstance(prior, TensorVariable):
        given = tuple(prior.shape.eval(mode="FAST_COMPILE"))
        if given != term.shape[len(term.shape) - len(given) :]:
            raise ValueError(
                f"priors[{term.name!r}] has shape {given}, but the term has {term.shape} "
                f"{term.dims}."
            )
        resized = change_dist_size(prior, term.shape[: len(term.shape) - len(given)], expand=True)
        variable = model.register_rv(resized, term.name, dims=term.dims)
    elif callable(prior):
        variable = prior(term.name, term.dims)
    else:
        raise TypeError(
            f"priors[{term.name!r}] is {prior!r}. Give a distribution such as "
            "pm.Normal.dist(0, 1), an object with create_variable(name), or a function of "
            "(name, dims)."
        )
    if term.name not in model.named_vars:
        variable = pm.Deterministic(term.name, variable, dims=term.dims)
    if variable.ndim != len(term.shape):
        raise ValueError(
            f"priors[{term.name!r}] must have the dims {term.dims}, but has {variable.ndim} dims."
        )
    return variable
