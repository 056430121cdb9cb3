"""A folder with a manuscript in it, and the real command."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import psutil
import pytest

from reaiterator.system.files import rename
from reaiterator.system.signals import SIGNALS
from reaiterator.terminal.cli import main
from support import forking

WINDOWS = sys.platform == "win32"
COMMAND = str(Path(sys.executable).with_name("reaiterator.exe" if WINDOWS else "reaiterator"))
SMALL = "HuggingFaceTB/SmolLM2-135M"
INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROOT = Path(__file__).parents[2]
USERS_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
"""Read before the tests move it."""


def until(condition, what=lambda: "", seconds=90):
    """The limit only keeps a failure from hanging. No test here is about speed."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting:\n{what()}"
        time.sleep(pause)
        pause = min(0.1, 1.3 * pause)  # A look at tmux takes a process.
    return result


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Process(subprocess.Popen):
    def __exit__(self, failure, *rest):
        if failure:
            self.kill()  # Or a failed test would wait for it forever.
        return super().__exit__(failure, *rest)


_RELATIVE_PATH = re.compile(r"(?<![^\s\"])\w+(?:\\{1,2}\w+)+\.(?:md|txt|toml)")


def _with_slashes(path):
    return re.sub(r"\\+", "/", path[0])


def call_main(arguments, folder):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    with (
        chdir(folder),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as end,
    ):
        main([str(argument) for argument in arguments])
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return end.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode()


class Desk:
    def __init__(self, folder):
        self.folder = folder / "desk"
        self.folder.mkdir()
        self.file = self.folder / "story.txt"
        self.history = self.folder / ".reaiterator/story.txt.sqlite3"
        self.config = Path(os.environ["XDG_CONFIG_HOME"], "reaiterator/config.toml")
        self.config.parent.mkdir(parents=True, exist_ok=True)
        self.model = folder / "script.json"
        self.scripted = ["-b", "scripted", "-m", str(self.model), "--seed", "1"]
        self.script()
        self.text = "Mara opened the\n"

    @property
    def text(self):
        return self.file.read_text()

    @text.setter
    def text(self, text):
        self.file.write_text(text, newline="")

    def script(self, **script):
        self.model.with_suffix(".new").write_text(json.dumps(script))
        rename(self.model.with_suffix(".new"), self.model)

    def events(self, kind):
        log = self.model.with_suffix(".log")
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def start(self, *arguments, env=None, program=(COMMAND,), stdin=subprocess.DEVNULL):
        is_ours = program == (COMMAND,) or program[:2] == (sys.executable, "-c")
        if is_ours and forking.may_fork(env or {}):
            script, *words = program[2:] or [forking.MAIN]
            env = os.environ | (env or {})
            return forking.PipedFork(script, [*words, *arguments], self.folder, env, stdin)
        return Process(
            [*program, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def run(self, *arguments, code=0, **how):
        """In this process, which is quicker, unless it needs an `env` or `program` of its own."""
        if how or "--debug" in arguments:
            with self.start(*arguments, **how) as process:
                out, err = process.communicate(timeout=300)
            status = process.returncode
        else:
            status, out, err = call_main(arguments, self.folder)
        if WINDOWS:
            out, err = (_RELATIVE_PATH.sub(_with_slashes, each) for each in (out, err))
            err = err.replace("\r\n", "\n")
        assert status == code, err
        assert "Traceback" not in err, err
        assert "--debug shows where" not in err
        return subprocess.CompletedProcess(arguments, code, out, err)

    def do(self, command, *arguments, **how):
        return self.run(command, "story.txt", *arguments, **how)

    def generate(self, *arguments, **how):
        return self.do("generate", *self.scripted, *arguments, **how)

    def json(self, command, *arguments, **how):
        return json.loads(self.do(command, "--json", *arguments, **how).stdout)

    def refuses(self, *arguments, code=2, **how):
        """One clear message, the right exit code, and the manuscript untouched."""
        before = self.file.read_bytes()
        message = self.run(*arguments, code=code, **how).stderr
        assert self.file.read_bytes() == before
        assert message.count("reaiterator: ") == 1
        return message

    def held_round(self, *arguments):
        """A `generate` whose candidates have arrived but not finished."""
        self.script(hold=True)
        streams = len(self.events("stream"))
        process = self.start("generate", "story.txt", *self.scripted, *arguments)
        until(lambda: len(self.events("stream")) > streams)
        return process

    def release(self, process, code=0):
        self.script()
        _, err = process.communicate(timeout=60)
        assert process.returncode == code, err
        return err
