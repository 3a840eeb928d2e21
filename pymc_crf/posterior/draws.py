"""Posterior draws as the coefficient arrays that the two halves read."""

from dataclasses import replace
from functools import cache
from hashlib import sha256

import numpy as np
from scipy.special import ndtri

from ..model.coefficients import coefficients, twin_coefficients
from ..model.priors import along_loadings_scale
from ..model.spec import Source
from ..model.terms import Layout, Sum, Term, linear_map
from ..numerics.compiled import Array
from ..numerics.families import Coefficients
from ..numerics.rows import Variants
from .fitted import Fitted
from .populations import group_populations

#: A new group's effect is integrated over with this many values in each posterior draw. A row with
#: no record weighs them equally, so that the errors average out over draws, and it needs fewer.
NEW_LEVELS, NEW_LEVELS_IF_BLANK = 32, 4
_SOURCES: tuple[Source, ...] = ("network", "factors")


class Draws:
    """Some of a fit's draws. It holds no table, so it is cheap to send to another process.

    Parameters
    ----------
    fitted : Fitted
    positions : ndarray of int
        Which draws to hold.
    """

    def __init__(self, fitted: Fitted, positions: Array) -> None:
        spec = fitted.spec
        self.likelihood, self.family = spec.likelihood, spec.family
        self.prevalence = spec.prevalence
        self._fitted: Fitted | None = fitted
        self._positions = positions
        self._halves: dict[Source, _HalfDraws] = {}
        self._n_levels = [
            sum(len(g.levels) for g in gs)
            for gs in (spec.data.groupings, spec.data.count_groupings)
        ]

    def __len__(self) -> int:
        return len(self._positions)

    def __getstate__(self) -> dict:
        halves = {source: self._half(source) for source in _SOURCES}
        return self.__dict__ | {"_fitted": None, "_halves": halves}

    def digest(self) -> bytes:
        """Return a hash of every coefficient of both halves."""
        return b"".join(sha256(self._half(source).flat.data).digest() for source in _SOURCES)

    def coefs(self, source: Source, d: int, new_levels: bool = False) -> Coefficients:
        """Return one half's arrays in draw ``d``, with effects for new groups appended if asked."""
        return self._half(source).coefs(d, new_levels)

    def with_new_groups(self, variants: Variants) -> Variants:
        """Split each variant in a new group into one for each of the appended effects."""
        design = variants.design
        new = (design.groups < 0).any(1) | (design.count_groups < 0).any(1)
        if not new.any():
            return variants
        blank = np.isnan(variants.y).all(1)
        counts = np.where(new, np.where(blank, NEW_LEVELS_IF_BLANK, NEW_LEVELS), 1)
        split, number = variants.repeat(counts)
        groups, count_groups = (
            np.where(
                codes < 0, first + NEW_LEVELS * np.arange(codes.shape[1]) + number[:, None], codes
            )
            for codes, first in zip(
                (split.design.groups, split.design.count_groups), self._n_levels, strict=True
            )
        )
        design = replace(split.design, groups=groups, count_groups=count_groups)
        return replace(
            split, design=design, log_share=split.log_share - np.log(counts.repeat(counts))
        )

    def _half(self, source: Source) -> "_HalfDraws":
        if source not in self._halves:
            assert self._fitted is not None
            self._halves[source] = _HalfDraws(self._fitted, source, self._positions)
        return self._halves[source]


class _HalfDraws:
    """One half's terms, a flat vector for each draw, and the map from them to its arrays."""

    def __init__(self, fitted: Fitted, source: Source, positions: Array) -> None:
        spec = fitted.spec
        arrays = coefficients(spec, source)
        names = dict.fromkeys(name for array in arrays for name in array.sources)
        samples = {name: fitted.samples(name)[positions] for name in names}
        given = Layout(Term(name, None, draws.shape[1:]) for name, draws in samples.items())
        columns = [draws.reshape(len(positions), -1) for draws in samples.values()]
        self.flat = np.ascontiguousarray(np.hstack([*columns, np.ones((len(positions), 1), "f")]))

        twins = {}
        if source == "network" and spec.has_twin:
            # The twin's edges are not stored. The edges' posterior mean stands in for them.
            arrays += twin_coefficients(spec)
            twins = {
                f"{name}_twin": Sum(name, None, given.shapes[name], [], samples[name].mean(0))
                for name in ("beta_cooccur", "beta_x_ind")
                if name in samples
            }
        self.matrix, self.layout = linear_map(arrays, given, twins), Layout(arrays)

        self.populations = {
            name: group_populations(fitted, groupings, tag + spec.suffix(source))[positions]
            for name, groupings, tag in (
                ("groups", spec.data.groupings, ""),
                ("count_groups", spec.data.count_groupings, "_count"),
            )
            if groupings
        }
        end = spec.suffix(source)
        scales = [along_loadings_scale(f"{g.dim}_species{end}", end) for g in spec.data.groupings]
        #: By grouping, the sd of the part of its effects that lies along the loadings.
        self.along_loadings = {
            g: fitted.samples(name)[positions]
            for g, name in enumerate(scales)
            if name in fitted.posterior
        }

    def coefs(self, d: int, new_levels: bool) -> Coefficients:
        coefs = self.layout.views(self.matrix @ self.flat[d])
        if new_levels:
            # Both halves use the same normal numbers, so one half can weigh the other's effects.
            rng, n_species = np.random.default_rng(d), coefs["fixed"].shape[1]
            for name, populations in self.populations.items():
                normals = _even_normals(len(populations[d]) * (1 + n_species), rng)
                effects = [
                    mean + shared * z[:, :1] + own * z[:, 1:]
                    for (mean, shared, own), z in zip(
                        populations[d], np.hsplit(normals, len(populations[d])), strict=True
                    )
                ]
                coefs[name] = np.vstack([coefs[name], *effects])
            for g, scale in self.along_loadings.items():
                new = coefs["groups"][-NEW_LEVELS * (len(self.populations["groups"][d]) - g) :]
                z = _even_normals(len(coefs["loadings"]), rng)
                new[:NEW_LEVELS] += scale[d] * z @ coefs["loadings"]
        return coefs


@cache
def _sobol_points(n_dims: int) -> Array:
    from scipy.stats import qmc

    return qmc.Sobol(n_dims, rng=0).random(NEW_LEVELS)


def _even_normals(n_dims: int, rng: np.random.Generator) -> Array:
    """Return `NEW_LEVELS` standard normal points, evenly spread: Sobol's, shifted at random."""
    return ndtri((_sobol_points(n_dims) + rng.random(n_dims)) % 1)
