"""Single key presses."""

import os
import select
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reaiterator.terminal.screen import draw, say

_NAMES = {b"[A": "up", b"[B": "down", b"[C": "right", b"[D": "left"}


def interactive() -> bool:
    return os.isatty(0) and sys.stderr.isatty()


@contextmanager
def terminal_restored() -> Iterator[None]:
    saved = termios.tcgetattr(0) if interactive() else None
    try:
        yield
    finally:
        if saved:
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, saved)


@contextmanager
def single_keys() -> Iterator[None]:
    """Keys arrive at once and are not echoed. Those typed ahead are kept."""
    with terminal_restored():
        if interactive():
            mode = termios.tcgetattr(0)
            mode[3] &= ~(termios.ICANON | termios.ECHO)
            mode[6][termios.VMIN], mode[6][termios.VTIME] = 1, 0
            termios.tcsetattr(0, termios.TCSANOW, mode)
        yield


def read_key(timeout: float | None = None) -> str:
    """A character, "enter", "escape", an arrow's direction, "eof", or "" when time runs out."""
    key = _byte(timeout)
    if key is None:
        return ""
    if key == b"\x1b":
        sequence = _byte(0.03) or b""
        while sequence[:1] in (b"[", b"O") and (len(sequence) < 2 or sequence[-1] < 0x40):
            sequence += _byte(0.03) or b"~"
        return _NAMES.get(sequence.replace(b"O", b"["), "") if sequence else "escape"
    names = {b"": "eof", b"\x04": "eof", b"\n": "enter", b"\r": "enter", b"\x7f": "backspace"}
    return names.get(key) or key.decode("ascii", "ignore")


def ask(question: str, keys: str) -> str:
    """One of `keys`, or "" for any other."""
    draw(question + " ")
    with single_keys():
        key = read_key()
    answer = key if len(key) == 1 and key in keys else ""
    say(answer)
    return answer


def _byte(timeout: float | None) -> bytes | None:
    try:
        return os.read(0, 1) if select.select([0], [], [], timeout)[0] else None
    except OSError:
        return b""
