"""Show a Community as text and as notebook HTML."""

from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .groups import Grouping
from .messages import counted, listing

if TYPE_CHECKING:
    from .community import Community

_MOST_SPECIES = 20


def as_text(data: "Community") -> str:
    """Summarise a community for a terminal."""
    lines = [_title(data), _species_table(data).to_string(), *_facts(data)]
    return "\n".join(lines + [f"Note: {note}" for note in data.notes])


def as_html(data: "Community") -> str:
    """Summarise a community for a notebook. Every name is escaped, and hidden from MathJax."""
    facts = "".join(f"<div>{escape(fact)}</div>" for fact in _facts(data))
    notes = "".join(f"<li>{escape(note)}</li>" for note in data.notes)
    body = (
        f"<strong>{escape(_title(data))}</strong>{_species_table(data).to_html(border=0)}"
        f"{facts}{f'<ul>{notes}</ul>' if notes else ''}"
    )
    # JupyterLab's typesetter ignores the classes, but pairs no delimiters across elements.
    body = body.replace("$", "<span>$</span>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _title(data: "Community") -> str:
    family = "" if data.family == "bernoulli" else f" ({data.family})"
    gaps = counted(np.isnan(data.y).sum(), "gap")
    return f"Community of {counted(len(data), 'row')} × {len(data.species)} species{family}, {gaps}"


def _species_table(data: "Community") -> pd.DataFrame:
    y = data.y[:, :_MOST_SPECIES]
    recorded, present = (~np.isnan(y)).sum(axis=0), (y > 0).sum(axis=0)

    def per_record(totals: np.ndarray, style: str) -> list[str]:
        return [format(t / n, style) if n else "–" for t, n in zip(totals, recorded, strict=True)]

    table = {
        "recorded": recorded,
        "gaps": len(y) - recorded,
        "present": present,
        "prevalence": per_record(present, ".1%"),
    }
    if data.family != "bernoulli":
        table["mean count"] = per_record(np.nansum(y, axis=0), ".3g")
    return pd.DataFrame(table, index=data.species[:_MOST_SPECIES])


def _facts(data: "Community") -> list[str]:
    def sizes(groupings: list[Grouping]) -> list[str]:
        return [f"{g.column} ({counted(len(g.levels), 'level')})" for g in groupings]

    # Said outright, because transforms and categories are not edge covariates by default.
    edges = data.edge_covariate_names or (["none"] if data.covariate_names else [])
    gaps = data.frame[data.numeric_columns].isna().sum()
    facts = {
        "Other species": data.species[_MOST_SPECIES:],
        "Covariates": data.covariate_names,
        "Reference levels": [f"{name} = {levels[0]}" for name, levels in data.levels.items()],
        "Covariate gaps": [f"{name} ({number:,})" for name, number in gaps.items() if number],
        "Edge covariates": edges if len(data.species) > 1 else [],
        "Groups": sizes(data.groupings),
        "Count covariates": data.count_covariate_names,
        "Count groups": sizes(data.count_groupings),
    }
    for title, rows in [("Sensitivity", data.sensitivity), ("Specificity", data.specificity)]:
        if rows is not None:
            facts[title] = [
                f"{name} {a:g}" if np.isnan(b) else f"{name} Beta({a:g}, {b:g})"
                for name, (a, b) in zip(data.species, rows, strict=True)
            ]
    return [f"{title}: {listing(items, quote=False)}" for title, items in facts.items() if items]
