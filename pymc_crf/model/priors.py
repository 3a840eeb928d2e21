"""The default priors. The manual's model page gives them as equations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.groups import Grouping
from ..data.observation import COUNT_FAMILIES
from ..numerics.compiled import Array
from .coefficients import edge_pull, slope_pull, species_parameters
from .spec import Source, Spec
from .terms import AnyTerm, Law, Prior, Product, Sum, part

#: Each factor's prior scale over that of the one before.
FACTOR_DECAY = 0.8


def prior(
    spec: Spec, name: str, dims: tuple[str, ...], law: Law, *args: Any, **kwargs: Any
) -> Prior:
    """Return a prior whose shape follows from its dims."""
    return Prior(name, dims, spec.term(name, *dims).shape, law, *args, **kwargs)


def default_priors(spec: Spec, source: Source) -> Iterator[AnyTerm]:
    """Yield the terms of one half, each after those it depends on."""
    end, design = spec.suffix(source), spec.data.design()
    # The factors blur what a cell says about the other effects.
    cells = cell_information(spec) / (3 if source == "factors" and spec.n_factors else 1)
    effects = [
        *_main_effects(spec, cells, end, centred=source == "network" and spec.n_species > 1),
        *_group_effects(spec, spec.data.groupings, design.groups, cells, end),
    ]
    yield from _edges(spec) if source == "network" else _loadings(spec)
    if source == "factors" and not spec.integrates_factors and spec.n_factors:
        yield from _along_loadings(spec, effects, end)
    else:
        yield from effects
    yield from _family(spec, end)


def cell_information(spec: Spec) -> Array:
    """Return roughly the precision that each cell gives to its log odds."""
    return ~np.isnan(spec.data.y) * spec.prevalence * (1 - spec.prevalence)


def _scale(spec: Spec, name: str, median: float, spread: float, *dims: str) -> Prior:
    # A log-normal keeps a scale off zero, where it would erase real effects with the absent ones.
    return prior(spec, name, dims, Law.LOG_NORMAL, np.log(median), spread)


def _mean_square(x: Array) -> Array:
    return np.nanmean(x**2, axis=0)[:, None]


def _edges(spec: Spec) -> Iterator[Prior]:
    if spec.n_species == 1:
        return
    cells, x_edge = cell_information(spec), spec.data.design().x_edge
    information = (cells.T @ cells)[np.triu_indices(spec.n_species, 1)]
    median = 1 / np.sqrt(spec.n_species - 1)
    yield _scale(spec, "sigma_cooccur", median, 0.6)
    yield _scale(spec, "sigma_x_ind", median / 2, 0.6, "edge_covariate")
    blocks = [
        ("cooccur", ("pair",), information),
        ("x_ind", ("edge_covariate", "pair"), information * _mean_square(x_edge)),
    ]
    for block, dims, precision in blocks:
        name, shrunk = f"beta_{block}", {"scaled_by": f"sigma_{block}", "information": precision}
        yield prior(spec, name, dims, Law.STUDENT, **shrunk)
        if spec.has_twin:
            yield prior(spec, f"{name}_twin", dims, Law.STUDENT, **shrunk, like=name, stored=False)


def _loadings(spec: Spec) -> Iterator[Prior]:
    if spec.n_factors:
        yield _scale(spec, "sigma_lv", 1.0, 0.5)
        # Each row's factors are known only vaguely, so a loading gets a fraction of the precision.
        information = cell_information(spec).sum(0)[:, None] * min(0.3, spec.n_species / 100)
        decay = FACTOR_DECAY ** np.arange(spec.n_factors)
        yield prior(
            spec,
            "lv_coefs",
            ("species", "factor"),
            Law.NORMAL,
            0.0,
            decay,
            "sigma_lv",
            information=information,
        )


def _along_loadings(spec: Spec, effects: Iterable[Prior | Sum], end: str) -> Iterator[AnyTerm]:
    """Yield the effects, adding a part that lies along the loadings to each that is by species.

    Many species respond alike to a gradient. Were their effects independent a priori, the model
    would rather let the rows' factors follow the gradient, and then predict new rows without it.
    """
    design = spec.data.design()
    n_rows = {f"alpha{end}": len(design.x), f"beta_x_dir{end}": np.nansum(design.x**2, 0)[:, None]}
    for grouping, codes in zip(spec.data.groupings, design.groups.T, strict=True):
        sizes = np.bincount(codes, minlength=len(grouping.levels))
        n_rows[f"beta_{grouping.dim}_species{end}"] = sizes[:, None]

    for term in effects:
        if not (isinstance(term, Prior) and term.name in n_rows and term.size):
            yield term
            continue
        name, dims = term.name, (*(term.dims or ())[:-1], "factor")
        sigma = along_loadings_scale(name, end)
        yield _scale(spec, sigma, 0.4, 0.6)
        yield prior(
            spec, f"{name}_lv", dims, Law.NORMAL,
            scaled_by=sigma, information=n_rows[name], stored=False,
        )  # fmt: skip
        yield Product(
            f"{name}_along", term.dims, term.shape, f"{name}_lv", "lv_coefs", stored=False
        )
        yield replace(term, name=f"{name}_own", beside=f"{name}_along", stored=False)
        parts = [part(f"{name}_{kind}", term.index) for kind in ("own", "along")]
        yield Sum(name, term.dims, term.shape, parts)


def along_loadings_scale(effect: str, end: str) -> str:
    """Return the name of the scale of an effect's part that lies along the loadings."""
    return f"sigma_{effect.removeprefix('beta_').removesuffix(end)}_lv{end}"


def _main_effects(spec: Spec, cells: Array, end: str, centred: bool) -> Iterator[Prior | Sum]:
    """Yield ``alpha`` and ``beta_x_dir``.

    If ``centred``, the priors describe them with the other species at their prevalences. The
    data know those well whatever the edges are.
    """
    tag = "_centred" if centred else end
    information = cells.sum(0) * _mean_square(spec.data.design().x)
    yield prior(spec, f"mu_alpha{end}", (), Law.NORMAL, -1.0, 2.0)
    yield _scale(spec, f"sigma_alpha{end}", 1.25, 0.4)
    alpha = prior(
        spec,
        f"alpha{tag}",
        ("species",),
        Law.NORMAL,
        f"mu_alpha{end}",
        1.0,
        f"sigma_alpha{end}",
        stored=not centred,
    )
    yield alpha
    yield _scale(spec, f"sigma_x_dir{end}", 0.5, 0.6)
    beta = prior(
        spec, f"beta_x_dir{tag}", ("covariate", "species"), Law.STUDENT,
        scaled_by=f"sigma_x_dir{end}", information=information, stored=not centred,
    )  # fmt: skip
    yield beta
    if centred:
        for name, base, pull in (("alpha", alpha, edge_pull), ("beta_x_dir", beta, slope_pull)):
            parts = [part(base.name, base.index), *pull(spec, base.index, "", -1.0)]
            yield Sum(name, base.dims, base.shape, parts)


def level_information(codes: Array, n_levels: int, cells: Array) -> Array:
    """Return the precision that the cells give to each level's effect on each species."""
    return np.column_stack([np.bincount(codes, column, n_levels) for column in cells.T])


def _group_effects(
    spec: Spec, groupings: Sequence[Grouping], codes: Array, cells: Array, end: str
) -> Iterator[Prior]:
    for grouping, column in zip(groupings, codes.T, strict=True):
        dim = grouping.dim
        each = level_information(column, len(grouping.levels), cells)
        parts: list[tuple[str, tuple[str, ...], Array]] = [(dim, (dim,), each[:, 0])]
        if spec.n_species > 1:
            # Only the sum of the two parts is seen, which limits what is known of either.
            parts = [
                (dim, (dim,), (each / (1 + each)).sum(1)),
                (f"{dim}_species", (dim, "species"), each),
            ]
        for name, dims, information in parts:
            sigma = f"sigma_{name}{end}"
            yield _scale(spec, sigma, 0.6, 0.75)
            yield prior(
                spec,
                f"beta_{name}{end}",
                dims,
                Law.NORMAL,
                scaled_by=sigma,
                information=information,
            )


def _family(spec: Spec, end: str) -> Iterator[Prior | Sum]:
    data = spec.data
    if data.family in COUNT_FAMILIES:
        design, counts = data.design(), np.nan_to_num(data.y)
        exposure = np.where(counts > 0, np.exp(design.offset), 0)
        overall = (counts.sum() + 1) / (exposure.sum() + 1)
        typical = np.log((counts.sum(0) + 1) / (exposure.sum(0) + 1 / overall))
        yield prior(spec, f"alpha_count{end}", ("species",), Law.NORMAL, typical, 2.0)
        yield prior(spec, f"beta_x_count{end}", ("count_covariate", "species"), Law.NORMAL)
        cells = counts if data.family == "poisson" else np.minimum(counts, 1)
        yield from _group_effects(
            spec, data.count_groupings, design.count_groups, cells, f"_count{end}"
        )
    for name in species_parameters(spec):
        if name == "dispersion":
            yield _scale(spec, name + end, 2.0, 1.25, "species")
        elif name == "detection":
            yield prior(spec, name + end, ("species",), Law.BETA, 1.5, 1.5)
        else:
            first, second = getattr(data, name).T
            unsure = np.flatnonzero(~np.isnan(second))
            free = Prior(
                f"{name}_raw{end}",
                None,
                unsure.shape,
                Law.BETA,
                first[unsure],
                second[unsure],
                stored=False,
            )
            yield free
            parts = [part(free.name, unsure)] if free.size else []
            yield Sum(
                name + end, ("species",), first.shape, parts, np.where(np.isnan(second), first, 0.0)
            )
