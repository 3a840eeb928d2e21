"""
Do the white-eyes' parasites exclude each other?
================================================

Clark, Wells, Dimitrov & Clegg (2016, *J. Anim. Ecol.* 85:1461) screened 449 *Zosterops* birds in
New Caledonia for two *Haemoproteus* species, *Plasmodium* and microfilariae. This example downloads
the copy in the R package MRFcov (GPL-3), in which untested cells were recorded as 0.
"""

import pandas as pd

import pymc_crf as crf

# sphinx_gallery_thumbnail_number = 3

data = crf.datasets.load_zosterops()
print(data)

# %%
# Birds caught together are alike
# -------------------------------
# First ignore the capture events, as an analysis with no group effects must. Then check that fit by
# capture event, which it was not told about. Many prevalences are far from what it expects.

pooled = crf.Community(data.frame, data.species, covariates="prop_zos")
fits = {"pooled": crf.fit(pooled, random_seed=1, progressbar=False)}
crf.plot_ppc(crf.ppc_prevalence(fits["pooled"], by="capture"))

# %%
# With an effect of each capture event on each parasite, the misfit goes. The figure shows the part
# of that effect which all four parasites share.

idata = fits["by capture"] = crf.fit(data, random_seed=1, progressbar=False)
for name, fit in fits.items():
    p = crf.ppc_prevalence(fit, by="capture")["p_value"]
    print(f"{name}: {int((abs(p - 0.5) > 0.475).sum())} of {p.size} have p < 0.025 or p > 0.975")

crf.plot_group_effects(idata)

# %%
# The edges depend on it
# ----------------------

edges = {
    name: crf.edge_table(fit).query("term == '(baseline)'").set_index(["species", "species_other"])
    for name, fit in fits.items()
}
print(pd.concat({k: e[["estimate", "lower", "upper"]] for k, e in edges.items()}, axis=1).round(1))

# %%
# The two *Haemoproteus* are opposed in both fits. *H. zosteropis* and *Plasmodium* look nearly
# independent when birds are pooled, but strongly opposed among birds caught together. They are
# common in the same places, which hid how seldom they share a bird there. For the same reason, most
# of the pooled link between *H. zosteropis* and microfilariae goes away.
#
# That is an association, and competition is only one explanation. A test that reports just one
# lineage from a mixed infection would give the same pattern. The untested cells that this copy
# records as 0 can bias the edges too.

crf.plot_edge_grid(idata)

# %%
# Does host abundance matter?
# ---------------------------
# ``prop_zos`` is the share of *Zosterops* among the birds caught, standardised. It has one value
# for each capture event, so its effect on prevalence rests on 17 values and not on 449 birds. No
# effect is clear.

crf.plot_covariate_effects(idata)

# %%
# Nor do the edges clearly differ between places where the hosts are scarce and common. The largest
# change is that *H. zosteropis* goes with microfilariae more where they are scarce.

crf.plot_edge_grid(idata, at={"prop_zos": [-0.75, 0.75]})

# %%
# Total associations
# ------------------
# Latent correlations include indirect paths through the other parasites.

crf.plot_latent_correlations(idata)

# %%
# Checks
# ------
# The fit reproduces each prevalence and each rate of co-infection.

crf.plot_ppc(crf.ppc_prevalence(idata))

# %%

crf.plot_ppc(crf.ppc_coinfection(idata))
