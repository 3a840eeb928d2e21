"""
What if the test misses infections?
===================================

In 600 simulated frogs, chytrid and ranavirus go together. The swab for chytrid finds 60% of
infections, and the test for ranavirus 80%. We fit the results at face value, then with what is
known of the tests, and then from a design that repeats each test.
"""

import matplotlib.pyplot as plt
import pandas as pd

import pymc_crf as crf

species = ["chytrid", "ranavirus"]
stated = {"alpha": [-1.0, -1.5], "beta_cooccur": 2.0}
sensitivity = {"chytrid": 0.6, "ranavirus": 0.8}
once = crf.simulate(600, stated, species=species, sensitivity=sensitivity, random_seed=1)

# %%
# One test can't reveal its own sensitivity, so that has to come from elsewhere. Say that a
# validation found 60 of 100 known chytrid infections, and 80 of 100 for ranavirus. Give those as
# Beta priors.

validated = {"chytrid": (60, 40), "ranavirus": (80, 20)}
tables = {
    "face value": crf.Community(once.frame, species),
    "validated test": crf.Community(once.frame, species, sensitivity=validated),
}

# %%
# With three tests of each frog, their disagreements reveal it. A record is then the number of
# positives, and needs no outside knowledge.

tables["three tests"] = crf.simulate(
    600,
    stated | {"detection": list(sensitivity.values())},
    species=species,
    family="binomial",
    trials=3,
    random_seed=1,
)
fits = {name: crf.fit(table, random_seed=1, progressbar=False) for name, table in tables.items()}

# %%
# Prevalence
# ----------
# At face value, both infections look rarer than they are. The other two fits recover them.

interval = ["estimate", "lower", "upper"]
print("Truly infected:", once.truth["present"].mean("obs").to_series().round(2).to_dict())
shares = {name: crf.prevalence(fit).set_index("species") for name, fit in fits.items()}
print(pd.concat(shares)[interval].round(2))

# %%
# The association
# ---------------
# Missed infections also weaken the edge, whose true value is 2. Allowing for them costs precision,
# and repeating the tests wins it back.

edges = pd.concat({name: crf.edge_table(fit) for name, fit in fits.items()}).droplevel(1)
print(edges[interval].round(2))

_, ax = plt.subplots(figsize=(6, 2.4), layout="constrained")
ax.hlines(edges.index, edges["lower"], edges["upper"])
ax.plot(edges["estimate"], edges.index, "o")
ax.axvline(stated["beta_cooccur"], color="black", linestyle="dashed", label="truth")
ax.set(xlabel="Log odds ratio, with its 89% interval", xlim=(0, None), ylim=(2.5, -0.5))
ax.legend(loc="lower left")

# %%
# Which negatives are suspect?
# ----------------------------
# A frog with a negative swab is more likely to have chytrid after all if it has ranavirus.

chance = crf.impute(fits["validated test"])["probability"].sel(species="chytrid").to_series()
frogs = once.frame.astype(int).assign(chance_of_chytrid=chance)
print(frogs.query("chytrid == 0").groupby("ranavirus")[["chance_of_chytrid"]].mean().round(2))
