"""Turn parameters that a user states into the terms of one half."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..data.messages import listing
from ..model.blocks import blocks
from ..model.coefficients import coefficients, species_parameters
from ..model.spec import Source, Spec
from ..model.terms import Term
from ..numerics.compiled import Array


def half_terms(spec: Spec, source: Source) -> dict[str, Term]:
    """Return the terms that a result stores for one half."""
    block = next(block for block in blocks(spec) if source in block.sources)
    return {name: term for name, term in block.terms.items() if term.stored}


def stated_terms(
    spec: Spec,
    source: Source,
    parameters: Mapping[str, Any],
    rng: np.random.Generator,
    base: xr.Dataset | None = None,
) -> xr.Dataset:
    """Return one value of each term: as stated, else as in ``base``, else 0.

    Group effects whose sigma alone is stated are drawn.
    """
    terms = half_terms(spec, source)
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
    values |= {name: _array(spec, terms[name], value) for name, value in parameters.items()}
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


def _array(spec: Spec, term: Term, value: Any) -> Array:
    """Read numbers that broadcast to a term, or a mapping from the labels of its last dim."""
    if isinstance(value, Mapping) and term.dims:
        array = np.zeros(term.shape)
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
