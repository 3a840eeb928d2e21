"""
How do I get my spreadsheet in?
===============================

Field tables have titles, decimal commas, words for results and notes in cells. First we make such a
file from simulated voles. With a file of your own, start at the next step.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import pymc_crf as crf

rng = np.random.default_rng(1)
species = ["Babesia", "Bartonella", "Cowpox"]
voles = pd.DataFrame(
    {"Mass (g)": rng.normal(28, 6, 300).round(1), "Sex": rng.choice(["F", "M"], 300)}
)
stated = {
    "alpha": -0.5,
    "beta_x_dir": [[0.8, 0, 0], [0, 0, 1]],
    "beta_cooccur": {("Babesia", "Bartonella"): -1.5},
}
sheet = crf.simulate(voles, stated, species=species, gaps=0.1, random_seed=rng).frame
sheet[species] = sheet[species].map({1: "pos", 0: "neg"}.get)
sheet.loc[[2, 40], "Cowpox"] = "equivocal"
sheet.loc[[1, 77], "Mass (g)"] = np.nan

folder = tempfile.TemporaryDirectory()
path = Path(folder.name, "voles.csv")
text = "Simulated vole survey\n\n" + sheet.to_csv(sep=";", decimal=",", index=False)
path.write_text(text, encoding="utf-8")
print(*text.splitlines()[:7], sep="\n")

# %%
# Read it
# -------
# Name the columns. The title, the semicolons, the decimal commas, "pos", "neg" and the blanks need
# no option, and an Excel workbook is read the same way. A value whose meaning is unclear is an
# error.

columns = {"species": species, "covariates": ["Mass (g)", "Sex"]}
try:
    crf.read_community(path, **columns)
except ValueError as error:
    print(error)

# %%
# Say what it means, here a gap. Then look at what was read before you fit it.

data = crf.read_community(path, **columns, codes={"equivocal": None})
print(data)

# %%
# Fit it
# ------
# Results come in the sheet's own names and units. These odds ratios are for each gram, and for
# males against females. Heavier voles have more *Babesia* and males more cowpox, as simulated. They
# also have less *Bartonella*, only because it avoids *Babesia*.

idata = crf.fit(data, random_seed=1, progressbar=False)
effects = crf.effect_table(idata).query("kind == 'marginal'")
print(effects.set_index(["covariate", "species"])[["estimate", "lower", "upper"]].round(2))

crf.plot_response_curves(idata, "Mass (g)")

# %%
# Save it
# -------
# One file holds the draws and the table, and every summary works on it. Tables go back to a
# spreadsheet through pandas.

idata.to_netcdf(path.with_name("fit.nc"))
with xr.open_datatree(path.with_name("fit.nc")) as saved:
    edges = crf.edge_table(saved)
edges.to_csv(path.with_name("edges.csv"), index=False)
print(edges.query("selected")[["species", "species_other", "term", "estimate"]].round(2))

folder.cleanup()
