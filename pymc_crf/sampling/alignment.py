"""Rotate each draw of the loadings to a common frame, which changes no prediction."""

import numpy as np
import xarray as xr


def align_loadings(posterior: xr.Dataset) -> xr.Dataset:
    """Return the draws with ``lv_coefs`` (and ``LV``) aligned by Procrustes rotation.

    The frame is the principal axes of the mean of loadings × loadingsᵀ, each with its largest
    loading positive, so it does not depend on the order of the species.
    """
    loadings = posterior["lv_coefs"].to_numpy()
    side_by_side = np.moveaxis(loadings, 2, 0).reshape(loadings.shape[2], -1)
    values, axes = np.linalg.eigh(side_by_side @ side_by_side.T)
    target = (axes * np.sqrt(np.abs(values)))[:, ::-1][:, : loadings.shape[3]]
    target *= np.sign(np.take_along_axis(target, np.abs(target).argmax(0)[None], 0))
    left, _, right = np.linalg.svd(loadings.mT @ target)
    rotation = left @ right
    rotated = [name for name in ("lv_coefs", "LV") if name in posterior]
    return posterior.assign(
        {name: posterior[name].copy(data=posterior[name].to_numpy() @ rotation) for name in rotated}
    )
