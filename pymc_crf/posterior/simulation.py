"""Draw a table from stated parameters, from the prior or from a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..data.columns import as_names, as_table
from ..data.community import Community
from ..data.observation import source_columns
from ..model.spec import Spec
from ..numerics.compiled import Array
from .conditioning import Conditioned
from .draws import Draws
from .fitted import Fitted
from .stated import stated_source, stated_terms

_REMARK = "Simulated data"


class Simulated(Community):
    """A Community that `simulate` drew.

    Attributes
    ----------
    truth : xarray.Dataset
        The terms that it was drawn from, named and scaled as in a posterior; ``complete``
        (obs, species), the records before any was hidden; and ``present`` (obs, species).
        A subset of the table, or the table in a result, does not have it.
    """

    truth: xr.Dataset

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), {k: v for k, v in vars(self).items() if k == "truth"}


def simulate(
    template: xr.DataTree | Community | pd.DataFrame | int,
    parameters: Mapping[str, Any] | None = None,
    *,
    species: int | Sequence[str] | None = None,
    source: str | None = None,
    gaps: bool | float | Array = True,
    random_seed: int | np.random.Generator | None = None,
    **options: Any,
) -> Simulated:
    """Draw new records for the rows of a table.

    Parameters
    ----------
    template : xarray.DataTree, Community, pandas.DataFrame or int
        A result of `fit` or `sample_prior`, one of whose draws is used; a Community, whose
        covariates, groups and family are kept; a frame of covariates and groups; or a number of
        rows.
    parameters : mapping, optional
        Values by term, named and scaled as in a posterior, such as
        ``{"alpha": -1, "beta_cooccur": {("A", "B"): 2}}``. A value broadcasts to its term, or maps
        labels of the term's last dim to values. Whatever is not stated is 0, or as in the
        result's draw. Group effects are drawn if only their sigma is stated. With neither
        parameters nor a result, all come from the default prior.
    species : int or list of str, optional
        With a frame or a number of rows: the species' names, or how many there are.
    source : {"network", "factors"}, optional
        The half to draw from. Stated parameters use the network, unless they include ``lv_coefs``
        or a ``_marginal`` term. A result or the prior uses the network if it is exact.
    gaps : bool, float or array of bool
        Which records to hide: the template's gaps (True), none (False), each with this
        probability, or those under a mask of rows by species.
    random_seed : int or numpy.random.Generator, optional
    **options
        With a frame or a number of rows: as for `Community`. ``covariates`` defaults to every
        column with no other role.

    Returns
    -------
    Community
        Its ``truth`` is a Dataset of the terms used, with ``complete`` (obs, species), the records
        before any was hidden, and ``present`` (obs, species).

    Examples
    --------
    >>> import pymc_crf as crf
    >>> stated = {"alpha": -1, "beta_cooccur": {("A", "B"): 2}}
    >>> data = crf.simulate(300, stated, species=["A", "B", "C"], gaps=0.1, random_seed=1)
    >>> data.truth["beta_cooccur"].values.tolist()
    [2.0, 0.0, 0.0]
    """
    rng = np.random.default_rng(random_seed)
    if not isinstance(template, xr.DataTree | Community):
        template = _template(template, species, options)
    elif species is not None or options:
        raise TypeError(
            f"{next(iter(options), 'species')}= goes with a frame or a number of rows. A Community "
            "or a result already has its species and options."
        )

    if isinstance(template, Community) and parameters is not None:
        fitted, base = Fitted(_stated_spec(template, parameters), xr.Dataset()), None
        source, origin = source or stated_source(parameters), "stated parameters"
    else:
        if isinstance(template, Community):
            from ..sampling.prior_draws import sample_prior  # PyMC is slow to import

            template = sample_prior(template, 1, random_seed=rng)
        fitted = Fitted.of(template)
        base = fitted.posterior.isel(
            {dim: rng.integers(fitted.posterior.sizes[dim]) for dim in ("chain", "draw")}
        )
        origin = "a fit" if "posterior" in template else "the prior"

    spec, half = fitted.spec, fitted.source(source)
    terms = stated_terms(spec, half, parameters or {}, rng, base)
    draws = Draws(Fitted(spec, terms.expand_dims(["chain", "draw"])), np.zeros(1, int))
    blank = replace(spec.variants, y=np.full(spec.variants.y.shape, np.nan))
    present, records, _ = Conditioned(draws, half, blank).complete(0, rng)

    data = _with_remark(spec.data, np.where(_hidden(spec.data, gaps, rng), np.nan, records), origin)
    cells = ("obs", "species")
    tables = {"complete": (cells, records.astype(int)), "present": (cells, present.astype(np.int8))}
    data.truth = fitted.labelled(tables, data.obs, source=half).merge(terms)
    return data


def _template(rows: Any, species: Any, options: dict[str, Any]) -> Community:
    """Return a Community of some rows, with a stand-in for each record."""
    frame = pd.DataFrame(index=range(int(rows))) if isinstance(rows, Integral) else as_table(rows)
    if species is None:
        raise ValueError("With a frame or a number of rows, give species=: names, or a number.")
    if isinstance(species, Integral):
        species = [f"sp{j + 1}" for j in range(int(species))]
    names = as_names(species)
    if taken := [name for name in names if name in frame.columns]:
        raise ValueError(
            f"The frame already has the columns {taken}. To draw new records for a table, pass "
            "its Community."
        )
    others = as_names(options.get("groups")) + as_names(options.get("count_groups"))
    others += source_columns(options.get("trials")) + source_columns(options.get("offset"))
    options = {"covariates": [name for name in frame.columns if name not in others]} | options
    # The prior is centred on the prevalences, which are then one half.
    records = pd.DataFrame(dict.fromkeys(names, np.arange(len(frame)) % 2), frame.index)
    return Community(pd.concat([records, frame], axis=1), names, **options)


def _stated_spec(data: Community, parameters: Mapping[str, Any]) -> Spec:
    """Return a model with as many factors as the stated loadings have."""
    if not isinstance(parameters, Mapping):
        raise TypeError(f"parameters must map terms to values, not be {type(parameters).__name__}.")
    shape = np.shape(parameters.get("lv_coefs", 0))
    return Spec.resolve(data, n_factors=shape[1] if len(shape) == 2 else 1)


def _hidden(data: Community, gaps: Any, rng: np.random.Generator) -> Array:
    if isinstance(gaps, bool | np.bool):
        return np.isnan(data.y) & gaps
    if isinstance(gaps, Real) and 0 <= float(gaps) <= 1:
        return rng.random(data.y.shape) < float(gaps)
    mask = np.asarray(gaps)
    if mask.dtype != bool or mask.shape != data.y.shape:
        raise ValueError(
            f"gaps must be True, False, a probability or a boolean mask of shape {data.y.shape}, "
            f"not {gaps!r}."
        )
    return mask


def _with_remark(template: Community, y: Array, origin: str) -> Simulated:
    """Return the template with other records, and notes that say where they came from."""
    frame, schema = template.with_records(y).frame, template.schema
    if template.family != "bernoulli":
        schema.observation.check(frame, schema.spelling, template.species, y)
    remarks = [f"{_REMARK}: the records were drawn from {origin}."] + [
        f"Of the template: {remark.removeprefix('Of the template: ')}"
        for remark in schema.remarks
        if not remark.startswith(_REMARK)
    ]
    return Simulated.from_parts(frame, replace(schema, remarks=remarks))
