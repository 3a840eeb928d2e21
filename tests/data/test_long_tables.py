import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pymc_crf import Community

NAN = np.nan
ROWS = [
    ("t2", "north", "B", "Positive", "mon"),
    ("t2", "north", "A", "neg", "tue"),
    ("t1", "south", "A", "pos", "mon"),
    ("t1", "south", "A", "1", "tue"),
    ("t1", "south", "A", None, "tue"),
    ("t3", "south", "control", "failed", "mon"),
    ("t4", "south", "B", None, "mon"),
]


def from_long(rows=ROWS, **options):
    table = pd.DataFrame(rows, columns=["tick", "site", "test", "result", "day"])
    defaults = {"host": "tick", "test": "test", "result": "result", "species": ["A", "B"]}
    return Community.from_long(table, **defaults | options)


def test_every_host_is_kept_and_tests_not_done_are_gaps():
    data = from_long(groups="site")
    assert_array_equal(data.y, [[0, 1], [1, NAN], [NAN, NAN], [NAN, NAN]])
    assert data.obs.tolist() == ["t2", "t1", "t3", "t4"]
    assert list(data.frame) == ["tick", "site", "A", "B"]
    assert_array_equal(data.design().groups[:, 0], [0, 1, 1, 1])
    assert data.notes[0] == "Left out 1 test: 'control'."


def test_presences_only_makes_unlisted_tests_absences():
    assert_array_equal(from_long(presences_only=True).y, [[0, 1], [1, 0], [0, 0], [0, NAN]])
    rows = [*ROWS[:3], ("t5", "south", None, None, "mon")]
    data = from_long(rows, presences_only=True, result=None, species=None)
    assert_array_equal(data.y, [[1, 1], [1, 0], [0, 0]])


def test_several_columns_can_identify_a_sample():
    data = from_long(ROWS[:4], host=["tick", "day"])
    assert_array_equal(data.y, [[NAN, 1], [0, NAN], [1, NAN], [1, NAN]])


def test_trials_may_differ_between_a_hosts_tests():
    rows = [("t1", "", "A", 2, 3), ("t1", "", "B", 0, 5), ("t2", "", "B", 4, 4)]
    data = from_long(rows, family="binomial", trials="day")
    assert_array_equal(data.design().trials, [[3, 5], [1, 4]])
    with pytest.raises(ValueError, match="more than one count"):
        from_long(rows + rows[:1], family="poisson")


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ([("t2", "north", "B", "no", "x")], {}, r"(?s)conflicting.*t2 +B +Positive.*t2 +B +no"),
        ([(None, "north", "B", "no", "x")], {}, "'tick' has a gap in row 7"),
        ([("t9", "north", "b", "no", "x")], {}, "ignore_case="),
        ([("t9", "north", None, "no", "x")], {"species": None}, "no test in row 7"),
        ([], {"groups": "day"}, r"'day' must be the same.*'t2' has 'mon' \(row 0\), 'tue'"),
        ([], {"species": ["A", "C"]}, "never names 'C'. Its tests are 'A', 'B', 'control'"),
        ([], {"species": None}, r"'failed' \(row 5\)"),
        ([], {"result": None}, "presences_only=True"),
    ],
)
def test_unclear_long_tables_are_refused(extra, options, message):
    with pytest.raises(ValueError, match=message):
        from_long(ROWS + extra, **options)
