"""A numba type for 64 bytes of floats that are worked on at once.

Loops over species are short, and a compiler that vectorises them by itself spends most of their
time on checks and leftovers. `lanes` views a padded array as whole vectors instead. They take the
arithmetic of a float and mix with floats, so one function can serve both. LLVM maps them to
whatever vector width the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

BYTES = 64
#: How many single and double precision floats a vector holds.
SINGLES, DOUBLES = BYTES // 4, BYTES // 8

#: Sums may be reordered, which lets them use SIMD. Infinities keep their meaning, because a log
#: weight of minus infinity is how a cell says "impossible".
FAST_MATH = ("reassoc", "contract", "arcp", "nsz")
_REAL = (types.Float, types.Integer)

type Typed = tuple[Any, Callable] | None


class Lanes(types.Type):
    """A vector of ``dtype``. A number converts to one by filling every lane."""

    def __init__(self, dtype: types.Float) -> None:
        self.dtype, self.count = dtype, 8 * BYTES // dtype.bitwidth
        super().__init__(f"lanes_{dtype}")

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        """Accept numbers."""
        return Conversion.safe if isinstance(other, _REAL) else None

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        """Let a variable start as a number and go on as a vector."""
        return self if isinstance(other, _REAL) else None


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


@lower_cast(types.Float, Lanes)
@lower_cast(types.Integer, Lanes)
def _spread(context: Any, builder: Any, source: types.Type, kind: Lanes, value: Any) -> Any:
    empty, first = context.get_value_type(kind)(ir.Undefined), ir.IntType(32)(0)
    one = builder.insert_element(empty, context.cast(builder, value, source, kind.dtype), first)
    return builder.shuffle_vector(one, empty, ir.VectorType(first.type, kind.count)(None))


@intrinsic
def lanes(typing: Any, array: types.Array) -> Typed:
    """View a C-contiguous array, whose last axis fills whole vectors, as an array of them."""
    if array.layout != "C":
        return None
    kind = Lanes(array.dtype)
    viewed = types.Array(kind, array.ndim, "C", aligned=False)

    def generate(context: Any, builder: Any, _: Any, args: list) -> Any:
        old = context.make_array(array)(context, builder, args[0])
        new = context.make_array(viewed)(context, builder)
        *shape, last = cgutils.unpack_tuple(builder, old.shape)
        size = last.type(BYTES)
        context.populate_array(
            new,
            data=builder.bitcast(old.data, new.data.type),
            shape=[*shape, builder.udiv(last, last.type(kind.count))],
            strides=[*cgutils.unpack_tuple(builder, old.strides)[:-1], size],
            itemsize=size,
            meminfo=old.meminfo,
        )
        if context.enable_nrt:
            context.nrt.incref(builder, array, args[0])
        return new._getvalue()

    return viewed(array), generate


def _define(symbols: tuple[Callable, ...], emit: Callable[[Any, Any, Any], Any]) -> None:
    def typer(a: types.Type, b: types.Type) -> Any:
        kind = a if isinstance(a, Lanes) else b
        if isinstance(kind, Lanes) and all(t == kind or isinstance(t, _REAL) for t in (a, b)):
            return kind(kind, kind)
        return None

    for symbol in symbols:
        type_callable(symbol)(lambda context: typer)
        lower_builtin(symbol, Lanes, Lanes)(lambda context, code, _, args: emit(code, *args))


_define((operator.add, operator.iadd), lambda code, a, b: code.fadd(a, b, flags=FAST_MATH))
_define((operator.sub, operator.isub), lambda code, a, b: code.fsub(a, b, flags=FAST_MATH))
_define((operator.mul, operator.imul), lambda code, a, b: code.fmul(a, b, flags=FAST_MATH))
_define((operator.truediv, operator.itruediv), lambda code, a, b: code.fdiv(a, b, flags=FAST_MATH))
_define((max,), lambda code, a, b: code.select(code.fcmp_ordered("<", a, b), b, a))
_define((min,), lambda code, a, b: code.select(code.fcmp_ordered(">", a, b), b, a))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call one of LLVM's own functions, which are named after the type of their last argument."""
    kind = args[-1].type
    element = getattr(kind, "element", kind)
    suffix = element.intrinsic_name if kind is element else f"v{kind.count}{element.intrinsic_name}"
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, args, fastmath=FAST_MATH)


def _reduce(builder: Any, name: str, start: float, vector: Any) -> Any:
    element = vector.type.element
    return _call(builder, f"vector.reduce.{name}", element, element(start), vector)


@intrinsic
def lane_sum(typing: Any, vector: Lanes) -> Typed:
    """Return the sum of a vector's lanes."""
    if not isinstance(vector, Lanes):
        return None
    return vector.dtype(vector), lambda _, code, __, args: _reduce(code, "fadd", 0.0, args[0])


@intrinsic
def lane_product(typing: Any, vector: Lanes) -> Typed:
    """Return the product of a single-precision vector's lanes, in double precision."""

    def generate(context: Any, builder: Any, _: Any, args: list) -> Any:
        wide = builder.fpext(args[0], ir.VectorType(ir.DoubleType(), vector.count))
        return _reduce(builder, "fmul", 1.0, wide)

    return types.float64(vector), generate


@intrinsic
def split_power(typing: Any, x: types.Type) -> Typed:
    """Return the whole number nearest to a float or vector, and 2 to the power of that number."""
    bits = getattr(x, "dtype", x).bitwidth
    mantissa, bias = (23, 127) if bits == 32 else (52, 1023)

    def generate(context: Any, builder: Any, signature: Any, args: list) -> Any:
        real, whole = args[0].type, ir.IntType(bits)
        whole = ir.VectorType(whole, x.count) if isinstance(x, Lanes) else whole
        nearest = _call(builder, "rint", real, args[0])
        # Adding this leaves the exponent in the lowest bits.
        shifted = builder.fadd(nearest, real(1.5 * 2**mantissa + bias))
        power = builder.bitcast(builder.shl(builder.bitcast(shifted, whole), whole(mantissa)), real)
        return context.make_tuple(builder, signature.return_type, [nearest, power])

    return types.UniTuple(x, 2)(x), generate
