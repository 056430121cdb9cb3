"""One run of `eval`: wordings side by side, errors, and results for a spreadsheet."""

import csv

import pytest

from reaiterator import InputError, evaluate
from support.evaluating import PROMPT, found, said, set_up_cases


@pytest.fixture(autouse=True)
def table(desk):
    return set_up_cases(desk)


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


def test_results_that_are_used_as_cases_keep_the_space_around_a_cell(desk):
    (desk.folder / "t.csv").write_text('review,label\n" fine ",good\n')
    said(desk, "--csv", "out.csv")
    assert desk.do("show", "--cases", "out.csv").stdout == "Review:  fine . It is"


def test_part_of_an_examples_input_is_no_example(desk):
    (desk.folder / "t.csv").write_text("review,label\nfine,good\nvery fine,good\n")
    desk.text = PROMPT.replace("Review:", "Review: very fine. It is good\nReview:")
    assert [each["case"] for each in found(desk)["results"]] == [1]


def test_a_system_flag_sends_no_files_notes(desk):
    desk.text = ";;;# private\nHello\n"
    assert "pipe it in" in desk.refuses("generate", "story.txt", *desk.scripted, "--system", "Hi")
