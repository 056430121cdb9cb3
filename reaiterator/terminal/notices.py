"""Things that the writer should know, which must not be lost behind the editor's screen."""

from collections.abc import Iterator
from contextlib import contextmanager

from reaiterator.terminal import screen

NOTHING_WRITTEN = "The model wrote nothing. Start the next sentence for it, or set ignore_eos=on."


class Notices:
    def __init__(self) -> None:
        self._recent: list[str] = []
        self._held: list[str] | None = None

    def __call__(self, message: str) -> None:
        if self._held is None:
            self._recent.append(message)
            screen.say(message, "yellow")
        else:
            self._held.append(message)

    def take(self) -> list[str]:
        """Those since the last call, for the menu to repeat."""
        recent, self._recent = self._recent, []
        return recent

    @contextmanager
    def held(self) -> Iterator[None]:
        held: list[str] = []
        self._held = held
        try:
            yield
        finally:
            self._held = None
            for message in held:
                self(message)
