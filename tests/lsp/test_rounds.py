"""Rounds and picks through the protocol."""

import re
from pathlib import Path
from unittest.mock import Mock

import pytest
from lsprotocol import types
from pygls.uris import to_fs_path

from reaiterator.buffers.base import ChangedError
from reaiterator.lsp.buffer import EditorBuffer
from reaiterator.system.lock import Lock
from support.desk import until

ODD = "🌊灯\x0c台\u2028é"


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-16", "\n"), ("utf-8", "\r\n"), ("utf-32", "\r")]
)
def test_continue_keep_and_revise(desk, launch, encoding, newline):
    editor = launch(f"{ODD}{newline}{ODD} Mara ran{newline}", encoding=encoding)
    editor.do("Continue here", "ran|")
    assert editor.edits == 1
    editor.do("Keep candidate 2", "seed |2")
    assert editor.text == f"{ODD}{newline}{ODD} Mara ran seed 2.{newline}"
    desk.script(texts=["Ada", "Bo"])
    editor.do("Revise the selection", "|Mara| ran")
    assert ";;;{Mara;;;}" in editor.text
    editor.do("Keep candidate 1", "A|da")
    assert editor.text == f"{ODD}{newline}{ODD} Ada ran seed 2.{newline}"
    assert editor.edits == 4
    assert desk.text == "Mara opened the\n"


def test_again_more_longer_drop_and_part_of_a_candidate(desk, launch):
    editor = launch("Mara ran\n")
    editor.do("Continue here", "ran|")
    editor.do("Again: other candidates", "|Mara")
    editor.do("More candidates", "|Mara")
    editor.do("Lengthen candidate 1", "seed |3")
    assert re.findall(r"seed (\d)", editor.text) == list("37456")
    assert len(editor.about("codeLens")) == 4 * 3 + 3
    editor.do("Keep it up to the cursor", "se|ed 4")
    assert editor.text == "Mara ran seed\n"
    editor.do("Continue here", "seed|")
    editor.do("Keep candidate 1 and continue", "|~~~v~~~ 1")
    editor.do("Drop the candidates", "|Mara")
    assert editor.text == "Mara ran seed seed 8.\n"


def test_continuing_further_up_is_one_edit_and_leaves_no_marker(desk, launch):
    editor = launch("One day.\n\nTwo days came.\n\nThree.\n")
    editor.do("Continue here", "d|ay.")
    editor.do("Keep candidate 1", "seed |1")
    assert editor.text == "One day. seed 1.\n\nTwo days came.\n\nThree.\n"
    editor.do("Continue here", "T|wo")
    assert "1.\n\nTwo;;;{;;;} days" in editor.text
    editor.do("Drop the candidates", "|One")
    assert editor.text == "One day. seed 1.\n\nTwo days came.\n\nThree.\n"
    assert editor.edits == 4


def test_typing_during_a_round_loses_nothing(desk, launch):
    desk.script(hold=True)
    editor = launch("Top.\n\nMara ran.\n\nEnd.\n")
    editor.start("Continue here", "ran.|")
    until(lambda: "seed 1" in str(editor.heard("$/progress")))
    editor.type("Top|", " 🌊 one")
    editor.type("End|", " two")
    editor.before_edit = ("|Top", "Three ")
    desk.script()
    editor.wait()
    assert editor.edits == 1
    editor.do("Keep candidate 2", "seed |2")
    assert editor.text == "Three Top 🌊 one.\n\nMara ran. seed 2.\n\nEnd two.\n"


def test_each_edit_that_typing_spoils_waits_for_a_longer_pause(monkeypatch):
    item = types.TextDocumentItem("untitled:1", "text", 0, "Mara ran\n")
    buffer = EditorBuffer(item, Mock(encoding="utf-16"), "", list)
    pauses = []
    monkeypatch.setattr(buffer._changed, "wait", pauses.append)
    for _ in range(5):
        buffer.wait_until_quiet(Mock())
        with pytest.raises(ChangedError):
            buffer.write(buffer.document_of("Mara\n"), buffer.document_of("Mara ran far\n"))
    assert pauses == [0.3, 0.6, 1.2, 2.4, 3]


def test_an_edit_that_is_reported_along_with_typing_is_not_made_twice(launch):
    editor = launch("Mara ran\n")
    editor.after_edit = ("|Mara", "Then ")
    editor.do("Continue here", "ran|")
    assert editor.text.count("seed 1") == editor.edits == 1


def test_cancel_keeps_what_has_arrived(desk, launch):
    desk.script(hold=True)
    editor = launch("Mara ran\n")
    editor.start("Continue here", "ran|")
    until(lambda: "seed 1" in str(editor.heard("$/progress")))
    editor.do("Cancel the round", "ran|")
    assert "seed 1" in editor.text
    assert editor.heard("$/progress")[-1]["value"]["kind"] == "end"


def test_closing_during_a_round_leaves_it_in_the_history_and_frees_the_lock(desk, launch):
    desk.script(hold=True)
    editor = launch(desk.text)
    editor.start("Continue here", "the|")
    until(lambda: "seed 1" in str(editor.heard("$/progress")))
    editor.tell("textDocument/didClose", textDocument={"uri": editor.uri})
    editor.hear("candidates are safe")
    until(lambda: not desk.history.with_suffix(".lock").exists())
    desk.do("restore", "r1")
    assert "seed 1" in desk.text


def test_the_history_serves_log_blame_and_export(desk, launch):
    editor = launch(desk.text)
    editor.do("Continue here", "the|")
    editor.do("Keep candidate 2", "seed |2")
    desk.text = editor.text
    assert "⟦seed 2.⟧" in desk.do("blame").stdout
    assert '"chosen": " seed 2."' in desk.do("export", "--format", "dpo").stdout
    assert "in use" in desk.refuses("generate", "story.txt", code=1)


def test_another_writers_lock_is_respected(desk, launch):
    lock, editor = Lock(desk.file), launch(desk.text)
    editor.do("Continue here", "the|")
    editor.hear("in use by another reaiterator")
    lock.release()
    editor.do("Continue here", "the|")
    assert editor.edits == 1


def test_a_dead_engine_is_named_and_started_again(desk, launch):
    desk.script(then="abort")
    editor = launch("Mara ran\n")
    editor.do("Continue here", "ran|")
    editor.hear("The engine died")
    desk.script()
    editor.do("Again: other candidates", "ran|")
    assert "seed 3" in editor.text


def test_one_model_serves_all_documents_and_reads_ahead(desk, launch):
    editor = launch("Mara ran\n")
    editor.do("Continue here", "ran|")
    editor.open("Ada sat\n", "untitled:1")
    editor.do("Continue here", "sat|")
    editor.do("Keep candidate 1", "seed |3")
    editor.type("3.|", " And")
    until(lambda: any(each["prompt"] == "Ada sat seed 3. And" for each in desk.events("warm")))
    assert len(desk.events("load")) == 1
    assert [path.name for path in desk.history.parent.glob("*.sqlite3")] == [desk.history.name]


def test_any_other_text_loads_nothing_and_writes_nothing(desk, launch):
    editor = launch("Buy milk ;;; and eggs\n")
    editor.type("milk|", "s")
    editor.tell("textDocument/didSave", textDocument={"uri": editor.uri})
    assert editor.diagnostics("") == []
    assert (
        editor.about("inlineCompletion", position=editor.position(3), context={"triggerKind": 2})
        == []
    )
    editor.quit()
    assert not desk.events("load")
    assert list(desk.folder.iterdir()) == [desk.file]


def test_a_stray_carriage_return_is_refused(launch):
    editor = launch("One\rtwo\nthree\n")
    editor.do("Continue here", "three|")
    editor.hear("carriage return")
    assert not editor.edits


def test_inline_completion_and_the_prompt(desk, launch):
    editor = launch(";;;# A note\nMara ran. Later\n")
    found = editor.about(
        "inlineCompletion", position=editor.position(21), context={"triggerKind": 1}
    )
    assert found[0]["insertText"] == " seed 1."
    assert desk.events("stream")[0]["prompt"] == "Mara ran."
    editor.do("Show the prompt", "|Mara")
    (shown,) = until(lambda: editor.heard("window/showDocument"))
    path = Path(to_fs_path(shown["uri"]))
    assert path.read_text() == "Mara ran. Later"
    editor.quit()
    assert not path.exists()


def test_a_shown_prompt_does_not_outlive_a_killed_server(launch):
    editor = launch("Mara ran.\n")
    editor.do("Show the prompt", "|Mara")
    (shown,) = until(lambda: editor.heard("window/showDocument"))
    path = Path(to_fs_path(shown["uri"]))
    assert path.read_text() == "Mara ran."
    with editor.process:
        editor.process.kill()
    until(lambda: not path.exists())


def test_a_real_model(launch, small_gguf):
    flags = ("-m", small_gguf, "-t", 8, "--seed", 1)
    editor = launch("🌊 The capital of France is\n", *flags, scripted=False)
    editor.do("Continue here", "France is|")
    editor.do("Keep candidate 1", "|~~~v~~~ 1")
    assert re.fullmatch(r"🌊 The capital of France is\W+\w[^~]*", editor.text)


@pytest.mark.parametrize(
    ("title", "where", "typing", "result"),
    [
        (
            "Revise the selection",
            "|the door|",
            ("door|", " and out"),
            "She ran to it and out\n\nEnd.\n",
        ),
        ("Continue here", "door|", ("door|", " then;"), "She ran to the door then; it"),
        ("Continue here", "door|", ("door|", "\n;;;# a note"), "She ran to the door"),
    ],
)
def test_typing_right_at_the_place_of_a_round(desk, launch, title, where, typing, result):
    desk.script(texts=[" it", " that"], hold=True)
    editor = launch("She ran to the door\n\nEnd.\n")
    editor.start(title, where)
    until(lambda: desk.events("stream"))
    editor.type(*typing)
    desk.script(texts=[" it", " that"])
    editor.wait()
    editor.do("Keep candidate 1", "|~~~v~~~ 1")
    assert editor.text.startswith(result)
    assert editor.text.endswith("\n\nEnd.\n")
    assert typing[1] in editor.text


def test_a_pick_that_the_editor_undid_is_no_choice(desk, launch):
    editor = launch(desk.text)
    editor.do("Continue here", "the|")
    offered = editor.text
    editor.do("Keep candidate 1", "seed |1")
    editor.type(f"|{editor.text}|", offered)
    editor.do("Keep candidate 2", "seed |2")
    assert desk.do("export", "--format", "sft").stdout.count("completion") == 1
    assert desk.json("stats")[0]["picked"] == 1


def test_saving_a_stop_line_stops(launch):
    editor = launch("Mara ran\n")
    editor.do("Continue here", "ran|")
    editor.type("|~~~v~~~ 2", "*")
    editor.type("|Mara", ";;;@stop\n")
    editor.tell("textDocument/didSave", textDocument={"uri": editor.uri})
    until(lambda: editor.text == "Mara ran seed 2.\n", lambda: editor.text)


@pytest.mark.parametrize("moment", ["before_edit", "after_edit"])
def test_a_key_typed_just_after_a_keep_loses_neither(launch, moment):
    editor = launch("Top\n\nMara ran\n")
    editor.do("Continue here", "ran|")
    setattr(editor, moment, ("Top|", "s"))
    editor.do("Keep candidate 2", "seed |2")
    until(lambda: editor.text == "Tops\n\nMara ran seed 2.\n", lambda: editor.text)


def test_a_setting_that_only_the_second_source_lacks_is_named(desk, launch):
    sources = ["--with", f"capable:{desk.model}", "--with", f"scripted:{desk.model}"]
    editor = launch("Mara ran\n", *sources, "--top-k", 7, scripted=False)
    editor.do("Continue here", "ran|")
    editor.hear("Not supported by scripted, so not applied: top_k")


def test_stopping_says_how_many_words_were_added(launch):
    editor = launch("Mara opened the\n")
    editor.type("Mara|", " slowly")
    editor.do("Continue here", "the|")
    editor.do("Keep candidate 1 and stop", "se|ed 1")
    editor.hear("You added 3 words.")


def test_another_document_is_read_as_the_editor_has_it(desk, launch):
    (desk.folder / "part.txt").write_text("Tobias did it. It rained.\n")
    editor = launch("")
    editor.open(";;;-Tobias did it.;;; It rained.\n", "part.txt")
    editor.open(";;;@include part.txt\nMara woke.\n", "main.txt")
    editor.do("Continue here", "woke|.")
    assert desk.events("stream")[0]["prompt"].split() == ["It", "rained.", "Mara", "woke."]
