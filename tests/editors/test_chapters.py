"""A sitting that moves between chapters."""

import pytest

from reaiterator.terminal.interactive.editor import RUNTIME
from support.desk import COMMAND, until

VIMS = pytest.mark.parametrize("vim", ["vim", "nvim"])
VIM = {"EDITOR": "vim -n"}


@pytest.fixture
def chapters(desk):
    desk.file.unlink()
    (desk.folder / "reaiterator.toml").write_text('chapters = ["*.txt"]\n')
    paths = [desk.folder / "1.txt", desk.folder / "2.txt"]
    paths[0].write_text("Mara woke\n")
    paths[1].write_text("Tobias came\n")
    return paths


@VIMS
def test_the_loop_follows_into_another_chapter_and_a_stop_cleans_both(
    desk, terminal, chapters, vim
):
    command = [COMMAND, "2.txt", *desk.scripted, "-g", 2]
    screen = terminal(*command, needs=vim, env={"EDITOR": f"{vim} -n"})
    screen.see("Tobias came")
    screen.type("\\e")
    screen.see("seed 2.")
    screen.type(":e 1.txt\r")
    screen.see("Mara woke")
    screen.type("$\\c")
    screen.see("seed 4.")
    screen.type(":split 2.txt\r\x17j\\k")
    screen.see("seed 6.")
    screen.type("gg\\s")
    screen.see("exit 0")
    screen.see("You added 2 words.")
    assert [path.read_text() for path in chapters] == ["Mara woke seed 3.\n", "Tobias came\n"]
    assert len(desk.events("load")) == 1


@VIMS
def test_watch_answers_in_every_chapter_and_window(desk, terminal, chapters, vim):
    terminal(COMMAND, "watch", ".", *desk.scripted, "-g", 2, "--ahead", "off").see("Watching")
    screen = terminal(vim, "-N", "-n", "--cmd", f"set runtimepath+={RUNTIME}", "2.txt", needs=vim)
    screen.see("Tobias came")
    screen.type(":split 1.txt\r$\\c")
    screen.see("seed 2.")
    screen.type("\\p")
    until(lambda: chapters[0].read_text() == "Mara woke seed 1.\n", screen.screen)
    screen.type("\x17j$\\c")
    screen.see("seed 4.")
    assert desk.events("finished")[-1]["prompt"] == "Mara woke seed 1.\n\nTobias came"
    assert len(desk.events("load")) == 1


def has_recorded(desk, name, words):
    path = desk.folder / ".reaiterator" / f"{name}.sqlite3"
    return path.exists() and words in desk.run("log", name, "--grep", words).stdout


@pytest.mark.parametrize("name", ["1.txt", "bible.md"])
@pytest.mark.parametrize("front_end", [[], ["watch"]])
def test_each_save_in_any_file_of_the_book_is_recorded(desk, terminal, chapters, front_end, name):
    (desk.folder / "reaiterator.toml").write_text('chapters = ["*.txt"]\nbible = ["bible.md"]\n')
    (desk.folder / "bible.md").touch()
    file = desk.folder / name
    file.write_text("Mara woke\n\nThe walrus left\n")
    screen = terminal(COMMAND, *front_end, "2.txt", *desk.scripted, needs="vim", env=VIM)
    screen.see("Watching" if front_end else "Tobias came")
    file.write_text("Mara woke\n\nThe zebra came\n")
    until(lambda: has_recorded(desk, name, "zebra"))
    file.write_text("Mara woke\n")
    screen.type("\x03" if front_end else "\\s")
    screen.see("exit ")
    shown = [desk.run("log", name, "--show", state).stdout for state in (1, 2, 3)]
    assert shown == [
        f"Mara woke\n{each}" for each in ("\nThe walrus left\n", "\nThe zebra came\n", "")
    ]


def test_what_a_key_saves_over_is_recorded_and_a_stop_marks_the_place(desk, terminal, chapters):
    chapters[0].write_text("The walrus left\nMara woke\n")
    screen = terminal(COMMAND, "2.txt", *desk.scripted, "-g", 2, needs="vim", env=VIM)
    screen.see("Tobias came")
    screen.type("\\e")
    screen.see("seed 2.")
    screen.type(":e 1.txt\rggdd\\s")
    screen.see("exit 0")
    assert "walrus" in desk.run("log", "1.txt", "--show", 1).stdout
    assert desk.run("show", ".").stdout == "Mara woke"


def test_with_no_history_a_save_in_another_chapter_leaves_no_copy(desk, terminal, chapters):
    flags = (*desk.scripted, "--no-history")
    screen = terminal(COMMAND, "2.txt", *flags, needs="vim", env=VIM)
    screen.see("Tobias came")
    screen.type(":e 1.txt\rA early\x1b:w\r:e 2.txt\r\\s")
    screen.see("exit 0")
    assert chapters[0].read_text() == "Mara woke early\n"
    assert not list(desk.folder.rglob("*.sqlite3"))


def test_a_key_from_just_before_the_watch_started_gets_an_answer(desk, terminal, chapters):
    desk.run("generate", "2.txt", *desk.scripted)
    screen = terminal(
        "vim", "-N", "-n", "--cmd", f"set runtimepath+={RUNTIME}", "2.txt", needs="vim"
    )
    screen.see("Tobias came")
    screen.type(":call map(timer_info(), 'timer_pause(v:val.id, 1)')\r\\e")
    screen.see("working")
    terminal(COMMAND, "watch", ".", *desk.scripted).see("and the rest of its book")
    screen.type(":call map(timer_info(), 'timer_pause(v:val.id, 0)')\r")
    screen.see("only just started")


@pytest.mark.parametrize("has_history", [False, True])
def test_a_chapter_that_another_is_copied_over_can_be_had_back(
    desk, terminal, chapters, has_history
):
    third = desk.folder / "3.txt"
    third.write_text("The walrus left the harbour at dawn\n")
    if has_history:
        desk.run("generate", "3.txt", *desk.scripted)
        desk.run("pick", "3.txt", 1)
    screen = terminal(COMMAND, "watch", "2.txt", *desk.scripted)
    screen.see("Watching")
    chapters[0].write_bytes(third.read_bytes())
    screen.type("\x03")
    screen.see("exit ")
    assert desk.run("log", "1.txt", "--show", 1).stdout == "Mara woke\n"
    assert "Mara woke" not in desk.run("log", "3.txt", "--all").stdout


def test_a_new_chapter_and_a_deleted_one_are_recorded(desk, terminal, chapters):
    terminal(COMMAND, "watch", "2.txt", *desk.scripted).see("Watching")
    chapters[0].unlink()
    (desk.folder / "3.txt").write_text("The walrus left\n")
    until(lambda: has_recorded(desk, "3.txt", "walrus") and has_recorded(desk, "1.txt", "woke"))


def test_a_stop_in_the_bible_leaves_the_place_in_the_last_chapter(desk, terminal, chapters):
    (desk.folder / "reaiterator.toml").write_text('chapters = ["*.txt"]\nbible = ["bible.md"]\n')
    (desk.folder / "bible.md").write_text("A tale.\n")
    screen = terminal(COMMAND, "2.txt", *desk.scripted, "-g", 2, needs="vim", env=VIM)
    screen.see("Tobias came")
    screen.type("\\e")
    screen.see("seed 2.")
    screen.type(":e 1.txt\rA early\x1b:w\r:e bible.md\r\\s")
    screen.see("exit 0")
    assert desk.run("show", ".").stdout.endswith("Mara woke early")
