"""How the sampler is tuned to a block's size and shape."""

from typing import Any

import numpy as np

from ..model.blocks import Block
from ..model.terms import Prior

#: A low-rank mass matrix pays for itself up to this many free parameters.
MAX_LOW_RANK = 400
#: Beyond this many, it is their number that keeps steps small, and not a tight spot among them.
MANY = 1000


def _n_free(block: Block) -> int:
    return sum(term.size for term in block.terms.values() if isinstance(term, Prior))


def warm_up_length(block: Block) -> int:
    """Return the default ``tune``. Clark's priors have light tails and few scales to learn."""
    return 200 if block.spec.likelihood == "clark" else 400


def acceptance_rate(block: Block) -> float:
    """Return the default ``target_accept``."""
    return 0.8 if block.spec.likelihood == "clark" or _n_free(block) > MANY else 0.9


def nutpie_options(block: Block, attempt: int) -> dict[str, Any]:
    """Return the mass matrix, the integrator and the bounds on a path's length."""
    # Early warm-up would spend most of its time on very long paths, which a first attempt forbids.
    extra = min(attempt, 2)
    if block.latent and block.spec.n_factors:
        # Paths would turn back when the rows' factors do, long before the loadings have moved. To
        # move those, every row must follow, so the way grows as the root of the number of rows.
        depth = int(np.clip(np.round(np.log2(6 * np.sqrt(len(block.spec.data)))), 7, 9))
        return {"adaptation": "diag", "mindepth": depth, "maxdepth": depth + extra}
    if _n_free(block) <= MAX_LOW_RANK:
        return {"adaptation": "low_rank", "mass_matrix_gamma": 0.1, "maxdepth": 6 + 2 * extra}
    # Many weak terms are nearly independent normals, which this integrator follows without error.
    exact_normal = _n_free(block) > MANY
    return {"adaptation": "diag", "maxdepth": 7 + 2 * extra, "exact_normal_trajectory": exact_normal}
