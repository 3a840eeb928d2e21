"""Set the parameters that a table was simulated from beside a fit's estimates of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..data.columns import as_names
from ..data.community import Community
from ..data.messages import listing
from .fitted import Fitted
from .intervals import Interval
from .stated import stated_source, stated_terms
from .summaries import band

type Truth = Community | xr.Dataset | Mapping[str, Any]


def true_terms(fitted: Fitted, truth: Truth) -> xr.Dataset:
    """Read a simulated Community, its ``truth``, or terms stated as for `simulate`.

    Return the terms that the fit has too, in the fit's order. What the truth lacks is NaN.
    """
    if isinstance(truth, Community):
        if not hasattr(truth, "truth"):
            raise ValueError("This Community has no truth. Pass what simulate returned.")
        truth = truth.truth
    if not isinstance(truth, Mapping):
        raise TypeError(
            "truth must be a simulated Community, its truth, or a mapping from terms to values, "
            f"not {type(truth).__name__}."
        )
    # The data do not fix the loadings' rotation, so no fit recovers them.
    names = [str(name) for name in truth if name != "lv_coefs"]
    if not isinstance(truth, xr.Dataset):
        stated = {name: truth[name] for name in names}
        truth = stated_terms(fitted.spec, stated_source(truth), stated, np.random.default_rng(0))
    terms = truth[[name for name in names if name in fitted.posterior]]
    return terms.reindex({dim: fitted.posterior[dim].to_numpy() for dim in terms.dims})


def true_network(fitted: Fitted, truth: Truth) -> Fitted:
    """Return the true edges as a result with one draw. Slopes that are not stated are 0."""
    terms = true_terms(fitted, truth)
    if "beta_cooccur" not in terms or terms["beta_cooccur"].isnull().all():
        raise ValueError(f"truth has no beta_cooccur for {listing(fitted.spec.data.pairs)}.")
    if "beta_x_ind" in fitted.posterior:
        none = xr.zeros_like(fitted.posterior["beta_x_ind"].isel(chain=0, draw=0, drop=True))
        terms["beta_x_ind"] = terms.get("beta_x_ind", none).fillna(0)
    return Fitted(fitted.spec, terms.expand_dims(chain=[0], draw=[0]))


def recovery_table(
    fitted: Fitted, truth: Truth, var_names: str | Sequence[str] | None, interval: Interval
) -> pd.DataFrame:
    """Return each element's ``term``, ``truth``, ``estimate``, ``lower`` and ``upper``."""
    terms = true_terms(fitted, truth)
    known = [str(name) for name, values in terms.data_vars.items() if values.notnull().any()]
    names = as_names(var_names) or known
    if not names or not set(names) <= set(known):
        raise ValueError(
            f"The terms that both the truth and the fit have are: {listing(known, 20) or 'none'}"
            + (f". var_names has {listing(names)}." if names else ".")
        )
    parts = []
    for name in names:
        true = terms[name].transpose(*fitted.posterior[name].dims[2:]).to_numpy().ravel()
        summary = band(fitted.samples(name).reshape(len(fitted), -1), interval)
        parts.append(pd.DataFrame({"term": name, "truth": true, **summary}))
    return pd.concat(parts, ignore_index=True).dropna(subset="truth")
