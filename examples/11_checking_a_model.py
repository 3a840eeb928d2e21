"""
Can I trust this model? Check it on data it made
================================================

A Bayesian model can generate data, so it can be tested before it meets real data: see what the
priors imply, simulate from known values, and see whether the fit returns them. We do that for two
models in plain PyMC, and then for a network. The first two follow Andrew MacDonald and Dominique
Gravel's lecture "Generative models and multilevel models".
"""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
from scipy import stats

import pymc_crf as crf

# sphinx_gallery_thumbnail_number = 3

# %%
# A posterior that we know
# ------------------------
# In five clutches of six eggs, 4, 5, 4, 4 and 3 survive. A Beta(2, 2) prior with those 20 survivors
# and 10 deaths gives a Beta(22, 12) posterior, so here we can check the sampler itself.

with pm.Model():
    survival = pm.Beta("survival", 2, 2)
    pm.Binomial("eggs", n=6, p=survival, observed=[4, 5, 4, 4, 3])
    clutches = pm.sample(2000, chains=4, random_seed=1, quiet=True)

drawn = clutches.posterior["survival"].values.ravel()
next_clutch = np.random.default_rng(1).binomial(6, drawn)

_, (left, right) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
grid = np.linspace(0.2, 1, 200)
left.hist(drawn, bins=40, density=True, alpha=0.5, label="draws")
left.plot(grid, stats.beta.pdf(grid, 22, 12), color="black", label="Beta(22, 12)")
left.set(xlabel="Chance that an egg survives", ylabel="Density")
left.legend(loc="upper left")
right.hist(next_clutch, bins=np.arange(8) - 0.5, density=True, rwidth=0.8, alpha=0.5)
right.set(xlabel="Survivors in the next clutch", ylabel="Probability")

# %%
# Trees that level off
# --------------------
# Height rises with light at a slope :math:`s`, and levels off at :math:`a_j` in species :math:`j`.
# The centred form draws :math:`a_j` around their mean. The non-centred form draws standard scores
# and scales them. The two are one model, though a sampler may find one easier.

rng = np.random.default_rng(1)
light, kind = rng.uniform(1, 100, 300), np.arange(300) % 5


def typical_height(a, s):
    return a[..., kind] * light / (a[..., kind] / s + light)


def growth_model(height=None, centred=True, mean_sigma_a=30.0):
    with pm.Model() as model:
        a_bar = pm.Normal("a_bar", 200, 15)
        sigma_a = pm.Exponential("sigma_a", scale=mean_sigma_a)
        if centred:
            a = pm.Normal("a", a_bar, sigma_a, shape=5)
        else:
            a = pm.Deterministic("a", a_bar + sigma_a * pm.Normal("z", shape=5))
        s = pm.Normal("s", 15, 2)
        sigma_height = pm.Exponential("sigma_height", lam=4)
        pm.LogNormal("height", np.log(typical_height(a, s)), sigma_height, observed=height)
    return model


# %%
# **What do the priors imply?** The lecture gives ``sigma_a`` a prior with a mean of 0.5. That says
# that all species level off at almost the same height, whatever the data show. A mean of 30 lets
# them differ, so we use that.

for mean in (0.5, 30):
    a = pm.draw(growth_model(mean_sigma_a=mean)["a"], 500, random_seed=1, mode="FAST_COMPILE")
    print(f"Mean {mean}: the tallest and shortest species differ by {np.median(np.ptp(a, 1)):.0f}")

# %%
# **Does the fit return known values?** Fix the parameters, simulate 300 trees, and fit both forms.

truth = {"a_bar": 196.0, "sigma_a": 30.0, "s": 16.0, "sigma_height": 0.2}
truth["a"] = truth["a_bar"] + truth["sigma_a"] * np.array([-1.3, -0.5, 0.0, 0.5, 1.3])
height = rng.lognormal(np.log(typical_height(truth["a"], truth["s"])), truth["sigma_height"])

growth = {
    form: pm.sample(
        model=growth_model(height, centred=form == "centred"),
        chains=4,
        target_accept=0.95,
        random_seed=1,
        quiet=True,
    )
    for form in ("centred", "non-centred")
}
for form, fit in growth.items():
    table = az.summary(fit, var_names=list(truth), round_to=2)
    table.insert(0, "truth", np.hstack(list(truth.values())))
    print(f"\n{form}, {int(fit.sample_stats['diverging'].sum())} divergences")
    print(table[["truth", "mean", "sd", "ess_bulk", "r_hat"]])

# %%
# The two forms agree, and both come within two standard deviations of every true value. With 60
# trees a species, the centred form samples ``a_bar`` and ``sigma_a`` more efficiently. With few
# trees it is usually the reverse.
#
# The same steps for a network
# ----------------------------
# Say that we plan to test 400 hosts for three parasites along a gradient of elevation. We state the
# network that we hope to find, and simulate that survey.

hosts = pd.DataFrame({"elevation": np.linspace(0, 1500, 400)})
stated = {
    "alpha": [-1.0, -0.5, -0.5],
    "beta_x_dir": [0.6, 0.0, -0.6],
    "beta_cooccur": {("A", "B"): 1.2, ("B", "C"): -1.0},
    "beta_x_ind": {("A", "B"): -0.8},
}
data = crf.simulate(hosts, stated, species=["A", "B", "C"], gaps=0.1, random_seed=1)

# %%
# **What do the priors imply?** They allow almost any prevalence, and lean towards low ones.

crf.plot_ppc(crf.ppc_prevalence(crf.sample_prior(data, random_seed=1)))

# %%
# **Does the fit return known values?** The estimates follow the truth.

idata = crf.fit(data, random_seed=1, progressbar=False)
crf.plot_recovery(idata, data.truth)

# %%
# This survey would show the edge between A and B fading with elevation. One simulation is one roll
# of the dice, so repeat it with other seeds before you settle on a design.

crf.plot_network_gradient(idata, "elevation")
