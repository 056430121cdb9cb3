"""Which copies of a writer's text we leave on disk."""

import shutil

import pytest

from support.desk import SMALL, until


@pytest.mark.parametrize(
    ("arguments", "config", "is_written"),
    [
        ("story.txt", "", False),
        ("story.md", "", False),
        ("story.ptxt", "", True),
        ("-p story.txt", "", True),
        ("story.txt", "act = true", True),
        ("-p story.ptxt", "act = false", False),
        ("-p story.ptxt --no-history", "", False),
        ("story.txt --no-history --act", "", True),
    ],
)
def test_act_is_written_where_the_originals_users_look(desk, arguments, config, is_written):
    for name in ("story.md", "story.ptxt"):
        (desk.folder / name).write_text(desk.text)
    desk.config.write_text(config)
    desk.run("generate", *arguments.split(), *desk.scripted)
    written = [path.read_text() for path in desk.folder.glob("*.act")]
    assert written == ["Mara opened the"] * is_written


def test_a_pipe_and_history_off_keep_no_prompt_cache(desk, small_gguf, host):
    desk.text = "The keeper climbed the stairs, and the sea rose. " * 12
    shutil.rmtree(host.cache / "prompts", ignore_errors=True)
    arguments = ("-m", SMALL, "-t", 2, "-g", 1, "--cache-size", 4096)
    with desk.file.open() as stdin:
        desk.run("generate", "-", *arguments, stdin=stdin)
    desk.do("generate", "--no-history", "--no-write", *arguments)
    assert not list(host.cache.glob("prompts/*"))
    desk.do("generate", *arguments)
    assert list(host.cache.glob("prompts/*"))


def test_cases_with_history_off_are_never_on_disk(desk, tmp_path):
    (desk.folder / "cases.csv").write_text("name\nMara\n")
    desk.text = ";;;@cases cases.csv\nThe secret of {{name}}\n"
    desk.script(hold=True)
    (temporary := tmp_path / "temporary").mkdir()
    arguments = ("eval", "story.txt", "--no-history", *desk.scripted)
    with desk.start(*arguments, env={"TMPDIR": str(temporary)}) as process:
        until(lambda: desk.events("stream"))
        process.kill()
    assert not list(temporary.iterdir())


def test_clearing_the_cache_takes_all_of_it(desk, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    root = tmp_path / "cache/reaiterator"
    names = ["prompts/a.kv", "prompt-12", ".prompt-9.tmp", "kernels/k.so", "engines/off/e.whl"]
    for name in (*names, "models/m.gguf", "models/.partial"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")

    def left():
        return {path.name for path in root.rglob("*") if path.is_file()}

    assert "engines: 1 file" in desk.run("cache").stdout
    desk.run("cache", "--clear", "--no-models")
    assert left() == {"m.gguf", ".partial"}
    desk.run("cache", "--clear")
    assert not left()
