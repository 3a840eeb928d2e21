"""
Quick start: which parasites go together?
=========================================

Four blood parasites were sought in 449 birds on four islands, but not every bird had every test.
The birds are simulated, so we know the right answers.
"""

import pymc_crf as crf

data = crf.datasets.simulate_zosterops()
print(data)

# %%
# For your own table, write ``crf.Community(frame, species=[...], covariates=[...], groups=...)``.
# `~pymc_crf.fit` warns if its chains have not converged, so silence is good news.

idata = crf.fit(data, random_seed=1, progressbar=False)

# %%
# The network
# -----------
# An edge is the log odds ratio between two parasites, given the other two, the covariate and the
# island. At 0.7, either parasite doubles the odds of the other.

edges = crf.edge_table(idata).query("term == '(baseline)'")
edges["truth"] = data.truth["beta_cooccur"].values
columns = ["species", "species_other", "truth", "estimate", "lower", "upper", "selected"]
print(edges[columns].round(2).to_string(index=False))

# %%
# The four real edges are found, with the right signs. In this sample *H. zosteropis* and Plas also
# happen to go together, though they have no edge. Its 89% interval ends close to 0: ``selected``
# keeps mistakes rare, but can't rule them out.

crf.plot_network(idata)

# %%
# The gaps
# --------
# Each untested cell gets a chance of infection, from all that is known of that bird.

chances = crf.impute(idata)["probability"].to_pandas()
print(chances[data.frame["Microfilaria"].isna()].head().round(2))

# %%
# Does the model fit?
# -------------------
# Tables drawn from the fit should have about as many co-infections as the data, and they do.

crf.plot_ppc(crf.ppc_coinfection(idata))
