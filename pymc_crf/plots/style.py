"""The colours and the wording that the figures share."""

import textwrap
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import seaborn as sns
from matplotlib.colors import to_rgb

#: Seaborn's colour-blind palette, reordered so that the first few differ most.
PALETTE = [sns.color_palette("colorblind")[n] for n in (0, 1, 2, 4, 9, 3)]
BLUE, ORANGE, GREEN = PALETTE[:3]
RED = PALETTE[5]
INK, GREY, FAINT = "0.1", "0.55", "0.88"
ASSOCIATION = "Direct association (log odds ratio)"


def text(value: Any, width: int | None = None) -> str:
    """Write a user's name or number so that Matplotlib shows it as it is, wrapped if asked."""
    if isinstance(value, Real):
        value = f"{float(value):.0f}" if abs(float(value)) >= 1000 else f"{float(value):.3g}"
    words = str(value)
    return (textwrap.fill(words, width) if width else words).replace("$", r"\$")


def sentence(words: str) -> str:
    """Capitalise the first letter alone."""
    return words[:1].upper() + words[1:]


def percent(share: float) -> str:
    """Write 0.975 as "97.5%"."""
    return f"{100 * share:g}%"


def setting(at: Mapping[str, Any] | None) -> str:
    """Write covariate values as "mass = 10, sex = F"."""
    return ", ".join(f"{text(name)} = {text(value)}" for name, value in (at or {}).items())


def inches(names: Iterable[Any]) -> float:
    """Return about how long the longest of some names is, in small type."""
    return 0.072 * max((len(str(name)) for name in names), default=0)


def tint(colour: Any, strength: float) -> tuple[float, ...]:
    """Mix a colour with white, so that bands are opaque and match their legend."""
    return tuple(1 - strength * (1 - channel) for channel in to_rgb(colour))
