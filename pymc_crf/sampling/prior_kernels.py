"""Compiled evaluation of a model's description, from unconstrained variables to coefficients.

Elements that share a law and parents form a run: a row of ``runs`` holds its start, its stop, its
law, the positions of the values that give its location and scale (-1 for none), the power of the
latter, whether it is centred, and the position of the product that it stands beside (or -1).
``constants`` holds each element's loc, scale and information, a zero, and the cubic term of its
stretch. A row of ``products`` holds where a product and its two factors start, then its numbers of
rows and columns, and the length of its sums.
"""

import numpy as np

from ..model.terms import STUDENT_DF, Law
from ..numerics.compiled import Array, add_scaled, kernel, set_scaled, step
from .sparse_map import add_product, add_transposed

_STANDARD, _STUDENT, _LAPLACE, _LOG_NORMAL, _HALF_NORMAL, _BETA = (
    int(law)
    for law in (Law.STANDARD, Law.STUDENT, Law.LAPLACE, Law.LOG_NORMAL, Law.HALF_NORMAL, Law.BETA)
)

_STUDENT_POWER = int(STUDENT_DF + 1) // 2


@step
def _parents(run: Array, values: Array) -> tuple[float, float]:
    shift = values[run[3]] if run[3] >= 0 else 0.0
    factor = values[run[4]] if run[4] >= 0 else 1.0
    return shift, factor if run[5] > 0 else 1.0 / factor


@step
def _sum_of_logs(factors: Array) -> float:
    # One log serves eight factors, which lie far apart so that the products vectorise.
    n, total = len(factors) // 8, 0.0
    for part in range(1, 8):
        others = factors[part * n :]
        for i in range(n):
            factors[i] *= others[i]
    for i in range(n):
        total += np.log(factors[i])
    product = 1.0
    for i in range(8 * n, len(factors)):
        product *= factors[i]
    return total + np.log(product)


@step
def _elements(run: Array, constants: Array, values: Array) -> tuple[Array, Array, Array, Array]:
    here, beside = slice(run[0], run[1]), values[run[7] :] if run[7] >= 0 else constants[3]
    return constants[0, here], constants[1, here], constants[2, here], beside


@step
def _place(run: Array, x: Array, constants: Array, values: Array, gains: Array) -> None:
    # The data see `location + beside + s * e`, with e standard. The raw variable stands for that
    # sum as far as the data dominate, which is their share of the precision, `1 - gain**2`.
    here, law = slice(run[0], run[1]), run[2]
    raw, value, gain = x[here], values[here], gains[here]
    loc, scale, information, beside = _elements(run, constants, values)
    shift, factor = _parents(run, values)
    if law > _LAPLACE:
        for i in range(len(raw)):
            value[i] = np.exp(raw[i])
            if law >= _BETA:
                share = 1.0 / (1.0 + 1.0 / value[i])
                value[i] = share if law == _BETA else loc[i] + (scale[i] - loc[i]) * share
    elif law == _STANDARD:
        set_scaled(value, 1.0, raw)
    elif run[6]:
        for i in range(len(raw)):
            value[i], gain[i] = raw[i] - beside[i], 1.0 / (scale[i] * factor)
    else:
        cubic = constants[4, run[0]]
        for i in range(len(raw)):
            gain[i] = 1.0 / np.sqrt(1.0 + information[i] * (scale[i] * factor) ** 2)
        for i in range(len(raw)):
            s, y, location = scale[i] * factor, raw[i] + cubic * raw[i] ** 3, loc[i] + shift
            value[i] = location + s * gain[i] * y - (1.0 - gain[i] ** 2) * (location + beside[i])


@kernel
def constrain(
    x: Array,
    runs: Array,
    constants: Array,
    products: Array,
    stretches: Array,
    weights: Array,
    values: Array,
    gains: Array,
    coefs: Array,
) -> None:
    """Fill ``values`` with the priors' values at ``x``, and ``coefs`` with a sparse map of them.

    `sparse_map` describes ``stretches`` and ``weights``. ``gains`` is kept for `pull_back`.
    """
    for late in range(2):
        for p in range(late * len(products)):
            out, left, right, n_rows, n_columns, n = products[p]
            for a in range(n_rows):
                for j in range(n_columns):
                    first, second, total = values[left + a * n :], values[right + j * n :], 0.0
                    for k in range(n):
                        total += first[k] * second[k]
                    values[out + a * n_columns + j] = total
        for r in range(len(runs)):
            if (runs[r, 7] >= 0) == late:
                _place(runs[r], x, constants, values, gains)
    for i in range(len(coefs)):
        coefs[i] = 0.0
    add_product(stretches, weights, values, coefs)


@step
def _location_scale(
    run: Array, x: Array, constants: Array, values: Array, gains: Array, grads: Array, work: Array
) -> float:
    # Returns the log density, turns the run's gradient from the value's into the raw variable's,
    # and adds to those of its parents. Uses up the gains.
    here, law, centred = slice(run[0], run[1]), run[2], run[6] > 0
    raw, value, gain, grad = x[here], values[here], gains[here], grads[here]
    loc, scale, _, beside = _elements(run, constants, values)
    shift, factor = _parents(run, values)
    logp = d_shift = d_log_factor = 0.0
    cubic = constants[4, run[0]]
    for i in range(len(raw)):
        work[i] = 1.0 / (scale[i] * factor)
    for i in range(len(raw)):
        s, location = scale[i] * factor, loc[i] + shift
        e, stretch = (value[i] - location) * work[i], 1.0 + 3.0 * cubic * raw[i] ** 2
        base = 1.0 + e * e * (1.0 / STUDENT_DF) if law == _STUDENT else 1.0
        over_both, by_raw = 1.0 / (base * stretch), gain[i] * stretch
        over_base = over_both * stretch
        if law == _STUDENT:
            slope = -(STUDENT_DF + 1.0) / STUDENT_DF * e * over_base
        else:
            slope = -e if law != _LAPLACE else (1.0 if e < 0 else -1.0)
            logp += slope * e * (1.0 if law == _LAPLACE else 0.5)
        # The data's share of the precision, which says how far the run is centred.
        share = 1.0 if centred else 1.0 - gain[i] ** 2
        d_e = grad[i] * s + slope
        work[i] = -d_e * share * work[i]
        d_shift += grad[i] + work[i]
        d_log_factor += grad[i] * s * e - share * (d_e * e + 1.0)
        d_log_factor += work[i] * (1.0 - share) * (location + beside[i])
        grad[i] = d_e * by_raw + 6.0 * cubic * raw[i] * over_both * base
        gain[i] = by_raw * over_base**_STUDENT_POWER
    if run[3] >= 0:
        grads[run[3]] += d_shift
    if run[4] >= 0:
        grads[run[4]] += d_log_factor * run[5] / values[run[4]]
    if run[7] >= 0:
        add_scaled(grads[run[7] :][: len(raw)], 1.0, work)
    return logp + _sum_of_logs(gain)


@step
def _standard_normal(raw: Array, grad: Array) -> float:
    logp = 0.0
    for i in range(len(raw)):
        logp -= 0.5 * raw[i] ** 2
        grad[i] -= raw[i]
    return logp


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
    stretches: Array,
    weights: Array,
    values: Array,
    gains: Array,
    d_coefs: Array,
    grad: Array,
    work: Array,
) -> float:
    """Return the log prior, up to a constant, and set ``grad`` to the gradient at ``x``.

    The gradient includes the likelihood's, ``d_coefs``, which is then cleared.
    """
    for i in range(len(grad)):
        grad[i] = 0.0
    add_transposed(stretches, weights, d_coefs, grad)
    for i in range(len(d_coefs)):
        d_coefs[i] = 0.0
    logp = 0.0
    for late in range(1, -1, -1):
        for r in range(len(runs) - 1, -1, -1):
            run = runs[r]
            if (run[7] >= 0) != late:
                continue
            if run[2] == _STANDARD:
                logp += _standard_normal(x[run[0] : run[1]], grad[run[0] : run[1]])
                continue
            if run[2] <= _LAPLACE:
                logp += _location_scale(run, x, constants, values, gains, grad, work)
                continue
            for i in range(run[0], run[1]):
                term, grad[i] = _transformed(
                    run[2], x[i], values[i], constants[0, i], constants[1, i], grad[i]
                )
                logp += term
        for p in range(late * len(products)):
            _pull_back_product(products[p], values, grad)
    return logp


@step
def _pull_back_product(product: Array, values: Array, grad: Array) -> None:
    out, left, right, n_rows, n_columns, n = product
    for a in range(n_rows):
        first, d_first = values[left + a * n :], grad[left + a * n :]
        for j in range(n_columns):
            second, d_second = values[right + j * n :], grad[right + j * n :]
            d_product = grad[out + a * n_columns + j]
            for k in range(n):
                d_first[k] += d_product * second[k]
                d_second[k] += d_product * first[k]
