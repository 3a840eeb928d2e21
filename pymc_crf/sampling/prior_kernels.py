"""Compiled evaluation of a model's description, from unconstrained variables to coefficients.

Elements that share a law and parents form a run: a row of ``runs`` holds its start, its stop, its
law, the positions of the values that give its location and scale (-1 for none), the power of the
latter, and whether it is centred. ``constants`` holds each element's loc, scale and information.
A row of ``products`` holds where a product and its two factors start, then its numbers of rows and
columns, and the length of its sums.
"""

import numpy as np

from ..model.terms import STUDENT_DF, Law
from ..numerics.compiled import Array, kernel, step

_STUDENT, _LAPLACE, _LOG_NORMAL, _HALF_NORMAL, _BETA = (
    int(law) for law in (Law.STUDENT, Law.LAPLACE, Law.LOG_NORMAL, Law.HALF_NORMAL, Law.BETA)
)

#: A Student variable is sampled as ``u``, where it equals ``u + TAIL_CUBIC * u**3``. That draws its
#: tails in, so that a chain comes back from them in a few steps.
TAIL_CUBIC = 1 / 30
_STUDENT_POWER = int(STUDENT_DF + 1) // 2


@step
def _parents(run: Array, values: Array) -> tuple[float, float]:
    shift = values[run[3]] if run[3] >= 0 else 0.0
    factor = values[run[4]] if run[4] >= 0 else 1.0
    return shift, factor if run[5] > 0 else 1.0 / factor


@step
def _sum_of_logs(factors: Array) -> float:
    # One log serves eight factors.
    total = 0.0
    for start in range(0, len(factors), 8):
        product = 1.0
        for i in range(start, min(start + 8, len(factors))):
            product *= factors[i]
        total += np.log(product)
    return total


@kernel
def constrain(
    x: Array,
    runs: Array,
    constants: Array,
    products: Array,
    cells: Array,
    weights: Array,
    values: Array,
    coefs: Array,
) -> None:
    """Fill ``values`` with the priors' values at ``x``, and ``coefs`` with a sparse map of them.

    The map's rows and columns are the two rows of ``cells``.
    """
    for r in range(len(runs)):
        run = runs[r]
        here, law = slice(run[0], run[1]), run[2]
        raw, value = x[here], values[here]
        loc, scale, information = constants[0, here], constants[1, here], constants[2, here]
        shift, factor = _parents(run, values)
        if law > _LAPLACE:
            for i in range(len(raw)):
                value[i] = np.exp(raw[i])
                if law >= _BETA:
                    share = 1.0 / (1.0 + 1.0 / value[i])
                    value[i] = share if law == _BETA else loc[i] + (scale[i] - loc[i]) * share
        elif run[6]:
            for i in range(len(raw)):
                value[i] = raw[i]
        else:
            cubic = TAIL_CUBIC if law == _STUDENT else 0.0
            for i in range(len(raw)):
                s, plain = scale[i] * factor, raw[i] + cubic * raw[i] ** 3
                value[i] = loc[i] + shift + plain * s / np.sqrt(1.0 + information[i] * s * s)
    for p in range(len(products)):
        out, left, right, n_rows, n_columns, n = products[p]
        for a in range(n_rows):
            for j in range(n_columns):
                total = 0.0
                for k in range(n):
                    total += values[left + a * n + k] * values[right + j * n + k]
                values[out + a * n_columns + j] = total
    for i in range(len(coefs)):
        coefs[i] = 0.0
    for n in range(len(weights)):
        coefs[cells[0, n]] += weights[n] * values[cells[1, n]]


@step
def _location_scale(
    law: int,
    centred: bool,
    shift: float,
    factor: float,
    raw: Array,
    loc: Array,
    scale: Array,
    information: Array,
    grad: Array,
    work: Array,
) -> tuple[float, float, float]:
    # The raw variable is `offset + width * e` and the value `location + s * e`, with e standard.
    # Turns grad from the value's into the raw variable's. Returns the log density, and its
    # gradients for the shift and for the log of the factor.
    logp = d_shift = d_log_factor = 0.0
    cubic = TAIL_CUBIC if law == _STUDENT and not centred else 0.0
    for i in range(len(raw)):
        s = scale[i] * factor
        known = information[i] * s * s
        width = s if centred else np.sqrt(1.0 + known)
        e = (raw[i] - loc[i] - shift if centred else raw[i] + cubic * raw[i] ** 3) / width
        stretch = 1.0 + 3.0 * cubic * raw[i] ** 2
        if law == _STUDENT:
            base = 1.0 + e * e / STUDENT_DF
            slope = -(STUDENT_DF + 1.0) / STUDENT_DF * e / base
            work[i] = width * base**_STUDENT_POWER / stretch
        else:
            slope = -e if law != _LAPLACE else (1.0 if e < 0 else -1.0)
            logp += slope * e * (1.0 if law == _LAPLACE else 0.5)
            work[i] = width
        d_e = grad[i] * s + slope
        elasticity = 1.0 if centred else known / (1.0 + known)
        d_shift += -slope / width if centred else grad[i]
        d_log_factor += grad[i] * s * e - elasticity * (d_e * e + 1.0)
        grad[i] = d_e * stretch / width + 6.0 * cubic * raw[i] / stretch
    return logp - _sum_of_logs(work), d_shift, d_log_factor


@step
def _transformed(
    law: int, raw: float, value: float, a: float, b: float, d_value: float
) -> tuple[float, float]:
    # The log density of a log or log-odds variable, Jacobian included, and its gradient.
    if law == _LOG_NORMAL:
        return -0.5 * ((raw - a) / b) ** 2, d_value * value - (raw - a) / b**2
    if law == _HALF_NORMAL:
        return raw - 0.5 * (value / b) ** 2, d_value * value + 1.0 - (value / b) ** 2
    p, q = 1.0 / (1.0 + np.exp(-raw)), 1.0 / (1.0 + np.exp(raw))
    if law == _BETA:
        return a * np.log(p) + b * np.log(q), d_value * p * q + a * q - b * p
    return np.log(p * q) - 0.5 * value**2, (d_value - value) * (b - a) * p * q + q - p


@kernel
def pull_back(
    x: Array,
    runs: Array,
    constants: Array,
    products: Array,
    cells: Array,
    weights: Array,
    values: Array,
    d_coefs: Array,
) -> tuple[float, Array]:
    """Return the log prior, up to a constant, and the gradient at ``x``; then clear ``d_coefs``.

    The gradient includes the likelihood's, which is ``d_coefs``.
    """
    grad, work = np.zeros(len(values)), np.empty(len(values))
    for n in range(len(weights)):
        grad[cells[1, n]] += weights[n] * d_coefs[cells[0, n]]
    for i in range(len(d_coefs)):
        d_coefs[i] = 0.0
    for p in range(len(products)):
        out, left, right, n_rows, n_columns, n = products[p]
        for a in range(n_rows):
            for j in range(n_columns):
                d_product = grad[out + a * n_columns + j]
                for k in range(n):
                    grad[left + a * n + k] += d_product * values[right + j * n + k]
                    grad[right + j * n + k] += d_product * values[left + a * n + k]
    logp = 0.0
    for r in range(len(runs) - 1, -1, -1):
        run = runs[r]
        here, law = slice(run[0], run[1]), run[2]
        if law > _LAPLACE:
            for i in range(run[0], run[1]):
                term, grad[i] = _transformed(
                    law, x[i], values[i], constants[0, i], constants[1, i], grad[i]
                )
                logp += term
            continue
        shift, factor = _parents(run, values)
        term, d_shift, d_log_factor = _location_scale(
            law, run[6] > 0, shift, factor, x[here],
            constants[0, here], constants[1, here], constants[2, here], grad[here], work[here],
        )  # fmt: skip
        logp += term
        if run[3] >= 0:
            grad[run[3]] += d_shift
        if run[4] >= 0:
            grad[run[4]] += d_log_factor * run[5] / values[run[4]]
    return logp, grad[: len(x)]
