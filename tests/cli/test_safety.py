"""No word is dropped in silence, and nothing private gets out."""

import json
import re
import shlex
import sqlite3
from contextlib import closing
from itertools import product

import pytest

from reaiterator import InputError, Writer
from reaiterator.history import blobs, database
from reaiterator.system import files
from reaiterator.system.files import is_private
from support.desk import COMMAND

DIVIDED = "One.\n~~~v~~~\nTwo.\n~~~v~~~\nThree.\n"


@pytest.mark.parametrize("line", [";;;@include ", ";;;@set ban_file=", ";;;@set chat_template="])
@pytest.mark.parametrize("target", ["../secret.txt", ".env"])
def test_a_loop_of_links_leads_nowhere(desk, line, target):
    (desk.folder / target).write_text("classified")
    (desk.folder / "loop").symlink_to("loop")
    (desk.folder / "ln").symlink_to(target)
    for path in ("loop/../ln", "missing/../ln"):
        desk.text = f"Text\n{line}{path}\n"
        message = desk.refuses("show", "story.txt")
        assert "line 2" in message
        assert "classified" not in message


@pytest.mark.parametrize("history", ["on", "off"])
@pytest.mark.parametrize("command", ["generate", "export"])
def test_text_between_bare_separators_is_not_dropped_in_silence(desk, command, history):
    desk.text = DIVIDED
    said = desk.do(command, *desk.scripted, "--set", f"history={history}").stderr
    assert "Two." in said
    assert "Three." in said


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_text("x")])
def test_an_edited_candidate_is_printed_when_the_history_cannot_vouch_for_it(desk, spoil):
    desk.generate()
    desk.text = desk.text.replace("seed 2.", "my own words")
    spoil(desk.history)
    assert "my own words" in desk.do("pick", 1).stderr


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("~~~v~~~ 1", "\n```v~~~ 1", 3),  # As Prettier and mdformat leave it.
        ("~~~v~~~ 1", "````v~~~ 1", 2),
        ("~~~v~~~ 2", "```v~~~ 2", 4),
        ("~~~^~~~", "```^~~~", 6),
        ("~~~v~~~ 1", "~v~ 1", 2),
        ("~~~v~~~ 1 [", "\\~\\~\\~v\\~\\~\\~ 1 \\[", 2),
    ],
)
def test_a_formatted_separator_is_refused_as_damaged(desk, old, new, line):
    desk.generate("-g", 2)
    desk.text = desk.text.replace(old, new)
    message = desk.refuses("generate", "story.txt", *desk.scripted)
    assert f"line {line}: a separator is damaged" in message


def test_a_deleted_first_separator_does_not_pick_the_second(desk):
    desk.generate("-g", 2)
    desk.text = desk.text.replace("~~~v~~~ 1 [space]\n", "")
    assert "line 2: candidate 1 has lost its separator" in desk.refuses("show", "story.txt")
    desk.text = desk.text.replace(" seed 1.\n", "")
    assert desk.do("show").stdout == "Mara opened the seed 2."


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(("name", "rule"), [("story.txt", "~~~"), ("story.md", "===")])
def test_no_slip_of_one_key_makes_story_of_a_separator(desk, name, rule, count):
    file = desk.folder / name
    file.write_text("Mara opened the\n")
    desk.run("generate", name, *desk.scripted, "-g", count)
    offered = file.read_text()
    lines = list(re.finditer(rf"^{rule}[v^]{rule} .", offered, re.MULTILINE))
    assert len(lines) == count + 1
    places = [at for line in lines for at in range(*line.span())]
    for at, (new, width) in product(places, [("", 1), ("x", 1), ("x", 0)]):
        slipped = offered[:at] + new + offered[at + width :]
        file.write_text(slipped)
        try:
            with Writer(file) as writer:
                writer.pick(count)
        except InputError:
            assert file.read_text() == slipped
        else:
            assert file.read_text() == f"Mara opened the seed {count}.\n", slipped
            desk.run("undo", name)


def test_a_line_like_a_separator_is_text_if_the_model_wrote_it(desk):
    desk.script(texts=[" door.\n~~~x~~~ 2 [space]\nEnd.", " gate."])
    desk.generate("-g", 2)
    desk.text = desk.text.replace("~~~v~~~ 2 [space]\n gate.\n", "")
    assert desk.do("show").stdout == "Mara opened the door.\n~~~x~~~ 2 [space]\nEnd."


def test_an_overtyped_separator_is_named_as_the_file_spells_it(desk):
    desk.generate("-g", 3)
    desk.text = desk.text.replace("~~~v~~~ 2", "~~~x~~~ 2")
    message = desk.refuses("pick", "story.txt", 1)
    assert "line 4: a separator is damaged" in message
    assert "~~~v~~~ 2 [space]" in " ".join(message.split())


def test_a_slip_is_seen_in_a_block_that_the_editor_brought_back(desk):
    desk.generate("-g", 3)
    offered = desk.text
    desk.do("pick", 2)
    desk.text = offered.replace("~~~v~~~ 1", "~~~x~~~ 1")
    assert "line 2: a separator is damaged" in desk.refuses("pick", "story.txt", 3)


def test_words_typed_in_a_label_are_not_dropped_in_silence(desk):
    desk.generate()
    desk.text = desk.text.replace("1 [space]", "1 [space] [too gloomy]")
    assert "too gloomy" in desk.do("pick", 1).stderr


def run_sql(desk, script):
    with closing(sqlite3.connect(desk.history)) as connection:
        connection.executescript(script)


ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT max(x) FROM n"


@pytest.mark.parametrize(
    "script",
    [
        f"DROP TABLE head; CREATE VIEW head AS SELECT ({ENDLESS}) AS state, '[]' AS redo",
        f"CREATE TRIGGER t AFTER INSERT ON states BEGIN {ENDLESS}; END",
    ],
)
def test_a_history_with_another_schema_is_damaged(desk, script):
    desk.generate()
    run_sql(desk, "ANALYZE")
    assert "seed 4" in desk.do("log").stdout
    run_sql(desk, script)
    assert "damaged" in desk.do("show", env={}).stderr
    assert "damaged" in desk.do("pick", 1, env={}).stderr


@pytest.fixture
def two_sources(desk):
    cloud = desk.model.with_name("cloud.json")
    cloud.write_text("{}")
    desk.config.write_text(
        f'[profiles.local]\nbackend = "scripted"\nmodel = "{desk.model.as_posix()}"\n'
        f'[profiles.cloud]\nbackend = "scripted"\nmodel = "{cloud.as_posix()}"\n'
        'url = "http://127.0.0.1:1"\n'
    )
    desk.text = ";;;@set profile=cloud\nText\n"


@pytest.mark.parametrize("how", ["profile", "model", "with", "with a model"])
def test_a_manuscript_never_replaces_a_source_from_the_command_line(desk, two_sources, how):
    arguments = {
        "profile": ["generate", "--profile", "local"],
        "model": ["generate", *desk.scripted],
        "with": ["compare", "--with", "local"],
        "with a model": ["compare", "--with", f"scripted:{desk.model}"],
    }[how]
    said = desk.do(*arguments).stderr
    assert said.count("profile=cloud, but the command line names the source") == 1
    assert "url" not in said
    assert desk.events("stream")[-1]["prompt"] == "Text"


def test_a_manuscript_chooses_a_profile_where_the_command_line_does_not(desk, two_sources):
    assert desk.json("generate")["candidates"][0]["model"] == "cloud"


def test_flags_that_the_manuscript_overrides_get_one_notice(desk):
    desk.text = ";;;@set n_gens=1 preset=steady n_tokens=9\nText\n"
    said = desk.generate("-g", 3, "--temperature", 2, "-t", 9).stderr
    assert re.findall(";;;@set overrides what you gave for (.*)", said) == ["n_gens, temperature."]


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.mark.posix("modes")
def test_what_we_write_is_no_more_open_than_what_it_came_from(desk):
    (desk.folder / "diary.txt").write_text("Private.\n")
    (desk.folder / "diary.txt").chmod(0o600)
    desk.history.parent.mkdir(0o755)
    desk.text = ";;;@include diary.txt\nText\n"
    desk.generate("--act")
    assert mode(desk.folder / "story.txt.act") == mode(desk.history) == 0o600
    assert mode(desk.history.parent) == 0o700


@pytest.mark.parametrize(
    "url", ["http://u:PASS@{}", "http://{}#PASS", "http://{}/?key=PASS", "http://u:x/PASS@{}"]
)
def test_no_output_shows_a_secret_in_a_url(desk, url):
    url = url.format("127.0.0.1:1")
    for arguments, code in (
        (["compare", "--json", "--sweep", f"url={url}"], 2),
        (["compare", "--json", "--with", f"openai:{url}"], 2),
        (["compare", "--sweep", url], 2),
        (["generate", "--url", url], 2),
        (["generate", "-m", url], 2),
        (["generate", "--set", url], 2),
        (["generate", url], 2),
        (["generate", *desk.scripted, "--url", url], 0),
        (["log", "--json"], 0),
    ):
        result = desk.do(*arguments, code=code)
        assert "PASS" not in result.stdout + result.stderr, arguments


def test_a_locked_history_is_tried_again_at_the_next_write(desk, monkeypatch):
    monkeypatch.setattr(database, "SECONDS_TO_WAIT", 0.01)
    with Writer(desk.file, backend="scripted", model=desk.model, seed=1) as writer:
        writer.generate()
        with closing(sqlite3.connect(desk.history)) as other:
            other.execute("BEGIN EXCLUSIVE")
            with pytest.warns(UserWarning) as notices:
                writer.pick(1)
        assert "locked" in str(notices[0].message)
        assert "move" not in str(notices[0].message)
        writer.generate()
        writer.pick(2)
    rows = desk.do("export", "--format", "sft").stdout.splitlines()
    assert [json.loads(row)["completion"] for row in rows] == [" seed 6."]


def follow_advice(desk, message):
    (command,) = re.findall("`reaiterator (.*?)`", message)
    return desk.run(*shlex.split(command))


@pytest.fixture
def awkward(desk):
    """A name and an encoding that a pasted command has to get right."""
    desk.file = desk.folder / "Mara's draft.txt"
    desk.file.write_bytes(b"Caf\xe9 and\n")
    return lambda command, *more, **how: desk.run(
        command, desk.file.name, *more, *desk.scripted, "--encoding", "cp1252", **how
    )


@pytest.mark.posix("POSIX quoting")
def test_the_advice_after_a_dropped_edit_an_undo_and_a_restore_works(desk, awkward):
    awkward("generate")
    edited = desk.file.read_bytes().replace(b"seed 2.", b"mine")
    desk.file.write_bytes(edited)
    follow_advice(desk, awkward("pick", 1).stderr)
    assert desk.file.read_bytes() == edited
    restored = follow_advice(desk, awkward("undo", code=2).stderr)
    assert desk.file.read_bytes() == b"Caf\xe9 and\n"
    follow_advice(desk, restored.stderr)
    assert desk.file.read_bytes() == edited
    assert "seed 1" in follow_advice(desk, awkward("restore", "r9", code=2).stderr).stdout


def test_the_advice_after_the_file_was_deleted_in_a_round_works(desk):
    process = desk.held_round()
    desk.file.unlink()
    follow_advice(desk, desk.release(process, code=2))
    assert desk.text.startswith("Mara opened the\n~~~v~~~ 1 [space]\n seed 1.")


def test_searching_the_history_applies_each_difference_about_once(desk, monkeypatch):
    with Writer(desk.file, backend="scripted", model=desk.model, n_gens=1) as writer:
        for number in range(100):
            desk.text = f"Edit {number}. {desk.text}"
            writer.generate()
    applied = []
    real = blobs.patched
    monkeypatch.setattr(blobs, "patched", lambda *both: applied.append(1) or real(*both))
    assert "Edit 77" in desk.do("log", "--grep", "edit 77.").stdout
    assert len(applied) < 2 * 300


@pytest.mark.parametrize("name", ["a" * 60 + ".txt", "灯" * 80 + ".txt"])
def test_a_long_name_has_a_history_and_its_partial_writes_are_swept(desk, name):
    path = desk.file.rename(desk.folder / name)

    class Killed(BaseException):
        pass

    def note_and_fail():
        partials.extend(desk.folder.glob(".*tmp"))
        raise Killed

    partials = []
    with pytest.raises(Killed):
        files.replace(path, b"half", last_check=note_and_fail)
    partials[0].touch()
    desk.run("generate", name, *desk.scripted)
    assert not partials[0].exists()
    desk.run("undo", name)


@pytest.mark.posix("bash")
def test_words_that_can_be_neither_recorded_nor_printed_stay(desk):
    desk.text = DIVIDED
    full = ("bash", "-c", 'exec "$0" "$@" 2>/dev/full', COMMAND)
    desk.generate("--no-history", program=full, code=1)
    assert desk.text == DIVIDED


def test_an_edit_is_printed_if_the_history_turns_out_unable_to_give_it_back(desk):
    desk.generate()
    desk.text = desk.text.replace("seed 2.", "my own words")
    desk.refuses("pick", "story.txt", 9)
    run_sql(desk, "UPDATE blobs SET data = zeroblob(9) WHERE id = 1")
    said = desk.do("pick", 1).stderr
    assert "my own words" in said
    assert "brings it back" not in said


def test_the_advice_after_a_link_was_deleted_in_a_round_works(desk):
    real = desk.file.rename(desk.folder / "real.txt")
    desk.file.symlink_to(real)
    process = desk.held_round()
    desk.file.unlink()
    follow_advice(desk, desk.release(process, code=2))
    assert "seed 4." in real.read_text()


def test_a_deleted_file_comes_back_private(desk):
    desk.generate()
    desk.file.unlink()
    assert "undo" not in desk.do("restore", 1).stderr
    assert is_private(desk.file)
