"""
Do related parasites avoid each other? Extending the model
==========================================================

`~pymc_crf.build_model` returns a plain PyMC model, and any term's prior can be a model of its own.
Here the edges are regressed on whether two parasites share a genus. The hosts are simulated, with
edges of -1.2 within genera and 0.3 between them.
"""

import arviz as az
import numpy as np
import pymc as pm

import pymc_crf as crf

# sphinx_gallery_thumbnail_number = 2

species = ["Eimeria a", "Eimeria b", "Eimeria c", "Taenia a", "Taenia b", "Taenia c"]
genus = np.array([name.split()[0] for name in species])
first, second = np.triu_indices(len(species), 1)  # the order of the pairs
related = genus[first] == genus[second]

stated = {"alpha": -0.5, "beta_cooccur": np.where(related, -1.2, 0.3)}
data = crf.simulate(400, stated, species=species, gaps=0.1, random_seed=1)

# %%
# A prior of your own
# -------------------
# Give a function of the term's name and dims. It runs inside the model, so it can add variables.


def edges_by_genus(name, dims):
    between = pm.Normal("between", 0, 1)
    within = pm.Normal("within", 0, 1)
    return pm.Normal(name, pm.math.where(related, within, between), 0.3, dims=dims)


model = crf.build_model(
    data, priors={"beta_cooccur": edges_by_genus}, n_factors=0, marginalize=True
)

# %%
# You can add to the finished model too.

with model:
    pm.Deterministic("relatedness", model["within"] - model["between"])

crf.plot_model_graph(model, ["ys", "relatedness"])

# %%
# Sample it with PyMC
# -------------------
# `~pymc_crf.attach` adds the table to the draws, after which every summary accepts them. Unlike
# `~pymc_crf.fit`, this route leaves checking convergence to you.

idata = crf.attach(pm.sample(model=model, chains=4, random_seed=1, quiet=True), model)
print(az.summary(idata, var_names=["between", "within", "relatedness"]).to_string())
worst = crf.convergence(idata).agg({"r_hat": "max", "ess_bulk": "min"})
print(f"\nWorst of all terms: R-hat {worst['r_hat']:.2f}, bulk ESS {worst['ess_bulk']:.0f}")

# %%
# Sharing a genus lowers an edge by about the 1.5 that was simulated.

crf.plot_associations(idata)
