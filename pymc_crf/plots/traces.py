"""The chains, for judging convergence by eye."""

from collections.abc import Mapping, Sequence
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from ..posterior.fitted import Fitted
from ..posterior.mixing import worst_traces
from .style import PALETTE, text


def plot_trace(
    idata: xr.DataTree,
    var_names: str | Sequence[str] | None = None,
    *,
    coords: Mapping[str, Any] | None = None,
    max_rows: int = 8,
) -> Figure:
    """Plot each chain's density and trace, with ArviZ's ``plot_trace_dist``.

    Each row has its R-hat and effective sample size. Black ticks are divergent draws.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit`.
    var_names : str or list of str, optional
        Terms of the posterior: by default the network half's coefficients and group sigmas.
    coords : mapping, optional
        Labels to keep, such as ``{"species": ["A", "B"]}``.
    max_rows : int
        Of more parameters than this, those whose chains agree least are shown.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> figure = crf.plot_trace(idata, "alpha")
    """
    from arviz_plots import plot_trace_dist  # slow to import

    if max_rows < 1:
        raise ValueError(f"max_rows must be 1 or more, not {max_rows!r}.")
    fitted = Fitted.of(idata)
    traces, total = worst_traces(fitted, var_names, coords or {}, max_rows)
    draws = {f"row{n}": (("chain", "draw"), trace.draws) for n, trace in enumerate(traces)}
    groups = {"posterior": xr.Dataset(draws, {d: fitted.posterior[d] for d in ("chain", "draw")})}
    if "sample_stats" in idata:
        groups["sample_stats"] = idata["sample_stats"].to_dataset()
    collection = plot_trace_dist(
        xr.DataTree.from_dict(groups),
        compact=False,
        backend="matplotlib",
        color=PALETTE,
        visuals={"label": False, "xlabel_trace": False, "trace": {"width": 0.5, "alpha": 0.8}},
        figure_kwargs={
            "figsize": (9, 1.25 * len(traces) + 0.6),
            "layout": "constrained",
            "width_ratios": [1, 1.6],
        },
    )
    figure = collection.viz["figure"].item()
    for trace, density, chains in zip(traces, figure.axes[::2], figure.axes[1::2], strict=True):
        name = f"{trace.term}[{', '.join(trace.labels)}]" if trace.labels else trace.term
        density.set_title(text(name, 48), loc="left", fontsize="medium")
        chains.set_title(
            f"R-hat {trace.r_hat:.3f}, ESS {trace.ess:,.0f}", loc="right", size="small"
        )
        density.spines[["top", "right", "left"]].set_visible(False)
        chains.spines[["top", "right"]].set_visible(False)
        chains.margins(x=0)
    chains.set_xlabel("Draw")
    if total > len(traces):
        figure.suptitle(f"The {len(traces)} of {total:,} parameters whose chains agree least")
    return figure
