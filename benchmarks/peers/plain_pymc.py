"""Clark's model as a PyMC user would type it, sampled on one core with ``pm.sample``'s defaults.

With gaps, PyMC imputes them by Gibbs steps beside its own NUTS. With none, it picks nutpie.
"""

import numpy as np

from ..measure import Span, stopwatch
from . import Draws, Table

N_FACTORS = 2


def fit(table: Table, draws: int = 1000, tune: int = 1000, chains: int = 4) -> tuple[Span, Draws]:
    """Return the span of building and sampling the model, and its draws."""
    # Imported here, so that only the process that runs this contestant pays for them.
    import nutpie  # noqa: F401
    import pymc as pm
    import pytensor.tensor as pt

    def intercepts(name: str, label: str, size: int) -> pt.TensorVariable:
        mu, sigma = pm.Normal(f"mu_{label}", -1, 1), pm.HalfNormal(f"sigma_{label}", 1)
        return pm.Deterministic(name, mu + sigma * pm.Normal(f"{name}_raw", shape=(size,)))

    def symmetric(values: pt.TensorVariable) -> pt.TensorVariable:
        upper = pt.zeros((n_species, n_species))[pairs].set(values)
        return upper + upper.T

    y, x = table.y, table.x
    (n_rows, n_species), n_covariates = y.shape, x.shape[1]
    pairs, lower = np.triu_indices(n_species, 1), np.tril_indices(n_species, 0, N_FACTORS)
    recorded, records = ~np.isnan(y), np.nan_to_num(y).astype(int)

    with stopwatch() as span, pm.Model():
        scale = 1 / pm.Deterministic("lambda", 15 * pm.Beta("lambda_raw", 3, 1))
        direct = pm.Laplace("beta_x_dir", 0, scale, shape=(n_covariates, n_species))
        edges = pm.Laplace("beta_cooccur", 0, scale, shape=len(pairs[0]))
        slopes = pm.Laplace("beta_x_ind", 0, scale, shape=(n_covariates, len(pairs[0])))
        eta = intercepts("alpha", "alpha", n_species) + x @ direct
        if table.group:
            effects = intercepts(f"beta_{table.group}", table.group, table.levels.max() + 1)
            eta += effects[table.levels, None]

        floor = np.where(lower[0] == lower[1], 0.0, -1.0)
        free = pm.TruncatedNormal("lv_coefs_raw", 0, 1, lower=floor, upper=1)
        loadings = pm.Deterministic("lv_coefs", pt.zeros((n_species, N_FACTORS))[lower].set(free))
        completed = pm.Bernoulli(
            "y_marginal",
            logit_p=eta + pm.Normal("LV", shape=(n_rows, N_FACTORS)) @ loadings.T,
            observed=records if recorded.all() else np.ma.masked_array(records, ~recorded),
        )

        logit = eta + completed @ symmetric(edges)
        for c in range(n_covariates):
            logit += x[:, [c]] * (completed @ symmetric(slopes[c]))
        pm.Bernoulli("ys", logit_p=logit[recorded.nonzero()], observed=records[recorded])
        idata = pm.sample(
            draws, tune=tune, chains=chains, cores=1, random_seed=1, progressbar=False
        )

    kept = idata["posterior"].data_vars.items()
    return span, {name: v.to_numpy() for name, v in kept if not name.startswith(("LV", "y_"))}
