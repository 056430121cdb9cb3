"""Where a manuscript's text lives. A file is one kind of buffer, an editor's document another."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from pathlib import Path

from reaiterator.document import Document, decode
from reaiterator.errors import StorageError
from reaiterator.system.files import read_bytes


class ChangedError(StorageError):
    """Somebody else changed the buffer after we read it."""


class Buffer(ABC):
    name: str
    """What messages call it."""
    encoding = ""
    """That of its states in the history which have no byte-order mark, if it is not UTF-8."""
    is_stored = True
    """False for a text with no place of its own, which has no history and is in no book."""
    is_live = False
    """True where the writer is expected to go on typing during a round."""

    @property
    @abstractmethod
    def path(self) -> Path:
        """Where its includes are looked for, and its history is kept. Nothing need be there."""

    @abstractmethod
    def version(self) -> Hashable:
        """Changes with every edit, and is cheap to ask for. None while there is no text."""

    @abstractmethod
    def read(self) -> Document: ...

    @abstractmethod
    def write(self, seen: Document | None, new: Document) -> None:
        """Raises ChangedError unless it still holds `seen`, or with None is still missing."""

    def decode(self, data: bytes) -> Document:
        """Reads a state that the history has of it."""
        return decode(data, self.name, self.encoding)

    def read_undecoded(self) -> bytes:
        """What the history would keep of it, even if that is no longer text."""
        return self.read().data

    def read_other(self, path: Path) -> bytes:
        """An include or another chapter, as the writer sees it."""
        return read_bytes(path)

    def claim(self) -> None:  # noqa: B027
        """Makes us its one writer, until `release`."""

    def touch(self) -> None:  # noqa: B027
        """Makes it the one that was changed last."""

    def release(self) -> None:  # noqa: B027
        pass

    def wait_until_quiet(self, meanwhile: Callable[[], None]) -> None:  # noqa: B027
        """Returns once no edit is half made."""

    def keep_prompt(self, prompt: str, *, private: bool) -> None:  # noqa: B027
        """Is told what is being sent. If `private`, some of that came from other files."""
