"""How the sampler is tuned to a block's size and shape."""

from typing import Any

import numpy as np

from ..model.blocks import Block

#: A low-rank mass matrix pays for itself up to this many free parameters.
MAX_LOW_RANK = 400
#: Beyond this many edge terms, nearly all of them are weak.
MANY_EDGES = 1000


def _samples_factors(block: Block) -> bool:
    return block.latent and block.spec.n_factors > 0


def _has_many_edges(block: Block) -> bool:
    return sum(p.size for p in block.priors if "pair" in (p.dims or ())) > MANY_EDGES


def first_attempt(block: Block, compiled: bool = True) -> tuple[int, float]:
    """Return the default ``tune`` and ``target_accept``, for the compiled density or for PyMC's."""
    spec = block.spec
    if spec.likelihood == "clark":  # his priors have light tails and few scales
        return 200, 0.8
    large = _has_many_edges(block) or _samples_factors(block)
    if compiled and large and spec.family.direct and not spec.data.groupings:
        # The number of terms keeps the steps small, and no group's scale makes a tight spot.
        return 200, 0.75
    return 400, 0.9


def nutpie_options(block: Block, attempt: int) -> dict[str, Any]:
    """Return the mass matrix, the integrator and the bounds on a path's length."""
    # Early warm-up would spend most of its time on very long paths, which a first attempt forbids.
    extra = min(attempt, 2)
    if _samples_factors(block):
        # Paths would turn back when the rows' factors do, long before the loadings have moved. To
        # move those, every row must follow, so the way grows as the root of the number of rows.
        depth = int(np.clip(np.round(np.log2(6 * np.sqrt(len(block.spec.data)))), 7, 9))
        return {"adaptation": "diag", "mindepth": depth, "maxdepth": depth + extra}
    if _has_many_edges(block):
        # Weak edges are nearly independent normals, which this integrator follows without error.
        # Paths would turn back when those do, before their scales have moved.
        depths = {"mindepth": 5, "maxdepth": 6 + 2 * extra}
        return {"adaptation": "diag", "exact_normal_trajectory": True, **depths}
    if sum(prior.size for prior in block.priors) <= MAX_LOW_RANK:
        return {"adaptation": "low_rank", "mass_matrix_gamma": 0.1, "maxdepth": 6 + 2 * extra}
    return {"adaptation": "diag", "maxdepth": 7 + 2 * extra}
