"""Results for tests: constructed from given values, or fitted with short chains."""

import warnings

import numpy as np
import xarray as xr

import pymc_crf as crf
from pymc_crf.model.blocks import blocks
from pymc_crf.model.spec import Spec
from pymc_crf.sampling.result import describe


def constructed(data, likelihood="auto", n_factors="auto", n_draws=4, **values):
    """Return a one-chain result whose terms are `values`, and 0 where not given.

    A value broadcasts to (n_draws, *term's shape).
    """
    spec = Spec.resolve(data, likelihood, n_factors)
    terms = {n: t for block in blocks(spec) for n, t in block.terms.items() if t.stored}
    assert values.keys() <= terms.keys(), f"{list(values)} are not all in {list(terms)}"
    posterior = xr.Dataset(
        {
            name: (
                ("chain", "draw", *term.dims),
                np.broadcast_to(values.get(name, 0.0), (1, n_draws, *term.shape)).astype(float),
            )
            for name, term in terms.items()
        },
        {"chain": [0], "draw": np.arange(n_draws)},
    )
    coords = {dim: labels for dim, labels in spec.coords.items() if dim in posterior.dims}
    return describe(xr.DataTree.from_dict({"posterior": posterior.assign_coords(coords)}), spec, [])


def quick_fit(data, **options):
    """Return a fit with chains too short to pass the convergence checks."""
    defaults = {"draws": 150, "tune": 150, "chains": 2, "cores": 1, "random_seed": 1}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", crf.ConvergenceWarning)
        return crf.fit(data, progressbar=False, **defaults | options)
