"""Brood sizes of black storks in Latvia."""

from ..data.community import Community
from .public import PublicFile

BLMECO_COPY = PublicFile(
    "https://raw.githubusercontent.com/fraenzi/blmeco/"
    "d7ff02069065dd9d58f411abee2877214992e240/data/blackstork.rda",
    "7babfd8ba4d61d63a7a7b144f597a1faedbb973d47a6346c389aac7d1a8bb27a",
)


def load_blackstork() -> Community:
    """Load the number of nestlings in 1,130 broods of 279 black stork nests.

    Maris Stradz's data, published with Korner-Nievergelt et al. (2015) in the R package blmeco
    (GPL-2). It is downloaded once, unless it is in the folder ``PYMC_CRF_DATA``.

    Returns
    -------
    Community
        The zero-inflated Poisson count ``njuvs``, with covariate ``year`` and group ``nest``.

    Examples
    --------
    >>> load_blackstork().family  # doctest: +SKIP
    'poisson'
    """
    credit = "Data of Maris Stradz, in Korner-Nievergelt et al. 2015 (R package blmeco)."
    frame = BLMECO_COPY.read().astype("int64")
    return Community(frame, ["njuvs"], ["year"], "nest", family="poisson", remarks=credit)
