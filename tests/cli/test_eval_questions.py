"""`eval`: wordings side by side, choosing cases, earlier runs, and results for a spreadsheet."""

import csv
import sqlite3
from contextlib import closing

import pytest

from reaiterator import InputError, evaluate
from support.server import event, mock_server

PROMPT = ";;;@cases t.csv\n;;;@expect equals={{label}}\nReview: {{review}}. It is\n"


@pytest.fixture(autouse=True)
def table(desk):
    def write(labels="good " * 8, more=""):
        rows = (f"film{n}x,{label}{more and ',n'}\n" for n, label in enumerate(labels.split(), 1))
        (desk.folder / "t.csv").write_text(f"Review,label{more}\n{''.join(rows)}")

    write()
    desk.text = PROMPT
    desk.script(texts=[" good"], replies={"harsh": " bad"})
    return write


def said(desk, *arguments, **how):
    return " ".join(desk.do("eval", *desk.scripted, *arguments, **how).stdout.split())


def found(desk, *arguments, **how):
    return desk.json("eval", *desk.scripted, *arguments, **how)


def test_it_is_greedy_unless_asked_to_sample_and_says_so(desk):
    result = desk.do("eval", *desk.scripted, "--limit", 1)
    assert "Greedy, at temperature=0 n_tokens=128." in result.stdout
    assert not result.stderr
    flags = ["-b", "capable", "--limit", 1, "--sweep", "n_gens=1,2"]
    for more, temperatures in (([], [0, 0.9]), (["--top-p", 0.5], [0.9, 0.9])):
        settings = [each["settings"] for each in found(desk, *flags, *more)["totals"]]
        assert [each["temperature"] for each in settings] == temperatures
        assert [each["repetition_penalty"] for each in settings] == [1, 1]


def test_wordings_stand_side_by_side(desk):
    (desk.folder / "b.txt").write_text(PROMPT.replace("Review:", ";;;@user\nBe harsh:"))
    flags = ["--chat-template", "chatml", "--no-worse", "--report", "r.md"]
    words = said(desk, "b.txt", *flags, code=4)
    assert "case story.txt b.txt 1 film1x ✓ good ✗ bad (is not good)" in words
    assert "0 better, 8 worse: more than chance (p = 0.008). Over 8 cases, -100 points" in words
    assert len(desk.events("load")) == 1
    page = (desk.folder / "r.md").read_text()
    assert page.split("\n\n")[2].startswith("**b.txt does worse than story.txt. 0 better, 8 worse")
    assert ";;;@expect equals={{label}}\n;;;@user\nBe harsh: {{review}}" in page
    assert "| equals=good |" in page


def test_other_wordings_are_checked_before_any_runs(desk):
    (desk.folder / "u.csv").write_text("review,label\na,b\n")
    for text, words in (
        (PROMPT.replace("t.csv", "u.csv"), "different cases"),
        (PROMPT.replace("equals", "equal"), "reaiterator: b.txt, line 2"),
        (f";;;@nothing\n{PROMPT}", "reaiterator: b.txt, line 1"),
    ):
        (desk.folder / "b.txt").write_text(text)
        assert words in desk.refuses("eval", "story.txt", "b.txt", *desk.scripted)
    assert "twice" in desk.refuses("eval", "story.txt", "story.txt")
    assert "Did you mean temperature?" in desk.refuses("eval", "story.txt", "--sweep=temprature=1")
    assert not desk.events("load")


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


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["t.csv"], "t.csv is a table"),
        (["t.XLSM"], "t.XLSM is a table"),
        (["story.txt", "--csv", "out.xlsx"], "Name it out.csv"),
        (["story.txt", "--csv", "out.xlsm"], "Name it out.csv"),
        (["story.txt", "--failed"], "no earlier run of this file"),
        (["story.txt", "--with", "SmolLM2-135M"], "its whole name"),
    ],
)
def test_a_slip_on_the_command_line_is_named(desk, arguments, words):
    assert words in desk.refuses("eval", *arguments, *desk.scripted)


def test_a_model_that_is_not_among_the_sources_is_not_passed_over_in_silence(desk):
    flags = (*desk.scripted, "--with", f"scripted:{desk.model}")
    assert "-m is not used" in desk.do("eval", *flags).stderr
    assert "-m is not used" not in desk.do("eval", *desk.scripted, "--sweep=top_k=1,2").stderr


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


def test_an_error_that_every_case_has_is_said_once_and_whole(desk):
    result = desk.do("eval", *desk.scripted, "-x", 2, code=3)
    assert (result.stdout + result.stderr).count("the budget is 2") == 1


def test_answers_that_were_cut_short_do_not_pass_for_lacking(desk):
    desk.text = PROMPT.replace("equals={{label}}", "lacks=sorry max_words=5")
    desk.script(texts=[""], finish="length")
    words = said(desk, "--limit", 2)
    assert "✗ (cut short)" in words
    assert "0 of 2 passed" in words
    assert "2 of the failures ran into n_tokens" in words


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


def test_results_stand_beside_the_tables_columns_as_text(desk):
    (desk.folder / "t.csv").write_text("Review,label,Output\n=1+1,-5,@x\ncafé,good,\n")
    desk.script(texts=[" good"], replies={"=1": " =HYPERLINK(0)"})
    for _ in range(2):
        said(desk, "--csv", "out.csv")
    out = desk.folder / "out.csv"
    header, *rows = csv.reader(out.read_text("utf-8-sig").splitlines())
    assert header[:-1] == [
        "Review",
        "label",
        "Output",
        "case",
        "output (result)",
        "passed",
        "problem",
    ]
    assert rows == [
        ["'=1+1", "-5", "'@x", "1", "' =HYPERLINK(0)", "FALSE", "is not -5", ""],
        ["café", "good", "", "2", " good", "TRUE", "", ""],
    ]
    out.write_bytes(out.read_bytes().replace(b"TRUE", b"Mine"))
    for name in ("out.csv", "t.csv", "story.txt"):
        assert "left alone" in desk.refuses("eval", "story.txt", "--csv", name)


def test_results_that_are_used_as_cases_give_the_same_prompts(desk):
    (desk.folder / "t.csv").write_text("review,label\n=1+1,a\n'=2,b\n'tis,c\n- dull,d\n'-5,e\n")
    first = desk.json("eval", *desk.scripted, "--csv", "out.csv")["results"]
    again = desk.json("eval", *desk.scripted, "--cases", "out.csv", "--csv", "more.csv")["results"]
    assert [each["prompt"] for each in again] == [each["prompt"] for each in first]
    assert (desk.folder / "more.csv").read_text("utf-8-sig").count("checksum") == 1


def test_a_program_brings_its_own_cases_and_scorer(desk):
    desk.text = "{{tone}} {{Review Text}}\n"
    how = {"backend": "scripted", "model": desk.model, "variables": {"tone": "Be"}}
    cases = [{"Review Text": "kind", "n": 4}, {"Review Text": "harsh", "n": 4}]

    def scorer(text, case):
        return {"kind": text == " good", "length": len(text.strip()) / int(case["n"])}

    result = evaluate(desk.file, cases=cases, scorer=scorer, **how)
    assert [each["passed"] for each in result.results] == [True, False]
    assert result.results[1]["problem"] == "kind gave 0; length gave 0.75"
    rates = {name: each["rate"] for name, each in result.totals[0]["checks"].items()}
    assert rates == {"kind": 0.5, "length": 0.875}
    assert not desk.history.parent.exists()
    with pytest.raises(ValueError, match="not None"):
        evaluate(desk.file, cases=cases, scorer=lambda text, case: None, **how)
    with pytest.raises(InputError, match="no cases"):
        evaluate(desk.file, cases=[], **how)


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


def test_rows_that_repeat_an_input_are_no_more_evidence(desk):
    (desk.folder / "t.csv").write_text("review,label\n" + "same,good\n" * 8 + "other,good\n")
    (desk.folder / "b.txt").write_text(PROMPT.replace("Review:", "Be harsh:"))
    results = found(desk, "b.txt")
    assert (results["changes"][0]["significant"], results["changes"][0]["p"]) == (False, 0.5)
    assert results["totals"][0]["interval"][0] < 0.5


def test_a_label_that_is_no_choice_is_named(desk, table):
    table("good god god")
    desk.text = f';;;@set choice=" good" choice=" bad"\n{PROMPT}'
    notices = " ".join(desk.do("eval", "-b", "capable", "-m", desk.model).stderr.split())
    assert "No choice can pass 2 of the 3 cases. The first is case 2, with equals=god." in notices


def test_a_row_with_no_label_is_left_out_where_a_choice_is_wanted(desk):
    (desk.folder / "t.csv").write_text("Review,Label\nfine,good\nnew,\n")
    assert "1 of 2 passed" in said(desk)  # An empty answer may be the right one.
    desk.text = f';;;@set choice=" good" choice=" bad"\n{PROMPT}'
    words = said(desk, "-b", "capable")
    assert "1 of 1 passed" in words
    assert "Case 2: Label is empty, so no choice can be right." in words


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


def test_results_that_are_used_as_cases_keep_the_space_around_a_cell(desk):
    (desk.folder / "t.csv").write_text('review,label\n" fine ",good\n')
    said(desk, "--csv", "out.csv")
    assert desk.do("show", "--cases", "out.csv").stdout == "Review:  fine . It is"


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


def test_part_of_an_examples_input_is_no_example(desk):
    (desk.folder / "t.csv").write_text("review,label\nfine,good\nvery fine,good\n")
    desk.text = PROMPT.replace("Review:", "Review: very fine. It is good\nReview:")
    assert [each["case"] for each in found(desk)["results"]] == [1]


def test_a_system_flag_sends_no_files_notes(desk):
    desk.text = ";;;# private\nHello\n"
    assert "pipe it in" in desk.refuses("generate", "story.txt", *desk.scripted, "--system", "Hi")
