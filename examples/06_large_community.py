"""
Which of hundreds of pairs are directly associated?
===================================================

Twenty-four simulated plants grow in 400 plots along a moisture gradient. Of their 276 pairs, only
21 have an edge: three chains of eight species, each linked to the next.
"""

import numpy as np
import pandas as pd

import pymc_crf as crf

rng = np.random.default_rng(1)
plants = [f"{guild}{number}" for guild in "ABC" for number in range(1, 9)]
links = {
    (f"{guild}{number}", f"{guild}{number + 1}"): -1.5 if guild == "C" else 1.5
    for guild in "ABC"
    for number in range(1, 8)
}
stated = {
    "alpha": np.repeat([-1.5, -1.5, 0.5], 8),
    "beta_x_dir": rng.normal(0, 0.6, len(plants)),
    "beta_cooccur": links,
}
plots = pd.DataFrame({"moisture": rng.uniform(10, 50, 400)})
data = crf.simulate(plots, stated, species=plants, edge_covariates=[], random_seed=rng)

# %%
# ``edge_covariates=[]`` holds the edges constant, which halves the number to estimate. There are
# too many combinations of species to sum over, so `~pymc_crf.fit` turns to the pseudo-likelihood.
# We want only the network, so ``n_factors=0`` skips the latent factors, which take most of the
# time.

idata = crf.fit(data, n_factors=0, random_seed=1, progressbar=False)
print("Likelihood:", idata.attrs["likelihood"])

# %%
# Direct associations
# -------------------
# Every real edge is selected, but so are some of the absent ones. ``selected`` asks only whether an
# edge's sign is clear, and among hundreds of pairs some small edges pass by chance. In a large
# community, ask also that an edge is unlikely to be negligible.

edges = crf.edge_table(idata).assign(real=data.truth["beta_cooccur"].values != 0)
edges["sizeable"] = edges["p_negligible"] < 0.05
print(edges.groupby("real")[["selected", "sizeable"]].sum().assign(of=edges["real"].value_counts()))

# %%
# The three chains stand out.

crf.plot_associations(idata, species=plants)

# %%
# A stricter ``false_sign_rate`` also thins out the chance edges.

crf.plot_network(idata, species=plants, false_sign_rate=0.005)

# %%
# What explains each plant?
# -------------------------
# For most, the other plants in a plot say more than its moisture does.

crf.plot_variance_partition(idata)
