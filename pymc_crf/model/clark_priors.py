"""The priors of Clark's model, which both of its halves share."""

from collections.abc import Iterator

import numpy as np

from .priors import cell_information, level_information, prior
from .spec import Spec
from .terms import Law, Prior, Sum, part

MAX_LAMBDA = 15.0


def clark_priors(spec: Spec) -> Iterator[Prior | Sum]:
    """Yield the terms, each after those it depends on."""
    data = spec.data
    yield prior(spec, "mu_alpha", (), Law.NORMAL, -1.0)
    yield prior(spec, "sigma_alpha", (), Law.HALF_NORMAL)
    yield prior(spec, "alpha", ("species",), Law.NORMAL, "mu_alpha", scaled_by="sigma_alpha")

    for grouping, codes in zip(data.groupings, data.design().groups.T, strict=True):
        dim = grouping.dim
        information = level_information(codes, len(grouping.levels), cell_information(spec)).sum(1)
        yield prior(spec, f"mu_{dim}", (), Law.NORMAL, -1.0)
        yield prior(spec, f"sigma_{dim}", (), Law.HALF_NORMAL)
        yield prior(
            spec,
            f"beta_{dim}",
            (dim,),
            Law.NORMAL,
            f"mu_{dim}",
            scaled_by=f"sigma_{dim}",
            information=information,
        )

    yield prior(spec, "lambda_raw", (), Law.BETA, 3.0, 1.0)
    yield Sum("lambda", (), (), [part("lambda_raw", 0, weight=MAX_LAMBDA)])
    for name, dims in (
        ("beta_x_dir", ("covariate", "species")),
        ("beta_cooccur", ("pair",)),
        ("beta_x_ind", ("edge_covariate", "pair")),
    ):
        yield prior(
            spec, name, dims, Law.LAPLACE, scale=1 / MAX_LAMBDA, scaled_by="lambda_raw", power=-1
        )

    # Lower triangular, within [-1, 1], with a positive diagonal.
    loadings = spec.term("lv_coefs", "species", "factor")
    j, k = np.tril_indices(spec.n_species, 0, spec.n_factors)
    yield Prior(
        "lv_coefs_raw",
        None,
        j.shape,
        Law.BOUNDED_NORMAL,
        np.where(j == k, 0.0, -1.0),
        1.0,
        stored=False,
    )
    yield Sum(
        loadings.name, loadings.dims, loadings.shape, [part("lv_coefs_raw", loadings.index[j, k])]
    )
