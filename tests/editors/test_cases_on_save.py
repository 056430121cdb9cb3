"""A prompt with cases, in the loop and under `watch`."""

import pytest

from support.desk import COMMAND


@pytest.fixture(autouse=True)
def cases(desk):
    (desk.folder / "t.csv").write_text("review,label\nfine,good\ndull,bad\n")
    desk.text = ";;;@cases t.csv\n;;;@expect contains={{label}}\nMara says {{review}}\n"
    desk.script(texts=[" good"], replies={"dull, so": " bad"})


def test_each_save_in_the_loop_shows_what_changed(desk, loop):
    screen = loop("--no-history")
    screen.see("Mara says")
    screen.type("ZZ")
    screen.see("1 of 2 passed")
    screen.see("e edit")
    screen.type("e")
    screen.see(";;;@cases")
    screen.type("GA, so")
    screen.press("Escape")
    screen.type("ZZ")
    screen.see("1 better, 0 worse")
    assert "~~~" not in desk.text


def test_watch_loads_a_model_that_was_replaced(desk, terminal):
    screen = terminal(COMMAND, "watch", "story.txt", *desk.scripted)
    screen.see("This is run 1.")
    desk.text = desk.text.replace("says", "said")
    screen.see("This is run 2.")
    assert len(desk.events("load")) == 1
    desk.script(texts=[" bad"])
    desk.text = desk.text.replace("said", "wrote")
    screen.see("This is run 3.")
    assert len(desk.events("load")) == 2


def test_watch_runs_them_on_every_save(desk, terminal):
    screen = terminal(COMMAND, "watch", "story.txt", *desk.scripted)
    screen.see("1 of 2 passed")
    desk.do("eval", *desk.scripted, "--limit", 1)  # It is no baseline for all the cases.
    desk.text = desk.text.replace("{{review}}", "{{review}}, so")
    screen.see("better: 2")
    (desk.folder / "t.csv").write_text("review,label\nfine,good\ndull,bad\ngrand,good\n")
    screen.see("3 of 3 passed")
