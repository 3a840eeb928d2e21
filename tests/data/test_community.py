import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pymc_crf import Community

NAN = np.nan
Y = np.array([[1, 0], [NAN, 1], [0, NAN], [1, 1]])


def one_species(values, **options):
    return Community(pd.DataFrame({"A": values}), **options)


def grouped(values, **options):
    table = pd.DataFrame({"A": np.arange(len(values)) % 2, "g": values})
    return Community(table, "A", groups="g", **options)


@pytest.mark.parametrize(
    "table",
    [
        Y,
        [[1, 0], [None, 1], [0, None], [1, 1]],
        np.ma.masked_array(np.nan_to_num(Y, nan=0).astype(int), np.isnan(Y)),
        np.ma.masked_array(np.nan_to_num(Y, nan=1).astype(bool), np.isnan(Y)),
        pd.DataFrame(Y).astype("Int64"),
        pd.DataFrame(Y).astype("boolean"),
        pd.DataFrame(Y).astype("category"),
        pd.DataFrame([[True, 0], [pd.NA, "1"], ["0.0", pd.NaT], [1.0, 1]]),
        pd.DataFrame([["YES", " neg"], ["n/a", "Positive"], ["Absent", ""], ["pos", "true"]]),
    ],
)
def test_every_spelling_of_records_and_gaps_reads_the_same(table):
    assert_array_equal(Community(table).y, Y)


@pytest.mark.parametrize("value", ["?", "ND", "equivocal", 2, -999, 0.5, np.inf])
def test_other_codes_are_named_until_mapped(value):
    with pytest.raises(ValueError, match=r"'A' holds .*\(row 2\).*codes=") as error:
        one_species([0, 1, value])
    assert str(value) in str(error.value)
    if value != np.inf:
        assert_array_equal(one_species([0, 1, value], codes={value: None}).y[:, 0], [0, 1, NAN])
        assert_array_equal(one_species([0, 1, value], na_values=[value]).y[:, 0], [0, 1, NAN])


def test_codes_apply_to_new_data_and_absent_species_are_gaps():
    data = Community(pd.DataFrame({"A": ["+", "no"], "B": [0, 1]}), codes={"+": 1, "ND": 0})
    assert_array_equal(data.records(pd.DataFrame({"B": ["nd", "+"]})), [[NAN, 0], [NAN, 1]])
    assert_array_equal(data.records(data.frame), [[1, 0], [0, 1]])


def test_codes_that_would_read_differently_twice_are_refused():
    with pytest.raises(ValueError, match="ambiguous"):
        one_species([1, 2], codes={1: 0, 2: 1})


def test_arrays_take_their_companions_by_position():
    covariates = pd.DataFrame({"mass": [1.0, 2, 3, 6]}, index=[9, 8, 7, 6])
    data = Community(Y, ["a", "b"], covariates, {"site": list("xyxy")})
    assert list(data.frame) == ["a", "b", "mass", "site"]
    assert_array_equal(data.frame["mass"], [1, 2, 3, 6])
    masked = Community(Y, covariates=np.ma.masked_equal([1, 2, -1, 6], -1), groups=[5, 5, 7, 7])
    assert masked.reference == {"x1": 3}
    assert_array_equal(masked.design().groups[:, 0], [0, 0, 1, 1])
    with pytest.raises(ValueError, match="3 rows, but the records have 4"):
        Community(Y, covariates=[1, 2, 3])


def test_the_callers_table_is_neither_changed_nor_shared():
    table = pd.DataFrame({"A": ["yes", "no"], "B": [1.0, 0.0], "note": [1.5, 2.5]})
    before = table.copy()
    data = Community(table, ["A", "B"])
    pd.testing.assert_frame_equal(table, before)
    table.loc[0, ["B", "note"]] = 0.0
    assert data.frame.iloc[0].tolist() == [1, 1, 1.5]
    assert not np.shares_memory(Community(Y).y, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"species": ["a"]}, "no column 'a'. Did you mean 'A'"),
        ({"species": ["A", "A"]}, "named twice"),
        ({"species": ["A"], "covariates": ["A"]}, "is a species"),
        ({"species": []}, "no species"),
        ({"species": ["x"]}, "more than one column named 'x'"),
    ],
)
def test_unclear_roles_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Community(pd.DataFrame([[0, 1, 1], [1, 0, 0]], columns=["A", "x", "x"]), **options)


def test_labels_of_rows_and_pairs():
    table = pd.DataFrame(np.eye(4), columns=["a", "b – c", "a – b", "c"], index=list("wxyz"))
    data = Community(table)
    assert data.obs.tolist() == list("wxyz")
    assert data.pairs[:3] == ["a – b – c", "a – a – b", "a – c"]
    assert len(set(data.pairs)) == 6
    for index in [list("wwyz"), ["w", None, "y", "z"], [1, "x", 2, 3]]:
        assert Community(table.set_axis(index)).obs.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "ids",
    [
        [20, 100, 3, 20],
        [20.0, 100.0, 3.0, 20.0],
        ["20", "100", " 3", "20.0"],
        pd.Categorical([20, 100, 3, 20], categories=[100, 20, 3, 7]),
    ],
)
def test_group_ids_of_any_type_are_the_same_levels(ids):
    data = grouped(ids)
    assert data.groupings[0].levels == ["3", "20", "100"]
    assert_array_equal(data.design().groups[:, 0], [1, 2, 0, 1])
    new = pd.DataFrame({"g": [100, "3", 20.0, 55, None]})
    assert_array_equal(data.design(new).groups[:, 0], [2, 0, 1, -1, -1])
    assert_array_equal(data.design(new[[]]).groups[:, 0], [-1] * 5)


def test_none_is_a_group_but_na_needs_a_ruling():
    assert grouped(["plot 10", "None", "plot 2"]).groupings[0].levels == [
        "None",
        "plot 2",
        "plot 10",
    ]
    with pytest.raises(ValueError, match=r"'NA' in row 1.*na_is_name=True.*na_values="):
        grouped(["EU", "NA"])
    assert grouped(["EU", "NA"], na_is_name=True).groupings[0].levels == ["EU", "NA"]
    with pytest.raises(ValueError, match=r"gap in row 1.*gap_level="):
        grouped(["EU", "NA"], na_values=["NA"])
    assert grouped(["EU", None], gap_level="other").frame["g"].tolist() == ["EU", "other"]


@pytest.mark.parametrize("typo", ["north", "North.", "Ｎｏｒｔｈ"])
def test_nearly_equal_levels_need_a_ruling(typo):
    values = ["North", typo, "South"]
    with pytest.raises(ValueError, match="ignore_case="):
        grouped(values)
    assert grouped(values, ignore_case=True).frame["g"].tolist() == ["North", "North", "South"]
    assert len(grouped(values, ignore_case=False).groupings[0].levels) == 3


def test_invisible_differences_make_no_new_level():
    data = grouped(["Île des Pins", "I\u0302le des Pins", "Île\xa0des  Pins\0", "Lifou"])
    assert data.groupings[0].levels == ["Île des Pins", "Lifou"]


def test_dims_avoid_the_models_names_and_each_other():
    dims = {
        "species": "species_group",
        "x_dir": "x_dir_group",
        "alpha": "alpha_group",
        "lv": "lv_group",
        "a/b": "a_b",
        "a_b": "a_b_group",
        "site": "site",
        "site_species": "site_species_group",
        "site_marginal": "site_marginal_group",
        "Île name": "Île name",
    }
    table = pd.DataFrame({name: [0, 1] for name in ["A", *dims]})
    data = Community(table, "A", groups=list(dims), family="poisson", count_groups="species")
    assert {g.column: g.dim for g in data.groupings} == dims
    assert data.count_groupings == data.groupings[:1]


def test_subsets_and_other_records_keep_the_encodings():
    table = pd.DataFrame(
        {"A": [0, 1, 0, 1], "x": [1, 2, 3, 10], "c": list("uvvu"), "g": [1, 2, 3, 4]}
    )
    data = Community(table, "A", "x + c", "g")
    fold = pickle.loads(pickle.dumps(data.subset([2, 1])))  # c is constant in it
    assert_array_equal(fold.design().x, data.design().x[[2, 1]])
    assert_array_equal(fold.design().groups[:, 0], [2, 1])
    assert fold.obs.tolist() == [2, 1]
    other = data.with_records(np.array([[1], [NAN], [1], [0]]))
    assert_array_equal(other.frame["A"], [1, NAN, 1, 0])
    assert_array_equal(data.y[:, 0], [0, 1, 0, 1])
    with pytest.raises(ValueError, match="holds 3"):
        data.with_records(np.full((4, 1), 3))


def test_plain_tables_import_nothing_heavy():
    code = (
        "import sys, pymc_crf as crf; crf.datasets.load_four_species().design();"
        "sys.exit(sorted({'pymc', 'numba', 'formulaic'} & set(sys.modules)) or None)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "^Without species=, every column .* 'id' holds"),
        ({"species": "host"}, "^Species column 'host' .* belongs in groups=.*from_long"),
        ({"species": "A", "covariates": ["log(id)", "host"]}, r"one string.*'log\(id\) \+ host'"),
        ({"species": "A", "covariates": ["Host(s)"]}, "Did you mean 'host'"),
        ({"species": "A", "covariates": "I(id^2)"}, r"x\^2 as x\*\*2"),
    ],
)
def test_a_newcomers_slips_are_answered_with_the_cure(options, message):
    table = {"id": [552, 553, 555, 556], "host": [*"pqrs"], "A": [0, 1, 1, 0]}
    with pytest.raises(ValueError, match=message):
        Community(table, **options)


def test_new_data_in_another_letter_case_is_not_ignored():
    table = pd.DataFrame({"tryp": [0, 1], "site": ["a", "b"], "SITE": [1, 2]})
    data = Community(table, "tryp", groups="site")
    with pytest.raises(ValueError, match=r"rename\(columns={'Tryp': 'tryp'}\)"):
        data.records(pd.DataFrame({"Tryp": [1]}))
    with pytest.raises(ValueError, match="'site ' would be ignored"):
        data.design(pd.DataFrame({"site ": ["a"]}))
    assert_array_equal(data.design(table[["SITE"]]).groups, [[-1], [-1]])
