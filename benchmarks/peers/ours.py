"""pymc_crf as a contestant."""

import warnings
from typing import Any

import numpy as np

import pymc_crf as crf

from ..measure import Span, stopwatch
from . import Draws

#: Just enough to fill the compile cache.
WARM_UP = {"draws": 10, "tune": 5, "chains": 1}


def timed_fit(data: crf.Community, **options: Any) -> tuple[Span, Any, bool]:
    """Return the span of ``crf.fit``, its result, and whether it converged."""
    # Both load on first use, and no contestant's imports are timed.
    import nutpie  # noqa: F401

    from pymc_crf import fit as crf_fit

    with warnings.catch_warnings(record=True) as caught, stopwatch() as span:
        warnings.simplefilter("always", crf.ConvergenceWarning)
        idata = crf_fit(data, progressbar=False, **{"random_seed": 1} | options)
    return span, idata, not any(w.category is crf.ConvergenceWarning for w in caught)


def fit(data: crf.Community, **options: Any) -> tuple[Span, tuple[Draws, bool]]:
    """Return the span of a fit, its draws with the latent correlations, and if it converged."""
    span, idata, converged = timed_fit(data, **options)
    draws = {name: values.to_numpy() for name, values in idata["posterior"].data_vars.items()}
    correlations = crf.latent_correlations(idata).transpose("chain", "draw", ...).to_numpy()
    draws["correlations"] = correlations[:, :, *np.triu_indices(len(data.species), 1)]
    return span, (draws, converged)
