"""Hide records, fit again without them, and score how well they are imputed."""

import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..data.community import Community
from ..data.messages import listing
from ..model.spec import Spec
from ..numerics.compiled import Array
from ..sampling.diagnostics import ConvergenceWarning, complaints, convergence
from ..sampling.fitting import fit
from .fitted import Fitted
from .imputation import Gaps

_CELLS = ("obs", "species")
_N_SAMPLES = 400
#: A record's probability counts as at least this, so that one rounding cannot make a loss infinite.
_FLOOR = 1e-12


def cross_validate(
    data: Community,
    *,
    by: str = "rows",
    n_folds: int = 5,
    source: str | None = None,
    executor: Executor | None = None,
    random_seed: int | np.random.Generator | None = None,
    **fit_options: Any,
) -> xr.Dataset:
    """Score predictions of records that were hidden from the fit, in ``n_folds`` fits.

    For counts and imperfect tests, what is scored is whether a record is above 0.

    Parameters
    ----------
    data : Community
    by : str
        What is hidden together. "rows": predictions then come from covariates and groups.
        "groups": from covariates alone. "cells": from the row's other species too. Or the name of
        any column, such as a spatial block, whose levels are hidden together.
    n_folds : int
    source : {"network", "factors"}, optional
        The half to use. By default both, as in `impute`.
    executor : concurrent.futures.Executor, optional
        Runs the folds; by default they run here, in turn.
    random_seed : int or numpy.random.Generator, optional
        With the same seed, models of the same table get the same folds.
    **fit_options
        As for `fit`.

    Returns
    -------
    xarray.Dataset
        - By species: ``log_loss``, ``brier`` and ``auc``, over the records of all folds together,
          and their number ``n_records``. A species with one kind of record has an AUC of 0.5.
        - By (obs, species): the held-out ``probability``, whether the record was positive
          (``observed``), and its ``fold``. A gap has NaN, NaN and -1.
        - ``attrs["notes"]``, a line on each species that a fold could not inform, and on each fit
          that did not converge.

    Examples
    --------
    >>> import pymc_crf as crf
    >>> data = crf.datasets.load_four_species()
    >>> scores = crf.cross_validate(data, by="cells", n_folds=2, random_seed=1)
    >>> scores[["log_loss", "brier", "auc"]].to_dataframe().shape
    (4, 3)
    """
    # Refuse a bad table, model or source here, and not once in each worker.
    model = {name: fit_options[name] for name in ("likelihood", "n_factors") if name in fit_options}
    Fitted(Spec.resolve(data, **model), xr.Dataset()).source(source)
    rng = np.random.default_rng(random_seed)
    fold = _folds(data, by, n_folds, rng)
    observed = np.where(fold < 0, np.nan, data.y > 0)
    notes = list(_notes(data.species, observed, fold))

    task = partial(_held_out, data, source, {"progressbar": False} | fit_options)
    hidden, seeds = [fold == k for k in range(n_folds)], rng.integers(2**63, size=n_folds)
    results = (executor.map if executor else map)(task, hidden, seeds)
    probability, labels, unconverged = np.full(fold.shape, np.nan), set(), []
    for k, (chances, label, problems) in enumerate(results):
        probability[hidden[k]] = chances
        labels.add(label)
        if problems:
            unconverged.append(" ".join([f"Without fold {k}:", *problems]))
    if unconverged and executor:  # a worker's own warning stays in that worker
        warnings.warn("\n".join(unconverged), ConvergenceWarning, stacklevel=2)

    arrays = {name: ("species", values) for name, values in scores(probability, observed).items()}
    by_cell = {"probability": probability, "observed": observed, "fold": fold}
    return xr.Dataset(
        arrays | {name: (_CELLS, values) for name, values in by_cell.items()},
        {"obs": data.obs, "species": data.species},
        {"by": by, "source": labels.pop(), "notes": "\n".join(notes + unconverged)},
    )


def scores(probability: Array, observed: Array) -> dict[str, Array]:
    """Return each column's scores over its records; NaN for a column that has none."""
    error = pd.DataFrame(np.abs(observed - probability))
    ranks = pd.DataFrame(probability).where(error.notna()).rank().to_numpy()
    positive, negative = (observed == 1).sum(0), (observed == 0).sum(0)
    # Mann and Whitney's count of the pairs that are in the right order, with ties as halves.
    right = np.nansum(ranks * observed, axis=0) - positive * (positive + 1) / 2
    pairs, no_pair = positive * negative, np.where(positive + negative, 0.5, np.nan)
    return {
        "log_loss": -np.log((1 - error).clip(lower=_FLOOR)).mean().to_numpy(),
        "brier": (error**2).mean().to_numpy(),
        "auc": np.divide(right, pairs, out=no_pair, where=pairs > 0),
        "n_records": positive + negative,
    }


def _held_out(
    data: Community, source: str | None, options: dict[str, Any], hidden: Array, seed: int
) -> tuple[Array, str, list[str]]:
    """Return the hidden records' chances of being positive, their source, and the fit's faults."""
    idata = fit(data.with_records(np.where(hidden, np.nan, data.y)), random_seed=seed, **options)
    gaps = Gaps(Fitted.of(idata), source)
    return gaps.positive(_N_SAMPLES)[hidden], gaps.label, complaints(convergence(idata))


def _folds(data: Community, by: str, n_folds: int, rng: np.random.Generator) -> Array:
    """Return each record's fold, and -1 for a gap. Units are dealt out in a random order."""
    seen = ~np.isnan(data.y)
    if by == "cells":
        # Each row's records follow one another in the deal, so they fall in different folds.
        place = rng.permutation(len(seen))[:, None] + rng.random(seen.shape)
    else:
        units = np.arange(len(seen)) if by == "rows" else _levels(data, by)
        place = np.broadcast_to(rng.permutation(units.max() + 1)[units, None], seen.shape)
    dealt, turn = np.unique(place[seen], return_inverse=True)
    if not isinstance(n_folds, int | np.integer) or not 2 <= n_folds <= len(dealt):
        raise ValueError(
            f"n_folds must be a whole number from 2 to {len(dealt)}, the number of units with "
            f"records that by={by!r} makes, not {n_folds!r}."
        )
    fold = np.full(seen.shape, -1, np.int32)
    fold[seen] = turn % n_folds
    return fold


def _levels(data: Community, by: str) -> Array:
    """Return each row's level in the column that ``by`` stands for."""
    if by == "groups":
        columns = list(dict.fromkeys(g.column for g in data.groupings + data.count_groupings))
        if len(columns) != 1:
            raise ValueError(
                f"by='groups' needs one grouping column, and the table has "
                f"{listing(columns) or 'none'}. Give a column's name as by=."
            )
        by = columns[0]
    if by not in data.frame.columns:
        raise ValueError(
            f"by must be 'rows', 'groups', 'cells' or a column ({listing(data.frame.columns)}), "
            f"not {by!r}."
        )
    return pd.factorize(data.frame[by], use_na_sentinel=False)[0]


def _notes(species: list[str], observed: Array, fold: Array) -> Iterator[str]:
    """Name the species whose records, in a fold or outside it, are nearly all alike."""

    def alike(cells: Array) -> Iterator[str]:
        tested, positive = cells.sum(0), (cells & (observed == 1)).sum(0)
        varies = (positive > 0) & (positive < tested)
        cases = {
            "no record": tested == 0,
            "no presence": (tested > 0) & (positive == 0),
            "one presence": varies & (positive == 1),
            "only presences": (tested > 0) & (positive == tested),
        }
        for case, which in cases.items():
            if which.any():
                yield f"{case} of {listing(compress(species, which), len(species))}"

    if found := "; ".join(alike(fold >= 0)):
        yield f"The table has {found}, so AUC says little or nothing there."
    for k in range(fold.max() + 1):
        if found := "; ".join(alike((fold >= 0) & (fold != k))):
            yield f"The fit without fold {k} has {found}, so the prior decides much."
        if found := "; ".join(alike(fold == k)):
            yield f"Fold {k} has {found}."
