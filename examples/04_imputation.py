"""
What was in the birds that we did not test?
===========================================

In this simulated table 218 results are hidden, most of them smears for microfilariae. We fill the
gaps, compare with the truth, and carry the uncertainty into another analysis.
"""

import numpy as np
import pandas as pd
from scipy import stats

import pymc_crf as crf

data = crf.datasets.simulate_zosterops()
idata = crf.fit(data, random_seed=1, progressbar=False)
filled = crf.impute(idata, n_draws=50, random_seed=1)
crf.plot_gaps(idata, by="island")

# %%
# Against the hidden truth
# ------------------------
# Log loss scores probabilities, and lower is better. The model beats giving every gap its
# parasite's prevalence, because it knows the bird's island, covariate and other parasites.

gaps, truth = np.isnan(data.y), data.truth["complete"].values
guesses = {"model": filled["probability"].values, "prevalence": np.nanmean(data.y, axis=0)}
for name, chance in guesses.items():
    loss = -stats.bernoulli.logpmf(truth, chance)[gaps].mean()
    print(f"{name}: log loss {loss:.3f}")

# %%
# Gaps with a higher chance do hide more infections, in about the stated share.

cells = pd.DataFrame({"chance": guesses["model"][gaps], "infected": truth[gaps]})
bands = cells.groupby(pd.cut(cells["chance"], [0, 0.1, 0.3, 1]), observed=True)
print(bands.mean().assign(gaps=bands.size()).round(2))

# %%
# Pooling an analysis over completed tables
# -----------------------------------------
# How many more parasites does a bird carry for each unit of host abundance? The analysis is a plain
# regression that can't take gaps. Run it on each completed table. By Rubin's rules, the variance of
# the mean estimate is the mean variance within tables, plus a little more than that between them.

abundance = data.frame["prop_zos"].to_numpy()


def slope(records):
    richness = records.sum(axis=1)
    known = ~np.isnan(richness)
    line = stats.linregress(abundance[known], richness[known])
    return line.slope, line.stderr


estimates, errors = np.transpose([slope(table) for table in filled["completed"].values])
variance = np.mean(errors**2) + (1 + 1 / len(estimates)) * estimates.var(ddof=1)

results = {
    "nothing hidden": slope(truth),
    "pooled imputations": (estimates.mean(), np.sqrt(variance)),
    "complete rows only": slope(data.y),
    "gaps taken as 0": slope(np.nan_to_num(data.y)),
}
print(pd.DataFrame(results, index=["slope", "standard error"]).T.round(3))

# %%
# Pooling is nearly as precise as having every test. Dropping incomplete birds throws away their
# other results, and taking gaps as 0 understates the slope while claiming the smallest error.
#
# This is sound because host abundance was in the model that filled the gaps. See
# :doc:`/missing-data` for what else is assumed.
