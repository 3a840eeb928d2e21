"""Make figures and panels, and label them."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .style import INK, inches, text

#: Entries of a legend, by label.
type Key = dict[str, Artist]
#: More rows than this are too many to name.
MAX_NAMES = 120
#: More rows than this are sorted by value, unless the user orders them, and get guide lines.
MAX_UNSORTED = 30


def panel(ax: Axes | None, width: float, height: float) -> Axes:
    """Return the user's axes, or those of a new figure of this size in inches."""
    if ax is None:
        ax = plt.figure(figsize=(width, height), layout="compressed").add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def panels(
    n: int,
    width: float,
    height: float,
    *,
    n_columns: int | None = None,
    margin: float = 0.6,
    **share: Any,
) -> tuple[Figure, list[Axes]]:
    """Return a figure with ``n`` panels of about this size, in rows, and room for side labels."""
    n_columns = min(n, n_columns or (n if n <= 3 else math.ceil(math.sqrt(n))))
    n_rows = math.ceil(n / n_columns)
    size = max(n_columns * width + margin, 5), n_rows * height + 0.9
    figure = plt.figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(n_rows, n_columns, squeeze=False, **share).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize="small")
    for position in range(n, len(axes)):
        axes[position].remove()
        axes[position - n_columns].tick_params(labelbottom=True)
    return figure, axes[:n]


def triangle(names: Sequence[str], **share: Any) -> tuple[Figure, dict[tuple[int, int], Axes]]:
    """Return a figure with a panel for each pair (j, k), j < k: j's column and k's row."""
    n = len(names) - 1
    wrap = 20 if n <= 3 else 15
    width = max(2.1 if n <= 3 else 1.5, 1.15 * inches(names, wrap))
    below = 0.17 * max(text(name, wrap).count("\n") for name in names[:-1])
    size = max(n * width + 1.2 * inches(names, wrap), 5), max(n * width * 0.66 + 0.9, 3) + below
    figure = plt.figure(figsize=size, layout="constrained")
    grid, axes = figure.subplots(n, n, squeeze=False, **share), {}
    for (row, j), ax in np.ndenumerate(grid):
        if j > row:
            ax.remove()
            continue
        axes[j, row + 1] = ax
        as_histogram(ax, 6 if share and n <= 3 else 4)
        if row == n - 1:
            ax.set_xlabel(text(names[j], wrap))
        if j == 0:
            ax.set_ylabel(text(names[row + 1], wrap), rotation=0, ha="right", va="center")
    figure.align_xlabels()
    return figure, axes


def triangle_legend(figure: Figure, key: Key) -> None:
    """Put a legend in a triangle's empty corner, if it has one."""
    if len(figure.axes) == 1:
        legend(figure, key)
    else:
        legend(figure, key, loc="upper right", bbox_to_anchor=(0.98, 0.92), fontsize="medium")


def label_panels(figure: Figure, x: str, y: str = "") -> None:
    """Label the axes of all of a figure's panels at once."""
    if len(figure.axes) == 1:
        figure.axes[0].set(xlabel=x, ylabel=y)
        return
    figure.supxlabel(x, fontsize="medium")
    if y:
        figure.supylabel(y, fontsize="medium")


def say_empty(ax: Axes) -> None:
    """Fill a panel that has nothing to show."""
    ax.text(0.5, 0.5, "too few records", ha="center", transform=ax.transAxes, color="0.4")
    ax.set_xticks([])


def as_histogram(ax: Axes, n_bins: int = 4) -> None:
    """Strip a panel to its x axis, since a histogram's height has no use."""
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.set_yticks([])
    ax.tick_params(labelsize="small")
    ax.xaxis.set_major_locator(MaxNLocator(n_bins, steps=[1, 2, 5, 10]))


def rows_height(n: int) -> float:
    """Return the inches that ``n`` rows need."""
    return 6.0 if n > MAX_NAMES else max(1.0, min(0.36 * n, max(4.3, 0.15 * n)))


def name_rows(ax: Axes, names: Collection[Any], wrap: int | None = None) -> None:
    """Label rows 0, 1, ... from the top, unless they are too many."""
    shown = names if len(names) <= MAX_NAMES else []
    ax.set_yticks(range(len(shown)), [text(name, wrap) for name in shown])
    ax.tick_params("y", length=0, labelsize="small")
    ax.set_ylim(len(names) - 0.5, -0.5)


def guide_rows(ax: Axes, n: int) -> None:
    """Shade every other one of many rows, to lead the eye from a name to its bar."""
    if MAX_UNSORTED < n <= MAX_NAMES:
        across, rows = ax.get_yaxis_transform(), range(0, n, 2)
        stripes = [[(0, r - 0.5), (1, r - 0.5), (1, r + 0.5), (0, r + 0.5)] for r in rows]
        shading = PolyCollection(stripes, color="0.96", linewidths=0, zorder=0, transform=across)
        ax.add_collection(shading, autolim=False)


def line(**style: Any) -> Line2D:
    """Return a legend's line or marker."""
    usual: dict[str, Any] = {"color": INK, "linestyle": "" if "marker" in style else "-"}
    return Line2D([], [], **usual | style)


def legend(owner: Axes | Figure, key: Mapping[str, Artist], **options: Any) -> None:
    """Put a legend to the right of a panel or a figure, where it hides nothing."""
    place: dict[str, Any] = {"loc": "outside right upper"}
    if isinstance(owner, Axes):
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    style: dict[str, Any] = {"frameon": False, "fontsize": "small", "title_fontsize": "small"}
    if isinstance(owner, Figure) and "loc" not in options:
        owner.set_figwidth(owner.get_figwidth() + 0.7 + inches([*key, options.get("title", "")]))
    owner.legend(list(key.values()), list(key), **style | place | options)
