"""The model as a graph of what depends on what."""

import io
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import xarray as xr
from matplotlib.axes import Axes

from ..data.columns import as_names
from ..data.community import Community
from ..sampling.result import read_spec
from .panels import panel

if TYPE_CHECKING:
    import pymc as pm

_DPI, _MAX_INCHES = 150, 16


def plot_model_graph(
    model: "pm.Model | Community | xr.DataTree",
    var_names: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Plot a model's variables and their dependencies, as ``pm.model_to_graphviz`` lays them out.

    It needs the ``graphviz`` extra and the Graphviz program.

    Parameters
    ----------
    model : pymc.Model, Community or xarray.DataTree
        Any PyMC model; a Community, for its default model; or a result of `fit`.
    var_names : list of str, optional
        Show only these and what they depend on: ``["ys"]`` is the network half.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pymc_crf as crf
    >>> ax = crf.plot_model_graph(crf.datasets.load_four_species(), ["ys"])  # doctest: +SKIP
    """
    try:
        import graphviz
    except ImportError as error:
        raise ImportError("plot_model_graph needs an extra: pip install graphviz") from error
    import pymc as pm  # slow to import

    from ..model.factory import build_model

    if isinstance(model, xr.DataTree):
        spec = read_spec(model)
        if json.loads(model.attrs["custom_priors"]):
            raise ValueError(
                "A result does not keep your own priors. Pass build_model(data, priors=...)."
            )
        model = build_model(
            spec.data, likelihood=spec.likelihood, n_factors=spec.n_factors, marginalize=True
        )
    elif isinstance(model, Community):
        model = build_model(model, marginalize=True)
    elif not isinstance(model, pm.Model):
        raise TypeError(f"Expected a PyMC model, a Community or a fit, not {type(model).__name__}.")
    graph = pm.model_to_graphviz(
        model,
        var_names=None if var_names is None else as_names(var_names),
        graph_attr={"dpi": str(_DPI), "rankdir": "LR"},
    )
    try:
        image = plt.imread(io.BytesIO(graph.pipe(format="png")))
    except graphviz.ExecutableNotFound as error:
        raise RuntimeError(
            "plot_model_graph needs the Graphviz program. Install it with one of: apt install "
            "graphviz; brew install graphviz; conda install -c conda-forge graphviz."
        ) from error
    height, width = image.shape[:2]
    scale = min(0.8 / _DPI, _MAX_INCHES / max(width, height))
    ax = panel(ax, width * scale, height * scale)
    ax.imshow(image)
    ax.set_axis_off()
    return ax
