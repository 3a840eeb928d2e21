"""Turn covariate names or a formula into terms, each a product of factors."""

import re
from collections.abc import Container, Iterable
from typing import Any, Literal, NamedTuple

from . import expressions
from .columns import as_names
from .messages import listing

_CATEGORY = re.compile(r"C\((?:`([^`]*)`|([\w.]+))\)")
_TERM = re.compile(rf"(C|{'|'.join(expressions.FUNCTION_NAMES)})\(.+\)")


class Factor(NamedTuple):
    """A plain column, a column marked by ``C()``, or an expression."""

    text: str
    kind: Literal["column", "category", "expression"] = "column"

    @property
    def columns(self) -> tuple[str, ...]:
        """The table's columns that the factor reads."""
        return expressions.parse(self.text)[1] if self.kind == "expression" else (self.text,)


type Term = tuple[Factor, ...]


def parse_terms(covariates: Any, columns: Container[str]) -> list[Term]:
    """Read names, or a formula. A string that is one of `columns` is a name."""
    if not isinstance(covariates, str) or covariates in columns:
        names = as_names(covariates)
        if terms := [name for name in names if name not in columns and _TERM.fullmatch(name)]:
            raise ValueError(
                f"The table has no column {listing(terms)}. A list holds column names only; "
                f"write a formula as one string, such as {' + '.join(names)!r}."
            )
        return [(Factor(name),) for name in names]
    return _parse_formula(covariates)


def columns_of(terms: Iterable[Term]) -> list[str]:
    """List the columns that the terms read, in order of first use."""
    return list(dict.fromkeys(name for term in terms for part in term for name in part.columns))


def _parse_formula(text: str) -> list[Term]:
    """Let formulaic expand the operators. Nothing is evaluated."""
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError

    try:
        formula = Formula(text)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(
            f"{text!r} is neither a column of the table nor a formula. "
            f"{str(error).splitlines()[0]} Put backticks around a name with spaces, and name "
            "random effects in groups=."
        ) from error
    if not isinstance(formula, SimpleFormula):
        raise ValueError(
            f"The formula {text!r} must be a right-hand side only, such as 'mass + sex'. "
            "Name the responses in species= and random effects in groups=."
        )
    if not any(str(term) == "1" for term in formula):
        raise ValueError(f"Every species has an intercept; the formula {text!r} can't remove it.")
    return [tuple(map(_factor, term.factors)) for term in formula if str(term) != "1"]


def _factor(factor: Any) -> Factor:
    if factor.eval_method.value == "lookup":
        return Factor(factor.expr)
    if marked := _CATEGORY.fullmatch(factor.expr):
        return Factor(marked[1] or marked[2], "category")
    expressions.parse(factor.expr)
    return Factor(factor.expr, "expression")
