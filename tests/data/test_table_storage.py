import datetime
import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from pymc_crf import Community
from pymc_crf.data.storage import from_dataset, to_dataset


def reopened(data, folder):
    path = folder / "saved.nc"
    xr.DataTree.from_dict({"table": to_dataset(data)}).to_netcdf(path, engine="h5netcdf")
    with xr.open_datatree(path) as tree:
        return from_dataset(tree["table"].to_dataset())


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3),
        pd.Index(["é", "b/", "b/"], name="id"),
        pd.date_range("2020-01-01", periods=3, tz="Pacific/Noumea"),
        pd.MultiIndex.from_arrays([list("aab"), [1, 2, 1]], names=["site", None]),
    ],
)
def test_any_columns_survive_netcdf(tmp_path, index):
    columns = {
        "a/b <$>": [0, None, 1],
        "row": ["x", None, ""],
        "": [True, False, True],
        "units": pd.to_datetime(["2020-01-01", None, "1800-05-06"]),
        "zoned": pd.to_datetime(["2020-01-01", None, "2020-07-01"]).tz_localize("Europe/Riga"),
        "wait": pd.to_timedelta([1, None, 3], unit="h"),
        "ordered": pd.Categorical(["lo", None, "hi"], ["lo", "mid", "hi"], ordered=True),
        "bins": pd.cut([1, 5, 9], [0, 4, 10]),
        "month": pd.period_range("2020-01", periods=3, freq="M"),
        "Int64": pd.array([2**60 + 1, None, 3], dtype="Int64"),
        "boolean": pd.array([True, None, False]),
        "string": pd.array(["\0", None, "NA"], dtype="string"),
        "mixed": np.array([1, True, "1"], dtype=object),
        "dates": [datetime.date(2020, 1, 2), None, 2.5],
        "small": np.array([1, 2, 255], dtype=np.uint8),
        7: np.array([1.5, np.nan, np.inf], dtype=np.float32),
    }
    data = Community(pd.DataFrame(columns).set_axis(index), "a/b <$>")
    back = reopened(data, tmp_path)
    pd.testing.assert_frame_equal(back.frame, data.frame, check_freq=False)
    assert list(map(type, back.frame["mixed"])) == [int, bool, str]
    assert_array_equal(back.obs, data.obs)


def test_a_fold_reopens_with_its_parents_encodings(tmp_path):
    rng = np.random.default_rng(1)
    size = 8000  # its ids need more than HDF5's 64 kB for an attribute
    table = pd.DataFrame(
        {
            "A": rng.poisson(1, size),
            "x": rng.uniform(1, 9, size),
            "z": rng.normal(size=size),
            "c": rng.choice(["u", "v"], size),
            "g": [f"nest number {i}" for i in range(size)],
        }
    )
    data = Community(
        table,
        "A",
        "c * bs(log(x), df=4) + cr(z, df=3)",
        "g",
        family="poisson",
        count_covariates="poly(x, 2) + scale(z)",
        offset="z",
        codes={"none": 0},
    )
    back = reopened(data.subset([5, 3]), tmp_path)
    assert back.schema == data.schema
    for name in ["x", "x_edge", "x_count", "groups", "offset"]:
        assert_array_equal(getattr(back.design(table), name), getattr(data.design(), name))
        assert_array_equal(getattr(back.design(), name), getattr(data.design(), name)[[5, 3]])


def test_code_in_a_saved_formula_is_refused(tmp_path):
    saved = to_dataset(Community({"A": [0, 1], "x": [1, 2]}, "A", "log(x)"))
    marker = tmp_path / "ran"
    code = json.dumps(f"open({str(marker)!r}, 'w')")
    saved.attrs["schema"] = saved.attrs["schema"].replace('"log(x)"', code)
    with pytest.raises(ValueError, match="not allowed"):
        from_dataset(saved).design()
    assert not marker.exists()


def test_another_format_is_refused():
    with pytest.raises(ValueError, match="format 99"):
        from_dataset(to_dataset(Community(np.eye(2))).assign_attrs(format_version=99))
