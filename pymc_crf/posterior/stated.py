"""Turn parameters that a user states into the terms of one half."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
import xarray as xr

from ..data.messages import listing
from ..model.blocks import blocks
from ..model.coefficients import coefficients, species_parameters
from ..model.spec import Source, Spec
from ..model.terms import Term
from ..numerics.compiled import Array


def stated_source(parameters: Mapping[str, Any]) -> Source:
    """Return the half that some stated terms belong to."""
    of_factors = any(name == "lv_coefs" or name.endswith("_marginal") for name in parameters)
    return "factors" if of_factors else "network"


def stated_terms(
    spec: Spec,
    source: Source,
    parameters: Mapping[str, Any],
    rng: np.random.Generator,
    base: xr.Dataset | None = None,
) -> xr.Dataset:
    """Return one value of each element of each term: as stated, else as in ``base``, else 0.

    Group effects whose sigma alone is stated are drawn.
    """
    block = next(block for block in blocks(spec) if source in block.sources)
    terms = {name: term for name, term in block.terms.items() if term.stored}
    needed = {name for array in coefficients(spec, source) for name in array.sources}
    dims = {g.dim for g in spec.data.groupings + spec.data.count_groupings}
    sigmas = {
        f"sigma_{name.removeprefix('beta_')}": name
        for name in needed
        if dims.intersection(terms[name].dims or ())
    }
    known = [name for name in terms if name in needed or name in sigmas]
    if unknown := [name for name in parameters if name not in known]:
        raise ValueError(
            f"parameters has {listing(unknown)}, but with source={source!r} this table's terms "
            f"are {listing(known, 30)}."
        )

    values = {} if base is None else {n: base[n].to_numpy() for n in terms if n in base}
    for name, value in parameters.items():
        values[name] = _array(spec, terms[name], value, values.get(name, 0.0))
    for sigma in parameters:
        if sigma in sigmas and sigmas[sigma] not in parameters:
            values[sigmas[sigma]] = values[sigma] * rng.standard_normal(terms[sigmas[sigma]].shape)
    for stem in species_parameters(spec):
        name = stem + spec.suffix(source)
        if name not in values:
            values[name] = _declared(spec, stem, name)
        limit = np.inf if stem == "dispersion" else 1.0
        if not ((values[name] > 0) & (values[name] <= limit)).all():
            raise ValueError(
                f"parameters[{name!r}] must lie in (0, {limit:g}], not {values[name]}."
            )
    if spec.data.sensitivity is not None:
        total = np.sum([values[s + spec.suffix(source)] for s in species_parameters(spec)], axis=0)
        if worse := list(compress(spec.data.species, total <= 1)):
            raise ValueError(
                f"Sensitivity and specificity must sum to more than 1, but for {listing(worse)} "
                "they do not. State higher values in parameters."
            )

    result = xr.Dataset(
        {
            name: (term.dims, values.get(name, np.zeros(term.shape)))
            for name, term in terms.items()
            if name in needed or name in values
        }
    )
    return result.assign_coords({dim: spec.coords[str(dim)] for dim in result.dims})


def _declared(spec: Spec, stem: str, name: str) -> Array:
    """Return the tests' accuracy as the table declares it: its value, or its prior's mean."""
    if stem not in ("sensitivity", "specificity"):
        raise ValueError(f"family={spec.data.family!r} needs a value for parameters[{name!r}].")
    first, second = getattr(spec.data, stem).T
    return np.where(np.isnan(second), first, first / (first + second))


def _array(spec: Spec, term: Term, value: Any, rest: Array | float) -> Array:
    """Read numbers that broadcast to a term, or a mapping from some labels of its last dim."""
    if isinstance(value, Mapping) and term.dims:
        array = np.full(term.shape, rest, float)
        for key, entry in value.items():
            array[..., _position(spec, term.name, term.dims[-1], key)] = entry
    else:
        try:
            array = np.array(np.broadcast_to(np.asarray(value, float), term.shape))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"parameters[{term.name!r}] must be numbers that broadcast to the shape "
                f"{term.shape} of {term.dims}, not {value!r}."
            ) from error
    if not np.isfinite(array).all():
        raise ValueError(f"parameters[{term.name!r}] must be finite, not {value!r}.")
    return array


def _position(spec: Spec, name: str, dim: str, key: Any) -> int:
    labels = [str(label) for label in spec.coords[dim]]
    spellings = [" – ".join(key), " – ".join(key[::-1])] if isinstance(key, tuple) else [str(key)]
    for spelling in spellings:
        if spelling in labels:
            return labels.index(spelling)
    raise ValueError(f"parameters[{name!r}] names {key!r}, but {dim} has {listing(labels)}.")
