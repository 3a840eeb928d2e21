"""Arrange the named terms into the arrays that the likelihoods read."""

from collections.abc import Sequence

import numpy as np

from ..data.groups import Grouping
from ..data.observation import COUNT_FAMILIES
from ..numerics.compiled import Array
from .spec import Source, Spec
from .terms import Part, Sum, part


def coefficients(spec: Spec, source: Source) -> list[Sum]:
    """Return the arrays of one half, from terms that a result stores."""
    data, end, n_species = spec.data, spec.suffix(source), spec.n_species
    by_species = spec.likelihood != "clark" and n_species > 1
    arrays = [
        _stacked("fixed", f"alpha{end}", f"beta_x_dir{end}", len(data.covariate_names), n_species),
        _grouped("groups", data.groupings, end, n_species, by_species),
    ]
    if source == "network":
        arrays.append(_edges(spec, "edges", "beta_cooccur", "beta_x_ind"))
    else:
        index = _index(spec.n_factors, n_species)
        arrays.append(_array("loadings", index, [part("lv_coefs", index.T)]))

    if data.family in COUNT_FAMILIES:
        n_covariates = len(data.count_covariate_names)
        arrays += [
            _stacked(
                "count_fixed", f"alpha_count{end}", f"beta_x_count{end}", n_covariates, n_species
            ),
            _grouped("count_groups", data.count_groupings, f"_count{end}", n_species, by_species),
        ]
    index = _index(n_species)
    return arrays + [
        _array(name, index, [part(name + end, index)]) for name in species_parameters(spec)
    ]


def species_parameters(spec: Spec) -> list[str]:
    """Return the names of the family's parameters that are one number per species."""
    if spec.data.sensitivity is not None:
        return ["sensitivity", "specificity"]
    return {"negative_binomial": ["dispersion"], "binomial": ["detection"]}.get(
        spec.data.family, []
    )


def latent_coefficients(spec: Spec) -> list[Sum]:
    """Return ``LV``, for a factor half that samples it."""
    index = _index(len(spec.data), spec.n_factors)
    return [_array("LV", index, [part("LV", index)])]


def twin_coefficients(spec: Spec) -> list[Sum]:
    """Return the twin network, whose main effects match the network's at the mean community."""
    n_covariates = len(spec.data.covariate_names)
    fixed = _stacked("twin_fixed", "alpha", "beta_x_dir", n_covariates, spec.n_species)
    for end, sign in (("", 1.0), ("_twin", -1.0)):
        fixed.parts.extend(edge_pull(spec, fixed.index[0], end, sign))
        fixed.parts.extend(slope_pull(spec, fixed.index[1:], end, sign))
    return [fixed, _edges(spec, "twin_edges", "beta_cooccur_twin", "beta_x_ind_twin")]


def edge_pull(spec: Spec, placed: Array, end: str, sign: float) -> list[Part]:
    """Return what the edges add to each species' log odds, with the others at their prevalences."""
    return _pull(spec, f"beta_cooccur{end}", placed, _index(len(spec.data.pairs)), sign)


def slope_pull(spec: Spec, placed: Array, end: str, sign: float) -> list[Part]:
    """Return what the edge slopes add to each covariate's effect, likewise."""
    main, edge = spec.data.covariate_names, spec.data.edge_covariate_names
    shared = [c for c, name in enumerate(edge) if name in main]
    taken = _index(len(edge), len(spec.data.pairs))[shared]
    return _pull(
        spec, f"beta_x_ind{end}", placed[[main.index(edge[c]) for c in shared]], taken, sign
    )


def _pull(spec: Spec, source: str, placed: Array, taken: Array, sign: float) -> list[Part]:
    if not taken.size:
        return []
    j, k = np.triu_indices(spec.n_species, 1)
    return [
        part(
            source,
            placed[..., np.stack([j, k])],
            taken[..., None, :],
            sign * spec.prevalence[np.stack([k, j])],
        )
    ]


def _index(*shape: int) -> Array:
    return np.arange(np.prod(shape)).reshape(shape)


def _array(name: str, index: Array, parts: list[Part]) -> Sum:
    return Sum(name, None, index.shape, [p for p in parts if p.placed.size])


def _stacked(name: str, intercept: str, slopes: str, n_covariates: int, n_species: int) -> Sum:
    index = _index(1 + n_covariates, n_species)
    return _array(name, index, [part(intercept, index[0]), part(slopes, index[1:])])


def _grouped(
    name: str, groupings: Sequence[Grouping], end: str, n_species: int, by_species: bool
) -> Sum:
    sizes = [len(g.levels) for g in groupings]
    index, parts = _index(sum(sizes), n_species), []
    for grouping, placed in zip(
        groupings, np.split(index, np.cumsum(sizes, dtype=int)), strict=False
    ):
        parts.append(part(f"beta_{grouping.dim}{end}", placed, _index(len(placed), 1)))
        if by_species:
            parts.append(part(f"beta_{grouping.dim}_species{end}", placed))
    return _array(name, index, parts)


def _edges(spec: Spec, name: str, edges: str, slopes: str) -> Sum:
    n_slopes, n_pairs = len(spec.data.edge_covariate_names), len(spec.data.pairs)
    index = _index(1 + n_slopes, spec.n_species, spec.n_species)
    j, k = np.triu_indices(spec.n_species, 1)
    both = np.stack([index[:, j, k], index[:, k, j]])
    parts = [
        part(edges, both[:, 0], _index(n_pairs)),
        part(slopes, both[:, 1:], _index(n_slopes, n_pairs)),
    ]
    return _array(name, index, parts)
