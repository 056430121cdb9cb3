"""Runs a real round in Vim under tmux, and draws the screen into docs/round.svg."""

import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.text import Text

COLUMNS, ROWS = 80, 34
PICTURE = Path(__file__).parents[1] / "docs/round.svg"
COMMAND = [Path(sys.executable).with_name("reaiterator"), "story.txt", "-t", "32", "--seed", "1"]
# Rich's own template fetches a font from the web.
SVG = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: {char_height}px monospace; }}
.{unique_id}-title {{ font: bold 18px sans-serif; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def capture(folder: str) -> str:
    def tmux(*arguments: object) -> str:
        command = ["tmux", "-u", "-S", f"{folder}/socket", "-f", os.devnull, *map(str, arguments)]
        env = os.environ | {"XDG_CONFIG_HOME": folder, "VISUAL": "vim --clean -n"}
        return subprocess.check_output(command, env=env, text=True)

    def showing(text: str) -> str:
        for _ in range(120):
            if text in tmux("capture-pane", "-p"):
                return tmux("capture-pane", "-p", "-e")
            time.sleep(0.5)
        sys.exit(f"The screen never showed {text}:\n{tmux('capture-pane', '-p')}")

    tmux("new-session", "-d", "-x", COLUMNS, "-y", ROWS, "-c", folder, *COMMAND)
    try:
        showing("clockmaker")
        tmux("send-keys", "ZZ")
        showing("~~~v~~~ 1")
        time.sleep(0.5)
        return showing("~~~^~~~")
    finally:
        tmux("kill-server")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        screen = Text.from_ansi(capture(folder).rstrip("\n"))
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(screen, soft_wrap=True)
    console.save_svg(str(PICTURE), title="reaiterator story.txt", code_format=SVG)
    print(screen.plain)


if __name__ == "__main__":
    main()
