"""Tables of cases, as people, spreadsheets and other tools save them."""

import csv
import io
import json
import sys
import tracemalloc
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from reaiterator.book.cases import read_table
from reaiterator.errors import InputError

CLEAN = [{"review": "Good, I think.\nYes", "label": "up"}, {"review": 'A "dud"', "label": "down"}]
BODY = '"Good, I think.\nYes",up\n"A ""dud""",down\n'
WANTED = {"review", "label"}


def rows(data, name="t.csv", wanted=WANTED, **how):
    data = data.encode() if isinstance(data, str) else data
    return [dict(row) for row in read_table(data, name, wanted, **how).rows]


def workbook(*sheets, formats=None):
    book, file = Workbook(), io.BytesIO()
    book.remove(book.active)
    for lines in sheets:
        sheet = book.create_sheet()
        for line in lines:
            sheet.append(line)
    for place, form in (formats or {}).items():
        sheet[place].number_format = form
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", f"review,label\n{BODY}"),
        ("t.csv", f"\ufeffreview,label\n{BODY}".replace("\n", "\r\n")),
        ("t.csv", f"review,label\n{BODY}".encode("utf-16")),
        ("t.csv", f"Review\nreview,label\n{BODY}Review,Label\n"),
        ("t.csv", f"```csv\nreview,label\n{BODY}```\n"),
        ("t.csv", '"review", "label" \n"Good, I think.\nYes" , "up" \n"A ""dud""","down" '),
        ("t.csv", 'Reviews, 2026\n\nREVIEW;Label\n"Good, I think.\nYes";up\n;\nA "dud";down'),
        ("t.csv", 'sep=;\nreview;label;;\n"Good, I think.\nYes"; up;;\nA "dud" ;down;;\n'),
        ("t.tsv", 'review\tlabel\n"Good, I think.\nYes"\tup\n\nA "dud"\tdown\n'),
        ("t.md", '| review | label |\n|---|:---|\n| "Good, I think.\nYes" | up |\n|A "dud"|down|'),
        ("t.jsonl", "\n\n".join(map(json.dumps, CLEAN))),
        ("t.txt", "\n".join(map(json.dumps, CLEAN))),
        ("t.json", json.dumps(CLEAN, indent=2)),
        ("t.jsonl", json.dumps(CLEAN)),
        ("t.json", json.dumps({"name": "Films", "examples": CLEAN})),
        ("t.json", json.dumps([{"vars": each} for each in CLEAN])),
        ("t.jsonl", "\n".join(json.dumps({"vars": each}) for each in CLEAN)),
    ],
)
def test_a_table_as_people_save_it_reads_as_a_clean_one(name, text):
    assert rows(text, name) == CLEAN


@given(st.lists(st.lists(st.text('ab ,;"\n\t', min_size=1), min_size=2, max_size=2), min_size=1))
def test_a_quoted_cell_is_taken_as_it_stands(cells):
    cells = [[f"{review}.{review}", label] for review, label in cells]
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows([["review", "label"], *cells])
    assert [list(row.values()) for row in rows(file.getvalue())] == cells


def test_values_stay_as_they_are_written():
    line = '{"review": 1.10, "label": [1e3, "a", {"b": 2.50}], "c": null, "d": true}'
    assert list(rows(line, "t.jsonl")[0].values()) == [
        "1.10",
        '[1e3, "a", {"b": 2.50}]',
        "",
        "true",
    ]
    assert rows('review\tlabel\n"No," he said\tup', "t.tsv")[0]["review"] == '"No," he said'


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (",word\n0,cat\n1,word\n2,dog\n", {"word"}),
        ("word,kind\ncat,noun\nword,tone\ndog,noun\n", {"word", "misspelt"}),
        ("word\ncat\nword\ndog\n", {"word"}),
    ],
)
def test_a_case_that_spells_a_column_is_no_header(text, wanted):
    assert [row["word"] for row in rows(text, wanted=wanted)] == ["cat", "word", "dog"]


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (",kg\n", "", "line 2 looks like a row of units"),
        ("(text),[kg]\n", "", "line 2 looks like a row of units"),
        ("", "Total,3.5\n", "line 4 looks like a row of totals"),
        ("", "TOTAL:,\n", "line 4 looks like a row of totals"),
    ],
)
def test_units_and_totals_are_no_cases(before, after, words):
    table = read_table(f"item,mass\n{before}cat,3\nrat,0.5\n{after}".encode(), "t.csv", {"item"})
    assert [row["item"] for row in table.rows] == ["cat", "rat"]
    (notice,) = table.notices
    assert notice.startswith(f"t.csv, {words}")


def test_cases_that_only_resemble_units_or_totals_stay():
    table = read_table(b"item,mass\nghost,none\ncat,3\nrat,1\ntotal,lots\n", "t.csv", {"item"})
    assert (len(table.rows), table.notices) == (4, [])
    table = read_table(b"item,mass\ncat,3\nSubtotal,3\nrat,1\n", "t.csv", {"item"})
    assert len(table.rows) == 3
    assert "is run as a case" in table.notices[0]


def test_a_workbook_reads_as_its_sheet_shows():
    lines = [["Films"], [], ["Review", "Label"], ["  a\nb", 4.0], [0.1 + 0.2, True]]
    lines += [[1.1, 0.25], [7, datetime(2024, 3, 14)], ["last"]]
    data = workbook([["Notes"], ["None"]], lines, formats={"A6": "0.00", "B6": "0%", "A7": "000"})
    assert [list(row.values()) for row in rows(data, "t.xlsx")] == [
        ["  a\nb", "4"],
        ["0.3", "TRUE"],
        ["1.10", "25%"],
        ["007", "2024-03-14"],
        ["last", ""],
    ]
    assert "only the sheet" in read_table(workbook(lines, lines), "t.xlsx", WANTED).notices[0]


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (2.5, "0", "3"),
        (-2.5, "0", "-3"),
        (2.675, "0.00", "2.68"),
        (0.125, "0%", "13%"),
        (-0.001, "0.00", "0.00"),
        (1e20, "0", "1" + "0" * 20),
        (1999.999, '"$"#,##0.00', "2000.00"),
        (19.999, "#,##0.00\\ [$€-407]", "20.00"),
        (19.999, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "20.00"),
        (-0.25, "0.0%;[Red]-0.0%", "-25.0%"),
        (1234.5, "0.00E+00", "1234.5"),
        (1234.5, "General", "1234.5"),
    ],
)
def test_a_workbooks_number_is_rounded_as_a_spreadsheet_does(value, form, shown):
    data = workbook([["review", "label"], ["a", value]], formats={"B2": form})
    assert rows(data, "t.xlsx")[0]["label"] == shown


def test_formulas_that_were_never_worked_out_get_a_notice():
    data = workbook([["review", "label"], ["a", "=1+1"]])
    assert "label is empty. If it has formulas" in read_table(data, "t.xlsx", WANTED).notices[0]
    data = workbook([["review", "label"], ["a", "up"], ["b", "=1+1"]])
    assert "label is empty in case 2. If" in read_table(data, "t.xlsx", WANTED).notices[0]


def test_a_workbook_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r"\[sheets\]"):
        rows(b"", "t.xlsx")


def test_a_legacy_encoding_names_its_flag():
    data = "review,label\ncafé,up\n".encode("windows-1252")
    with pytest.raises(InputError, match="--encoding windows-1252"):
        rows(data)
    assert rows(data, encoding="windows-1252")[0]["review"] == "café"


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("t.csv", "review,label\n", "no cases"),
        ("t.json", "[]", "no cases"),
        ("t.csv", "review,label\nGood, very,up\n", "line 2: there are more cells"),
        ("t.csv", "review,label\nGood\n", "line 2: there is no cell for label"),
        ("t.csv", "review,Review,label\na,b,c\n", "two columns are named review"),
        ("t.csv", 'review,label\nok,up\n"open,up\n', "line 3"),
        ("t.jsonl", '{"review": "a", "label": "b"}\n[1]\n', "line 2: a case is a JSON object"),
        ("t.jsonl", '{"review": "a", "label": "b"}\n{"review": "a"}', "line 2: label is in some"),
        ("t.json", '[{"review": "a"},\n{"review" "a"}]', "line 2: this is not JSON"),
        ("t.json", '[{"review": "\\ud800"}]', "case 1: a value is not text"),
        ("t.json", "[" * 100_000, "nests too deeply"),
        ("t.xlsx", "review,label", "damaged"),
        ("t.ods", "", "Save it as .xlsx"),
    ],
    ids=lambda value: value[:30],
)
def test_a_doubtful_table_is_refused_with_its_cause(name, text, words):
    with pytest.raises(InputError, match=words):
        rows(text, name)


def test_a_wide_table_of_short_rows_takes_little_memory():
    text = ",".join(f"c{n}" for n in range(3000)) + "\n" + "a\n" * 2000
    tracemalloc.start()
    try:
        table = read_table(text.encode(), "t.csv", {"c0"})
        assert tracemalloc.get_traced_memory()[1] < 5 << 20
    finally:
        tracemalloc.stop()
    assert (table.rows[-1]["c0"], table.rows[-1]["c2999"]) == ("a", "")
