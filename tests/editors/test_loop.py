"""The loop, through real editors in a real terminal."""

import os
import signal

import pytest

from support.desk import COMMAND, SMALL, is_running, until
from support.terminal import BLOCK, to_menu


def test_the_whole_loop_in_vim_on_a_real_model(desk, loop, small_gguf):
    desk.file.unlink()
    # Another CPU may draw other words from this seed, so nothing below rests on which they are.
    screen = loop("-m", SMALL, "-t", 16, "--ignore-eos", "--seed", 1, "--act", scripted=False)
    screen.see("clockmaker")
    screen.type(":%s/trim=sentence/trim=none/\rZZ")  # Or a candidate may be one full stop.
    to_menu(screen)
    first, second = (c["text"] for c in desk.json("log")[-1]["candidates"][:2])
    prompt = desk.do("show").stdout
    screen.type("2")
    until(lambda: second + "\n~~~v~~~ 1" in desk.text)
    assert first != second
    assert (desk.folder / "story.txt.act").read_text() == prompt + second

    to_menu(screen)
    screen.type("i1")
    screen.see("perplexity")
    screen.press("Right")
    tokens = desk.json("inspect", 1, "-m", SMALL)["tokens"]
    assert len(tokens) > 8
    screen.type("2")
    until(lambda: len([e for e in desk.json("log") if e["kind"] == "round"]) == 3)
    branches = {
        "".join(each["text"] for each in tokens[:place]) + alternative["text"]
        for place, token in enumerate(tokens[1:], 1)
        for alternative in token["alternatives"]
    }
    assert desk.do("show").stdout.removeprefix(prompt + second) in branches
    to_menu(screen)
    screen.type("q")
    screen.see("exit 0")
    assert screen.is_sane()


def test_the_cursor_is_on_the_first_candidate_and_cc_keeps_the_space(desk, loop):
    screen = loop("-g", 1)
    screen.see("Mara opened")
    screen.type("ZZ")
    screen.see(BLOCK)
    screen.type("ccgate\x1bZZ")
    until(lambda: desk.text.startswith("Mara opened the gate\n~~~v~~~ 1 [space]\n seed 2."))


def test_stopping_says_which_candidate_it_kept(desk, loop):
    screen = loop()
    screen.see("Mara opened")
    screen.type("ZZ")
    screen.see(BLOCK)
    screen.type("]v\\s")
    screen.see("Kept candidate 2. story.txt is clean.")
    assert desk.text == "Mara opened the seed 2.\n"


@pytest.fixture
def mid_round(desk, loop):
    """The loop's terminal, with candidates that have arrived but not finished."""
    desk.script(hold=True)
    screen = loop()
    screen.see("Mara opened")
    screen.type("ZZ")
    screen.see("seed 4.")
    return screen


def test_a_digit_picks_while_candidates_stream_and_ctrl_c_keeps_them(desk, mid_round):
    screen = mid_round
    screen.type("3")
    screen.see("seed 8.")
    screen.press("C-c")
    screen.see(BLOCK)
    assert desk.text.startswith("Mara opened the seed 3.\n~~~v~~~ 1 [space]\n seed 5.")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_terminal_usable(desk, mid_round, number):
    screen = mid_round
    os.kill(int((desk.folder / ".reaiterator/story.txt.lock").read_text()), number)
    screen.see("exit 130")
    assert screen.is_sane()
    assert "seed 4." in desk.text


def test_closing_the_terminal_in_mid_round_keeps_the_candidates(desk, mid_round):
    screen = mid_round
    screen.close()
    until(lambda: "seed 4." in desk.text)
    until(lambda: not is_running(desk.events("load")[0]["pid"]))


def test_a_dead_engine_is_started_again(desk, loop):
    desk.script(then="abort")
    screen = loop("--ahead", "off")
    screen.see("Mara opened")
    screen.type("ZZ")
    screen.see("The engine died")
    desk.script()
    screen.type("r")
    screen.see("seed 8.")
    assert len(desk.events("load")) == 2


def test_a_mistake_reopens_the_editor_on_its_line_and_one_key_trims(desk, loop):
    desk.text = "Old words here.\n\n" * 30 + ";;;@oops\nMara opened the\n"
    screen = loop("-x", 40)
    screen.see("Old words")
    screen.type("ZZ")
    screen.see("line 61: unknown directive")
    screen.type("e")
    until(screen.is_full_screen)
    screen.type("ddZZ")
    screen.see("the budget is 40")
    screen.type("t")
    screen.see(BLOCK)
    assert desk.text.count("Old words") == 30
    assert len(desk.events("stream")[0]["prompt"].split()) <= 40


def test_a_save_starts_the_round_and_a_later_one_replaces_it(desk, loop):
    desk.script(hold=True)
    screen = loop("--ahead", "saves")
    screen.see("Mara opened")
    until(lambda: desk.events("warm"))
    screen.type("A door\x1b:w\r")
    until(lambda: desk.events("stream"))
    screen.type("A, and\x1b:w\r")
    until(lambda: desk.events("cancelled") and len(desk.events("stream")) == 2)
    assert desk.text == "Mara opened the door, and\n"
    assert all(entry["kind"] == "edit" for entry in desk.json("log"))
    screen.type("ZZ")
    screen.see("seed 4.")  # Half done, it goes on from where it is.
    desk.script()
    screen.see(BLOCK)
    assert [event["seeds"] for event in desk.events("stream")] == [[1, 2, 3, 4]] * 2


def test_ahead_all_prepares_every_pick_and_a_reroll(desk, menu):
    screen = menu("--ahead", "all")
    until(lambda: len(desk.events("finished")) == 6)
    assert [entry["kind"] for entry in desk.json("log")] == ["edit", "round", "candidates"]
    screen.type("3")
    screen.see("seed 8.")
    asked = [e["seeds"] for e in desk.events("stream") if e["prompt"] == "Mara opened the seed 3."]
    assert asked[0] == [5, 6, 7, 8]
    assert asked.count(asked[0]) == 1


def test_a_prepared_round_is_not_used_under_other_settings(desk, loop):
    screen = loop("--ahead", "all")
    until(lambda: desk.events("finished"))
    screen.see("Mara opened")
    screen.type("O;;;@set temperature=0.1\x1bZZ")
    screen.see(BLOCK)
    assert [event["seeds"] for event in desk.events("stream")[:2]] == [[1, 2, 3, 4]] * 2


def test_a_mistyped_command_is_queried(desk, terminal):
    screen = terminal(COMMAND, "genrate", *desk.scripted, env={"EDITOR": "false"})
    screen.see("nearly the command generate")
    assert not (desk.folder / "genrate").exists()
    screen.type("y")
    screen.see("exit 0")
    assert (desk.folder / "genrate").exists()


def test_thinking_is_shown_and_stays_out_of_the_file(desk, loop):
    desk.script(texts=["<think>Let me see"], hold=True)
    screen = loop("--think", "-g", 1, "--ahead", "off")
    screen.see("Mara opened")
    screen.type("ZZ")
    screen.see("thinking: Let me see")
    desk.script(texts=[" door"])
    screen.see(BLOCK)
    assert "Let me" not in desk.text + desk.do("export").stdout
    assert desk.json("log")[-1]["candidates"][0]["thinking"] == "Let me see"


def test_the_loop_goes_through_the_spans_and_then_back_to_the_editor(desk, loop):
    desk.text = "Mara opened it. ;;;{It was late.;;;} She ran.\n\n;;;{So did he.;;;} The end.\n"
    desk.script(texts=["Rain fell.", "Day came."])
    screen = loop()
    screen.see("Mara opened")
    screen.type("ZZ")
    assert " 0 It was late. (as it is)" in to_menu(screen)
    screen.type("0")
    to_menu(screen, 'for "So did he."')
    screen.type("2")
    until(screen.is_full_screen)
    assert desk.text == "Mara opened it. It was late. She ran.\n\nDay came. The end.\n"


@pytest.mark.parametrize(("keys", "left"), [("/seed 2\r\\s", " seed 2."), ("gg\\s", "")])
def test_vim_stops_for_the_day_and_leaves_no_block(desk, loop, keys, left):
    screen = loop()
    screen.see("Mara opened")
    screen.type("ZZ")
    screen.see(BLOCK)
    screen.type(keys)
    screen.see("exit 0")
    assert desk.text == f"Mara opened the{left}\n"


@pytest.mark.parametrize("gap", ["", "\n"])
def test_vims_keys_leave_no_trace_in_a_file_with_front_matter(desk, terminal, gap):
    file, text = desk.folder / "a.md", f"---\ntitle: A\n---\n{gap}# One\n\nMara opened the\n"
    file.write_text(text)
    command = [COMMAND, "a.md", "--markdown", *desk.scripted]
    screen = terminal(*command, needs="vim", env={"EDITOR": "vim -n"})
    screen.see("Mara opened")
    screen.type("G$\\c")
    screen.see("===v=== 1")
    screen.type("gg\\s")
    screen.see("exit 0")
    assert file.read_text() == text


@pytest.mark.parametrize("vim", ["vim", "nvim"])
def test_a_notice_and_the_keys_are_seen_in_the_editor(desk, loop, vim):
    desk.script(texts=["Ada", "Bo"])
    screen = loop(editor=f"{vim} -n")
    screen.see("\\? keys")
    screen.type("gg0ve\\rshorter\r")
    until(
        lambda: screen.is_full_screen() and "can only guess at a rewrite" in screen.screen(),
        screen.screen,
    )
    assert "Ada" in screen.screen()
    screen.type("\\?")
    screen.see("Keep my own text")
    screen.type("\r:help reaiterator\r")
    screen.see("reaiterator.txt")


@pytest.mark.parametrize("vim", ["vim", "nvim"])
@pytest.mark.parametrize(
    ("text", "encoding"), [("“Café” shut", "windows-1252"), ("Она ушла", "cp1251")]
)
def test_the_keys_work_in_a_legacy_encoding(desk, loop, vim, text, encoding):
    desk.file.write_bytes(f"{text}\n".encode(encoding))
    desk.script(texts=[" ’tis so.", " No."])
    screen = loop("--encoding", encoding, "-g", 2, editor=f"{vim} -n")
    screen.see(text)
    screen.type("\\e")
    screen.see("’tis so.")
    screen.type("\\s")
    screen.see("exit 0")
    assert desk.file.read_bytes() == f"{text} ’tis so.\n".encode(encoding)
