"""Make figures and panels, and read what a plot was given."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ..data.messages import listing
from .style import INK, text

#: Entries of a legend, by label.
type Key = dict[str, Artist]
#: More rows than this are too many to name.
MAX_NAMES = 120


def summary_of(
    given: Any, summarise: Callable[..., Any], needs: Sequence[str], **options: Any
) -> Any:
    """Summarise a fit, or check that ``given`` is already such a summary, with these names."""
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(given, xr.DataTree):
        return summarise(given, **options)
    names = getattr(given, "variables", getattr(given, "columns", getattr(given, "dims", ())))
    if not all(name in names for name in needs):
        raise TypeError(
            f"Expected the result of fit or of {summarise.__name__}, but this "
            f"{type(given).__name__} is neither."
        )
    if options:
        raise TypeError(
            f"{listing(options)} goes with a fit. With a summary, give it to {summarise.__name__}."
        )
    return given


def panel(ax: Axes | None, width: float, height: float) -> Axes:
    """Return the user's axes, or those of a new figure of this size in inches."""
    if ax is None:
        ax = plt.figure(figsize=(width, height), layout="constrained").add_subplot()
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
    width = 2.1 if n <= 3 else 1.5
    size = max(n * width + 0.6, 5), max(n * width * 0.7 + 1.1, 3.2)
    figure = plt.figure(figsize=size, layout="constrained")
    grid, axes = figure.subplots(n, n, squeeze=False, **share), {}
    for (row, j), ax in np.ndenumerate(grid):
        if j > row:
            ax.remove()
            continue
        axes[j, row + 1] = ax
        as_histogram(ax)
        if j == row:
            ax.set_title(text(names[j], round(width * 10)), fontsize="medium")
        if j == 0:
            ax.set_ylabel(text(names[row + 1], round(width * 7.5)))
    return figure, axes


def as_histogram(ax: Axes) -> None:
    """Strip a panel to its x axis, since a histogram's height has no use."""
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.set_yticks([])
    ax.tick_params(labelsize="small")
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def rows_height(n: int) -> float:
    """Return the inches that ``n`` rows need."""
    return 6.0 if n > MAX_NAMES else max(1.0, min(0.36 * n, max(4.3, 0.15 * n)))


def name_rows(ax: Axes, names: Sequence[Any]) -> None:
    """Label rows 0, 1, ... from the top, unless they are too many."""
    shown = names if len(names) <= MAX_NAMES else []
    ax.set_yticks(range(len(shown)), [text(name) for name in shown])
    ax.tick_params("y", length=0, labelsize="small")
    ax.set_ylim(len(names) - 0.5, -0.5)


def line(**style: Any) -> Line2D:
    """Return a legend's line or marker."""
    return Line2D([], [], **{"color": INK, "linestyle": "" if "marker" in style else "-"} | style)


def legend(owner: Axes | Figure, key: Mapping[str, Artist], **options: Any) -> None:
    """Put a legend to the right of a panel or a figure, where it hides nothing."""
    place: dict[str, Any] = {"loc": "outside right upper"}
    if isinstance(owner, Axes):
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    style: dict[str, Any] = {"frameon": False, "fontsize": "small", "title_fontsize": "small"}
    if isinstance(owner, Figure) and "loc" not in options:
        owner.set_figwidth(owner.get_figwidth() + 0.6 + 0.065 * max(map(len, key)))
    owner.legend(list(key.values()), list(key), **style | place | options)
