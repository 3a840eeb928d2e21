"""A likelihood as a PyTensor operator, which every backend calls back into."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op, Variable
from pytensor.link.numba.dispatch.basic import generate_fallback_impl, numba_funcify

from ..numerics.compiled import Array
from ..numerics.likelihoods import Likelihood
from .terms import Layout

#: How a gap is written in the observed value of a variable whose gaps are summed out.
GAP = -1


@dataclass(frozen=True, eq=False)
class Table:
    """A likelihood, the layout of its coefficients, and the records that it was built on."""

    likelihood: Likelihood
    layout: Layout
    records: Array

    def logp(self, flat: Array, records: Array) -> Array:
        """Return each row's log-likelihood."""
        if not np.array_equal(records, self.records):
            raise ValueError(
                "This model scores only its own table. Call build_model on the new one."
            )
        with np.errstate(all="ignore"):
            return self.likelihood.mix(self.layout.views(np.array(flat, float)))[0]

    def gradient(self, flat: Array, weight: Array) -> Array:
        """Return the gradient of ``weight @ logp``."""
        gradient, coefs = np.zeros(len(flat)), self.layout.views(np.array(flat, float))
        with np.errstate(all="ignore"):
            self.likelihood(coefs, self.layout.views(gradient), np.asarray(weight))
        return gradient


class _TableOp(Op):
    __props__ = ("table",)

    def __init__(self, table: Table, function: Callable[[Array, Array], Array], size: int) -> None:
        self.table, self.function, self.size = table, function, size

    def make_node(self, flat: Variable, other: Variable) -> Apply:
        inputs = [pt.as_tensor(flat), pt.as_tensor(other)]
        return Apply(self, inputs, [pt.tensor(dtype="float64", shape=(self.size,))])

    def perform(self, node: Apply, inputs: Sequence[Array], outputs: list[list[Any]]) -> None:
        outputs[0][0] = self.function(*inputs)


class RowLogp(_TableOp):
    """Maps the flat coefficients and the records to each row's log-likelihood."""

    def __init__(self, table: Table) -> None:
        super().__init__(table, table.logp, len(table.records))

    def pullback(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        cotangents: Sequence[Variable],
    ) -> list[Variable]:
        """Return the gradient for the coefficients; the records have none."""
        return [_RowLogpGradient(self.table)(inputs[0], cotangents[0]), disconnected_type()]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """Say which inputs the output can be differentiated by."""
        return [[True], [False]]


class _RowLogpGradient(_TableOp):
    def __init__(self, table: Table) -> None:
        super().__init__(table, table.gradient, table.layout.size)


@numba_funcify.register(_TableOp)
def _to_numba(op: _TableOp, node: Apply, **kwargs: Any) -> Callable:
    with warnings.catch_warnings():  # the callback is compiled already, so object mode costs little
        warnings.filterwarnings("ignore", "Numba will use object mode")
        return generate_fallback_impl(op, node)


def _to_jax(op: _TableOp, **kwargs: Any) -> Callable:
    import jax
    from jax.experimental.buffer_callback import buffer_callback

    def callback(function: Callable, size: int, *inputs: Any) -> Any:
        result = jax.ShapeDtypeStruct((size,), np.float64)

        def fill(_: Any, out: Any, *buffers: Any) -> None:
            np.asarray(out)[:] = function(*map(np.asarray, buffers))

        # On a CPU, working on JAX's own buffers spares copies that cost more than a small model.
        return jax.lax.platform_dependent(
            *inputs,
            cpu=buffer_callback(fill, result, vmap_method="sequential"),
            default=partial(jax.pure_callback, function, result, vmap_method="sequential"),
        )

    @jax.custom_vjp
    def value(flat: Any, other: Any) -> Any:
        return callback(op.function, op.size, flat, other)

    if isinstance(op, RowLogp):
        value.defvjp(
            lambda flat, records: (value(flat, records), flat),
            lambda flat, weight: (callback(op.table.gradient, len(flat), flat, weight), None),
        )
    return value


if find_spec("jax"):
    from pytensor.link.jax.dispatch import jax_funcify

    jax_funcify.register(_TableOp)(_to_jax)
