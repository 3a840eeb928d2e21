"""The populations that intercepts and group effects come from, and a new member of each."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ..data.groups import Grouping
from ..model.priors import along_loadings_scale
from ..model.spec import Source
from ..numerics.compiled import Array
from .associations import square
from .fitted import Fitted


def group_populations(fitted: Fitted, groupings: Sequence[Grouping], end: str) -> Array:
    """Return (draw, grouping, 3): the effects' mean, their shared sd and their sd by species."""

    def sigma(name: str) -> Array:
        if f"sigma_{name}{end}" in fitted.posterior:
            return fitted.samples(f"sigma_{name}{end}")
        if f"beta_{name}{end}" in fitted.posterior:  # the user's prior has no sigma of ours
            effects = fitted.samples(f"beta_{name}{end}").reshape(len(fitted), -1)
            return np.sqrt((effects**2).mean(1))
        return np.zeros(len(fitted))

    def mean(name: str) -> Array:
        if fitted.spec.likelihood == "clark" and f"mu_{name}" in fitted.posterior:
            return fitted.samples(f"mu_{name}")
        return np.zeros(len(fitted))

    return np.array(
        [[mean(g.dim), sigma(g.dim), sigma(f"{g.dim}_species")] for g in groupings]
    ).transpose(2, 0, 1)


def without_group_spread(fitted: Fitted) -> Fitted:
    """Return the fit with every group sigma at 0, so that a new group has the mean effect."""
    data = fitted.spec.data
    zero = xr.zeros_like(fitted.posterior["alpha"].isel(species=0, drop=True))
    sigmas = [
        f"sigma_{grouping.dim}{part}{tag}{end}"
        for groupings, tag in ((data.groupings, ""), (data.count_groupings, "_count"))
        for grouping in groupings
        for part in ("", "_species")
        for end in ("", "_marginal")
    ]
    along = (along_loadings_scale(f"{g.dim}_species_marginal", "_marginal") for g in data.groupings)
    sigmas += [name for name in along if name in fitted.posterior]
    return Fitted(fitted.spec, fitted.posterior.assign(dict.fromkeys(sigmas, zero)))


def group_draws(
    fitted: Fitted, grouping: Grouping, end: str, species: int | None
) -> tuple[Array, Array]:
    """Return the effects (draw, level) and a new level's (draw): shared, or in all on a species."""
    effects = fitted.samples(f"beta_{grouping.dim}{end}")
    mean, sd, own_sd = group_populations(fitted, [grouping], end)[:, 0].T
    own = f"beta_{grouping.dim}_species{end}"
    if species is not None and own in fitted.posterior:
        own_sd = np.hypot(own_sd, _sd_along_loadings(fitted, own, end)[:, species])
        effects, sd = effects + fitted.samples(own)[..., species], np.hypot(sd, own_sd)
    return effects, mean + sd * _normals(len(fitted))


def intercept_draws(fitted: Fitted, source: Source) -> tuple[Array, Array | None]:
    """Return the intercepts (draw, species), and a new species' if they have a population."""
    spec, end = fitted.spec, fitted.spec.suffix(source)
    alpha, hyper = fitted.samples(f"alpha{end}"), [f"mu_alpha{end}", f"sigma_alpha{end}"]
    if spec.n_species == 1 or not all(name in fitted.posterior for name in hyper):
        return alpha, None
    mean, sd = map(fitted.samples, hyper)
    along = (_sd_along_loadings(fitted, f"alpha{end}", end) ** 2).mean(1)
    new = mean + np.sqrt(sd**2 + along) * _normals(len(fitted))
    if source == "network" and spec.likelihood != "clark":
        # That population has the other species at their prevalences, and alpha has them absent.
        # The new species borrows the edges of each fitted one in turn.
        edges = fitted.samples("beta_cooccur")
        pairs = square(np.arange(edges.shape[1]), spec.n_species)
        draw = np.arange(len(fitted))
        lender = draw % spec.n_species
        weights = (spec.prevalence * (1 - np.eye(spec.n_species)))[lender]
        new = new - (edges[draw[:, None], pairs[lender]] * weights).sum(1)
    return alpha, new


def _sd_along_loadings(fitted: Fitted, effect: str, end: str) -> Array:
    """Return the sd (draw, species) of an effect's part along the loadings; 0 if it has none."""
    name = along_loadings_scale(effect, end)
    if name not in fitted.posterior:
        return np.zeros((len(fitted), fitted.spec.n_species))
    return fitted.samples(name)[:, None] * np.linalg.norm(fitted.samples("lv_coefs"), axis=2)


def _normals(n: int) -> Array:
    return np.random.default_rng(0).standard_normal(n)
