"""`eval` and its earlier runs: which answers are kept, and what is weighed against what."""

import sqlite3
from contextlib import closing

import pytest

from support.evaluating import PROMPT, found, said, set_up_cases
from support.server import event, mock_server


@pytest.fixture(autouse=True)
def table(desk):
    return set_up_cases(desk)


def test_a_variable_is_swept_and_long_names_get_letters(desk):
    desk.text = PROMPT.replace("Review:", "{{tone}}")
    sweeps = ["--sweep", "temperature=0,1", "--sweep", 'tone=mild,"harsh, very"']
    words = said(desk, *sweeps, "--limit", 2)
    assert words.startswith("case A B C D 1 film1x ✓ good ✗ bad")
    assert "D. temperature=1 tone=harsh, very: 0 of 2 passed" in words


def test_against_shows_the_answers_and_the_edit_and_gates_a_regression(desk):
    said(desk)
    desk.text = PROMPT.replace("Review", "Be harsh")
    assert "could be chance" in said(desk, "--against", "last", "--no-worse", "--limit", 3)
    words = said(desk, "--against", 1, "--no-worse", "-t", 9, code=4)
    assert "changed run 1 now 1 film1x ✓ good ✗ bad" in words
    assert "[-Review-]{+Be harsh+}: {{review}}. It is n_tokens from 128 to 9" in words
    assert "--against last" in desk.refuses("eval", "story.txt", "--no-worse")


def test_a_case_is_known_by_what_its_prompt_uses(desk, table):
    seeds = [each["seed"] for each in found(desk)["results"]]
    table("good " * 9, ",note")
    second = found(desk, "--against", "last")
    assert [each["seed"] for each in second["results"]][:8] == seeds
    assert second["against"]["changes"][0]["common"] == 8
    table("good " * 10, ",title")
    desk.text = PROMPT.replace("Review:", "{{title}}")
    assert "no change, over 9 of 10 cases" in said(desk, "--against", "last")


def test_a_case_is_known_when_a_new_side_uses_another_column(desk):
    (desk.folder / "t.csv").write_text("review,title,label\nfine,A,good\ndull,B,good\n")
    (desk.folder / "other.txt").write_text(PROMPT.replace("review", "title"))
    said(desk)
    (desk.folder / "t.csv").write_text("review,title,label\ndull,B,bad\nfine,A,good\n")
    changes = found(desk, "other.txt", "--against", 1)["against"]["changes"]
    assert [each["common"] for each in changes] == [2, 2]


def test_changed_checks_are_judged_on_the_stored_answers(desk, table):
    said(desk)
    table("good good " + "bad " * 6)
    words = said(desk, "--against", "last")
    assert "2 of 8 passed" in words
    assert "no change, over 8 cases. The new checks judge 6 of the old answers otherwise" in words
    desk.text = PROMPT.replace("{{label}}", "{{label}} max_words=1")
    third = found(desk)
    assert [each["passed"] for each in third["totals"][0]["checks"].values()] == [2, 8]
    assert (third["answers_from"], len(desk.events("load"))) == (2, 1)
    assert found(desk)["answers_from"] is None
    desk.text = PROMPT
    desk.script(texts=[" bad"])  # Other weights, under the same name.
    assert "6 better, 2 worse" in said(desk, "--against", 1)


def test_sorting_the_table_or_adding_a_row_changes_no_other_answer(desk, table):
    desk.script(texts=[" good"], replies={"film9x": " bad"})
    said(desk)
    header, *rows = (desk.folder / "t.csv").read_text().splitlines(keepends=True)
    (desk.folder / "t.csv").write_text("".join([header, *reversed(rows)]))
    assert "no change, over 8 cases" in said(desk, "--against", "last")
    assert len(desk.events("load")) == 1
    (desk.folder / "t.csv").write_text("".join([header, "film9x,good\n", *rows]))
    asked = len(desk.events("stream"))
    third = found(desk)
    assert [each["text"] for each in third["results"]] == [" bad", *[" good"] * 8]
    assert all(f"film{n}x" in each["prompt"] for n, each in enumerate(third["results"][1:], 1))
    assert (third["answers_from"], len(desk.events("stream"))) == (2, asked + 1)


def test_a_new_row_with_an_error_stops_no_run(desk, table):
    said(desk, "-x", 60)
    with (desk.folder / "t.csv").open("a") as file:
        file.write(f"{'long ' * 200},good\n")
    run = found(desk, "-x", 60)
    assert (run["complete"], run["totals"][0]["passed"], run["totals"][0]["errors"]) == (True, 8, 1)


def test_cases_that_were_trimmed_are_named_even_when_their_answers_are_kept(desk):
    flags, long = ("-x", 60, "--overflow", "trim"), f"{'Too long. ' * 200},good\n"
    (desk.folder / "t.csv").write_text(f"review,label\nfine,good\n{long}")
    assert "Case 2: the prompt was trimmed" in said(desk, *flags)
    (desk.folder / "t.csv").write_text(f"review,label\n{long}fine,good\n")
    assert "Case 1: the prompt was trimmed" in said(desk, *flags)


def test_errors_and_unfinished_runs_are_neither_better_nor_worse(desk, table):
    table("good " * 12)
    desk.script(texts=[" good"], then="fail", only_at="film1")
    words = said(desk, "--min-pass", 0.9, code=4)
    assert "8 of 8 passed, 100% (68% to 100%), and 4 with errors left out" in words
    assert words.count("Case 1 and 3 more: the script failed") == 1
    desk.script(texts=[" good"], then="fail")
    assert desk.do("eval", *desk.scripted, code=1).stdout == ""
    desk.script(texts=[" good"])
    words = said(desk, "--against", "last")
    assert "since run 1: no change, over 8 of 12 cases. 4 with errors left out." in words
    assert "Left out, as cut short: run 2." in words
    assert "4 errors" in desk.do("eval", "--run", 1, "--against", 3, "--no-worse", code=1).stderr


def test_failed_runs_only_those_and_claims_no_gain(desk, table):
    table("good " + "bad " * 7)
    said(desk)
    desk.text = PROMPT.replace("Review", "Be harsh")
    second = found(desk, "--failed", "--against", "last")
    assert [each["case"] for each in second["results"]] == list(range(2, 9))
    (change,) = second["against"]["changes"]
    assert (len(change["better"]), change["significant"]) == (7, False)
    assert "nothing to run" in desk.do("eval", "--failed").stderr


def test_a_renamed_prompt_keeps_its_runs_and_another_gets_none(desk):
    said(desk, "--limit", 1)
    (desk.folder / "copy.txt").write_text(PROMPT)
    assert not desk.run("eval", "copy.txt", "--runs").stdout
    desk.file.rename(desk.folder / "moved.txt")
    (desk.folder / "other.txt").write_text("Translate {{review}}\n")
    assert not desk.run("eval", "other.txt", "--runs").stdout
    assert "1 of 1 passed" in desk.run("eval", "moved.txt", "--runs").stdout


@pytest.mark.parametrize("damage", ["page", "content"])
def test_a_damaged_record_is_named_and_the_run_goes_on(desk, damage):
    said(desk, "--limit", 1)
    record = desk.history.with_suffix(".runs")
    if damage == "page":
        record.write_bytes(record.read_bytes()[:8192].ljust(record.stat().st_size, b"\xff"))
    else:
        with closing(sqlite3.connect(record)) as connection, connection:
            connection.execute("UPDATE sources SET facts = '{'")
    result = desk.do("eval", *desk.scripted, "--against", "last")
    assert "story.txt.runs" in result.stderr
    assert "8 of 8 passed" in result.stdout


@pytest.mark.parametrize("part", [["--failed"], ["--limit", 2]])
def test_a_run_of_some_cases_is_no_baseline_for_all(desk, table, part):
    table("good " * 7 + "bad")
    said(desk)
    said(desk, *part)
    desk.text = PROMPT.replace("Review:", "Be harsh:")
    assert "run 1" in said(desk, "--against", "last", "--no-worse", "--min-pass", 0.5, code=4)
    refusal = desk.do("eval", *desk.scripted, "--against", 2, "--no-worse", code=2).stderr
    assert "only some of the cases" in refusal


def test_failed_goes_by_todays_checks(desk, table):
    table("good good bad")
    said(desk)
    table("bad good good")
    assert [each["case"] for each in found(desk, "--failed")["results"]] == [1]


def test_a_label_that_is_filled_in_judges_the_answer_on_record(desk):
    desk.text = f';;;@set choice=" good" choice=" bad"\n{PROMPT}'
    for number, labels in enumerate([("", ""), ("good", ""), ("good", "bad")]):
        rows = "Review,Label\nfine,good\nnew,{}\nold,{}\n".format(*labels)
        (desk.folder / "t.csv").write_text(rows)
        run = found(desk, "-b", "capable")
        assert run["answers_from"] == (number or None)
        assert run["totals"][0]["errors"] == labels.count("")
    words = said(desk, "-b", "capable", "--against", 1)
    assert "2 of 3 passed" in words
    assert "left out" not in words


def test_a_path_that_is_spelled_otherwise_is_the_same_model(desk, table):
    said(desk)
    table("good " * 9)
    assert found(desk, "-m", "../script.json")["answers_from"] == 1
    assert "Changed" not in said(desk, "-m", "./../script.json", "--against", 1)
    desk.script(texts=[" fair"])
    words = said(desk, "-m", "../script.json", "--against", 1)
    assert "Changed since run 1: the model's files" in words


@pytest.fixture
def swept(desk):
    """Run 1, in which the first side fails every case and the second passes all."""
    desk.text = ";;;@var tone=kind\n" + PROMPT.replace("Review:", "Be {{tone}}:")
    said(desk, "--sweep", "tone=harsh,kind")


def test_a_prompt_is_weighed_against_the_earlier_side_that_is_most_like_it(desk, swept):
    assert "since run 1 (tone=kind): no change" in said(desk, "--against", 1, "--no-worse")
    desk.text = desk.text.replace("It is", "It was")
    words = said(desk, "--against", 1, "--var", "tone=harsh")
    assert "since run 1 (tone=harsh): no change" in words
    assert "tone=kind" not in words


def test_a_prompt_that_is_like_no_earlier_side_is_weighed_against_each(desk, swept):
    flags = ("--var", "tone=very harsh", "--against", 1, "--no-worse", "--report", "out.md")
    done = desk.do("eval", *desk.scripted, *flags, code=4)
    assert "got worse than run 1 (tone=kind)" in " ".join(done.stderr.split())
    assert "since run 1 (tone=harsh): no change" in done.stdout
    assert "does worse than run 1" in (desk.folder / "out.md").read_text()


def test_failures_are_those_of_the_earlier_side_that_is_most_like_it(desk, swept):
    notices = desk.do("eval", *desk.scripted, "--failed").stderr
    assert "failures of run 1." in notices
    assert "No case failed" in notices
    assert len(found(desk, "--failed", "--var", "tone=harsh")["results"]) == 8


def test_every_answer_that_changed_is_listed(desk, table):
    table("good bad")
    said(desk)
    desk.script(texts=[" fair"])
    words = said(desk, "--against", "last")
    assert words.index("1 film1x") < words.index("2 film2x") < words.index("case")


def test_no_answer_is_kept_once_a_server_has_another_model(desk, table):
    with mock_server() as server:
        desk.json("eval", *server.flags)
        table("good " * 9)
        assert desk.json("eval", *server.flags)["answers_from"] == 1
        server.answers["/v1/models"] = [(200, {"data": [{"id": "other"}]})]
        table("good " * 10)
        assert desk.json("eval", *server.flags)["answers_from"] is None
        assert len(server.bodies()) == 8 + 1 + 10
        server.answers["/v1/models"] = [(200, {"data": [{"id": "third"}]})]
        server.answers["/v1/completions"] = [(200, event(" good", "stop") + "data: [DONE]\n\n")]
        words = desk.do("eval", *server.flags, "--against", "last").stdout
    assert "model from" in words
    assert "rounds otherwise" not in " ".join(words.split())


def test_a_model_is_known_by_its_file_and_a_new_file_is_named(desk):
    other = desk.model.with_name("other.json")
    other.write_text('{"texts": [" bad"]}')
    said(desk, "--with", f"scripted:{other}", "--with", f"scripted:{desk.model}")
    words = said(desk, "-m", "../script.json", "--against", 1)
    assert words.count("since run 1 (") == 1
    assert "no change" in words
    desk.script(texts=[" fair"])
    words = said(desk, "-m", "../script.json", "--against", 2)
    assert "Changed since run 2: the model's files" in words
