import enumerated as brute
import numpy as np
import pytest
import xarray as xr
from scipy.special import expit
from support import constructed

import pymc_crf as crf
from pymc_crf.posterior import cross_validation

pytestmark = pytest.mark.filterwarnings("ignore::pymc_crf.ConvergenceWarning")
QUICK = {"draws": 30, "tune": 50, "chains": 1, "cores": 1, "n_factors": 0}


@pytest.fixture
def fitted_tables(monkeypatch):
    """Replace sampling by draws in which every intercept is 1, and collect the tables it gets."""
    tables = []

    def fit(data, **_):
        tables.append(data.y)
        return constructed(data, alpha=1.0, alpha_marginal=1.0)

    monkeypatch.setattr(cross_validation, "fit", fit)
    monkeypatch.setattr(cross_validation, "convergence", lambda _: None)
    monkeypatch.setattr(cross_validation, "complaints", lambda _: [])
    return tables


@pytest.mark.parametrize("by", ["rows", "groups", "cells", "site"])
def test_each_record_is_hidden_from_exactly_the_fit_that_scores_it(fitted_tables, by):
    data = brute.community(3, 30, groups="site")
    result = crf.cross_validate(data, by=by, n_folds=3, random_seed=0)
    fold, seen = result["fold"].to_numpy(), ~np.isnan(data.y)
    assert ((fold >= 0) == seen).all() and len(fitted_tables) == 3
    for k, table in enumerate(fitted_tables):
        np.testing.assert_array_equal(table, np.where(fold == k, np.nan, data.y))
    np.testing.assert_array_equal(result["observed"], data.y)
    np.testing.assert_allclose(result["probability"], np.where(seen, expit(1), np.nan), atol=1e-5)

    row = np.nonzero(seen)[0]
    if by == "cells":
        assert len(set(zip(row, fold[seen], strict=True))) == seen.sum()
        assert np.ptp(np.bincount(fold[seen])) <= 1
    else:
        unit = row if by == "rows" else data.frame["site"].to_numpy()[row]
        assert len(set(zip(unit, fold[seen], strict=True))) == len(set(unit))
    again = crf.cross_validate(data, by=by, n_folds=3, random_seed=np.random.default_rng(0))
    xr.testing.assert_identical(result, again)


def test_scores_equal_their_definitions():
    rng = np.random.default_rng(0)
    observed, chance = brute.community(3, 40).y, rng.integers(1, 10, (40, 3)) / 10
    found = cross_validation.scores(chance, observed)
    for j in range(3):
        yes, no = chance[observed[:, j] == 1, j], chance[observed[:, j] == 0, j]
        assert found["log_loss"][j] == pytest.approx(-np.log([*yes, *(1 - no)]).mean())
        assert found["brier"][j] == pytest.approx(np.square([*(1 - yes), *no]).mean())
        assert found["auc"][j] == pytest.approx((np.sign(yes[:, None] - no).mean() + 1) / 2)


def test_counts_are_scored_on_being_positive(fitted_tables):
    data = brute.community(2, family="poisson", gaps=0)
    result = crf.cross_validate(data.with_records(3 * data.y), n_folds=2)
    np.testing.assert_array_equal(result["observed"], data.y)
    np.testing.assert_allclose(result["probability"], expit(1) * (1 - np.exp(-1)), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "groups"}, "one grouping column, and the table has none"),
        ({"by": "island"}, "'site'.*not 'island'"),
        ({"by": "site"}, "from 2 to 3.*not 5"),
        ({"n_folds": 1}, "not 1"),
        ({"source": "both"}, "'both'"),
        ({"likelihood": "plain"}, "'plain'"),
    ],
)
def test_bad_options_are_refused_before_any_fit(fitted_tables, options, message):
    with pytest.raises(ValueError, match=message):
        crf.cross_validate(brute.community(), **options)
    assert not fitted_tables


def test_species_that_hardly_vary_give_finite_scores_and_notes(tmp_path):
    data = brute.community(4, 24, gaps=0, groups="site")
    y = np.c_[np.zeros(24), np.ones(24), np.arange(24) == 5, data.frame["x"] > 0]
    result = crf.cross_validate(
        data.with_records(y), by="groups", n_folds=2, random_seed=0, **QUICK
    )
    assert all(np.isfinite(values).all() for values in result.values())
    assert result["auc"][:2].to_numpy().tolist() == [0.5, 0.5] and result["auc"][3] > 0.8
    notes, k = result.attrs["notes"], result["fold"][5, 2].item()
    assert "table has no presence of 's0'; one presence of 's2'; only presences of 's1'" in notes
    assert f"without fold {k} has no presence of 's0', 's2'" in notes
    result.to_netcdf(tmp_path / "scores.nc")


def test_a_dask_cluster_gives_the_same_answers():
    distributed = pytest.importorskip("distributed")
    data = brute.community(3, 24, groups="site")
    idata = constructed(data, n_draws=3, sigma_site=1.0, **brute.random_terms(3))
    new, options = data.frame.assign(site=99), {"by": "cells", "n_folds": 2, "random_seed": 1}
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):  # fmt: skip
        predicted = crf.predict(idata, new, executor=client.get_executor())
        with pytest.warns(crf.ConvergenceWarning, match="Without fold 1"):
            scores = crf.cross_validate(data, executor=client.get_executor(), **options, **QUICK)
    xr.testing.assert_identical(predicted, crf.predict(idata, new))
    xr.testing.assert_identical(scores, crf.cross_validate(data, **options, **QUICK))
