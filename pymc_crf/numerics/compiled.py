"""What the compiled kernels share: numba's options and a few row-level steps."""

from collections.abc import Callable
from math import factorial
from typing import Any

import numba
import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from .lanes import BYTES, FAST_MATH, split_power

type Array = NDArray

_OPTIONS = {"fastmath": set(FAST_MATH), "error_model": "numpy"}

#: For functions that Python calls. They release the GIL, so chains run on threads.
kernel = numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
#: For functions that kernels call, and that allocate.
inner = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
#: For other functions that kernels call. They allocate nothing, so they skip reference counting.
step = numba.njit(
    no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, forceinline=True, **_OPTIONS
)

f32 = np.float32


def exp(x: Any) -> Any:
    """Return ``exp(x)`` in a kernel, for a float or a vector.

    Single precision and vectors get a form that vectorises, which libm's does not. It holds its
    argument within ±80, or ±700 in double precision.
    """
    raise NotImplementedError("exp exists in compiled code only.")


@overload(exp, strict=False, jit_options={"forceinline": True, **_OPTIONS})
def _exp(x: Any) -> Callable:
    if x == numba.float64:
        return lambda x: np.exp(x)
    single = getattr(x, "dtype", x) == numba.float32
    real, limit, degree = (f32, 80, 6) if single else (np.float64, 700, 12)
    low, high, log2_e, ln_2 = (real(n) for n in (-limit, limit, 1 / np.log(2), np.log(2)))
    # Even and odd powers are summed apart, so that neither waits for the other.
    top, second, *rest = (real(1 / factorial(n)) for n in range(degree, -1, -1))
    terms, last = tuple(zip(rest[:-1:2], rest[1::2], strict=True)), rest[-1]

    def by_series(x: Any) -> Any:
        held = min(max(x, low), high)
        whole, power = split_power(held * log2_e)
        r, even, odd = held - whole * ln_2, top, second
        for of_even, of_odd in terms:
            even, odd = even * (r * r) + of_even, odd * (r * r) + of_odd
        return ((even * r + odd) * r + last) * power

    return by_series


@inner
def aligned_zeros(n_rows: int, n_columns: int, dtype: Any) -> Array:
    """Return a matrix whose rows, if they fill whole vectors, start on cache lines."""
    memory = np.zeros(n_rows * n_columns + BYTES, dtype)
    start = np.intp(-memory.ctypes.data % BYTES) // memory.itemsize
    return memory[start : start + n_rows * n_columns].reshape(n_rows, n_columns)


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
def add_levels(field: Array, levels: Array, groups: Array) -> None:
    """Add a row's group effects to its log odds."""
    for g in range(len(levels)):
        add_scaled(field, 1.0, groups[levels[g]])


@step
def pull_back_levels(score: Array, levels: Array, d_groups: Array) -> None:
    """Add a row's gradient for its log odds to that of its groups."""
    for g in range(len(levels)):
        add_scaled(d_groups[levels[g]], 1.0, score)


@step
def linear_predictor(eta: Array, x: Array, levels: Array, fixed: Array, groups: Array) -> None:
    """Set one row's ``eta`` from its covariates (the first is 1) and its group levels."""
    set_scaled(eta, 1.0, fixed[0])
    for c in range(1, len(x)):
        add_scaled(eta, x[c], fixed[c])
    add_levels(eta, levels, groups)


@step
def pull_back_predictor(
    d_eta: Array, x: Array, levels: Array, d_fixed: Array, d_groups: Array
) -> None:
    """Add one row's gradient with respect to ``eta`` to those of its coefficients."""
    for c in range(len(x)):
        add_scaled(d_fixed[c], x[c], d_eta)
    pull_back_levels(d_eta, levels, d_groups)


@step
def edges_of(theta: Array, j: int, x_edge: Array, edges: Array) -> None:
    """Set ``theta`` to species ``j``'s edges at one row's edge covariates (the first is 1)."""
    set_scaled(theta, x_edge[0], edges[0, j])
    for c in range(1, len(x_edge)):
        add_scaled(theta, x_edge[c], edges[c, j])
