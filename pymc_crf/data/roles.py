"""Which columns a set of Community's options name, for code that prepares a table for it."""

from collections.abc import Container, Mapping
from typing import Any

from .columns import as_names
from .formula import columns_of, parse_terms
from .observation import source_columns

FORMULA_OPTIONS = ("covariates", "edge_covariates", "count_covariates")


def explanatory_columns(
    options: Mapping[str, Any], columns: Container[str]
) -> tuple[list[str], list[str]]:
    """Return the columns known to hold labels, and the other covariates, trials and offsets."""
    terms = [
        term for option in FORMULA_OPTIONS for term in parse_terms(options.get(option), columns)
    ]
    labels = [factor.text for term in terms for factor in term if factor.kind == "category"]
    for option in ("groups", "count_groups", "categorical"):
        labels += as_names(options.get(option))
    others = columns_of(terms) + source_columns(options.get("trials"))
    others += source_columns(options.get("offset"))
    return labels, [name for name in others if name not in labels]
