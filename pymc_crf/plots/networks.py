"""The network of direct associations, on a circle so that no two names overlap."""

from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ..posterior.associations import with_pairs
from ..posterior.choices import along, edge_covariate, low_to_high, species_positions
from ..posterior.graphs import to_networkx
from ..posterior.matrices import clustered
from .heatmaps import MAX_UNCLUSTERED
from .inputs import summary_of
from .panels import Key, legend, line, panel, panels
from .style import BLUE, INK, RED, inches, setting, text

_POSITIVE: dict[str, Any] = {"color": BLUE, "linestyle": "-"}
_NEGATIVE: dict[str, Any] = {"color": RED, "linestyle": (0, (2.5, 1))}
_LEGEND: dict[str, Any] = {"title": "Log odds ratio", "alignment": "left", "handlelength": 4}
_WRAP = 16


def plot_network(
    idata: xr.DataTree | nx.Graph,
    *,
    at: Mapping[str, Any] | None = None,
    species: Sequence[str] | None = None,
    false_sign_rate: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the edges that `edge_table` selects: blue if positive, dashed red if negative.

    An edge's width is its size, and a node's area grows with the species' recorded prevalence.
    Over 12 species, those that go together are put side by side.

    Parameters
    ----------
    idata : xarray.DataTree or networkx.Graph
        A result of `fit`, or of `to_networkx`.
    at : mapping, optional
        One value per covariate, in your units.
    species : list of str, optional
        Which to show, clockwise in this order.
    false_sign_rate : float, optional
        As in `edge_table`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> ax = crf.plot_network(idata, at={"env": 1})
    """
    needs = [] if isinstance(idata, nx.Graph) else ["graph"]
    graph = summary_of(idata, to_networkx, needs, at=at, false_sign_rate=false_sign_rate)
    ring = _Ring([graph], species)
    ax = panel(ax, ring.width + 1.5, ring.height + 0.4)
    ring.draw(ax, graph)
    ax.set_title(setting(at), fontsize="medium")
    if ring.largest:
        legend(ax, ring.key(), **_LEGEND)
    return ax


def plot_network_gradient(
    idata: xr.DataTree,
    covariate: str | None = None,
    values: ArrayLike | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    species: Sequence[str] | None = None,
    false_sign_rate: float = 0.05,
) -> Figure:
    """Plot the network at several values of a covariate, with one layout and one scale.

    An edge can drop out because it is less certain there, and not weaker. The evidence for a
    change is the slope in `edge_table`.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    covariate : str, optional
        A column that the edges vary with; by default the first.
    values : array-like, optional
        In your units: by default the 10th, 50th and 90th percentiles, or a category's levels.
    at, species, false_sign_rate
        As in `plot_network`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> figure = crf.plot_network_gradient(idata, "env", [-1, 0, 1])
    """
    data = with_pairs(idata).spec.data
    covariate = edge_covariate(data, covariate)
    values = low_to_high(data, covariate) if values is None else values
    points = [along(at, covariate, value) for value in np.ravel(values).tolist()]
    if not points:
        raise ValueError(f"values must have at least one value of {covariate!r}.")
    graphs = [to_networkx(idata, point, false_sign_rate=false_sign_rate) for point in points]
    ring = _Ring(graphs, species)
    figure, axes = panels(len(graphs), ring.width, ring.height, margin=0)
    for ax, graph, point in zip(axes, graphs, points, strict=True):
        ring.draw(ax, graph)
        ax.set_title(setting(point), fontsize="medium")
    if ring.largest:
        legend(figure, ring.key(), **_LEGEND)
    return figure


class _Ring:
    """The places of the species, and the scale of the edges, that some graphs share."""

    def __init__(self, graphs: Sequence[nx.Graph], species: Sequence[str] | None) -> None:
        nodes = list(graphs[0])
        self.names = [nodes[n] for n in species_positions(nodes, species)]
        edges = np.array([nx.to_numpy_array(g, self.names, weight="estimate") for g in graphs])
        n, self.largest = len(self.names), float(abs(edges).max())
        self.radial = n > MAX_UNCLUSTERED
        if species is None and self.radial:
            self.names = [self.names[j] for j in clustered(edges.sum(0))]
        self.angles = np.pi / 2 + np.pi / n - 2 * np.pi * np.arange(n) / n
        self.points = np.c_[np.cos(self.angles), np.sin(self.angles)]
        self.widest = 3.0 if self.radial else 6.0
        self.radius = max(1.9, 0.024 * n) if self.radial else 0.9 + 0.06 * n
        room = inches(self.names, None if self.radial else _WRAP) * (0.9 if n > 40 else 1) + 0.2
        lines = max(text(name, _WRAP).count("\n") + 1 for name in self.names)
        self.width = 2 * (self.radius + room)
        self.height = self.width if self.radial else 2 * (self.radius + 0.15 + 0.15 * lines)

    def draw(self, ax: Axes, graph: nx.Graph) -> None:
        place = dict(zip(self.names, self.points, strict=True))
        edges = sorted(graph.subgraph(self.names).edges(data="estimate"), key=lambda e: abs(e[2]))
        for first, second, estimate in edges:
            a, b = place[first], place[second]
            # Bent inwards, an edge between neighbours does not run along the rim.
            pull = 0.85 * (1 - np.linalg.norm(a - b) / 2) ** 2 if self.radial else 1.0
            path = Path([a, pull * (a + b) / 2, b], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
            style = _POSITIVE if estimate > 0 else _NEGATIVE
            width = self._width(estimate)
            ax.add_patch(PathPatch(path, fill=False, linewidth=width, alpha=0.85, **style))
        prevalence = np.nan_to_num(
            [graph.nodes[name].get("prevalence", 0.3) for name in self.names]
        )
        areas = (6 + 70 * prevalence) * (1 if self.radial else 5)
        x, y = self.points.T
        ax.scatter(x, y, areas, color=INK, edgecolors="white", linewidths=0.6, zorder=3)
        for name, angle, point in zip(self.names, self.angles, self.points, strict=True):
            self._name(ax, name, angle, point)
        if not edges:
            ax.text(0, 0, "No edge is selected", ha="center", va="center", color="0.4")
        right, top = np.array([self.width, self.height]) / (2 * self.radius)
        ax.set(xlim=(-right, right), ylim=(-top, top), aspect="equal")
        ax.set_axis_off()

    def key(self) -> Key:
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, self.largest)
        sizes = [size for size in ticks if 0 < size <= self.largest]
        return {
            f"{size:+g}".replace("-", "−"): line(
                linewidth=self._width(size),
                solid_capstyle="butt",
                **(_POSITIVE if size > 0 else _NEGATIVE),
            )
            for size in sorted({sizes[0], sizes[-1], -sizes[0], -sizes[-1]}, reverse=True)
        }

    def _width(self, estimate: float) -> float:
        return max(0.3, self.widest * abs(estimate) / self.largest)

    def _name(self, ax: Axes, name: str, angle: float, point: np.ndarray) -> None:
        x, y = point * (1 + (0.1 if self.radial else 0.16) / self.radius)
        style: dict[str, Any] = {
            "ha": "left" if x > 0 else "right",
            "va": "center",
            "size": "small",
        }
        if self.radial:
            style |= {"rotation": np.degrees(angle) + 180 * (x <= 0), "rotation_mode": "anchor"}
            style["size"] = "small" if len(self.names) <= 40 else "x-small"
        elif abs(x) < 0.1:
            style |= {"ha": "center", "va": "bottom" if y > 0 else "top"}
        ax.text(x, y, text(name, None if self.radial else _WRAP), **style)
