"""A product of logistic terms, one for each recorded cell, with gaps summed out.

Write ``s = 2 y - 1``. The odds against cell ``j``'s record, given the rest of its row, are
``exp(-s field[j])`` times, for each gap ``g``, ``1 - q[g] + q[g] exp(-s theta[j, g])``, where
``q[g]`` is the gap's chance of presence given the row. That factor sums the gap out and takes the
target's own pull on it away. It is exact for one gap; gaps see each other at their prevalences.

Absent species add nothing to a field, so the work grows with the presences and gaps alone.
"""

import numpy as np

from .compiled import (
    Array,
    add_levels,
    add_scaled,
    aligned_zeros,
    exp,
    f32,
    kernel,
    pull_back_levels,
    set_scaled,
    step,
)
from .lanes import lane_sum, lanes
from .logistic import add_rows, padded, score_cells


@step
def _add_combination(target: Array, x: Array, blocks: Array) -> None:
    # `blocks` holds a run as long as the target for each element of x.
    for b in range(len(target)):
        total = target[b]
        for c in range(len(x)):
            total += x[c] * blocks[c * len(target) + b]
        target[b] = total


@step
def _add_outer(blocks: Array, x: Array, source: Array) -> None:
    for c in range(len(x)):
        add_scaled(blocks[c * len(source) :][: len(source)], x[c], source)


@step
def _clear(target: Array) -> None:
    for b in range(len(target)):
        target[b] = 0


@step
def _sum_gaps_out(
    gaps: Array,
    fill: Array,
    x_edge: Array,
    sign: Array,
    edges: Array,
    field: Array,
    odds: Array,
    q: Array,
    by_gap: Array,
) -> None:
    # Leaves in by_gap each gap's chance of presence were each target's record the other one.
    filled = lanes(q)
    set_scaled(filled, 1, field)
    for a in range(len(gaps)):
        theta, own, prevalence = by_gap[a], edges[gaps[a]], fill[gaps[a]]
        for b in range(len(field)):
            total = own[b]
            for c in range(1, len(x_edge)):
                total += x_edge[c] * own[np.uintp(c * len(field) + b)]
            theta[b] = total
            filled[b] += prevalence * total
    for b in range(len(field)):
        filled[b] = 1 / (1 + exp(0 - filled[b]))
    for a in range(len(gaps)):
        theta, chance = by_gap[a], q[gaps[a]]
        for b in range(len(field)):
            flipped = chance * exp((0 - sign[b]) * theta[b])
            ratio = (f32(1) - chance) + flipped
            odds[b] *= ratio
            theta[b] = flipped / ratio


@step
def _pull_back_gaps(
    gaps: Array,
    fill: Array,
    x_edge: Array,
    sign: Array,
    score: Array,
    q: Array,
    by_gap: Array,
    of_gaps: Array,
    d_edges: Array,
) -> None:
    # Adds the gradient for the gaps' own fields to score, which has zeros there.
    d_filled = lanes(of_gaps)
    _clear(d_filled)
    for a in range(len(gaps)):
        flipped, chance, total = by_gap[a], q[gaps[a]], 0
        for b in range(len(score)):
            total += sign[b] * score[b] * (chance - flipped[b])
        of_gaps[gaps[a]] = lane_sum(total)
    for a in range(len(gaps)):
        flipped, own, prevalence = by_gap[a], d_edges[gaps[a]], fill[gaps[a]]
        for b in range(len(score)):
            d_theta = score[b] * flipped[b] + prevalence * d_filled[b]
            for c in range(len(x_edge)):
                own[c * len(score) + b] += x_edge[c] * d_theta
    add_scaled(score, 1, d_filled)


@step
def _score_rows(
    x: Array,
    levels: Array,
    x_edge: Array,
    sign: Array,
    starts: Array,
    species: Array,
    fill: Array,
    weight: Array,
    coefs: tuple[Array, Array, Array],
    grads: tuple[Array, Array, Array],
    work: Array,
    pull: Array,
    logp: Array,
    scores: Array,
) -> None:
    (fixed, groups, edges), (d_fixed, d_groups, d_edges) = coefs, grads
    q, of_gaps, vectors = work[0], work[1], lanes(work)
    odds, by_gap = vectors[2], vectors[4:]
    for i in range(len(x)):
        present = species[starts[2 * i] : starts[2 * i + 1]]
        gaps = species[starts[2 * i + 1] : starts[2 * i + 2]]
        field = scores[i] if len(scores) else vectors[3]
        _clear(pull)
        for a in range(len(present)):
            add_scaled(pull, 1, edges[present[a]])
        for b in range(len(field)):
            field[b], odds[b] = 0, 1
        _add_combination(field, x[i], fixed)
        _add_combination(field, x_edge[i], pull)
        add_levels(field, levels[i], groups)
        if len(gaps):
            _sum_gaps_out(gaps, fill, x_edge[i], sign[i], edges, field, odds, q, by_gap)
        logp[i] = score_cells(field, odds, sign[i], weight[i])
        if not len(d_edges):
            continue

        if len(gaps):
            _pull_back_gaps(gaps, fill, x_edge[i], sign[i], field, q, by_gap, of_gaps, d_edges)
        pull_back_levels(field, levels[i], d_groups)
        _add_outer(d_fixed, x[i], field)
        _clear(pull)
        _add_outer(pull, x_edge[i], field)
        for a in range(len(present)):
            add_scaled(d_edges[present[a]], 1, pull)


@kernel
def conditional_rows(
    x: Array,
    levels: Array,
    x_edge: Array,
    sign: Array,
    starts: Array,
    species: Array,
    fill: Array,
    weight: Array,
    fixed: Array,
    groups: Array,
    edges: Array,
    d_fixed: Array,
    d_groups: Array,
    d_edges: Array,
    scores: Array,
) -> Array:
    """Return each row's sum of log conditionals, and add the gradient of ``weight @ result``.

    ``sign`` is padded, and is 0 for cells that are not scored. ``starts`` cuts ``species`` into
    each row's presences and then its gaps. With no rows in the ``d_`` arrays, there is no gradient,
    and a padded ``scores`` that has rows gets the gradient for each scored cell's log odds.
    """
    n_terms, n_species, width = len(edges), edges.shape[1], sign.shape[1]
    by_species = aligned_zeros(n_species, n_terms * width, f32)
    for c in range(n_terms):
        for j in range(n_species):
            set_scaled(by_species[j, c * width :][:n_species], 1.0, edges[c, j])
    by_covariate = aligned_zeros(len(fixed), width, f32)
    by_level = aligned_zeros(len(d_groups), width, f32)
    d_by_species = aligned_zeros(d_edges.shape[1], n_terms * width, f32)
    logp = np.empty(len(x))
    _score_rows(
        x, levels, x_edge, lanes(sign), starts, species, fill, weight,
        (lanes(padded(fixed).reshape(-1)), lanes(padded(groups)), lanes(by_species)),
        (lanes(by_covariate.reshape(-1)), lanes(by_level), lanes(d_by_species)),
        aligned_zeros(4 + n_species, width, f32), lanes(aligned_zeros(1, n_terms * width, f32)[0]),
        logp, lanes(scores),
    )  # fmt: skip
    add_rows(d_fixed, by_covariate)
    add_rows(d_groups, by_level)
    for c in range(len(d_edges)):
        for j in range(n_species):
            add_scaled(d_edges[c, j], 1.0, d_by_species[j, c * width :])
    return logp
