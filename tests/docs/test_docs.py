"""The manual's examples run as they are written, and what is generated from the code is current."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from reaiterator import Candidate, InputError, Round, Writer
from support.desk import ROOT, SMALL

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def section(page, heading):
    return (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def blocks(text):
    return re.findall(r"^```\w*\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


@pytest.fixture
def recipe(desk, small_gguf):
    def follow(heading, *names, more=""):
        *files, command = blocks(section("recipes.md", heading))
        for name, text in zip(names, files, strict=True):
            (desk.folder / name).write_text(text.replace("On the ninth", f"{more}On the ninth"))
        return desk.run(*shlex.split(command)[1:]).stdout

    desk.config.write_text(
        f'model = "{SMALL}"\nmax_len = 256\nn_tokens = 64\nseed = 1\nact = true\n'
    )
    return follow


@pytest.mark.parametrize("pages", [0, 99])
def test_the_novel_recipe(desk, recipe, pages):
    more = "The wind rose, and the sea with it.\n\n" * pages
    recipe("A novel with a story bible", "bible.txt", "novel.txt", more=more)
    sent = (desk.folder / "novel.txt.act").read_text()
    assert sent.startswith("The Light at Skerry, a novel\n\nMara keeps the lighthouse")
    assert sent.endswith("climbed the stairs and")
    assert "Tobias" not in sent
    assert ("So far" in sent) == bool(pages)
    assert "~~~v~~~ 4" in (desk.folder / "novel.txt").read_text()


def test_the_book_recipe(desk, recipe):
    (desk.folder / "chapters").mkdir()
    recipe("A book in Markdown", "reaiterator.toml", "bible.md", "chapters/1.md", "chapters/2.md")
    sent = desk.run("show", ".").stdout
    assert sent.startswith("The Light at Skerry, a novel\n\n# The storm")
    assert "ran low.\n\n# The ferry\n\n[Tobias is the ferryman." in sent
    assert sent.endswith("\n\nOn the ninth night, Mara saw Tobias")
    assert "===v=== 4" in (desk.folder / "chapters/2.md").read_text()


def test_the_chat_recipe(desk, recipe):
    answers = recipe("Iterating on a chat prompt", "chat.txt")
    assert re.findall("^--- (.)", answers, re.MULTILINE) == ["1", "2", "3"]
    assert "<|im_end|>" not in answers
    assert (desk.folder / "chat.txt.act").read_text().endswith("<|im_start|>assistant\nThe")


def test_the_character_sheet_recipe(recipe):
    round_ = json.loads(recipe("A character sheet", "sheet.json", "character.txt"))
    sheets = [json.loads(candidate["text"]) for candidate in round_["candidates"]]
    assert [list(sheet) for sheet in sheets] == [["name", "age", "trade"]] * 4
    assert all(12 <= sheet["age"] <= 99 for sheet in sheets)


def test_the_example_plugin_installs_and_the_example_program_runs_on_it(desk, tmp_path):
    project, module = blocks(section("python.md", "Writing a backend"))
    source, installed = tmp_path / "cutup", tmp_path / "installed"
    source.mkdir()
    (source / "pyproject.toml").write_text(project)
    (source / "cutup.py").write_text(module)
    pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", installed, source], check=True, capture_output=True)
    env = {"PYTHONPATH": str(installed)}
    assert "cutup (installed)" in desk.run("backends", env=env).stdout

    desk.config.write_text('backend = "cutup"\ntrim = "none"')
    (program,) = blocks(section("python.md", "Running rounds"))
    words = desk.run("-c", program, program=[sys.executable], env=env).stdout.split()
    assert len(words) == 3 + 24
    assert set(words) == {"Mara", "opened", "the"}
    assert desk.text.split() == words


def test_the_example_of_sampling(desk, small_gguf):
    (program,) = blocks(section("python.md", "Sampling"))
    printed = desk.run("-c", program, program=[sys.executable]).stdout
    twice, count = printed.rsplit("\n", 2)[:2]
    text = twice[: len(twice) // 2]
    assert (twice, count) == (f"{text}\n{text}", " 2")
    assert text.strip()


def test_the_examples_of_testing_prompts(desk, small_gguf):
    prompt, table, command, *_ = blocks((ROOT / "docs/prompts.md").read_text())
    (desk.folder / "reviews.csv").write_text(table)
    (desk.folder / "prompt.txt").write_text(prompt)
    (desk.folder / "other.txt").write_text(re.sub("In one.*", "My verdict is", prompt))
    printed = desk.run(*shlex.split(command)[1:], "-m", SMALL).stdout
    assert len(re.findall(r"\.txt: \d of 4 passed", printed)) == 2
    (program,) = blocks(section("python.md", "Testing prompts"))
    (desk.folder / "prompt.txt").write_text("The capital of {{land}} is\n")
    assert float(desk.run("-c", program, program=[sys.executable]).stdout) >= 0.5


def test_the_example_of_langchain(desk, small_gguf):
    (program,) = blocks(section("python.md", "LangChain"))
    desk.config.write_text("seed = 1\n")
    assert desk.run("-c", program, program=[sys.executable]).stdout.strip()


def test_the_python_api(desk):
    with Writer(desk.file, backend="scripted", model=desk.model, seed=1, top_k=3) as writer:
        with pytest.warns(UserWarning, match="top_k"):
            round_ = writer.generate(write=False)
        with pytest.raises(InputError, match="no candidates"):
            writer.pick(1)
    assert isinstance(round_, Round)
    assert isinstance(round_.candidates[1], Candidate)
    assert round_.as_json()["candidates"][1]["text"] == " seed 2."
    assert desk.text == "Mara opened the\n"
    with pytest.raises(InputError, match="Did you mean temperature"):
        Writer(desk.file, temprature=1)


def test_the_example_config_file_is_valid(desk):
    desk.config.write_text(blocks(section("commands.md", "Settings"))[0])
    assert desk.do("show", "--profile", "big").stdout == "Mara opened the"


def test_the_settings_reference_is_current(desk):
    generated = desk.run(ROOT / "scripts/settings-reference.py", program=[sys.executable]).stdout
    assert (ROOT / "docs/settings.md").read_text() == generated, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(
            "^#+ (.*)", (page.parent / (path or page.name)).read_text(errors="replace"), re.M
        )
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]
