"""The result format: a DataTree that holds the draws, the table and the model's description."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

import xarray as xr

from .. import __version__
from ..data.storage import from_dataset, to_dataset
from ..model.spec import Spec
from .alignment import align_loadings

if TYPE_CHECKING:
    import pymc as pm

FORMAT_VERSION = 1


def attach(idata: xr.DataTree, model: "pm.Model") -> xr.DataTree:
    """Make what PyMC sampled from `build_model`'s model a result that every summary accepts.

    Parameters
    ----------
    idata : xarray.DataTree
        From ``pm.sample`` or ``pm.sample_prior_predictive``.
    model : pymc.Model
        The model that `build_model` returned; you may have added to it.

    Returns
    -------
    xarray.DataTree
        A copy that also holds the table and the model's description, with the loadings aligned.

    Examples
    --------
    >>> import pymc as pm
    >>> import pymc_crf as crf
    >>> model = crf.build_model(crf.datasets.load_four_species())
    >>> idata = crf.attach(pm.sample(model=model), model)  # doctest: +SKIP
    """
    if not hasattr(model, "crf_description"):
        raise ValueError("model must be the very object that build_model returned.")
    spec, custom = model.crf_description
    idata = idata.copy()
    if custom and "posterior" in idata:
        idata["log_prior"] = custom_log_prior(idata, model, custom)
    return describe(idata, spec, custom)


def custom_log_prior(idata: xr.DataTree, model: "pm.Model", custom: Iterable[str]) -> xr.Dataset:
    """Return the log density of the user's own priors, which a saved result could not rebuild."""
    import pymc as pm
    from pytensor.graph import ancestors

    behind = set(ancestors([model[name] for name in custom if name in model.named_vars]))
    names = [rv.name for rv in model.free_RVs if rv in behind]
    if not names:
        return xr.Dataset()
    return pm.stats.compute_log_prior(
        idata, var_names=names, model=model, extend_inferencedata=False, progressbar=False,
        compile_kwargs={"mode": "FAST_COMPILE"},
    )  # fmt: skip


def describe(idata: xr.DataTree, spec: Spec, custom: Iterable[str]) -> xr.DataTree:
    """Add the table and the model's description to some draws, and align their loadings."""
    if "posterior" in idata and spec.n_factors and spec.likelihood != "clark":
        idata["posterior"] = align_loadings(idata["posterior"].to_dataset())
    cells = ("obs", "species")
    observed = idata["observed_data"].to_dataset() if "observed_data" in idata else xr.Dataset()
    added = [name for name in observed if name not in ("ys", "y_marginal", "y_marginal_observed")]
    idata["observed_data"] = (
        observed[added]
        .assign_coords({dim: spec.coords[dim] for dim in cells})
        .assign(dict.fromkeys(("ys", "y_marginal"), (cells, spec.data.y)))
    )
    idata["community"] = to_dataset(spec.data)
    idata.attrs = idata.attrs | {
        "pymc_crf_format": FORMAT_VERSION,
        "pymc_crf_version": __version__,
        "likelihood": spec.likelihood,
        "n_factors": spec.n_factors,
        "custom_priors": json.dumps(list(custom)),
    }
    return idata


def read_spec(idata: xr.DataTree) -> Spec:
    """Return the community and the model that a result describes."""
    if not isinstance(idata, xr.DataTree):
        raise TypeError(f"Expected the DataTree that fit returns, not {type(idata).__name__}.")
    if "pymc_crf_format" not in idata.attrs:
        raise ValueError(
            "These draws do not carry their table. If they come from pm.sample on build_model's "
            "model, call idata = pymc_crf.attach(idata, model) first."
        )
    if idata.attrs["pymc_crf_format"] > FORMAT_VERSION:
        raise ValueError(
            f"This result has format {idata.attrs['pymc_crf_format']}, and this release reads up "
            f"to {FORMAT_VERSION}. Upgrade pymc_crf to {idata.attrs['pymc_crf_version']} or later."
        )
    data = from_dataset(idata["community"].to_dataset())
    return Spec(data, str(idata.attrs["likelihood"]), int(idata.attrs["n_factors"]))
