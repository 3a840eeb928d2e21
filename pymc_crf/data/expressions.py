"""Check and evaluate the expressions in a formula, such as ``bs(log(mass), df=4)``.

Expressions also arrive in saved results, so they never reach Python's ``eval``. This module
walks the syntax tree itself and knows only columns, numbers, arithmetic and the functions below.
"""

import ast
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .messages import listing

_OPERATORS: dict[type, Callable[..., np.ndarray]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "I": np.positive,
    **{name: getattr(np, name) for name in ["abs", "sqrt", "exp", "sin", "cos"]},
    **{name: getattr(np, name) for name in ["log", "log2", "log10", "log1p"]},
}
# formulaic's transforms that learn from the data, with our defaults: splines accept new values
# outside the fitted range, and leave out the intercept that the model already has.
_TRANSFORMS: dict[str, dict[str, str]] = {
    "center": {},
    "scale": {},
    "poly": {},
    "bs": {"extrapolation": "extend"},
    "cr": {"constraints": "center"},
    "cc": {"constraints": "center"},
}
FUNCTION_NAMES = [*_FUNCTIONS, *_TRANSFORMS]

type Columns = Mapping[str, np.ndarray]
type Learnt = dict[str, dict[str, Any]]


@functools.lru_cache(maxsize=256)
def parse(text: str) -> tuple[ast.expr, tuple[str, ...]]:
    """Return an expression's tree and the columns that it reads, or refuse it."""
    quoted = re.findall(r"`([^`]*)`", text)
    aliases = {f"_quoted_{i}_": name for i, name in enumerate(quoted)}
    source = re.sub(r"`([^`]*)`", lambda match: f"_quoted_{quoted.index(match[1])}_", text)
    columns: list[str] = []

    def checked(node: ast.expr) -> ast.expr:
        match node:
            case ast.Constant(value=int() | float()):
                return node
            case ast.Name() | ast.Attribute() if _is_dotted_name(node):
                name = ast.unparse(node)  # R's dotted column names are not attribute look-ups
                columns.append(aliases.get(name, name))
                return ast.Name(columns[-1])
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return ast.UnaryOp(op, checked(operand))
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in _OPERATORS:
                return ast.BinOp(checked(a), op, checked(b))  # type: ignore[arg-type]
            case ast.Call(function, [argument, *settings], keywords):
                name = ast.unparse(function).removeprefix("np.")
                public = all(word.arg and not word.arg.startswith("_") for word in keywords)
                if (name in _TRANSFORMS and public) or (
                    name in _FUNCTIONS and not settings and not keywords
                ):
                    for setting in [*settings, *(word.value for word in keywords)]:
                        ast.literal_eval(setting)
                    return ast.Call(ast.Name(name), [checked(argument), *settings], keywords)
        raise ValueError(ast.unparse(node))

    try:
        tree = checked(ast.parse(source.strip(), mode="eval").body)
    except (SyntaxError, ValueError) as error:
        raise ValueError(
            f"{text!r} is not allowed in a formula. A formula may hold column names (in backticks "
            "if they have spaces), numbers, arithmetic, C(column) and the functions "
            f"{listing(FUNCTION_NAMES, 20, quote=False)}. "
            "Write R's x^2 as x**2, and factor(x) as C(x). "
            "Compute anything else as a column of the table."
        ) from error
    if not columns:
        raise ValueError(f"{text!r} in the formula uses no column.")
    return tree, tuple(dict.fromkeys(columns))


def evaluate(text: str, columns: Columns, learnt: Learnt) -> np.ndarray:
    """Evaluate an expression to rows by columns, NaN wherever a column that it reads has a gap.

    A transform that is not yet in `learnt` learns from the recorded rows and is added to it.
    """
    tree, names = parse(text)
    recorded = ~np.any([np.isnan(columns[name]) for name in names], axis=0)
    with np.errstate(all="ignore"):
        values = _evaluate(tree, {name: columns[name][recorded, None] for name in names}, learnt)
    result = np.full((len(recorded), values.shape[1]), np.nan)
    result[recorded] = values
    return result


def _is_dotted_name(node: ast.expr) -> bool:
    return (
        _is_dotted_name(node.value) if isinstance(node, ast.Attribute) else type(node) is ast.Name
    )


def _evaluate(node: ast.expr, columns: Columns, learnt: Learnt) -> np.ndarray:
    match node:
        case ast.Name(name):
            return columns[name]
        case ast.UnaryOp(op, operand):
            return _OPERATORS[type(op)](_evaluate(operand, columns, learnt))
        case ast.BinOp(a, op, b):
            sides = _evaluate(a, columns, learnt), _evaluate(b, columns, learnt)
            return _OPERATORS[type(op)](*sides).astype(float)
        case ast.Call(ast.Name(name), [argument, *_]):
            values = _evaluate(argument, columns, learnt)
            if name in _FUNCTIONS:
                return _FUNCTIONS[name](values)
            return _transform(name, node, values, learnt)
    return np.full((1, 1), float(ast.literal_eval(node)))


def _transform(name: str, call: ast.Call, values: np.ndarray, learnt: Learnt) -> np.ndarray:
    """Apply one of formulaic's transforms to the finite values, keeping its state as plain JSON."""
    from formulaic.transforms import TRANSFORMS

    text = ast.unparse(call)
    if values.shape[1] != 1:
        raise ValueError(f"In {text!r}, {name} takes a single column.")
    settings = [ast.literal_eval(setting) for setting in call.args[1:]]
    keywords = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    state = {
        key: np.array(value) if isinstance(value, list) else value
        for key, value in learnt.get(text, {}).items()
    }
    finite = np.isfinite(values[:, 0])
    inputs = values[finite, 0] if finite.any() else np.zeros(1)  # to find the number of columns
    transform: Any = TRANSFORMS[name]
    try:
        basis = transform(inputs, *settings, _state=state, **_TRANSFORMS[name] | keywords)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{text!r} in the formula failed: {error}") from error
    learnt.setdefault(text, {key: _plain(value) for key, value in state.items()})
    basis = np.column_stack(list(basis.values()) if isinstance(basis, dict) else [basis])
    result = np.full((len(values), basis.shape[1]), np.nan)
    result[finite] = basis[: finite.sum()]
    return result


def _plain(value: Any) -> Any:
    if isinstance(value, dict):  # poly keys its coefficients by degree
        value = [value[degree] for degree in sorted(value)]
    return np.asarray(value).tolist()
