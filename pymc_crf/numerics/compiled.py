"""What the compiled kernels share: numba's options and a few row-level steps."""

import numba
import numpy as np
from numpy.typing import NDArray

type Array = NDArray

# Sums may be reordered, which lets them use SIMD. Infinities keep their meaning, because a log
# weight of minus infinity is how a cell says "impossible".
_OPTIONS = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}

#: For functions that Python calls. They release the GIL, so chains run on threads.
kernel = numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
#: For functions that kernels call. They allocate nothing, so they skip reference counting.
step = numba.njit(
    no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, forceinline=True, **_OPTIONS
)

f32 = np.float32
_LOG2_E, _LN_2 = f32(1 / np.log(2)), f32(np.log(2))
_C2, _C3, _C4, _C5, _C6 = (f32(1 / n) for n in (2, 6, 24, 120, 720))


@numba.njit(inline="always", **_OPTIONS)
def exp32(x: np.float32) -> np.float32:
    """Return ``exp(x)`` to single precision, in a form that vectorises; libm's does not.

    The argument is held within ±80.
    """
    x = min(max(x, f32(-80)), f32(80))
    whole = np.floor(x * _LOG2_E + f32(0.5))
    r = x - whole * _LN_2
    series = f32(1) + r * (f32(1) + r * (_C2 + r * (_C3 + r * (_C4 + r * (_C5 + r * _C6)))))
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@step
def add_scaled(target: Array, factor: float, source: Array) -> None:
    """Add ``factor * source`` to ``target``."""
    for j in range(len(target)):
        target[j] += factor * source[j]


@step
def set_scaled(target: Array, factor: float, source: Array) -> None:
    """Set ``target`` to ``factor * source``."""
    for j in range(len(target)):
        target[j] = factor * source[j]


@step
def linear_predictor(eta: Array, x: Array, levels: Array, fixed: Array, groups: Array) -> None:
    """Set one row's ``eta`` from its covariates (the first is 1) and its group levels."""
    for j in range(len(eta)):
        total = 0.0
        for c in range(len(x)):
            total += x[c] * fixed[c, j]
        for g in range(len(levels)):
            total += groups[levels[g], j]
        eta[j] = total


@step
def pull_back_predictor(
    d_eta: Array, x: Array, levels: Array, d_fixed: Array, d_groups: Array
) -> None:
    """Add one row's gradient with respect to ``eta`` to those of its coefficients."""
    for j in range(len(d_eta)):
        for c in range(len(x)):
            d_fixed[c, j] += x[c] * d_eta[j]
        for g in range(len(levels)):
            d_groups[levels[g], j] += d_eta[j]


@step
def edges_of(theta: Array, j: int, x_edge: Array, edges: Array) -> None:
    """Set ``theta`` to species ``j``'s edges at one row's edge covariates (the first is 1)."""
    set_scaled(theta, x_edge[0], edges[0, j])
    for c in range(1, len(x_edge)):
        add_scaled(theta, x_edge[c], edges[c, j])
