import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pymc_crf import Community

NAN = np.nan
COUNTS = pd.DataFrame(
    {"A": [0, 3, NAN], "B": [2, 0, NAN], "n": [2, 4, NAN], "x": [1, 2, 4], "g": list("uvu")}
)
PRESENCES = COUNTS.assign(A=[0, 1, 1], B=[1, 0, 1])


def community(table=COUNTS, **options):
    return Community(table, ["A", "B"], "x", "g", **options)


def test_count_terms_default_to_the_covariates_and_no_groups():
    design = community(family="poisson").design()
    assert_array_equal(design.x_count, design.x)
    assert design.count_groups.shape == (3, 0)
    design = community(family="negative_binomial", count_covariates=[], count_groups="g").design()
    assert design.x_count.shape == (3, 0)
    assert_array_equal(design.count_groups[:, 0], [0, 1, 0])
    assert community(PRESENCES).count_covariate_names == []


def test_offsets_and_trials_by_species():
    design = community(family="poisson", offset={"B": "n"}).design()
    assert_array_equal(design.offset, [[0, 2], [0, 4], [0, 0]])
    design = community(family="binomial", trials={"A": "n", "B": 5}).design()
    assert_array_equal(design.take([1, 2]).trials, [[4, 5], [1, 5]])
    assert_array_equal(community(family="binomial", trials=3).design().take([0]).trials, [[3, 3]])


@pytest.mark.parametrize(
    "options", [{"family": "binomial", "trials": "n"}, {"family": "poisson", "offset": "n"}]
)
def test_new_data_needs_trials_or_offsets_only_beside_records(options):
    data = community(**options)
    design = data.design(COUNTS[["x"]])
    assert (design.trials == 1).all() and (design.offset == 0).all()
    with pytest.raises(ValueError, match=r"'B'.*'n' is missing in row 0, 1"):
        data.design(COUNTS[["x", "B"]])


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"A": [0, -1, 2]}, {"family": "poisson"}, r"'A' holds -1 \(row 1\)"),
        ({"A": [0, 1, 2.5]}, {"family": "poisson"}, r"'A' holds 2.5 \(row 2\)"),
        ({"A": [0, 1, "yes"]}, {"family": "poisson"}, "'yes'"),
        ({}, {"family": "gamma"}, "not one of"),
        ({}, {"family": "binomial"}, "needs trials="),
        ({}, {"family": "binomial", "trials": 2}, "less than the number of detections in row 1"),
        ({}, {"family": "binomial", "trials": 3.5}, "whole number"),
        ({"n": [0, 4, 4]}, {"family": "binomial", "trials": "n"}, "is 0"),
        ({"A": 1, "B": 0}, {"family": "binomial", "trials": 1}, "one trial"),
        ({}, {"family": "poisson", "trials": 3}, "trials= needs family='binomial'"),
        ({}, {"family": "poisson", "sensitivity": 0.9}, "needs family='bernoulli'"),
        ({}, {"family": "poisson", "offset": {"C": "n"}}, "names 'C'"),
        ({}, {"offset": "n"}, "offset= needs"),
        ({}, {"sensitivity": 70}, "probability"),
        ({}, {"sensitivity": (1, 3), "specificity": {"B": 0.7}}, "'B' sum to 0.95"),
    ],
)
def test_unsound_options_are_refused(changes, options, message):
    with pytest.raises(ValueError, match=message):
        community(COUNTS.assign(**changes), **options)


def test_accuracy_is_known_or_has_a_prior():
    assert community(PRESENCES).sensitivity is None
    data = community(PRESENCES, sensitivity={"B": (14, 6), "A": 0.7})
    assert_array_equal(data.sensitivity, [[0.7, NAN], [14, 6]])
    assert_array_equal(data.specificity, [[1, NAN], [1, NAN]])
    assert "the prior decides them for 'B'." in data.notes[-1]
