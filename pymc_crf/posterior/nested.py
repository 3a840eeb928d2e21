"""Nested credible intervals of intercepts, group effects and edges along a covariate."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..data.community import Community
from ..data.formula import columns_of
from ..data.groups import Grouping
from ..data.messages import listing
from ..model.spec import Source
from ..numerics.compiled import Array
from .associations import edge_design, require_one_point, square
from .curves import covariate_grid
from .draws import group_populations
from .fitted import Fitted
from .intervals import Interval

CI_PROBS = (0.5, 0.8, 0.95)


class Bands(NamedTuple):
    """Each item's ``centre``, and its ``lower`` and ``upper`` ends at each of ``probs``.

    The probabilities run from the widest to the narrowest, along the first axis of the ends.
    """

    centre: Array
    lower: Array
    upper: Array
    probs: list[float]

    @classmethod
    def of(cls, draws: Array, ci_probs: Sequence[float], ci_kind: str | None) -> Self:
        """Summarise (draw, item), with the median as the centre."""
        probs = widest_first(ci_probs)
        ends = np.array([Interval.of(prob, ci_kind).bounds(draws) for prob in probs])
        return cls(np.median(draws, axis=0), ends[:, 0], ends[:, 1], probs)

    def take(self, items: Any) -> Self:
        """Return some of the items."""
        return type(self)(
            self.centre[items], self.lower[:, items], self.upper[:, items], self.probs
        )


def widest_first(ci_probs: Sequence[float]) -> list[float]:
    """Order some intervals' probabilities for drawing."""
    probs = np.unique(ci_probs)[::-1].tolist()
    if not probs or not all(0 < prob < 1 for prob in probs):
        raise ValueError(f"ci_probs must be probabilities between 0 and 1, not {ci_probs!r}.")
    return probs


def species_positions(names: Iterable[str], asked: str | Sequence[str] | None) -> list[int]:
    """Return where some species stand among all; by default, every position."""
    names = list(names)
    chosen = names if asked is None else [asked] if isinstance(asked, str) else list(asked)
    if (unknown := [name for name in chosen if name not in names]) or not chosen:
        raise ValueError(
            f"species has {listing(unknown) or 'no name'}, but there are only {listing(names, 20)}."
        )
    return [names.index(name) for name in dict.fromkeys(chosen)]


def intercept_draws(fitted: Fitted, source: Source) -> tuple[Array, Array | None]:
    """Return the intercepts (draw, species), and a new species' if they have a population."""
    spec, end = fitted.spec, fitted.spec.suffix(source)
    alpha, hyper = fitted.samples(f"alpha{end}"), [f"mu_alpha{end}", f"sigma_alpha{end}"]
    if spec.n_species == 1 or not all(name in fitted.posterior for name in hyper):
        return alpha, None
    mean, sd = map(fitted.samples, hyper)
    new = mean + sd * _normals(len(fitted))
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


def find_grouping(data: Community, column: str | None, count: bool) -> Grouping:
    """Return a grouping of presence or of counts; by default the first."""
    groupings = {g.column: g for g in (data.count_groupings if count else data.groupings)}
    option = "count_groups" if count else "groups"
    if not groupings:
        raise ValueError(f"This fit has no {option}, so it has no such effects.")
    if column is not None and column not in groupings:
        raise ValueError(f"{column!r} is not among this fit's {option}: {listing(groupings)}.")
    return groupings[column or next(iter(groupings))]


def group_draws(
    fitted: Fitted, grouping: Grouping, end: str, species: int | None
) -> tuple[Array, Array]:
    """Return the effects (draw, level) and a new level's (draw): shared, or in all on a species."""
    effects = fitted.samples(f"beta_{grouping.dim}{end}")
    mean, sd, own_sd = group_populations(fitted, [grouping], end)[:, 0].T
    own = f"beta_{grouping.dim}_species{end}"
    if species is not None and own in fitted.posterior:
        effects, sd = effects + fitted.samples(own)[..., species], np.hypot(sd, own_sd)
    return effects, mean + sd * _normals(len(fitted))


def edge_covariate(data: Community, covariate: str | None) -> str:
    """Return a column that the edges vary with; by default the first."""
    varying = columns_of(data.schema.covariates.matrices[1].terms)
    if not varying:
        raise ValueError("This fit's edges vary with no covariate. See edge_covariates=.")
    if covariate is not None and covariate not in varying:
        raise ValueError(f"This fit's edges vary with {listing(varying)}, not with {covariate!r}.")
    return covariate or varying[0]


def edge_curve_draws(
    fitted: Fitted,
    pair: Sequence[str],
    covariate: str,
    values: ArrayLike | None,
    at: Mapping[str, Any] | None,
) -> tuple[Array, Array]:
    """Return a covariate's values, and one pair's association (draw, value) at them."""
    data = fitted.spec.data
    ends = species_positions(data.species, pair)
    if len(ends) != 2:
        raise ValueError(f"pair must be two different species, not {pair!r}.")
    require_one_point(at)
    grid = covariate_grid(data, covariate, values)
    position = square(np.arange(len(data.pairs)), len(data.species))[*ends]
    x = edge_design(fitted, along(at, covariate, grid))
    slopes = fitted.samples("beta_x_ind")[..., position]
    return grid, fitted.samples("beta_cooccur")[:, position, None] + slopes @ x.T


def low_to_high(data: Community, covariate: str) -> list[Any]:
    """Return a category's levels, or a number's 10th, 50th and 90th percentiles, rounded."""
    if covariate in data.levels:
        return data.levels[covariate]
    column = data.frame[covariate]
    values = column.quantile([0.1, 0.5, 0.9]).unique()
    if len(values) == 1:  # nearly every row has one value
        values = np.array([column.min(), column.max()])
    digits = 1 - int(np.floor(np.log10(np.ptp(values))))
    return (np.unique(values.round(digits)) + 0.0).tolist()  # adding 0 turns -0.0 into 0.0


def along(at: Mapping[str, Any] | None, covariate: str, values: Any) -> dict[str, Any]:
    """Add the covariate that a figure runs along to those that are fixed."""
    if covariate in (at or {}):
        raise ValueError(f"at fixes {covariate!r}, which the figure runs along. Use values=.")
    return {**(at or {}), covariate: values}


def _normals(n: int) -> Array:
    return np.random.default_rng(0).standard_normal(n)
