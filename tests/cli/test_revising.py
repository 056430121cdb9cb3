"""Spans, directions and lengths, through the command."""

import json

import pytest

from reaiterator import Writer

SCENE = (
    "She opened the door. ;;;{He was wet.;;;} “Late,” she said.\n\nThe ;;;{old;;;} clock struck.\n"
)
TEXTS = ["It was Tom. He", "Nobody came. So", "Rain blew in.", "A dog sat there."]


@pytest.fixture(autouse=True)
def scene(desk):
    desk.text = SCENE
    desk.script(texts=TEXTS)


def test_spans_are_gone_through_in_order_and_undo_takes_each_back(desk):
    result = desk.generate("--json")
    round_ = json.loads(result.stdout)
    assert (round_["prompt"], round_["revises"]) == ("She opened the door. ", "He was wet.")
    assert round_["prompt"] == desk.do("show", *desk.scripted).stdout
    assert result.stderr.count("cannot score") == 1
    first = desk.text
    assert desk.do("export").stdout == SCENE.replace(";;;{", "").replace(";;;}", "")
    desk.text = first.replace("~~~v~~~ 2", "*~~~v~~~ 2")
    desk.script(texts=["tall clock", "brass clock", "old clock", "tall"])
    assert [c["text"] for c in desk.json("generate", *desk.scripted)["candidates"]] == [
        "tall",
        "brass",
        "",
        "",
    ]
    desk.do("pick", 0)
    assert (
        desk.text
        == "She opened the door. Nobody came. “Late,” she said.\n\nThe old clock struck.\n"
    )
    for _ in range(3):
        desk.do("undo")
    assert desk.text == SCENE
    desk.do("restore", "r1")
    assert desk.text == first


def test_a_replaced_span_is_printed_where_nothing_records_it(desk):
    desk.generate("--no-history")
    assert "He was wet." in desk.do("pick", 1, "--no-history").stderr


def test_a_comparison_and_a_writer_revise_too(desk):
    found = desk.json("compare", *desk.scripted, "--sweep", "temperature=0.5,1")
    assert [each["candidates"][0]["text"] for each in found] == ["It was Tom."] * 2
    with Writer(desk.file, backend="scripted", model=desk.model) as writer:
        assert writer.generate().revises == "He was wet."
        writer.pick(3)
    assert desk.text == SCENE.replace(";;;{He was wet.;;;}", "Rain blew in.")


def test_a_span_that_went_during_the_round_gets_no_candidates(desk):
    process = desk.held_round()
    desk.text = "No span now.\n"
    assert "which is gone" in desk.release(process, code=2)
    assert desk.text == "No span now.\n"


def test_an_unpaired_brace_is_named(desk):
    desk.text = "One.\nTwo ;;;{ three\n"
    result = desk.do("show")
    assert result.stdout == "One.\nTwo { three"
    assert "line 2" in result.stderr


DIRECTED = (
    ";;;@style lush\nOne.\n\n;;;@style terse {direction}\nShe went\n;;;@direct Mara finds it\n"
)


def test_a_base_model_gets_a_note_near_the_end_and_a_pick_makes_the_direction_a_note(desk):
    desk.text = DIRECTED
    desk.script(texts=[" up.", " down."])
    note = "[Style: terse {direction}]\n[The passage below tells how Mara finds it.]"
    wanted = f"One.\n\n{note}\n\nShe went"
    assert desk.json("generate", *desk.scripted, "-b", "capable")["prompt"] == wanted
    assert desk.json("log")[-1]["settings"]["ban"] == ["["]
    desk.do("pick", 1)
    assert desk.text.endswith("She went up.\n;;;# Mara finds it\n")
    desk.text += ";;;@style\n"
    assert desk.do("show").stdout == "One.\n\nShe went up."


def test_a_chat_model_is_asked_and_the_end_of_the_story_is_its_prefill(desk):
    desk.text = DIRECTED
    how = (*desk.scripted, "--chat-template", "chatml")
    sent = desk.do("show", *how, "--continue-frame", "{before}\\nDo: {direction}\\n{span}").stdout
    assert (
        sent == "<|im_start|>user\nOne.\nDo: Mara finds it<|im_end|>\n"
        "<|im_start|>assistant\nShe went"
    )
    desk.text = f";;;@direct shorter\n{SCENE};;;@direct later\n"
    sent = desk.do("show", *how).stdout
    assert all(text in sent for text in ("the door.", "He was wet.", "“Late,”", "shorter"))
    assert "later" not in sent
    assert "can only guess at a rewrite" in desk.generate().stderr
    desk.do("pick", 1)
    assert "shorter" not in desk.text
    assert desk.text.endswith(";;;@direct later\n")


@pytest.mark.parametrize(
    ("flags", "text", "finish"),
    [
        (["--sentences", 1], " door, Mr. Hale.", "stop"),
        (["--sentences", 2], " door, Mr. Hale. “Go!” she said.", "stop"),
        (["--paragraphs", 2], " door, Mr. Hale. “Go!” she said.\n\nHe went.", "stop"),
        (["--sentences", 9], " door, Mr. Hale. “Go!” she said.\n\nHe went.\n\nAnd", "length"),
    ],
)
def test_lengths_in_a_writers_units(desk, flags, text, finish):
    desk.text = "Mara opened the\n"
    desk.script(
        texts=[list(" door, Mr. Hale. “Go!” she said.\n\nHe went.\n\nAnd th")], finish="length"
    )
    (candidate,) = desk.json("generate", *desk.scripted, "-g", 1, *flags)["candidates"]
    assert (candidate["text"], candidate["finish"]) == (text, finish)


def test_a_plus_lengthens_one_candidate_where_it_stands(desk):
    desk.text = "Mara opened the\n"
    desk.script()
    desk.generate()
    before = desk.text
    desk.text = before.replace("~~~v~~~ 2", "+~~~v~~~ 2")
    desk.generate("--seed", 9)
    assert desk.events("stream")[-1]["prompt"] == "Mara opened the seed 2."
    assert desk.text == before.replace("seed 2.", "seed 2. seed 9.")
    assert "Dropped" not in desk.do("pick", 1).stderr
    desk.do("undo")
    desk.do("pick", 2)
    row = json.loads(desk.do("export", "--format", "sft").stdout)
    assert row == {"prompt": "Mara opened the", "completion": " seed 2. seed 9."}


def test_a_replacement_can_be_lengthened_too(desk):
    desk.generate()
    desk.text = desk.text.replace("~~~v~~~ 3", "+~~~v~~~ 3")
    desk.generate()
    desk.do("pick", 3)
    assert desk.text == SCENE.replace(";;;{He was wet.;;;}", "Rain blew in. It was Tom.")


@pytest.mark.parametrize("first", [";;;{Он ушёл домой.;;;}", "Он;;;{;;;} ушёл домой."])
def test_a_block_stays_with_its_span_when_another_is_marked(desk, first):
    desk.text = "Он ушёл домой. ;;;{Она осталась одна.;;;}\n"
    desk.script(texts=["Шёл дождь.", "Стемнело."])
    desk.generate()
    desk.text = desk.text.replace("Он ушёл домой.", first)
    desk.do("pick", 1)
    assert desk.text == f"{first} Шёл дождь.\n"


def test_a_block_whose_span_is_gone_replaces_no_other(desk):
    desk.text = "Он ушёл домой. ;;;{Она осталась одна.;;;}\n"
    desk.generate()
    desk.text = desk.text.replace("Он ушёл домой. ;;;{", ";;;{Он ушёл домой.;;;} ").replace(
        "одна.;;;}", "одна."
    )
    assert "no longer between" in desk.refuses("pick", "story.txt", 1)


def test_a_word_typed_in_a_spans_label_is_printed(desk):
    desk.generate("--no-history")
    desk.text = desk.text.replace('2 [for "He was wet."', '2 [for "He was wet through."')
    assert "through" in desk.do("pick", 1, "--no-history").stderr


def test_a_round_with_fewer_candidates_says_why(desk):
    assert "left out" not in desk.generate().stderr
    desk.script(texts=["It was Ann.", "He was wet."])
    assert "Some candidates are left out" in desk.generate().stderr


@pytest.mark.parametrize("wrap", ["off", 20])
def test_a_direction_further_up_waits_in_wrapped_text_too(desk, wrap):
    desk.text = "Mara ran down the\nlong hill.\n;;;@direct a dog barks\n\nShe slept.\n\nAt dawn\n"
    desk.generate("--wrap", wrap)
    desk.do("pick", 1, "--wrap", wrap)
    assert "dog" not in desk.events("stream")[-1]["prompt"]
    assert ";;;@direct a dog barks" in desk.text
