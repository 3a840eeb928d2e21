"""The simulated table of Nicholas Clark's worked example."""

from importlib import resources

import pandas as pd

from ..data.community import Community


def load_four_species() -> Community:
    """Load 500 simulated rows of four species along a gradient, ``env``.

    The table follows the recipe and seed of Nicholas Clark's "Bayesian Conditional Random Fields".
    sp1 is associated positively with sp2, less so as ``env`` rises, and negatively with sp3. The
    recipe uses latent variables, so no network's parameters are the true ones.

    Returns
    -------
    Community
        With ``standardize=False``, so that coefficients are per unit of ``env``.

    Examples
    --------
    >>> load_four_species().y.mean(axis=0).tolist()
    [0.524, 0.388, 0.432, 0.616]
    """
    with (resources.files(__package__) / "four_species.csv").open("rb") as file:
        frame = pd.read_csv(file)
    return Community(frame, covariates=["env"], standardize=False, remarks="Simulated data.")
