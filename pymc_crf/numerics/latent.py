"""The factor half's likelihood of presences, given each row's factors."""

import numpy as np

from .compiled import (
    Array,
    add_levels,
    add_scaled,
    aligned_zeros,
    f32,
    kernel,
    pull_back_levels,
    set_scaled,
    step,
)
from .lanes import lanes
from .logistic import add_rows, padded, score_cells

# Rows are taken in chunks of about this many cells, which stay in the processor's cache.
_CHUNK_CELLS = 2**13


@kernel
def latent_rows(
    x: Array,
    levels: Array,
    owner: Array,
    sign: Array,
    weight: Array,
    fixed: Array,
    groups: Array,
    loadings: Array,
    latent: Array,
    d_fixed: Array,
    d_groups: Array,
    d_loadings: Array,
    d_latent: Array,
) -> Array:
    """Return each row's log-likelihood, and add the gradient of ``weight @ result``.

    Row ``i`` has the factors ``latent[owner[i]]``. ``sign`` is padded, and holds ``2 y - 1``, or 0
    for a gap. With no rows in ``d_fixed``, there is no gradient.
    """
    (n_rows, width), n_fixed, n_factors = sign.shape, len(fixed), len(loadings)
    coefs = aligned_zeros(n_fixed + n_factors, width, f32)
    d_coefs = np.zeros_like(coefs)
    add_rows(coefs, fixed)
    add_rows(coefs[n_fixed:], loadings)
    by_level, d_by_level = lanes(padded(groups)), aligned_zeros(len(d_groups), width, f32)
    signs, ones = lanes(sign), lanes(np.ones(width, f32))
    chunk = min(n_rows, max(16, _CHUNK_CELLS // width))
    all_features, all_fields = np.empty((chunk, len(coefs)), f32), aligned_zeros(chunk, width, f32)
    logp = np.empty(n_rows)

    for start in range(0, n_rows, chunk):
        n = min(chunk, n_rows - start)
        features, field = all_features[:n], all_fields[:n]
        for r in range(n):
            set_scaled(features[r, :n_fixed], 1.0, x[start + r])
            set_scaled(features[r, n_fixed:], 1.0, latent[owner[start + r]])
        np.dot(features, coefs, field)
        _score_rows(
            start, lanes(field), levels, signs, ones, weight, by_level, lanes(d_by_level), logp
        )
        if len(d_fixed):
            add_rows(d_coefs, features.T @ field)
            np.dot(field, coefs.T, features)
            for r in range(n):
                add_scaled(d_latent[owner[start + r]], 1.0, features[r, n_fixed:])

    add_rows(d_fixed, d_coefs)
    add_rows(d_loadings, d_coefs[n_fixed:])
    add_rows(d_groups, d_by_level)
    return logp


@step
def _score_rows(
    start: int,
    field: Array,
    levels: Array,
    sign: Array,
    ones: Array,
    weight: Array,
    groups: Array,
    d_groups: Array,
    logp: Array,
) -> None:
    for i in range(start, start + len(field)):
        add_levels(field[i - start], levels[i], groups)
        logp[i] = score_cells(field[i - start], ones, sign[i], weight[i])
        if len(d_groups):
            pull_back_levels(field[i - start], levels[i], d_groups)
