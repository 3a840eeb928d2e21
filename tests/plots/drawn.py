"""Read back what a figure shows."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.patches import StepPatch
from matplotlib.text import Text

#: Draws whose central 50%, 80% and 95% reach 0.5, 0.8 and 0.95 either way.
SPREAD = np.linspace(-1, 1, 81)


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def bars(ax):
    """Return the left and right ends of each set of horizontal bars, in the order drawn."""
    return [
        np.array([(p.vertices[:, 0].min(), p.vertices[:, 0].max()) for p in c.get_paths()])
        for c in ax.collections
        if isinstance(c, PolyCollection) and c.get_zorder() > 0
    ]


def ribbon(ax, x):
    """Return the lower and upper ends of the widest ribbon at ``x``."""
    corners = next(c for c in ax.collections if isinstance(c, PolyCollection)).get_paths()[0]
    heights = corners.vertices[corners.vertices[:, 0] == x, 1]
    return heights.min(), heights.max()


def histogram_means(ax):
    steps = [p.get_data() for p in ax.patches if isinstance(p, StepPatch) and p.get_fill()]
    return [np.average((s.edges[1:] + s.edges[:-1]) / 2, weights=s.values) for s in steps]


def dashed(ax):
    return [line.get_xdata()[0] for line in ax.lines if line.is_dashed()]


def marks(ax, marker):
    return np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == marker])


def words(figure):
    return [t.get_text() for t in figure.findobj(Text) if t.get_visible() and t.get_text()]


def overlap(texts):
    """Say whether any of some drawn, horizontal texts touch."""
    boxes = [text.get_window_extent() for text in texts]
    return any(a.overlaps(b) for n, a in enumerate(boxes) for b in boxes[:n])


def clipped(figure):
    """Say whether anything that is drawn lies beyond the figure's edge."""
    figure.draw_without_rendering()
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    return min(box.x0, box.y0, width - box.x1, height - box.y1) < -0.01
