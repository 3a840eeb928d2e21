"""The colours and the wording that the figures share."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import seaborn as sns
from matplotlib.colors import to_rgb

#: Seaborn's colour-blind palette, reordered so that the first few differ most.
PALETTE = [sns.color_palette("colorblind")[n] for n in (0, 1, 2, 4, 9, 3)]
BLUE, ORANGE, GREEN = PALETTE[:3]
RED = PALETTE[5]
INK, GREY, FAINT = "0.1", "0.55", "0.88"
ASSOCIATION = "Direct association (log odds ratio)"
CORRELATION = "Latent correlation"


def text(value: Any, width: int | None = None) -> str:
    """Write a user's name or number so that Matplotlib shows it as it is, wrapped if asked."""
    words = f"{value:.7g}" if isinstance(value, float) else str(value)
    if width:
        words = textwrap.fill(words, width, break_long_words=False, break_on_hyphens=False)
    return words.replace("$", r"\$")


def sentence(words: str) -> str:
    """Capitalise the first letter alone."""
    return words[:1].upper() + words[1:]


def percent(share: float) -> str:
    """Write 0.975 as "97.5%"."""
    return f"{100 * share:g}%"


def setting(at: Mapping[str, Any] | None) -> str:
    """Write covariate values as "mass = 10, sex = F"."""
    return ", ".join(f"{text(name)} = {text(value)}" for name, value in (at or {}).items())


def inches(names: Iterable[Any], width: int | None = None) -> float:
    """Return about how long the longest of some names is in small type, wrapped if asked."""
    lines = (part for name in names for part in text(name, width).splitlines())
    return 0.072 * max(map(len, lines), default=0)


def tint(colour: Any, strength: float) -> tuple[float, float, float]:
    """Mix a colour with white, so that bands are opaque and match their legend."""
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return red, green, blue
