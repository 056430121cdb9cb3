"""A real terminal: tmux, on a server of its own."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.desk import until

MENU = "q quit"
BLOCK = "~~~^~~~"


class Terminal:
    def __init__(self, folder, command, columns=80, rows=24, env=None):
        self._home = tempfile.mkdtemp()
        self._tmux = ["tmux", "-u", "-S", f"{self._home}/socket", "-f", os.devnull]
        line = f'{shlex.join(map(str, command))}; echo "exit $?"; stty -a >{self._home}/stty; cat'
        size = ["-x", str(columns), "-y", str(rows)]
        subprocess.run(
            [
                *self._tmux,
                "new-session",
                "-d",
                *size,
                "-c",
                folder,
                "bash",
                "-c",
                f"trap : INT; {line}",
            ],
            env=os.environ | {"HOME": self._home, "LANG": "C.UTF-8"} | (env or {}),
            check=True,
        )

    def _run(self, *arguments):
        return subprocess.run([*self._tmux, *arguments], capture_output=True, text=True).stdout

    def screen(self, *options):
        return self._run("capture-pane", "-p", *options)

    def is_full_screen(self):
        """Whether an editor has the terminal."""
        return self._run("display-message", "-p", "#{alternate_on}").strip() == "1"

    def press(self, *keys):
        self._run("send-keys", *keys)

    def type(self, text):
        self._run("send-keys", "-l", "--", text)

    def see(self, text):
        return until(lambda: text in (shown := self.screen()) and shown, self.screen)

    def is_sane(self):
        """Whether the program left echo and line editing on."""
        report = Path(self._home, "stty")
        modes = until(lambda: report.exists() and report.read_text()).split()
        return "echo" in modes and "icanon" in modes

    def close(self):
        self._run("kill-server")
        shutil.rmtree(self._home, ignore_errors=True)


def to_menu(screen, showing="~~~v~~~ 1"):
    """Closes vim once it shows `showing`."""
    until(
        lambda: screen.is_full_screen() and showing in screen.screen("-J"),
        screen.screen,
    )
    screen.type("ZZ")
    return screen.see(MENU)
