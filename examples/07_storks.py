"""
Are black storks raising fewer young?
=====================================

Maris Stradz counted the nestlings in 1,130 broods of 279 nests in Latvia. The data was published
with Korner-Nievergelt et al. (2015), and this example downloads it from their R package blmeco
(GPL-2).

A nest may fail outright, or succeed with some number of young. A count family models the two apart:
"presence" is success, which here varies with year and nest, and the count is the size of the brood.
"""

import pymc_crf as crf

# sphinx_gallery_thumbnail_number = 4

data = crf.datasets.load_blackstork()
print(data)
idata = crf.fit(data, random_seed=1, progressbar=False)

# %%
# Does it look like the data?
# ---------------------------
# Tables drawn from the fit have the same share of empty nests.

crf.plot_replicates(idata, x="year", by="nest")

# %%

crf.plot_ppc(crf.ppc_zeros(idata))

# %%
# But real broods vary far less than Poisson counts do. So the model takes some failed nests for
# successful ones that drew a 0, and its intervals for brood size are wider than they need be.

crf.plot_ppc(crf.ppc_dispersion(idata))

# %%
# The trend
# ---------
# Each year, the odds of success fall by several percent, and brood size by about one percent.

effects = crf.effect_table(idata).query("kind != 'marginal'")
print(effects[["kind", "measure", "estimate", "lower", "upper"]].round(3).to_string(index=False))

# %%
# So a typical nest yields fewer young than it did, mostly because more nests fail.

crf.plot_response_curves(idata, "year")
