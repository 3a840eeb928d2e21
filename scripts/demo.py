"""Fit a simulated table with gaps, and print its edges, imputations and checks."""

import pandas as pd

import pymc_crf as crf


def show(title: str, table: pd.DataFrame) -> None:
    """Print a table under a title."""
    print(f"\n{title}\n{'-' * len(title)}\n{table.round(2).to_string(index=False)}")


data = crf.datasets.simulate_zosterops()
print(f"This table is SIMULATED from a known network. No bird in it is real.\n\n{data}\n")
print("Fitting. The first run also compiles the model, which later runs reuse.")
idata = crf.fit(data, random_seed=1)

edges = crf.edge_table(idata, ci_prob=0.9)
edges = edges[edges["term"] == "(baseline)"].assign(truth=data.truth["beta_cooccur"].values)
show(
    "Edges: log odds ratios given the other species, with 90% intervals",
    edges[["species", "species_other", "truth", "estimate", "lower", "upper", "selected"]],
)

cells = crf.impute(idata)["probability"].to_dataframe()
cells["truth"] = data.truth["complete"].to_series().astype(int)
gaps = cells[pd.isna(data.y).ravel()].reset_index()
show("Imputations: every 25th gap, with its chance of infection", gaps[::25])
show(
    "Imputations: infections expected in all the gaps, and those truly hidden there",
    gaps.groupby("species", sort=False, as_index=False).agg(
        gaps=("truth", "size"), expected=("probability", "sum"), truth=("truth", "sum")
    ),
)

for name, check in [
    ("prevalence", crf.ppc_prevalence),
    ("co-infection", crf.ppc_coinfection),
    ("parasites per bird", crf.ppc_richness),
]:
    result = check(idata, ci_prob=0.9)[["observed", "lower", "upper", "p_value"]]
    show(
        f"Check of {name}: the observed share, and 90% of those in replicated tables",
        result.reset_coords(drop=True).to_dataframe().reset_index(),
    )

table = crf.convergence(idata)
print(
    f"\nConvergence: highest R-hat {table['r_hat'].max():.3f}, "
    f"lowest bulk ESS {table['ess_bulk'].min():.0f}, {table.attrs['divergences']} divergences."
)
