"""Let the sampler turn the loadings' prior without moving every row's factors.

The likelihood is the same under any rotation of the factors, but the prior is not, because later
factors shrink. Which pattern sits on which factor therefore matters, and to change that a chain
would have to carry all rows around with it, which takes hundreds of draws. So the sampler holds
the factors in a frame of its own, and some extra angles turn that frame into the model's. A
rotation keeps volumes, so the model's variables keep their posterior, whatever the angles' prior.
"""

from collections.abc import Callable

import numpy as np

from ..numerics.compiled import Array, kernel, set_scaled, step

type LogDensity = Callable[[Array], tuple[float, Array]]

#: The sd of the angles' normal prior, in radians.
ANGLE_SD = 1.0
# This many rows stay in the processor's cache between products.
_CHUNK_ROWS = 1024


class Frame:
    """Turns the elements ``start:stop`` of a vector, which are rows of ``n_factors`` each.

    The sampler's vector has an angle for each pair of factors after ``stop``.
    """

    def __init__(self, start: int, stop: int, n_factors: int) -> None:
        self._start, self._stop, self._n_factors = start, stop, n_factors
        self.n_angles = n_factors * (n_factors - 1) // 2

    def to_model(self, x: Array) -> Array:
        """Return the model's vector, given the sampler's."""
        z = np.empty(self._stop)
        _turn(x, self._start, z, self._n_factors)
        return z

    def wrap(self, log_density: LogDensity) -> LogDensity:
        """Return the log density and gradient of the sampler's vector, given the model's."""
        start, z, n_factors = self._start, np.empty(self._stop), self._n_factors

        def evaluate(x: Array) -> tuple[float, Array]:
            rotation = _turn(x, start, z, n_factors)
            logp, d_z = log_density(z)
            log_prior, d_x = _turn_back(x, start, z, d_z, rotation)
            return logp + log_prior, d_x

        return evaluate


@step
def _turn_pair(first: Array, second: Array, cos: float, sin: float) -> None:
    for i in range(len(first)):
        first[i], second[i] = cos * first[i] + sin * second[i], cos * second[i] - sin * first[i]


@kernel
def _turn(x: Array, start: int, z: Array, n: int) -> Array:
    rotation, angle = np.eye(n), len(z)
    for gap in range(1, n):
        for a in range(n - gap):
            _turn_pair(rotation[:, a], rotation[:, a + gap], np.cos(x[angle]), np.sin(x[angle]))
            angle += 1
    set_scaled(z[:start], 1.0, x)
    for first in range(start, len(z), _CHUNK_ROWS * n):
        rows = slice(first, min(first + _CHUNK_ROWS * n, len(z)))
        np.dot(x[rows].reshape(-1, n), rotation, z[rows].reshape(-1, n))
    return rotation


@kernel
def _turn_back(x: Array, start: int, z: Array, d_z: Array, rotation: Array) -> tuple[float, Array]:
    n, stop, d_x = len(rotation), len(z), np.empty(len(x))
    set_scaled(d_x[:start], 1.0, d_z)
    torque, angle, log_prior = np.zeros((n, n)), len(x), 0.0
    for first in range(start, stop, _CHUNK_ROWS * n):
        rows = slice(first, min(first + _CHUNK_ROWS * n, stop))
        d_rows = d_z[rows].reshape(-1, n)
        np.dot(d_rows, rotation.T, d_x[rows].reshape(-1, n))
        torque += d_rows.T @ z[rows].reshape(-1, n)
    for gap in range(n - 1, 0, -1):
        for a in range(n - gap - 1, -1, -1):
            angle, b = angle - 1, a + gap
            log_prior -= 0.5 * (x[angle] / ANGLE_SD) ** 2
            d_x[angle] = torque[a, b] - torque[b, a] - x[angle] / ANGLE_SD**2
            cos, sin = np.cos(x[angle]), np.sin(x[angle])
            _turn_pair(torque[a], torque[b], cos, -sin)
            _turn_pair(torque[:, a], torque[:, b], cos, -sin)
    return log_prior, d_x
