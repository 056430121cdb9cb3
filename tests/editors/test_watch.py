"""Watch mode, and the Vim runtime."""

import signal

import pytest

from reaiterator.terminal.interactive.editor import RUNTIME
from support import shuffling
from support.desk import COMMAND, SMALL, until

BLOCK = "~~~^~~~"
VIMS = pytest.mark.parametrize("vim", ["vim", "nvim"])


@pytest.fixture
def watch(desk, terminal):
    def start(*arguments):
        screen = terminal(COMMAND, "watch", "story.txt", *(arguments or desk.scripted), columns=160)
        screen.see("Watching")
        return screen

    return start


@pytest.fixture
def plugged_in(terminal):
    """Vim with the runtime installed as an ordinary plugin."""

    def start(vim, name="story.txt"):
        setup = ["--cmd", f"set runtimepath+={RUNTIME}", "--cmd", "syntax on"]
        screen = terminal(vim, "-N", "-n", *setup, name, needs=vim)
        screen.see("Mara")
        return screen

    return start


def save_by_renaming(desk, text):
    desk.file.rename(desk.folder / "story.txt~")
    (desk.folder / "new").write_text(text)
    (desk.folder / "new").rename(desk.file)


def test_autosaves_only_warm_and_a_trigger_or_a_star_runs(desk, watch):
    desk.config.write_text('ahead = "saves"')
    watch()
    save_by_renaming(desk, "Mara opened the old\n")
    until(lambda: "Mara opened the old" in [event["prompt"] for event in desk.events("warm")])
    assert not desk.events("stream")
    save_by_renaming(desk, "Mara opened the old\n;;;!\n")
    until(lambda: BLOCK in desk.text)
    assert ";;;!" not in desk.text
    one_left = f"Mara opened the old\n~~~v~~~ 2 [space]\n seed 2.\n{BLOCK}\n"
    desk.text = one_left
    until(lambda: desk.json("log")[-1]["kind"] == "edit")
    assert len(desk.events("stream")) == 1
    desk.text = one_left.replace("~~~v", "*~~v")
    until(lambda: desk.text.startswith("Mara opened the old seed 2.\n~~~v~~~ 1 [space]\n seed 5."))


def test_a_text_that_is_swapped_in_brings_its_past(desk, watch):
    other = desk.folder / "other.txt"
    other.write_text("Tobias rowed the ferry over\n")
    for name in ("story.txt", "other.txt"):
        desk.run("generate", name, *desk.scripted)
        desk.run("pick", name, 1)
    screen = watch()
    shuffling.swap(desk.file, other)
    screen.see("story.txt looks like other.txt")
    desk.run("undo", "other.txt")
    assert other.read_text().startswith("Mara opened the\n~~~v~~~")
    assert "Tobias" in desk.json("log")[-4]["event"]


def test_a_save_in_several_writes_loses_nothing(desk, watch):
    desk.script(hold=True)
    watch()
    with desk.file.open("w") as file:
        print(";;;!\nThe first half", end="", file=file, flush=True)
        until(lambda: desk.events("stream"))
        print(" and the second", file=file)
    desk.script()
    until(lambda: desk.text.startswith("The first half and the second\n~~~v~~~ 1"))


def test_each_save_during_a_round_is_recorded(desk, watch):
    desk.script(hold=True)
    desk.text += ";;;!\n"
    watch()
    until(lambda: desk.events("stream"))
    for word in ("First", "Second"):
        desk.text = f"{word} thoughts.\n"
        until(lambda word=word: desk.json("log", "--grep", word))
    desk.script()
    until(lambda: desk.text.startswith("Second thoughts.\n~~~v~~~ 1"))


def test_a_link_that_is_replaced_by_a_file_is_followed(desk, watch):
    real = desk.file.rename(desk.folder / "real.txt")
    desk.file.symlink_to(real)
    watch()
    save_by_renaming(desk, "No longer a link\n;;;!\n")
    until(lambda: BLOCK in desk.text)
    assert real.read_text() == "Mara opened the\n"
    assert "seed 4" in desk.do("log").stdout
    assert "in use" in desk.refuses("pick", "story.txt", 1, code=1)


def test_text_between_bare_separators_is_printed_before_it_goes(desk, watch):
    desk.text = ";;;!\nOne.\n~~~v~~~\nTwo.\n~~~v~~~\nThree.\n"
    screen = watch(*desk.scripted, "--no-history")
    screen.see("It read: Two.")
    screen.see("It read: Three.")


def test_a_stale_buffer_gets_the_same_round_back(desk, watch):
    screen = watch()
    for note in ("", ";;;# typed meanwhile\n", ";;;# typed meanwhile, twice\n"):
        desk.text = f"{note}Mara opened the\n;;;!\n"
        until(lambda: BLOCK in desk.text)
        assert desk.text.startswith(f"{note}Mara opened the\n~~~v~~~ 1 [space]\n seed 1.")
    screen.see("put back")
    desk.text += ";;;!\n"
    until(lambda: "seed 5." in desk.text)


def test_errors_do_not_end_the_watch(desk, watch):
    screen = watch()
    desk.text = ";;;@oops\n;;;!\n"
    screen.see("line 1: unknown directive")
    desk.script(then="abort")
    desk.text = "Again\n;;;!\n"
    screen.see("The engine died")
    desk.script()
    desk.text = "Once more\n;;;!\n"
    until(lambda: desk.text.startswith("Once more\n~~~v~~~ 1 [space]\n seed"))
    screen.press("C-c")
    screen.see("exit 130")


def test_a_terminated_watch_frees_the_file(desk):
    with desk.start("watch", "story.txt", *desk.scripted) as process:
        until(lambda: desk.events("warm"))
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert process.returncode == 130
    desk.generate()


def test_nano_on_a_real_model(desk, watch, terminal, small_gguf):
    watch("-m", SMALL, "-t", 8, "--seed", 1)
    nano = terminal("nano", "story.txt", needs="nano")
    nano.see("Mara opened")
    nano.type(";;;!\r")
    nano.press("C-s")
    until(lambda: BLOCK in desk.text)
    assert desk.text.startswith("Mara opened the\n~~~v~~~ 1")


@VIMS
def test_mappings_reload_and_undo_under_watch(desk, watch, plugged_in, vim):
    watch()
    editor = plugged_in(vim)
    editor.type("$\\c")
    editor.see("seed 4.")
    editor.type("]v]v]v[v\\k")
    editor.see("Mara opened the seed 3.")
    editor.type("\\a")
    editor.see("seed 12.")
    editor.type("^w\\c")
    editor.see("seed 16.")
    assert desk.text.startswith("Mara opened the seed 3. seed 9\n~~~v~~~ 1")
    editor.type("\\a")
    editor.see("seed 20.")
    editor.type("u")
    editor.see("seed 16.")


@VIMS
def test_continuing_from_the_middle(desk, watch, plugged_in, vim):
    desk.text = "Mara opened it; then she left.\nThe end.\n"
    watch()
    editor = plugged_in(vim)
    editor.type("$F;\\c")
    editor.see("[for the gap]")
    editor.type("\\k")
    until(
        lambda: desk.text == "Mara opened it; seed 1 then she left.\nThe end.\n", lambda: desk.text
    )
    editor.see("seed 1 then")
    editor.type("1G$b\\c")
    editor.see("seed 8.")
    editor.type("\\k")
    editor.see("seed 12.")
    assert desk.do("export").stdout == "Mara opened it; seed 1 then she left. seed 5.\nThe end.\n"


@VIMS
@pytest.mark.parametrize(
    ("keys", "marked"),
    [
        ("fp\\c", "Mara opened;;;{;;;} the café’s"),
        ("wve\\c", "Mara opened;;;{;;;} the café’s"),
        ("fc\\w", "the ;;;{café’s;;;} door"),
        ("fcv$\\r\r", "the ;;;{café’s door;;;;}\nit"),
        (
            "fcvj0e\\rmore grim\r",
            "Mara opened the ;;;{café’s door;\nit;;;} was",
        ),
    ],
)
def test_the_mappings_mark_a_span_and_delete_nothing(desk, terminal, vim, keys, marked):
    text = desk.text = "Mara opened the café’s door;\nit was late.\n"
    desk.script(texts=["red gate;\nshe\nwent." if "\nit;" in marked else " red, and so. It"])
    editor = terminal(COMMAND, "story.txt", *desk.scripted, needs=vim, env={"EDITOR": vim})
    editor.see("Mara opened")
    editor.type(f"gg0{keys}")
    until(lambda: marked in desk.text, lambda: desk.text + editor.screen())
    assert desk.do("export").stdout == text


@VIMS
def test_lengthening_and_keeping_ones_own_text_from_vim(desk, watch, plugged_in, vim):
    desk.text = "Mara woke. ;;;{It was late.;;;} She ran.\n"
    desk.script(texts=["Rain fell.", "Day came."])
    watch()
    editor = plugged_in(vim)
    editor.type("\\a")
    editor.see("Day came.")
    editor.type("]v\\l")
    editor.see("Day came. Rain fell.")
    editor.type("ggfl\\k")
    until(lambda: desk.text == "Mara woke. It was late. She ran.\n", lambda: desk.text)


@VIMS
def test_typing_while_the_answer_arrives_is_kept(desk, watch, plugged_in, vim):
    desk.script(hold=True)
    watch()
    editor = plugged_in(vim)
    editor.type("\\aA door")
    editor.see("the door")
    desk.script()
    until(lambda: BLOCK in desk.text)
    editor.press("Escape")
    editor.see("seed 4.")
    assert desk.text.startswith("Mara opened the door\n~~~v~~~ 1")


@VIMS
def test_highlighting_on_top_of_markdown(desk, plugged_in, vim):
    lines = {
        "# Mara": "markdownH1",
        ";;;# note": "reaiteratorNote",
        "*seen ;;;- hidden": "reaiteratorHidden",
        "still \\;;; hidden": "reaiteratorHidden",
        ";;; seen*": "markdownItalicDelimiter",
        ";;;@cut why": "reaiteratorDirective",
        ";;;@summary": "reaiteratorCut",
        ";;;--- cut": "reaiteratorCut",
        ";;;@end ": "reaiteratorCut",
        "still cut": "reaiteratorCut",
        ";;;@end": "reaiteratorDirective",
        "a <!-- ;;;--- --> %%;;;---%%": "reaiteratorComment",
        ";;;@pin": "reaiteratorDirective",
        ";;;@direct x": "reaiteratorDirection",
        "a ;;;{span": "reaiteratorSpan",
        "ends;;;}": "reaiteratorMarker",
        "~~~v~~~ 1": "reaiteratorSeparator",
        " offered": "reaiteratorCandidate",
        BLOCK: "reaiteratorSeparator",
        "mine": "",
        ";;;---": "reaiteratorMarker",
        "after ;;; the quit": "reaiteratorHidden",
    }
    (desk.folder / "a.md").write_text("\n".join(lines) + "\n")
    editor = plugged_in(vim, "a.md")
    group = 'synIDattr(synID(v:val, len(getline(v:val)), 1), "name")'
    editor.type(
        f":Reaiterator\r:call writefile(map(range(1, line('$')), '{group}'), 'groups')\r:q\r"
    )
    editor.see("exit 0")
    assert (desk.folder / "groups").read_text().split("\n")[:-1] == list(lines.values())


@VIMS
def test_the_loop_loads_the_runtime_by_itself(desk, terminal, vim):
    editor = terminal(COMMAND, "story.txt", *desk.scripted, needs=vim, env={"EDITOR": vim})
    editor.see("Mara opened")
    editor.type("\\c")
    editor.see(BLOCK)
    editor.type("]v\\k")
    until(lambda: BLOCK in (shown := editor.screen()) and "seed 8." in shown, editor.screen)
    editor.type("\\a")
    until(lambda: desk.text.startswith("Mara opened the seed 2.\n~~~v~~~ 1 [space]\n seed 9."))


@VIMS
def test_a_parked_separator_makes_no_candidate_of_the_text_below(desk, watch, plugged_in, vim):
    desk.text = ";;;-\n~~~v~~~\nold take\n;;;\nMara. More words.\nSecond.\n"
    watch()
    editor = plugged_in(vim)
    editor.type("5G0f.\\c")
    editor.see("seed 4.")
    assert "Mara.;;;{;;;} More words.\nSecond.\n~~~v~~~ 1" in desk.text


@VIMS
def test_again_asks_before_an_edited_lone_candidate_goes(desk, terminal, vim):
    desk.generate("-g", 1)
    editor = terminal(COMMAND, "story.txt", *desk.scripted, needs=vim, env={"EDITOR": vim})
    editor.see(BLOCK)
    editor.type("A Mine.")
    editor.press("Escape")
    editor.type("\\a")
    editor.see("You edited candidate 1. Drop it?")
    assert "Mine." in desk.text
