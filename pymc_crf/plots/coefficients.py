"""Intercepts, group effects and covariate effects, as nested credible bands."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..data.columns import as_names
from ..data.messages import listing
from ..numerics.compiled import Array
from ..posterior.choices import find_grouping, species_positions
from ..posterior.effects import effect_table
from ..posterior.fitted import Fitted
from ..posterior.nested import CI_PROBS, Bands, widest_first
from ..posterior.populations import group_draws, intercept_draws
from ..posterior.recovery import Truth, true_terms
from .bands import TRUTH, band_key, draw_rows, mark_zero
from .inputs import summary_of
from .panels import (
    MAX_NAMES,
    MAX_UNSORTED,
    guide_rows,
    label_panels,
    legend,
    line,
    name_rows,
    panel,
    panels,
    rows_height,
)
from .style import BLUE, GREEN, GREY, ORANGE, inches, text, tint

_KINDS = {"marginal": ORANGE, "conditional": BLUE, "count": GREEN}


def plot_intercepts(
    idata: xr.DataTree,
    *,
    species: Sequence[str] | None = None,
    source: str = "network",
    truth: Truth | None = None,
    ci_probs: Sequence[float] = CI_PROBS,
    ci_kind: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each species' intercept, above the population that a new species would come from.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit` or `sample_prior`.
    species : list of str, optional
        Which to show, in this order. By default all; over 30, sorted by their value.
    source : {"network", "factors"}
        The network's ``alpha``, with the other species absent, or the factor half's intercept.
    truth : Community, xarray.Dataset or mapping, optional
        True values to mark: what `simulate` returned, its ``truth``, or its ``parameters``.
    ci_probs : list of float
        The probabilities of the nested bands. The stroke is the median.
    ci_kind : {"eti", "hdi"}, optional
        As in ArviZ.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pymc_crf as crf
    >>> data = crf.datasets.simulate_zosterops()
    >>> ax = crf.plot_intercepts(crf.fit(data, random_seed=1, progressbar=False), truth=data)
    """
    fitted = Fitted.of(idata)
    spec, half = fitted.spec, fitted.source(source)
    shown = species_positions(spec.data.species, species)
    draws, new = intercept_draws(fitted, half)
    if species is None and len(shown) > MAX_UNSORTED:
        shown = np.argsort(-np.median(draws, axis=0)).tolist()
    true = _true(fitted, truth, f"alpha{spec.suffix(half)}")
    names = np.array(spec.data.species)[shown]
    ax = _draw(
        ax, names, draws[:, shown], new, true if true is None else true[shown], ci_probs, ci_kind
    )
    given = ", other species absent" if half == "network" and spec.n_species > 1 else ""
    ax.set_xlabel(f"Intercept (log odds of presence{given})")
    return ax


def plot_group_effects(
    idata: xr.DataTree,
    group: str | None = None,
    *,
    species: str | None = None,
    count: bool = False,
    source: str = "network",
    truth: Truth | None = None,
    ci_probs: Sequence[float] = CI_PROBS,
    ci_kind: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each group's effect, above the population that a new group would come from.

    Over 30 levels are sorted by their effect, and over 120 are not named.

    Parameters
    ----------
    idata : xarray.DataTree
        A result of `fit` or `sample_prior`.
    group : str, optional
        A grouping column; by default the first.
    species : str, optional
        Show the whole effect on this species. By default, the part that all species share.
    count : bool
        Show a column of ``count_groups``, which acts on the count when present.
    source, truth, ci_probs, ci_kind, ax
        As in `plot_intercepts`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.simulate_zosterops(), random_seed=1, progressbar=False)
    >>> ax = crf.plot_group_effects(idata, "island", species="Plas")
    """
    fitted = Fitted.of(idata)
    spec, grouping = fitted.spec, find_grouping(fitted.spec.data, group, count)
    end = "_count" * count + spec.suffix(fitted.source(source))
    if species is not None and not isinstance(species, str):
        raise ValueError(f"species takes one name here, not {species!r}. Call this once for each.")
    j = None if species is None else species_positions(spec.data.species, species)[0]
    draws, new = group_draws(fitted, grouping, end, j)
    true, own = (
        _true(fitted, truth, f"beta_{grouping.dim}{end}"),
        f"beta_{grouping.dim}_species{end}",
    )
    if true is not None and j is not None and own in fitted.posterior:
        true = true + np.asarray(_true(fitted, truth, own))[:, j]

    levels = np.array(grouping.levels)
    if len(levels) > MAX_UNSORTED:
        order = np.argsort(-np.median(draws, axis=0))
        levels, draws, true = levels[order], draws[:, order], true if true is None else true[order]
    ax = _draw(ax, levels, draws, new, true, ci_probs, ci_kind)
    target = "all species" if species is None and spec.n_species > 1 else spec.data.species[j or 0]
    effect = "Effect shared by" if species is None and spec.n_species > 1 else "Effect on"
    ax.set_xlabel(
        f"{effect} {text(target)} ({'log mean count' if count else 'log odds of presence'})"
    )
    unnamed = f" ({len(levels):,} levels, sorted)" if len(levels) > MAX_NAMES else ""
    ax.set_ylabel(text(grouping.column) + unnamed)
    return ax


def plot_covariate_effects(
    idata: xr.DataTree | pd.DataFrame,
    covariates: str | Sequence[str] | None = None,
    *,
    kind: str | Sequence[str] | None = None,
    species: Sequence[str] | None = None,
    standardized: bool | None = None,
    ci_probs: Sequence[float] = CI_PROBS,
    ci_kind: str | None = None,
) -> Figure:
    """Plot the logs of the ratios in `effect_table`, with a panel for each covariate.

    Parameters
    ----------
    idata : xarray.DataTree or pandas.DataFrame
        A result of `fit`, or of `effect_table`, which has one band.
    covariates : str or list of str, optional
        Which to show, as the table names them.
    kind : {"marginal", "conditional", "count"} or a list of them, optional
        By default all that the fit has. The marginal effects are left out for over 30 species,
        and for one, where they repeat the conditional ones.
    standardized : bool, optional
        Show effects as they were fitted, and not per unit of the covariate.
    species, ci_probs, ci_kind
        As in `plot_intercepts`. The stroke is the mean.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pymc_crf as crf
    >>> idata = crf.fit(crf.datasets.load_four_species(), random_seed=1, progressbar=False)
    >>> figure = crf.plot_covariate_effects(idata, kind="conditional")
    """
    is_fit = isinstance(idata, xr.DataTree)
    if not is_fit and ci_probs is not CI_PROBS:
        raise TypeError("'ci_probs' goes with a fit. With a summary, give ci_prob to effect_table.")
    options = {"standardized": standardized, "ci_kind": ci_kind}
    tables = [
        summary_of(idata, effect_table, ["kind", "covariate"], ci_prob=prob, **options)
        for prob in (widest_first(ci_probs) if is_fit else [None])
    ]
    table, probs = tables[0], [part.attrs["ci_prob"] for part in tables]
    ratios = np.array([part[["estimate", "lower", "upper"]].to_numpy().T for part in tables])
    if not (np.isfinite(ratios) & (ratios > 0)).all():
        raise ValueError("Some ratios per unit overflow. Use standardized=True.")
    bands = Bands(np.log(ratios[0, 0]), np.log(ratios[:, 1]), np.log(ratios[:, 2]), probs)

    everyone = table["species"].unique()
    names = everyone[species_positions(everyone, species)]
    kinds = _among(table["kind"], kind, "kind")
    alone, many = len(everyone) == 1, len(names) > MAX_UNSORTED
    if kind is None and "conditional" in kinds and (alone or many):
        kinds = [name for name in kinds if name != "marginal"]
    shown = _among(table["covariate"][table["kind"].isin(kinds)], covariates, "covariates")
    if species is None and many:
        first = table[(table["covariate"] == shown[0]) & table["kind"].isin(kinds)]
        names = first.sort_values("estimate", ascending=False)["species"].unique()

    height = max(rows_height(len(names)), min(0.22 * len(names) * len(kinds), 12)) + 0.4
    figure, axes = panels(
        len(shown), 2.8, height, n_columns=4, margin=inches(names) + 0.3, sharey=True
    )
    row, step = pd.Index(names).get_indexer(table["species"]), 0.8 / len(kinds)
    for ax, covariate in zip(axes, shown, strict=True):
        for n, name in enumerate(kinds):
            ours = table["covariate"].eq(covariate) & table["kind"].eq(name)
            here = ours.to_numpy() & (row >= 0)
            places = row[here] + step * (n + 0.5) - 0.4
            draw_rows(ax, bands.take(here), places, _KINDS[name], 0.88 * step)
        mark_zero(ax.axvline)
        name_rows(ax, names)
        guide_rows(ax, len(names))
        ax.locator_params("x", nbins=5)
        ax.set_title(text(covariate, 30), fontsize="medium")
    measures = " or ".join(table["measure"][table["kind"].isin(kinds)].unique())
    scaled = standardized and is_fit and Fitted.of(idata).spec.data.standardize
    unit = ", per standard deviation" if scaled else ", per unit" if is_fit else ""
    label_panels(figure, f"Log {measures}{unit}")
    labels = {"conditional": "presence"} if alone and "marginal" not in kinds else {}
    key = {labels.get(name, name): Patch(color=tint(_KINDS[name], 0.85)) for name in kinds}
    legend(figure, {**key, **band_key(probs, "0.3")})
    return figure


def _among(column: pd.Series, asked: str | Sequence[str] | None, option: str) -> list[str]:
    known = column.unique().tolist()
    if unknown := [name for name in as_names(asked) if name not in known]:
        raise ValueError(
            f"{option} has {listing(unknown)}, but there are only {listing(known, 20)}."
        )
    return as_names(asked) or known


def _true(fitted: Fitted, truth: Truth | None, name: str) -> Array | None:
    if truth is None:
        return None
    terms = true_terms(fitted, truth)
    if name not in terms:
        raise ValueError(f"truth has no {name!r}.")
    return terms[name].to_numpy()


def _draw(
    ax: Axes | None,
    names: Array,
    draws: Array,
    new: Array | None,
    true: Array | None,
    ci_probs: Sequence[float],
    ci_kind: str | None,
) -> Axes:
    """Draw a row for each name, and one for their population."""
    bands, n = Bands.of(draws, ci_probs, ci_kind), len(names)
    named = n <= MAX_NAMES
    ax = panel(ax, 5.6 + inches([*names, "Population"]), rows_height(n + named) + 0.9)
    draw_rows(ax, bands, np.arange(n), thickness=0.7 if named else 1)
    name_rows(ax, names)
    guide_rows(ax, n)
    if new is not None:
        thickness = 0.7 if named else n / 25
        place = n - 0.2 + thickness * 0.75
        population = Bands.of(new[:, None], ci_probs, ci_kind)
        draw_rows(ax, population, np.array([place]), "0.35", thickness)
        labels = [text(name) for name in names] if named else []
        ax.set_yticks([*range(len(labels)), place], [*labels, "Population"])
        ax.get_yticklabels()[-1].set(color=GREY, fontstyle="italic")
        ax.set_ylim(place + thickness * 0.75, -0.5)
    mark_zero(ax.axvline)
    key = band_key(bands.probs)
    if true is not None:
        (marks,) = ax.plot(true, range(n), **TRUTH)
        if not named:
            marks.set(markersize=2, markeredgewidth=0)
        key["truth"] = line(**TRUTH)
    legend(ax, key)
    return ax
