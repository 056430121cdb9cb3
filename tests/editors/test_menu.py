"""The keys of the loop's menu, and its questions."""

import pytest

from support.desk import until
from support.terminal import BLOCK, to_menu


def test_more_reroll_and_join(desk, menu):
    screen = menu()
    screen.type("m")
    to_menu(screen, "seed 8")
    assert "~~~v~~~ 2 [space]\n seed 2." in desk.text
    screen.type("r")
    to_menu(screen, "seed 12")
    assert "seed 2." not in desk.text
    screen.type("j31\r")
    until(lambda: desk.text == "Mara opened the seed 11. seed 9.\n")


def test_undo_is_one_key_and_a_candidate_three_rounds_back_is_five(desk, menu):
    screen = menu()
    for last in (8, 12, 16):
        screen.type("1")
        to_menu(screen, f"seed {last}.")
    latest = desk.text
    screen.type("u")
    until(lambda: "seed 12." in desk.text)
    screen.type("U")
    until(lambda: desk.text == latest)
    screen.type("hhh3h")
    until(lambda: desk.text == "Mara opened the seed 1. seed 5. seed 9. seed 3.\n")
    to_menu(screen, "seed 9. seed 3.")
    screen.type("hhhh4b")
    until(lambda: desk.text == "Mara opened the seed 4.\n")


def test_it_asks_before_dropping_an_edited_candidate(desk, menu):
    screen = menu()
    desk.text = desk.text.replace("seed 3.", "my own words")
    screen.type("2")
    screen.see("You edited candidate 3")
    screen.type("nq")
    screen.see("exit 0")
    assert "my own words" in desk.text


def test_model_text_cannot_drive_the_terminal_and_fits_40_columns(desk, menu):
    desk.script(texts=[" a\x1b[2J\x1b]0;title\x07b", " 灯台の光🦉" * 30, " long" * 99, " x"])
    shown = menu(columns=40).screen()
    assert " 1  a\\x1b[2J\\x1b]0;title\\x07b" in shown
    wide = [line for line in shown.split("\n") if "灯" in line]
    assert " 2  灯台の光🦉 灯台の光🦉" in wide[0]
    assert len(wide) > 1
    assert all(line[:3] in (" 2 ", "   ") for line in wide)


def test_blind_sources_and_stats(desk, menu):
    screen = menu("--sweep", "temperature=0.5,1.5", "-g", 2, "--blind")
    assert "temperature" not in desk.text + screen.screen("-S", "-99")
    screen.type("p1")
    until(lambda: BLOCK not in desk.text)
    rounds = [entry for entry in desk.json("log") if entry["kind"] == "candidates"]
    assert {row["source"]: (row["offered"], row["picked"]) for row in desk.json("stats")} == {
        each["source"]: (2, each["candidates"][0]["number"] == 1) for each in rounds
    }
    assert len(rounds) == 2


def test_sources_are_labelled(desk):
    desk.run(
        "story.txt", *desk.scripted, "--sweep", "temperature=0,1", "-g1", env={"EDITOR": "true"}
    )
    assert "~~~v~~~ 2 [space] [from temperature=1]" in desk.text


def test_the_menu_lengthens_a_candidate(desk, menu):
    screen = menu()
    screen.type("l2")
    screen.see("seed 2. seed 5.")
    until(lambda: " seed 2. seed 5.\n~~~v~~~ 3" in desk.text)


def test_a_lengthened_candidate_counts_once_in_stats(desk):
    desk.do("generate", *desk.scripted)
    for _ in range(2):
        desk.text = desk.text.replace("~~~v~~~ 2", "+~~~v~~~ 2")
        desk.do("generate", *desk.scripted)
    desk.do("pick", 2)
    assert desk.text.count("seed") == 3
    (counted,) = desk.json("stats")
    assert (counted["picked"], counted["offered"]) == (1, 4)


@pytest.mark.parametrize(("keys", "left"), [("s2", " seed 2."), ("xq", "")])
def test_the_menu_stops_for_the_day_and_leaves_no_block(desk, menu, keys, left):
    screen = menu()
    screen.type(keys)
    screen.see("exit 0")
    assert desk.text == f"Mara opened the{left}\n"


def test_a_star_in_a_candidates_text_is_asked_about(desk, loop):
    screen = loop()
    screen.see("Mara opened")
    screen.type("ZZ")
    screen.see(BLOCK)
    screen.type(":%s/^ seed 2/*&/\rZZ")
    screen.see("(p)ick, or (t)ext?")
    screen.type("p")
    until(lambda: desk.text.startswith("Mara opened the seed 2.\n~~~v~~~ 1"), lambda: desk.text)


def test_a_lone_candidate_under_a_changed_prompt_can_be_sampled_again(desk, loop):
    screen = loop("-g", 1)
    screen.see("Mara opened")
    screen.type("ZZ")
    screen.see(BLOCK)
    screen.type(":%s/Mara/Ida/\rZZ")
    screen.see("sample (a)gain?")
    screen.type("a")
    until(
        lambda: desk.text.startswith("Ida opened the\n~~~v~~~ 1 [space]\n seed 2."), screen.screen
    )
