"""Who wrote what, stopping for the day, and a history that follows its file."""

import pytest

START = "The tide came in over the flats.\n\nMara opened the\n"
TEXTS = [" heavy door and looked out at the grey water.", " window."]


@pytest.fixture(autouse=True)
def one_round(desk):
    desk.text = START
    desk.script(texts=TEXTS)
    desk.generate("-g", 2)


def models_words(desk):
    found = desk.json("blame")
    assert "".join(span["text"] for span in found["spans"]) == desk.do("export").stdout
    assert {span["author"] for span in found["spans"]} <= {"writer", "script"}
    return " ".join(s["text"].strip() for s in found["spans"] if s["author"] == "script")


def test_blame_follows_edits_and_moved_paragraphs(desk):
    desk.do("pick", 1)
    assert models_words(desk) == TEXTS[0].strip()
    assert desk.json("blame")["model_share"] == 9 / 19
    first, second = desk.text.strip().split("\n\n")
    desk.text = f";;;# moved\n{second.replace('grey', 'green')}\n\n{first}\n"
    assert models_words(desk) == "heavy door and looked out at the water."
    assert "when the history began" in desk.do("blame").stdout


def test_a_dialogue_tag_that_a_model_used_too_stays_the_writers(desk):
    desk.script(texts=[' door. "Come in," she said. "It is cold out there on the flats."'])
    desk.generate("-g", 1)
    desk.do("pick", 1)
    said = models_words(desk)
    desk.text += '\n"Utterly," she said. "Where is it?"\n'
    assert models_words(desk) == said


def test_words_that_the_writer_put_in_a_candidate_are_theirs(desk):
    desk.text = desk.text.replace("heavy", "little red")
    desk.do("pick", 1)
    assert models_words(desk) == "door and looked out at the grey water."


def test_blame_follows_a_revised_span_and_an_undo(desk):
    desk.do("pick", 1)
    desk.text = desk.text.replace("tide", ";;;{tide;;;}")
    desk.script(texts=["sea", "fog"])
    desk.generate("-g", 2)
    desk.do("pick", 1)
    assert models_words(desk) == f"sea{TEXTS[0]}"
    desk.do("undo")
    assert models_words(desk) == TEXTS[0].strip()


def test_clean_leaves_the_block_in_the_history(desk):
    with_block = desk.text
    desk.do("clean")
    assert desk.text == START
    desk.do("undo")
    assert desk.text == with_block


def test_a_copy_and_a_renamed_manuscript_have_the_history_and_do_not_take_it(desk):
    desk.do("pick", 1)
    (desk.folder / "copy.txt").write_text(desk.text)
    assert "heavy door" in desk.run("log", "copy.txt").stdout
    (desk.folder / "copy.txt").unlink()
    text = desk.text
    desk.file.unlink()
    (desk.folder / "other.txt").write_text("Something else entirely, about a dog.\n")
    (desk.folder / "new.txt").write_text(f"{text}One more line.\n")
    assert "no history" in desk.run("log", "other.txt", code=2).stderr
    assert "heavy door" in desk.run("log", "new.txt").stdout
    desk.run("generate", "new.txt", *desk.scripted)
    assert "heavy door" in desk.do("log").stdout
    assert "heavy door" in desk.run("log", "new.txt").stdout


def test_log_shows_the_last_rounds(desk):
    for text in (" Second.", " Third."):
        desk.do("pick", 1)
        desk.script(texts=[text])
        desk.generate("-g", 2)
    shown = desk.do("log", "-n", 2).stdout
    assert ("heavy" in shown, "Second" in shown, "Third" in shown) == (False, True, True)
