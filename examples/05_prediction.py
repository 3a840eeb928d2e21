"""
What will we find on an island we have not visited?
===================================================

We predict new birds from a simulated survey of four islands. Then we ask whether the covariate
earns its place, and whether the priors decide the answer.
"""

import arviz as az
import pandas as pd

import pymc_crf as crf

data = crf.datasets.simulate_zosterops()
idata = crf.fit(data, random_seed=1, progressbar=False)

# %%
# Predicting
# ----------
# Island E is new, so the interval for its birds includes how much islands differ. Any test that a
# bird has had is used: one with *H. zosteropis* is far more likely to have microfilariae.

new = pd.DataFrame(
    {"island": ["A", "E", "E", "E"], "prop_zos": 0.0, "H.zosteropis": [None, None, 0, 1]}
)
chance = crf.predict(idata, new).sel(species="Microfilaria", drop=True)
print(new.join(chance[["probability", "lower", "upper"]].to_pandas().round(2)))

# %%
# These are the prevalences to expect on a new island, along the gradient of host abundance.

crf.plot_response_curves(crf.response_curves(idata, "prop_zos", group="new"))

# %%
# Comparing models
# ----------------
# Leave-one-out cross-validation scores how well each model predicts another bird from the same
# islands. The model with host abundance wins by over twice the standard error of the difference
# (``dse``).

without = crf.Community(data.frame, data.species, groups="island")
scores = {
    "with prop_zos": crf.loo(idata),
    "without": crf.loo(crf.fit(without, random_seed=1, progressbar=False)),
}
print(az.compare(scores)[["elpd", "elpd_diff", "dse"]])

# %%
# A new island is a harder test. Hide each island in turn, and compare the predicted chances with
# what its birds had. Here that goes poorly: an AUC of 0.5 is a coin toss, and three islands say
# little about a fourth. To save time, these four fits use the network alone.

held_out = crf.cross_validate(
    data, by="groups", n_folds=4, source="network", n_factors=0, random_seed=1
)
print(held_out[["log_loss", "auc"]].to_dataframe().round(2))
crf.plot_calibration(held_out)

# %%
# Do the priors decide the answer?
# --------------------------------
# ArviZ strengthens and weakens the prior a little, and reports how far each edge moves. It flags a
# value above 0.05. The most sensitive is the edge of *H. killangoi* with microfilariae. No bird was
# recorded with both, so the data point to a negative edge, and the prior has a say in how far.

print(az.psense_summary(crf.log_densities(idata), var_names=["beta_cooccur"]).to_string())
