"""The compiled density that nutpie samples is the PyMC model's own."""

import brute_force as bf
import numpy as np
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose

import pymc_crf as crf
from pymc_crf.model.factory import assemble
from pymc_crf.model.terms import Law
from pymc_crf.sampling.density import Density, tail_cubic
from pymc_crf.sampling.turning import ANGLE_SD, Frame


def with_covariate_gaps():
    data = bf.table(n_rows=30)
    frame = data.frame.assign(u=np.linspace(-1, 2, 30))
    frame.loc[[2, 9], "u"] = frame.loc[[9, 11], "v"] = np.nan
    return crf.Community(frame, data.species, ["u", "v"], "site")


CASES = {
    "exact": (bf.table, "exact", "network", 2),
    "pseudo with its twin": (bf.table, "pseudo", "network", 2),
    "clark": (bf.table, "clark", "network", 2),
    "integrated factors": (bf.table, "exact", "factors", 2),
    "sampled factors": (bf.table, "exact", "factors", 3),
    "counts": (lambda: bf.table(top=4, family="negative_binomial"), "exact", "network", 2),
    "tests": (lambda: bf.table(sensitivity=(8, 2), specificity=0.95), "exact", "factors", 3),
    "covariate gaps, exact": (with_covariate_gaps, "exact", "network", 2),
    "covariate gaps, pseudo": (with_covariate_gaps, "pseudo", "network", 2),
    "covariate gaps, factors": (with_covariate_gaps, "exact", "factors", 3),
}


@pytest.fixture(params=CASES)
def block(request):
    make, *choices = CASES[request.param]
    return bf.block_of(make(), *choices)


def pymc_point(density, model, x):
    """Return PyMC's point at `x`, and the log Jacobian of the map to it."""
    point, log_jacobian, values = {}, 0.0, density.values(x)
    for prior, raw in zip(density.priors, density.free.views(x).values(), strict=True):
        log_jacobian += np.log1p(3 * tail_cubic(prior) * raw**2).sum()
        if prior.law in (Law.STANDARD, Law.NORMAL, Law.STUDENT, Law.LAPLACE):
            raw = values[prior.name]
        name = prior.name
        if prior.information is not None:
            loc = values[prior.loc] if isinstance(prior.loc, str) else prior.loc
            factor = values[prior.scaled_by]
            scale = prior.scale * (factor[:, None] if factor.ndim else factor)
            name, raw = f"{name}_raw", (raw - loc) * np.sqrt(scale**-2 + prior.information)
        point[model.rvs_to_values[model[name]].name] = raw
    return point, log_jacobian


def test_density_and_stored_terms_equal_pymcs(block):
    density, model = Density(block), assemble([block], {})
    names = list(density.stored.slices)
    logp = pt.stack([term.sum() for term in model.logp(sum=False)])
    function = model.compile_fn(
        [logp, *model.replace_rvs_by_values([model[name] for name in names])],
        inputs=model.value_vars,
        mode="FAST_COMPILE",
    )
    gaps = []
    for seed in range(3):
        x = density.initial_point(seed) + np.random.default_rng(seed).normal(size=density.size)
        point, log_jacobian = pymc_point(density, model, x)
        logp, *terms = function(point)
        of_angles = -0.5 * (x[density.free.size :] ** 2).sum() / ANGLE_SD**2
        gaps.append(logp.sum() + log_jacobian + of_angles - density.log_density()(x)[0])
        assert_allclose(density.expand(x), np.hstack([t.ravel() for t in terms]), atol=1e-9)
    assert_allclose(gaps, gaps[0], atol=1e-3)


def test_gradient_equals_central_differences(block):
    density = Density(block)
    function, x, step = density.log_density(), density.initial_point(1), 3e-3
    gradient = function(x)[1]
    # Laplace priors have a kink at 0, which a difference must not straddle.
    smooth = np.abs(x) > step
    differences = [
        (function(x + shift)[0] - function(x - shift)[0]) / (2 * step)
        for shift in step * np.eye(len(x))[smooth]
    ]
    assert_allclose(gradient[smooth], differences, atol=3e-3, rtol=1e-3)


def test_the_frame_turns_every_chunk_of_a_long_table():
    rng = np.random.default_rng(0)
    frame, slopes = Frame(2, 2 + 3 * 2500, 3), rng.normal(size=2 + 3 * 2500)
    x, direction = rng.normal(size=(2, len(slopes) + frame.n_angles))
    before, after = (v[2 : len(slopes)].reshape(-1, 3) for v in (x, frame.to_model(x)))
    assert_allclose(after @ after[0], before @ before[0], atol=1e-12)

    function = frame.wrap(lambda z: (slopes @ z, slopes))
    difference = (function(x + 1e-5 * direction)[0] - function(x - 1e-5 * direction)[0]) / 2e-5
    assert_allclose(function(x)[1] @ direction, difference, rtol=1e-6)
