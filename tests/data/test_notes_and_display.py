import html
import re

import numpy as np
import pandas as pd

from pymc_crf import Community

NAN = np.nan


def test_notes_name_what_the_data_cannot_inform():
    columns = {
        "never": [0, 0, 0, 0, 0, 0, NAN],
        "once": [1, 0, 0, 0, 0, 0, NAN],
        "always": [1, 1, 1, 1, 1, 1, NAN],
        "blank": [NAN] * 7,
        "early": [1, 1, 0, NAN, NAN, NAN, NAN],
        "late": [NAN, NAN, NAN, 1, 1, 0, NAN],
    }
    text = "\n".join(Community(columns).notes)
    for pattern in [
        "Never present.*: 'never'.\n",
        "only once.*: 'once'.\n",
        "every record.*: 'always'.\n",
        "No record.*: 'blank'.\n",
        "1 pair never tested together: 'early – late'.\n",
        "No species has a record in 1 row",
    ]:
        assert re.search(pattern, text)


def test_unions_and_copies_are_found_but_not_by_chance():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((120, 4)) < 0.3, columns=list("abcd"))
    assert Community(table).notes == []
    notes = Community(table.assign(any=table.a | table.b, copy=table.d)).notes
    assert [note.split(". ")[0] for note in notes] == [
        "'any' is just the union of 'a', 'b'",
        "'copy' is the same as 'd'",
    ]
    many = Community(rng.random((40, 300)) < rng.beta(0.5, 1, 300))
    assert not any("derived" in note for note in many.notes)
    assert len(repr(many)) < 4000


def test_display_counts_records_and_keeps_names_as_text():
    name = "<b>$x$ é</b>"
    table = pd.DataFrame({name: [1, 0, 0, 0, NAN], "$m": [1, 2, 3, NAN, 5], "<i>": list("aabbc")})
    data = Community(table, name, ["$m"], "<i>")
    assert re.search(re.escape(name) + r" +4 +1 +1 +25.0%", repr(data))
    page = data._repr_html_()
    assert "<b>" not in page and "<i>" not in page and "$x$" not in page
    for text in [repr(data), html.unescape(re.sub("<[^>]*>", "", page))]:
        for part in ["5 rows", "Covariate gaps: $m (1)", "<i> (3 levels)", data.notes[0]]:
            assert part in text


def test_covariates_that_restate_the_species_or_a_group_are_noted():
    table = pd.DataFrame(np.random.default_rng(0).random((60, 3)) < 0.4, columns=[*"abc"]) * 1.0
    table = table.assign(any=table.max(axis=1), n=table.sum(axis=1), x=range(60), g=[*"pq"] * 30)
    table.loc[0, "a"] = NAN
    notes = Community(table, [*"abc"], ["any", "n", "x", "g"], "g").notes
    assert [re.split("[.,] ", note)[0] for note in notes] == [
        "Covariate 'any' is just whether any species is present",
        "Covariate 'n' is just the number of species",
        "'g' is both a category and a group",
    ]


def test_display_says_when_edges_ignore_the_covariates():
    table = {"a": [0, 1, 1], "b": [1, 0, 1], "mass": [1, 2, 4]}
    assert "Edge covariates: none" in repr(Community(table, ["a", "b"], "log(mass)"))
    assert "Edge covariates" not in repr(Community(table, ["a", "b"]))
