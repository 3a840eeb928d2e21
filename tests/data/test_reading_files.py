import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pymc_crf import Community, read_community

CLEAN = "id,A,B,body mass,site\nb1,1,0,9.5,None\nb2,0,,1200,007\nb3,1,1,,None\n"
EXPECTED = pd.DataFrame(
    {
        "id": ["b1", "b2", "b3"],
        "A": [1.0, 0, 1],
        "B": [0, np.nan, 1],
        "body mass": [9.5, 1200, np.nan],
        "site": ["None", "007", "None"],
    }
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
ROLES = {"species": ["A", "B"], "covariates": "body mass", "groups": "site"}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_community(path, **ROLES | options)

    return read


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, {}),
        (SEMICOLONS, {}),
        (CLEAN.replace(",", ";"), {}),
        (SEMICOLONS.replace(";", "\t"), {}),
        (CLEAN.replace("9.5", '"9,5"'), {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace(",", " , "), {}),
        (CLEAN.replace("A,B,body mass,site", "a,b,Body  Mass,SITE"), {}),
        (CLEAN.replace("A,B,body mass", "a,b,BODY MASS"), {"covariates": "log(`body mass`)"}),
        (CLEAN.replace("\n", "\n\n,,,,\n"), {}),
        (CLEAN.replace("\n", ",,\n"), {}),
        ('"Birds" of A, and B; 2024\n\n' + SEMICOLONS, {}),
        (CLEAN.replace("1,0,9", "Pos,NO,9").replace(",,", ",N/A,"), {}),
        (gzip.compress(CLEAN.replace(",", "\t").encode(), mtime=0), {"name": "table.tsv.gz"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (SEMICOLONS.replace("1200", "1.200"), {"thousands": "."}),
        (SEMICOLONS.replace("1200", "1\xa0200"), {"thousands": " "}),
        (CLEAN + "Total,2,1,,\n\nSource: us\n", {"skip_footer": 2}),
        (SEMICOLONS.replace(";;None", ";Unknown;None"), {"na_values": ["Unknown"]}),
    ],
)
def test_files_as_people_save_them(read, content, options):
    pd.testing.assert_frame_equal(read(content, **options).frame, EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("b2,0", "b2,?"), r"'\?' \(line 3\).*codes="),
        ("Title\n\n" + CLEAN.replace("1200", "Unknown"), r"'Unknown' \(line 5\).*na_values="),
        (CLEAN.replace("007", "NA"), "'NA' in line 3.*na_is_name"),
        (CLEAN.replace("9.5", "9,5"), "Line 2 has 6 cells, but the header has 5"),
        (CLEAN.replace("b2,0,,", "b2,0,"), "Line 3 has 4 cells"),
        (CLEAN.replace("b2", '"b2'), "Line 3 is not valid CSV"),
        (CLEAN + "Total,2,1,,\n", "Line 5.*skip_footer="),
        (CLEAN + "Source: us,,,,\n", "Line 5.*skip_footer="),
        (SEMICOLONS.replace("9,5", "9,500"), "'9,500' in line 2.*decimal="),
        (SEMICOLONS.replace("9,5", "9.500"), "'9.500' in line 2.*decimal="),
        (SEMICOLONS.replace("1200", "1.200"), "'1.200' in line 3.*thousands="),
        (CLEAN.replace("1200", '"1,200"'), "'1,200' in line 3.*thousands="),
        (CLEAN.replace("None", "Île").encode("cp1252"), "encoding="),
        (CLEAN.replace(",", ":"), "no header with 'A', 'B'.*sep="),
        (CLEAN.replace("B", "Bee"), "no header with 'B'.*'Bee'"),
        (CLEAN.replace("id", "a").replace("A", " a"), "more than one column named 'A'"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "no header"),
    ],
)
def test_unclear_files_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_stated_decimal_mark_settles_it(read):
    content = SEMICOLONS.replace("9,5", "9,500")
    assert read(content, decimal=",").frame["body mass"][0] == 9.5
    assert read(content, thousands=",").frame["body mass"][0] == 9500


def test_labels_keep_their_spelling(read):
    data = read(CLEAN.replace("None", "1.10").replace("007", "1.1"), index="id")
    assert data.groupings[0].levels == ["1.1", "1.10"]
    assert data.obs.tolist() == ["b1", "b2", "b3"]


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "table.xlsx"
    book.active.append(["Read me"])
    sheet = book.create_sheet("2024")
    for row in [
        ["Survey"],
        [],
        [None, "id", "a ", "B", "body mass", "site"],
        [None, "b1", True, 0, 9.5, "None"],
        [None, "b2", "neg", None, "1200", "007"],
        [],
        [None, "b3", 1, 1, "NA", "None"],
    ]:
        sheet.append(row)
    book.save(path)
    pd.testing.assert_frame_equal(read_community(path, **ROLES).frame, EXPECTED)
    book.copy_worksheet(sheet)["E4"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(ValueError, match="sheet="):
        read_community(path, **ROLES)
    with pytest.raises(ValueError, match=r"'#DIV/0!' \(line 4\)"):
        read_community(path, **ROLES, sheet="2024 Copy")


def test_trap17(public_data):
    path = public_data / "as_saved" / "TRAP17.csv"
    viruses = ["Clostero", "Polero", "Partiti", "PILV", "CAMV"]
    covariates, groups = ["Plant area", "Genotype"], ["Population", "Plant"]
    data = read_community(path, viruses, covariates, groups, categorical="Genotype")
    assert len(data) == 637
    assert np.isnan(data.y).sum(axis=0).tolist() == [20, 20, 28, 15, 15]
    assert np.isnan(data.design().x).sum(axis=0).tolist() == [27, 0, 0, 0]
    assert [len(g.levels) for g in data.groupings] == [4, 320]
    expected = pd.read_csv(path, sep=";", decimal=",")
    pd.testing.assert_frame_equal(data.frame, expected, check_dtype=False)


def test_neon_ticks(public_data):
    path = public_data / "neon_ticks_long.csv.gz"
    pathogens = ["Anaplasma phagocytophilum", "Babesia microti"]
    pathogens += [
        f"Borrelia {name}"
        for name in ["burgdorferi sensu lato", "mayonii", "miyamotoi", "lonestari"]
    ]
    pathogens += [f"Ehrlichia {name}" for name in ["chaffeensis", "ewingii", "muris-like"]]
    columns = {"host": "testingID", "test": "testPathogenName", "result": "testResult"}
    data = read_community(path, pathogens, groups="siteID", **columns)
    assert len(data) == 5649
    assert any("15 pairs never tested together" in note for note in data.notes)
    tests = pd.read_csv(path)
    tests["y"] = tests.testResult.map({"Positive": 1, "Negative": 0})
    wide = tests.pivot(index="testingID", columns="testPathogenName", values="y")
    assert_array_equal(data.y, wide.loc[data.obs, pathogens])
    assert_array_equal(Community.from_long(tests, species=pathogens, **columns).y, data.y)


def test_xavier_has_a_union_column(public_data):
    path = public_data / "as_saved" / "xavier_etal_2025_dataset.csv"
    data = read_community(path, ["tryp", "hepa", "rick", "binary"], ["SVL", "habit"], "stream")
    assert len(data) == 93
    assert data.notes[0].startswith("'binary' is just the union of 'tryp', 'hepa', 'rick'.")


def test_a_header_that_looks_like_a_transform_is_still_a_name(tmp_path):
    path = tmp_path / "frogs.csv"
    path.write_text("A,Log(mass)\n0,1\n1,3\n")
    assert read_community(path, "A", ["log(mass)"]).reference == {"log(mass)": 2}
