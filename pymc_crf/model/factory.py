"""Build the PyMC model of a community."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.exceptions import ImputationWarning
from pytensor.tensor import TensorVariable

from ..data.community import Community
from ..numerics.compiled import Array
from ..numerics.halves import Factors, Half, Network
from ..numerics.likelihoods import Likelihood
from ..numerics.rows import Rows
from .blocks import Block, blocks, check_priors
from .op import GAP, RowLogp, Table
from .spec import Spec
from .terms import Layout, Sum
from .variables import Variables

_CELLS = ("obs", "species")


def build_model(
    data: Community,
    *,
    likelihood: str = "auto",
    n_factors: int | str = "auto",
    priors: Mapping[str, Any] | None = None,
    marginalize: bool = False,
) -> pm.Model:
    """Return the model of a community as a plain PyMC model.

    Its observed variables are ``ys``, the network half, and ``y_marginal``, the factor half.

    Parameters
    ----------
    data : Community
    likelihood : {"auto", "exact", "pseudo", "clark"}
        The network half's likelihood. "auto" is exact while that is cheap.
    n_factors : int or "auto"
        The number of latent factors; "auto" is 2 for up to 10 species, and more beyond.
    priors : mapping, optional
        Priors by term, in place of the defaults: a distribution such as ``pm.Normal.dist(0, 1)``,
        an object with ``create_variable(name)``, or a function of ``(name, dims)`` that returns
        the variable.
    marginalize : bool
        By default ``y_marginal`` is given the masked array, so that ``pm.sample`` imputes the gaps.
        True sums them out instead: the posterior is the same and has no discrete variable, as
        nutpie and numpyro need. Counts, imperfect tests and tables with gaps in their covariates
        always have that form.

    Returns
    -------
    pymc.Model
        Pass what ``pm.sample`` returns to `attach` before you summarise it.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> model = crf.build_model(crf.datasets.load_four_species())
    >>> [variable.name for variable in model.observed_RVs]
    ['ys', 'y_marginal']
    """
    spec = Spec.resolve(data, likelihood, n_factors)
    parts = blocks(spec, marginalize)
    return assemble(parts, check_priors(priors, parts))


def assemble(parts: Sequence[Block], priors: Mapping[str, Any]) -> pm.Model:
    """Return the PyMC model of some blocks. It remembers them, for `attach`."""
    with pm.Model(coords=parts[0].spec.coords) as model:
        for block in parts:
            variables = Variables(block.terms, priors)
            arrays = {array.name: variables.total(array) for array in block.arrays}
            for term in block.terms.values():
                if (
                    isinstance(term, Sum)
                    and term.sources
                    and variables.made.keys() >= {*term.sources}
                ):
                    variables[term.name]
            _observe(block, arrays)
    model.crf_description = parts[0].spec, list(priors)
    return model


def _observe(block: Block, arrays: dict[str, TensorVariable]) -> None:
    spec = block.spec
    if block.masked:
        _observe_masked(block, arrays)
    elif spec.likelihood == "clark":
        # The halves share their gaps, so ys carries whatever the joint term adds to y_marginal's.
        factors = spec.factor_likelihood(block.latent)
        _summed_out("ys", block, arrays, Network, block.likelihood, less=factors)
        _summed_out("y_marginal", block, arrays, Factors, factors)
    elif "network" in block.sources:
        _summed_out("ys", block, arrays, Network, block.likelihood)
    else:
        _summed_out("y_marginal", block, arrays, Factors, block.likelihood)


def _observe_masked(block: Block, arrays: dict[str, TensorVariable]) -> None:
    """Give ``y_marginal`` the masked array. Under "clark", ``ys`` reads it as completed."""
    design, y = block.spec.variants.design, block.spec.data.y
    gaps, values = np.isnan(y), np.nan_to_num(y).astype(int)
    eta = np.c_[np.ones(len(y)), design.x] @ arrays["fixed"]
    for levels in design.groups.T:
        eta += arrays["groups"][levels]
    logit = eta + arrays["LV"] @ arrays["loadings"] if block.spec.n_factors else eta
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ImputationWarning)
        observed = np.ma.masked_array(values, gaps) if gaps.any() else values
        completed = pm.Bernoulli("y_marginal", logit_p=logit, observed=observed, dims=_CELLS)
    if block.spec.likelihood == "clark":
        for c, x in enumerate(np.c_[np.ones(len(y)), design.x_edge].T):
            eta += x[:, None] * (completed @ arrays["edges"][c])
        if gaps.any():
            pm.Bernoulli("ys", logit_p=eta[np.nonzero(~gaps)], observed=values[~gaps])
        else:
            pm.Bernoulli("ys", logit_p=eta, observed=values, dims=_CELLS)


def _summed_out(
    name: str,
    block: Block,
    arrays: dict[str, TensorVariable],
    half: Callable[..., Half],
    likelihood: Likelihood,
    less: Likelihood | None = None,
) -> None:
    """Add an observed variable with a term for each row. Its gaps are written as -1."""
    layout = Layout(block.arrays)
    records = np.nan_to_num(block.spec.data.y, nan=GAP).astype(np.int64)

    def logp(value: TensorVariable, _: TensorVariable, flat: TensorVariable) -> TensorVariable:
        terms = [
            RowLogp(Table(part, layout, records))(flat.ravel(), value)
            for part in (likelihood, less)
            if part
        ]
        return terms[0] - terms[1] if less else terms[0]

    pm.CustomDist(
        name,
        np.zeros(records.shape),  # fixes the shape of a draw
        pt.concatenate([array.ravel() for array in arrays.values()]),
        logp=logp,
        random=partial(_draw, half(Rows(block.spec.variants), block.spec.family), layout),
        signature="(s),(m)->(s)",
        dtype="int64",
        observed=records,
        dims=_CELLS,
    )


def _draw(
    half: Half, layout: Layout, _: Array, flat: Array, rng: np.random.Generator, size: Any
) -> Array:
    rows = half.rows
    index = rows.distinct[rows.choose(np.exp(rows.log_share), rng.random(rows.n_sources))]
    return half.replicate(
        layout.views(np.array(flat).reshape(-1, layout.size)[0]), index, rng
    ).astype(np.int64)
