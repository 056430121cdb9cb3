"""A text's past goes wherever the text does, and also stays where it was."""

import json
import shutil
import sys

import pytest

from reaiterator.history import store
from reaiterator.history.tracking import Tracker
from reaiterator.system.lock import Lock
from support import shuffling
from support.desk import WINDOWS

KILLER = """
import os, sqlite3, sys
from reaiterator.terminal.cli import main

connect, left = sqlite3.connect, [int(sys.argv[1])]

def count(statement):
    if statement.startswith(("BEGIN", "INSERT INTO states", "UPDATE", "COMMIT")):
        left[0] -= 1
        if not left[0]:
            os.kill(os.getpid(), 9)

def traced(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(count)
    return connection

sqlite3.connect = traced
main(sys.argv[2:])
"""


def words(stem, count):
    return " ".join(f"{stem}{number}" for number in range(count))


@pytest.fixture(autouse=True)
def chapters(desk):
    """Two, each of 55 words of the writer's and then 45 of the model's."""
    (desk.folder / "reaiterator.toml").write_text('chapters = ["[0-9].md"]\nwrap = "off"\n')
    paths = [desk.folder / "1.md", desk.folder / "2.md"]
    for path, stem in zip(paths, ("ant", "bee"), strict=True):
        path.write_text("\n\n".join(words(f"{stem}{part}x", 11) for part in range(5)) + "\n")
        desk.script(texts=[f" {words(f'{stem}model', 45)}", f" {stem} was passed over"])
        desk.run("generate", path.name, *desk.scripted, "-g", 2, "-t", 900)
        desk.run("pick", path.name, 1)
    desk.script()
    return paths


def log(desk, name, *options):
    return desk.run("log", name, *options).stdout


def blame(desk, name):
    return json.loads(desk.run("blame", name, "--json").stdout)


def test_a_round_on_a_copy_takes_nothing_from_the_original(desk, chapters):
    before = log(desk, "1.md")
    shuffling.copy(chapters[0], desk.folder / "copy.md")
    chapters[0].write_text(chapters[0].read_text().replace("ant0x", "new").replace("t1x", "t"))
    desk.run("generate", "copy.md", *desk.scripted)
    assert log(desk, "1.md") == before
    assert "ant was passed over" in log(desk, "copy.md")
    desk.run("undo", "1.md")
    assert "ant was passed over" in chapters[0].read_text()


def test_chapters_joined_on_a_branch_have_their_pasts_on_the_other(desk, chapters):
    branches = shuffling.Branches(desk.folder, "*.md")
    branches.switch("joined")
    shuffling.join(*chapters)
    desk.run("generate", "1.md", *desk.scripted)
    assert blame(desk, ".")["model_share"] == 0.45
    branches.switch("main")
    assert blame(desk, ".")["model_share"] == 0.45
    for path, stem in zip(chapters, ("ant", "bee"), strict=True):
        desk.run("undo", path.name)
        assert f"{stem} was passed over" in path.read_text()


def test_a_pick_on_one_branch_is_no_part_of_the_others_past(desk, chapters):
    branches = shuffling.Branches(desk.folder, "*.md")
    branches.switch("draft")
    desk.run("generate", "1.md", *desk.scripted)
    desk.run("pick", "1.md", 1)
    for branch, picks, last in (("main", 1, "antmodel0"), ("draft", 2, "seed")):
        branches.switch(branch)
        (current,) = (line for line in log(desk, "1.md").splitlines() if line[0] == "@")
        assert f'Picked 1: "{last}' in current
        assert json.loads(desk.run("stats", "1.md", "--json").stdout)[0]["picked"] == picks
        assert last in desk.run("undo", "1.md").stderr
        desk.run("redo", "1.md")


def test_a_new_text_under_an_old_name_has_nothing_to_undo(desk, chapters):
    text = chapters[0].read_text()
    shuffling.rename(chapters[0], desk.folder / "3.md")
    chapters[0].write_text("A prologue, which came later.\n")
    refusal = desk.run("undo", "1.md", code=2).stderr
    assert "nothing to undo in this text" in refusal
    assert "restore 1.md 3" in refusal
    desk.run("restore", "1.md", 3)
    assert chapters[0].read_text() == text


def test_a_text_is_known_as_it_was_when_it_gave_up_its_name(desk, chapters):
    """The history's newest state is another, from a branch on which the chapter was far longer."""
    text = chapters[0].read_text()
    chapters[0].write_text(text + words("dog", 200))
    desk.run("generate", "1.md", *desk.scripted)
    chapters[0].write_text(text)
    desk.run("restore", "1.md", 3)
    chapters[0].write_text("A prologue, which came later.\n")
    desk.run("generate", "1.md", *desk.scripted)
    (desk.folder / "3.md").write_text(f"A new first line.\n\n{text}")
    assert "ant was passed over" in log(desk, "3.md")


def test_a_book_that_is_split_from_a_manuscript_knows_who_wrote_it(desk, chapters):
    chapters[0].write_text(f"# One\n\nA start.\n\n# Two\n\n{chapters[0].read_text()}")
    desk.run("new", "split", "--from", "1.md")
    shutil.rmtree(desk.folder / ".reaiterator")
    spans = blame(desk, "split")["spans"]
    models = [span["text"].strip() for span in spans if span["author"] == "script"]
    assert models == [words("antmodel", 45)]
    assert "ant was passed over" in log(desk, "split", "--grep", "passed")


def test_a_state_that_the_encoding_cannot_spell_comes_back_whole_and_says_so(desk):
    desk.text = "Mara went → north\n"
    desk.generate()
    desk.file.write_bytes("Mara sat in the café\n".encode("windows-1252"))
    assert "is now UTF-8" in desk.do("restore", 1, "--encoding", "windows-1252").stderr
    assert desk.text == "Mara went → north\n"


def test_a_file_that_was_converted_to_utf_8_keeps_its_past(desk):
    start, legacy = "Он ушёл домой, и она осталась одна.\n", ("--encoding", "windows-1251")
    desk.file.write_bytes(start.encode("windows-1251"))
    picks = [" Дождь шёл всю ночь над тихой рекой.", " Утром пришёл паром с того берега."]
    for text in picks:
        desk.script(texts=[text, " Нет."])
        desk.generate(*legacy)
        desk.do("pick", 1, *legacy)
    desk.text = desk.file.read_text("windows-1251")
    models = [span["text"] for span in desk.json("blame")["spans"] if span["author"] == "script"]
    assert models == ["".join(picks)]
    assert "that the file had then" in desk.refuses("restore", "story.txt", 1)
    assert desk.do("log", "--show", 1, *legacy).stdout == start


def test_the_log_of_a_book_names_the_chapter_that_it_shows(desk):
    assert "2.md was changed last" in desk.run("log", ".").stderr


def test_a_chapter_that_is_cut_beside_its_backup_keeps_its_past(desk, chapters):
    whole, backup = chapters[0].read_text(), desk.folder / "backup.md"
    shuffling.copy(chapters[0], backup)
    shuffling.cut(chapters[0], 0.2)
    desk.run("generate", "1.md", *desk.scripted)
    backup.unlink()
    assert "You replaced or cut most of the text" in log(desk, "1.md")
    desk.run("restore", "1.md", 3)
    assert chapters[0].read_text() == whole


def test_swapped_chapters_each_undo_their_own_pick(desk, chapters):
    shuffling.swap(*chapters)
    for path, own, other in zip(chapters, ("bee", "ant"), ("ant", "bee"), strict=True):
        assert f"{other} was passed over" not in log(desk, path.name)
        assert f"{other} was passed over" in log(desk, path.name, "--all")
        desk.run("undo", path.name)
        assert f"{own} was passed over" in path.read_text()
    assert json.loads(desk.run("stats", ".", "--json").stdout)[0]["offered"] == 4


def test_a_deleted_chapter_is_named_searched_and_brought_back(desk, chapters):
    text = chapters[1].read_text()
    chapters[1].unlink()
    assert "no file now: 2.md" in desk.run("log", "1.md").stderr
    assert "2.md:" in log(desk, ".", "--grep", "bee was")
    desk.run("restore", "2.md", 3)
    assert chapters[1].read_text() == text


def test_a_kill_at_any_step_of_copying_a_past_loses_nothing(desk, chapters):
    shuffling.swap(*chapters)
    history = desk.folder / ".reaiterator/1.md.sqlite3"
    stored, text, listed = history.read_bytes(), chapters[0].read_text(), log(desk, "1.md", "--all")
    for step in range(1, 7):
        history.write_bytes(stored)
        chapters[0].write_text(text)
        killer = (sys.executable, "-c", KILLER, str(step))
        desk.run("undo", "1.md", program=killer, code=9 if WINDOWS else -9)
        assert log(desk, "1.md", "--all") == listed
        desk.run("undo", "1.md")
        assert "bee was passed over" in chapters[0].read_text()


def test_blame_knows_a_copy_and_a_passage_from_another_chapter(desk, chapters):
    shuffling.copy(chapters[0], desk.folder / "copy.md")
    assert blame(desk, "copy.md")["model_share"] == 0.45
    chapters[1].write_text(f"{chapters[1].read_text()}\n{shuffling.cut(chapters[0], 0.8)}")
    assert blame(desk, "1.md")["model_share"] == 0
    assert blame(desk, "2.md")["model_share"] == 90 / 156


def test_blame_is_as_it_was_after_a_checkout(desk, chapters):
    before, branches = blame(desk, "1.md"), shuffling.Branches(desk.folder, "*.md")
    branches.switch("draft")
    chapters[0].write_text(
        chapters[0].read_text().replace("ant2x3 ant2x4", ";;;{ant2x3 ant2x4;;;}")
    )
    desk.script(texts=["ant2x3 by chance ant2x4", "other"])
    desk.run("generate", "1.md", *desk.scripted, "-g", 2)
    desk.run("pick", "1.md", 1)
    branches.switch("main")
    assert blame(desk, "1.md") == before


def test_a_file_with_no_history_has_an_unknown_author(desk):
    (desk.folder / "3.md").write_text(words("cat", 200))
    assert blame(desk, "3.md")["model_share"] is None
    assert blame(desk, ".")["shares"] == {"unknown": 0.5, "writer": 0.275, "script": 0.225}


def test_a_locked_chapter_keeps_no_other_from_being_cleaned(desk, chapters):
    for path in chapters:
        desk.run("generate", path.name, *desk.scripted)
    lock = Lock(chapters[0])
    assert "1.md is in use" in desk.run("clean", ".", code=1).stderr
    lock.release()
    assert ["seed" in path.read_text() for path in chapters] == [True, False]


def test_stats_and_a_search_take_in_the_whole_book(desk):
    (counted,) = json.loads(desk.run("stats", ".", "--json").stdout)
    assert (counted["picked"], counted["offered"]) == (2, 4)
    found = json.loads(log(desk, ".", "--grep", "passed over", "--json"))
    assert [entry["file"] for entry in found] == ["1.md", "2.md"]


def test_a_book_opens_each_history_only_a_few_times(desk, chapters, monkeypatch):
    for number in range(3, 10):
        (desk.folder / f"{number}.md").write_text(words(f"part{number}x", 30))
    opened, connect = [], store.connect
    monkeypatch.setattr(
        store, "connect", lambda path, **how: opened.append(path) or connect(path, **how)
    )
    desk.run("export", ".")
    assert opened.count(desk.folder / ".reaiterator/1.md.sqlite3") <= 3


def test_blame_follows_a_past_that_many_copies_share_only_twice(desk, chapters, monkeypatch):
    for number in range(3, 9):
        (desk.folder / f"{number}.md").write_text(f"{chapters[0].read_text()}\nEnd{number}.\n")
    picks, advance = [], Tracker.advance

    def counted(tracker, old, text, evidence):
        picks.extend(each for each in evidence.picked if "ant" in each.text)
        return advance(tracker, old, text, evidence)

    monkeypatch.setattr(Tracker, "advance", counted)
    spans = blame(desk, ".")["spans"]
    models = [span["text"].strip() for span in spans if span["author"] == "script"]
    assert models == [words(f"{stem}model", 45) for stem in ("ant", "bee", *["ant"] * 6)]
    assert len(picks) == 3  # And once for the other chapter's sake.


def test_log_says_when_the_file_holds_a_text_that_it_does_not_list(desk):
    desk.generate()
    desk.text = f"At dusk, {desk.text}"
    assert "another text" not in desk.do("log").stderr
    desk.text = words("stranger", 30)
    assert "story.txt now holds another text" in desk.do("log").stderr
