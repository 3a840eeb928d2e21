"""
What changes between Clark's model and the default?
===================================================

Nicholas Clark's "Bayesian Conditional Random Fields" simulates four species at 500 sites. Species 1
goes with species 2, less so as ``env`` rises, and avoids species 3. Here that table is fitted with
his model and with ours. :doc:`/departures` explains the differences.
"""

import pandas as pd

import pymc_crf as crf

# sphinx_gallery_thumbnail_number = 4

data = crf.datasets.load_four_species()
fits = {
    likelihood: crf.fit(data, likelihood=likelihood, random_seed=1, progressbar=False)
    for likelihood in ("clark", "exact")
}

# %%
# His model
# ---------
# The chains mix, and the intercepts are drawn around their population.

crf.plot_trace(fits["clark"])

# %%

crf.plot_intercepts(fits["clark"])

# %%
# It finds the positive edge of species 1 with 2, and the negative one with 3. The recipe also makes
# species 2 and 3 avoid each other.

crf.plot_edge_grid(fits["clark"])

# %%
# The default
# -----------

crf.plot_edge_grid(fits["exact"])

# %%
# The same three edges stand out. The strongest is larger here, and all the intervals are wider,
# because no record is counted twice. Under Clark's model, weak terms that the recipe never set,
# such as the edge of species 3 with 4, look real.

edges = {
    name: crf.edge_table(fit).set_index(["term", "species", "species_other"])
    for name, fit in fits.items()
}
print(pd.concat({k: e[["estimate", "lower", "upper"]] for k, e in edges.items()}, axis=1).round(2))

# %%
# Which is right?
# ---------------
# His recipe is not a network, so it has no true edges to compare with. But a model of co-occurrence
# should reproduce how often each pair occurs together. His factor half, which is how he predicts
# new sites, has species 1 and 2 together too seldom.

crf.plot_ppc(crf.ppc_coinfection(fits["clark"], source="factors"))

# %%
# The exact network can predict new sites by itself, and matches every pair almost by construction.

crf.plot_ppc(crf.ppc_coinfection(fits["exact"]))

# %%
# The changing edge
# -----------------
# Neither model can tell that the edge of species 1 with 2 weakens along ``env``. It takes a lot of
# 0/1 records to show a change in an association.

crf.plot_edge_curve(fits["exact"], ("sp1", "sp2"), "env")
