"""Let a figure take a fit, or the summary that it would compute from one."""

from collections.abc import Callable, Sequence
from typing import Any

import xarray as xr

from ..data.messages import listing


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
