"""`eval`: results, totals, the record of runs, and what survives a failure."""

import json
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from reaiterator.system.files import is_private
from support.desk import until

PROMPT = ";;;@cases t.csv\n;;;@expect contains={{label}}\nReview: {{review}}. It is\n"


@pytest.fixture(autouse=True)
def cases(desk):
    def write(count=4):
        rows = "".join(f"film{n}x,{'good' if n % 2 else 'bad'}\n" for n in range(1, count + 1))
        (desk.folder / "t.csv").write_text(f"review,label\n{rows}")

    write()
    desk.text = PROMPT
    desk.script(texts=[" good"])
    return write


def evaluate(desk, *arguments, **how):
    return desk.json("eval", *desk.scripted, *arguments, **how)


def test_every_case_runs_on_every_source(desk):
    found = evaluate(desk, "--sweep", "temperature=0,1")
    assert [(each["case"], each["source"], each["passed"]) for each in found["results"]] == [
        (n, f"temperature={t}", n % 2 == 1) for n in range(1, 5) for t in (0, 1)
    ]
    assert found["results"][2]["prompt"] == "Review: film2x. It is"
    assert found["results"][2]["text"] == " good"
    assert [each["rate"] for each in found["totals"]] == [0.5, 0.5]
    assert found["totals"][0]["interval"] == pytest.approx([0.15, 0.85], abs=0.001)
    assert desk.text == PROMPT


def test_the_table_has_failures_first_and_min_pass_exits_4(desk):
    lines = desk.do("eval", *desk.scripted, "--min-pass", 0.9, code=4).stdout.split("\n")
    assert [line.split()[0] for line in lines[1:5]] == ["2", "4", "1", "3"]
    assert "✗ good (lacks bad)" in lines[1]
    assert "2 of 4 passed, 50% (15% to 85%)" in lines[6]
    desk.do("eval", *desk.scripted, "--min-pass", 0.5)
    desk.text = "No cases\n"
    assert "@expect" in desk.refuses("eval", "story.txt", "--min-pass", 1)
    assert evaluate(desk)["results"][0]["passed"] is None


def test_equal_samples_are_not_drawn_again_and_add_no_certainty(desk):
    desk.text = f";;;@set redraw=on n_gens=3\n{PROMPT}"
    found = evaluate(desk)
    assert len(desk.events("stream")) == 4
    assert found["totals"][0]["samples"] == 12
    assert found["totals"][0]["interval"] == pytest.approx([0.15, 0.85], abs=0.001)


def test_against_knows_cases_by_their_rows_and_weighs_the_difference(desk, cases):
    cases(16)
    desk.script(texts=[" dull"])
    evaluate(desk)
    header, *rows = (desk.folder / "t.csv").read_text().splitlines()
    (desk.folder / "t.csv").write_text("\n".join([header, "new,good", *reversed(rows)]))
    desk.script(texts=[" good"])
    (change,) = evaluate(desk, "--against", "last")["against"]["changes"]
    assert (change["common"], change["better"]) == (16, list(range(3, 18, 2)))
    assert change["p"] == pytest.approx(2 / 2**8)
    assert change["significant"]
    desk.script(texts=[" bad"])
    said = desk.do("eval", *desk.scripted, "--against", 2).stdout
    assert "8 better, 9 worse: could be chance" in said
    assert len(desk.json("eval", "--runs")) == 3
    assert "no run 9" in desk.refuses("eval", "story.txt", "--against", 9)


def test_a_case_keeps_its_seed_from_run_to_run(desk):
    desk.script()
    texts = [each["text"] for each in evaluate(desk)["results"]]
    desk.text = PROMPT.replace("Review", "Film")
    assert [each["text"] for each in evaluate(desk)["results"]] == texts
    assert len(set(texts)) == 4
    one, two = ({r["seed"] for r in evaluate(desk, "-g3", "--seed", n)["results"]} for n in (1, 2))
    assert not one & two


@pytest.mark.parametrize("fault", ["fail", "abort"])
def test_a_case_that_breaks_the_engine_loses_no_other(desk, fault):
    desk.script(texts=[" good bad"], then=fault, only_at="film2x")
    found = evaluate(desk)
    assert [each["passed"] for each in found["results"]] == [True, None, True, True]
    assert found["totals"][0]["errors"] == 1


def test_a_case_over_the_budget_loses_no_other(desk):
    (desk.folder / "t.csv").write_text(f"review,label\n{'long ' * 50},good\nshort,good\n")
    first, second = evaluate(desk, "-x", 20)["results"]
    assert "budget" in first["problem"]
    assert second["passed"]


def test_a_source_that_fails_loses_no_other(desk):
    sources = ["--with", "absent:x", "--with", f"scripted:{desk.model}"]
    found = desk.json("eval", *sources, code=2)
    assert len(found["results"]) == 4
    assert "pip install absent" in found["totals"][0]["error"]


@pytest.mark.posix("signals")
@pytest.mark.parametrize("number", [signal.SIGINT, 9])
def test_an_interrupted_run_keeps_its_results(desk, number):
    def recorded():
        with closing(sqlite3.connect(desk.history.with_suffix(".runs"))) as connection:
            return connection.execute("SELECT count(*) FROM trials").fetchone()[0]

    desk.script(texts=[" good"], hold=True, only_at="film3x")
    with desk.start("eval", "story.txt", *desk.scripted) as process:
        until(lambda: len(desk.events("stream")) == 3 and recorded() == 2)
        process.send_signal(number)
        out, _ = process.communicate()
    if number == signal.SIGINT:
        assert process.returncode == 130
        assert "1 of 2 passed" in out
    found = desk.json("eval", "--run", "last")
    assert [each["case"] for each in found["results"]] == [1, 2]
    assert not found["complete"]
    assert "cut short" in desk.do("eval", "--run", "last", "--min-pass", 0.1, code=4).stderr


def test_a_damaged_record_or_none_does_not_stop_a_run(desk):
    assert evaluate(desk, "--no-history")["run"] is None
    assert not desk.history.parent.exists()
    desk.history.parent.mkdir()
    record = desk.history.with_suffix(".runs")
    record.write_bytes(b"junk" * 500)
    result = desk.do("eval", *desk.scripted, "--json")
    assert len(json.loads(result.stdout)["results"]) == 4
    assert "not recorded" in result.stderr
    assert record.read_bytes() == b"junk" * 500


def test_a_record_of_format_1_opens(desk):
    desk.history.parent.mkdir()
    with closing(sqlite3.connect(desk.history.with_suffix(".runs"))) as connection:
        connection.executescript((Path(__file__).parents[1] / "data/runs-format-1.sql").read_text())
    assert desk.json("eval", "--run", 1)["results"][1]["prompt"] == "Review: film2x. It is"
    (desk.folder / "t.csv").write_text("review,label,note\nfilm1x,good,a\nfilm2x,good,b\n")
    (change,) = evaluate(desk, "--against", 1)["against"]["changes"]
    assert (change["common"], change["rejudged"], change["better"]) == (2, 1, [])


@pytest.mark.parametrize("name", ["out.html", "out.md"])
def test_a_report_keeps_text_as_text(desk, name):
    from markdown_it import MarkdownIt

    evil = "<script>a</script> | ![x](y) [z](//q) ```\n# \x1b[2J {{ 7 * 7 }}"
    desk.script(texts=[evil])
    desk.text = f"```\n<img src=x>\n{PROMPT}"
    for _ in range(2):
        desk.do("eval", *desk.scripted, "--sweep", "temperature=0,1", "--report", name)
    page = (desk.folder / name).read_text()
    if name == "out.md":
        page = MarkdownIt("commonmark").enable("table").render(page)
    assert page.count("&lt;script&gt;a&lt;/script&gt; | ![x](y) [z](//q) ```") == 8
    assert not any(each in page for each in ("<script", "<img src=x", "\x1b", "<a "))
    assert "n_tokens=128" in page
    assert "cores" in page
    assert "svg" not in page.partition("</style>")[2 if name == "out.html" else 0]
    assert is_private(desk.folder / name)


def test_a_report_replaces_nothing_but_a_report(desk):
    (desk.folder / "chapter.md").write_text("Precious words")
    assert "not a report" in desk.refuses("eval", "story.txt", "--report", "chapter.md")
    assert ".html or .md" in desk.refuses("eval", "story.txt", "--report", "out.pdf")
    assert (desk.folder / "chapter.md").read_text() == "Precious words"


@pytest.mark.parametrize("name", ["r.md", "r.html"])
def test_notes_typed_into_a_report_are_kept(desk, name):
    report, arguments = desk.folder / name, ("story.txt", *desk.scripted, "--report", name)
    desk.run("eval", *arguments)
    report.write_bytes(report.read_bytes().replace(b"\n", b"\r\n"))  # As git does on Windows.
    desk.run("eval", *arguments)
    page, streams = report.read_text(), len(desk.events("stream"))
    for edited in (f"{page}Mine.\n", f"Mine.\n{page}", page.replace("-->", "Mine. -->", 1)):
        report.write_text(edited)
        for command in ("eval", "score", "compare"):
            assert "left alone" in desk.refuses(command, *arguments)
        assert report.read_text() == edited
    assert len(desk.events("stream")) == streams


def test_errors_that_are_not_listed_are_counted(desk):
    rows = "".join(f"{'long ' * count},good\n" for count in (1, 40, 41, 42, 43, 44))
    (desk.folder / "t.csv").write_text(f"review,label\n{rows}")
    desk.text = PROMPT
    assert "Other errors: 2." in desk.do("eval", *desk.scripted, "-x", 20).stdout
