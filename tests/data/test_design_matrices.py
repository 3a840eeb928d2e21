import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pymc_crf import Community

FORMULAS = [
    "x * c",
    "c + c:x",
    "x:z",
    "c:C(k)",
    "x * z * c",
    "log(z) + I(x**2) + center(x):scale(z)",
    "bs(x, df=5) + poly(z, 3)",
    "cr(x, df=3, constraints='center') * cr(log(z), df=3, constraints='center')",
]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {
        "A": rng.integers(0, 2, 90),
        "B": rng.integers(0, 2, 90),
        "x": rng.normal(20, 4, 90),
        "z": rng.uniform(1, 9, 90),
        "c": rng.choice(["mid", "low", "high"], 90),
        "k": rng.choice([10, 2], 90),
    }
    return pd.DataFrame(columns)


def community(table, covariates, **options):
    return Community(table, ["A", "B"], covariates, **options)


def test_names_give_standardised_numbers_and_plain_dummies(table):
    data = community(table, ["x", "c", "k"], categorical=["k"])
    z = (table.x - table.x.mean()) / table.x.std()
    expected = np.column_stack([z, table.c == "low", table.c == "mid", table.k == 10])
    assert data.covariate_names == ["x", "c[low]", "c[mid]", "k[10]"]
    assert_allclose(data.design().x, expected)
    assert_allclose(data.covariate_scales, [table.x.std(), 1, 1, 1])
    assert_allclose(data.design().x_edge, expected[:, :1])
    assert data.reference == {"x": pytest.approx(table.x.mean()), "c": "high", "k": "2"}
    raw = community(table, "x", standardize=False).design().x[:, 0]
    assert_allclose(raw, table.x - table.x.mean())


def test_the_reference_level_can_be_chosen(table):
    assert community(table, "c", categorical={"c": "mid"}).levels["c"] == ["mid", "high", "low"]
    table["c"] = pd.Categorical(table.c, ["none", "low", "mid", "high"])
    assert community(table, "c").levels["c"] == ["low", "mid", "high"]


@pytest.mark.parametrize("formula", FORMULAS)
def test_formulas_span_what_formulaic_builds(table, formula):
    from formulaic import model_matrix

    theirs = np.asarray(model_matrix(formula, table), dtype=float)
    ours = np.column_stack([np.ones(len(table)), community(table, formula).design().x])
    assert ours.shape == theirs.shape
    assert_allclose(ours @ np.linalg.lstsq(ours, theirs)[0], theirs, atol=1e-7)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("formula", [*FORMULAS[:2], FORMULAS[3], "bs(x, df=5) + cc(z, df=3)"])
def test_encodings_replay_and_vanish_at_the_reference(table, formula, standardize):
    data = community(table, formula, standardize=standardize)
    rows = np.flatnonzero(table.c == "mid")[:3]
    assert_allclose(data.design(table.iloc[rows, ::-1]).x, data.design().x[rows], atol=1e-12)
    assert_allclose(data.design_at().x, 0, atol=1e-12)
    shuffled = community(table[::-1], formula, standardize=standardize)
    assert_allclose(shuffled.design().x[::-1], data.design().x, atol=1e-10)


def test_an_interaction_leaves_main_effects_at_the_reference(table):
    data = community(table, "x * z")
    assert_allclose(data.design_at(x=[0, 50]).x[:, 1:], 0)


def test_design_at_is_an_outer_product(table):
    data = community(table, ["x", "z", "c"], groups="k")
    grid = pd.DataFrame({"c": ["mid"] * 3 + ["high"] * 3, "x": [1, 2, 3] * 2, "z": table.z.mean()})
    design = data.design_at({"c": ["mid", "high"], "x": np.array([1, 2, 3])})
    assert_allclose(design.x, data.design(grid).x, atol=1e-12)
    assert_array_equal(design.groups, -1)
    assert_array_equal(design.take([4, 0]).x, design.x[[4, 0]])
    with pytest.raises(ValueError, match=r"'mass' is not.*'x', 'z', 'c'"):
        data.design_at(mass=1)


@pytest.mark.parametrize("formula", ["x", "scale(x)", "poly(x, 2)", "bs(x, df=4)", "cr(x, df=3)"])
def test_gaps_stay_gaps_and_teach_nothing(table, formula):
    complete = community(table[5:], formula)
    table.loc[:4, "x"] = np.nan
    data = community(table, formula)
    assert np.isnan(data.design().x[:5]).all()
    assert_allclose(data.design().x[5:], complete.design().x, atol=1e-10)
    assert np.isnan(data.subset([0]).design().x).all()
    assert np.isfinite(data.design(table.fillna(99)).x).all()


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("x", np.nan, "'x' has a gap in row 7"),
        ("x", np.inf, "'x' is infinite in row 7"),
        ("c", "top", r"'c' has 'top' \(row 7\), but its levels are 'high', 'low', 'mid'"),
        ("c", None, r"'c' has nan \(row 7\)"),
        ("z", -1.0, r"log\(z\) is not finite in row 7, where 'z' is -1"),
    ],
)
def test_bad_new_data_is_named(table, column, value, message):
    data = community(table, "x + c + log(z)")
    table.loc[7, column] = value
    with pytest.raises(ValueError, match=message):
        data.design(table[5:])
    with pytest.raises(ValueError, match=f"no column '{column}'"):
        data.design(table.drop(columns=column))


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda t: 0.1, {}, "'w' is constant"),
        (lambda t: "same", {}, "'w' is constant"),
        (lambda t: "bird " + t.index.astype(str), {}, "'w' has 90 levels.*groups="),
        (lambda t: np.nan, {}, "'w' has no recorded value"),
        (lambda t: 3 * t.x + 1, {}, "'w' is collinear with 'x', so"),
        (lambda t: t.x - t.z, {}, "'w' is collinear with 'x', 'z'"),
        (lambda t: 1e6 * t.k, {"standardize": False}, "'w' has a standard deviation"),
        (lambda t: t.k.astype(object).mask(t.index == 4, "Unknown"), {}, r"'Unknown' \(row 4\)"),
        (lambda t: t.k.astype(str) + ",5", {}, "should hold numbers"),
        (lambda t: pd.to_datetime(t.k, unit="D"), {}, "should hold numbers"),
        (lambda t: t.c.mask(t.index == 4), {}, "'w' has a gap in row 4"),
    ],
)
def test_useless_or_unclear_covariates_are_named(table, make, options, message):
    with pytest.raises(ValueError, match=message):
        community(table.assign(w=make(table)), ["x", "z", "w"], **options)


def test_rescaling_a_covariate_changes_nothing(table):
    rescaled = community(table.assign(x=1e6 * table.x + 1e9), "x * z")
    assert_allclose(rescaled.design().x, community(table, "x * z").design().x, atol=1e-9)


def test_words_among_numbers_can_be_declared_gaps(table):
    table["w"] = ["Unknown", "-999", *map(str, range(88))]
    data = community(table, "w", na_values=["unknown", -999])
    assert_array_equal(data.frame["w"], [np.nan, np.nan, *range(88)])


def test_edge_covariates_get_a_main_effect(table):
    data = community(table, "bs(x, df=3)", edge_covariates=["x", "c"])
    assert data.edge_covariate_names == ["x", "c[low]", "c[mid]"]
    assert data.covariate_names[3:] == ["c[low]", "c[mid]"]
    assert "'c'" in data.notes[0]
    assert community(table, "x", edge_covariates=[]).design().x_edge.shape == (90, 0)
    assert community(table, "x + log(z) + c").edge_covariate_names == ["x"]


def test_awkward_names_in_formulas(table):
    odd = table.rename(columns={"x": "leaf <area> $", "z": "body.mass", "c": "log"})
    data = community(odd, "sqrt(`leaf <area> $`) + np.log(body.mass) + log")
    assert_allclose(data.design().x, community(table, "sqrt(x) + log(z) + c").design().x)


@pytest.mark.parametrize(
    "formula",
    [
        "I(__import__('os').getpid())",
        "I(x.sum())",
        "np.load(x)",
        "I(x[0])",
        "{[v for v in x]}",
        "bs(x, df=len(x))",
        "bs(x, df=4, _state={})",
        "log(x, x)",
    ],
)
def test_formulas_can_call_only_the_listed_functions(table, formula):
    with pytest.raises(ValueError, match="not allowed in a formula"):
        community(table, formula)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("A ~ x", "right-hand side only"),
        ("x - 1", "intercept"),
        ("x + (1|k)", "groups="),
        ("leaf area", "backticks"),
        ("I(x * table)", "no column 'table'"),
        ("bs(x, df=1)", "failed"),
    ],
)
def test_formula_mistakes_are_explained(table, formula, message):
    with pytest.raises(ValueError, match=message):
        community(table, formula)
