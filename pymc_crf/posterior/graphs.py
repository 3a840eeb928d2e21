"""The network as a graph, and each species' place in it."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
import xarray as xr
from scipy.linalg import eigh

from ..numerics.compiled import Array
from .associations import edge_design, edges_at, square, with_pairs
from .choices import require_one_point
from .edges import BASELINE, NEGLIGIBLE, check_negligible, edge_table
from .fitted import Fitted
from .intervals import Interval
from .strata import share
from .summaries import band

_MEASURES = ["strength", "expected influence", "degree", "eigenvector"]


def to_networkx(
    idata: xr.DataTree,
    at: Mapping[str, Any] | None = None,
    *,
    all_edges: bool = False,
    **options: Any,
) -> nx.Graph:
    """Return the network of direct associations as a NetworkX graph.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    at : mapping, optional
        One value per covariate, in your units, as in `edge_table`.
    all_edges : bool
        Keep every pair, not only those that `edge_table` selects.
    **options
        For `edge_table`, such as ``false_sign_rate``.

    Returns
    -------
    networkx.Graph
        A node per species, with its recorded ``prevalence``. An edge has its columns of
        `edge_table` and a ``weight``, the size of its ``estimate``, since most graph algorithms
        need weights that are positive.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.to_networkx(idata, at={"env": -1}).edges["sp1", "sp2"]["estimate"] > 0
    True
    """
    table, data = edge_table(idata, at, **options), Fitted.of(idata).spec.data
    kept = table[(table["term"] == BASELINE) & (table["selected"] | all_edges)]
    graph = nx.Graph(**table.attrs)
    recorded = share((data.y > 0).sum(0), (~np.isnan(data.y)).sum(0))
    for name, value in zip(data.species, recorded.tolist(), strict=True):
        graph.add_node(name, prevalence=value)
    for edge in kept.drop(columns=["pair", "term"]).to_dict("records"):
        ends = edge.pop("species"), edge.pop("species_other")
        graph.add_edges_from([(*ends, edge)], weight=abs(edge["estimate"]))
    return graph


def centrality(
    idata: xr.DataTree,
    at: Mapping[str, Any] | None = None,
    *,
    negligible: float = NEGLIGIBLE,
    ci_prob: float | None = None,
    ci_kind: str | None = None,
    n_samples: int = 400,
) -> xr.Dataset:
    """Return how central each species is in the network, measured in each posterior draw.

    - "strength": the sum of the sizes of its edges.
    - "expected influence": the sum of its edges, with their signs.
    - "degree": how many of its edges are larger than ``negligible``.
    - "eigenvector": its entry in the leading unit eigenvector of the edges' sizes.

    An uncertain edge has a size in every draw, so all but the expected influence are inflated for
    species that the data say little about.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    at, negligible, ci_prob, ci_kind
        As in `edge_table`.
    n_samples : int
        How many posterior draws to use.

    Returns
    -------
    xarray.Dataset
        ``estimate``, ``lower`` and ``upper`` (species, measure).

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> crf.centrality(idata)["measure"].values.tolist()
    ['strength', 'expected influence', 'degree', 'eigenvector']
    """
    check_negligible(negligible)
    require_one_point(at)
    fitted, interval = with_pairs(idata), Interval.of(ci_prob, ci_kind)
    edges = edges_at(fitted, edge_design(fitted, at)[0], fitted.thinned(n_samples))
    draws = np.array([_measures(square(e, fitted.spec.n_species), negligible) for e in edges])
    return xr.Dataset(
        {name: (("species", "measure"), values) for name, values in band(draws, interval).items()},
        {"species": fitted.spec.data.species, "measure": _MEASURES},
        {"source": "network", "negligible": negligible, **interval._asdict()},
    )


def _measures(theta: Array, negligible: float) -> Array:
    size = abs(theta)
    leading = eigh(size, subset_by_index=[len(size) - 1] * 2)[1][:, 0]
    return np.column_stack([size.sum(1), theta.sum(1), (size > negligible).sum(1), abs(leading)])
