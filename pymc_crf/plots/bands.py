"""Draw nested credible bands: as rows, or along a covariate."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from ..numerics.compiled import Array
from ..posterior.nested import Bands
from .panels import Key
from .style import BLUE, GREY, INK, percent, text, tint

TRUTH: dict[str, Any] = {
    "marker": "D",
    "markersize": 5,
    "color": INK,
    "markeredgecolor": "white",
    "linestyle": "",
}


def draw_rows(
    ax: Axes,
    bands: Bands,
    places: Array,
    colour: Any = BLUE,
    thickness: float = 0.7,
    *,
    upright: bool = False,
    stroke: Any = INK,
) -> None:
    """Draw each item's bands as bars at its place, with a stroke at its centre."""
    near, far = places - thickness / 2, places + thickness / 2
    for lower, upper, shade in zip(
        bands.lower, bands.upper, _shades(bands.probs, colour), strict=True
    ):
        corners = np.array([(lower, near), (upper, near), (upper, far), (lower, far)])
        corners = corners.transpose(2, 0, 1)[..., :: -1 if upright else 1]
        ax.add_collection(PolyCollection(list(corners), facecolors=[shade], linewidths=0))
    (ax.hlines if upright else ax.vlines)(bands.centre, near, far, color=stroke, linewidth=1.2)
    ax.autoscale_view()


def draw_along(ax: Axes, bands: Bands, values: Array, colour: Any = BLUE) -> None:
    """Draw bands against a number as a ribbon, or against a category's levels as bars."""
    if not is_ribbon(values):
        draw_rows(ax, bands, np.arange(len(values)), colour, 0.6, upright=True)
        names = [text(value) for value in values]
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(len(values)), names, **slant if sum(map(len, names)) > 16 else {})
        return
    order = np.argsort(values)
    bands, values = bands.take(order), values[order]
    for lower, upper, shade in zip(
        bands.lower, bands.upper, _shades(bands.probs, colour), strict=True
    ):
        ax.fill_between(values, lower, upper, color=shade, linewidth=0)
    ax.plot(values, bands.centre, color=INK, linewidth=1.3)
    ax.margins(x=0.02)


def band_key(probs: Sequence[float], colour: Any = BLUE) -> Key:
    """Return the legend of some bands, narrowest first."""
    shades = list(zip(probs, _shades(probs, colour), strict=True))[::-1]
    return {f"{percent(prob)} interval": Patch(color=shade) for prob, shade in shades}


def mark_zero(draw: Any) -> None:
    """Draw the line of no effect, with a panel's ``axvline`` or ``axhline``."""
    draw(0, color=GREY, linewidth=0.8, zorder=1.5)


def _shades(probs: Sequence[float], colour: Any) -> list[tuple[float, float, float]]:
    strengths = np.linspace(0.25, 0.85, len(probs)) if len(probs) > 1 else [0.4]
    return [tint(colour, strength) for strength in strengths]


def is_ribbon(values: Array) -> bool:
    """Say whether some covariate values are numbers that a curve can join."""
    return values.dtype.kind in "iuf" and len(values) > 1
