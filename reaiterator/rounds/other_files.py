"""Records the saves in those files of a book that the sitting has not claimed."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from reaiterator.buffers.file import FileBuffer
from reaiterator.buffers.saves import Saves
from reaiterator.editing.workspace import SECONDS_TO_SAVE, Workspace
from reaiterator.errors import Error
from reaiterator.history.database import HistoryError
from reaiterator.history.shelf import history_path
from reaiterator.history.store import History

_SECONDS_TO_LOOK = 0.1
_SECONDS_TO_LIST = 2
"""A new chapter is noticed within this time."""


@dataclass
class _File:
    buffer: FileBuffer
    saves: Saves
    data: bytes
    """As it was last seen. A save replaces that, and no history may have it yet."""


class OtherFiles:
    """It holds a file's lock only while it records, so another reaiterator can work there."""

    def __init__(self, first: Workspace, open_workspace: Callable[[Path], Workspace]) -> None:
        self._first = first
        self._open_workspace = open_workspace
        self._files: dict[Path, _File] = {}
        self._claimed = {first.buffer.path}
        self._next_look = self._next_list = 0.0
        self._add_new_files()

    def record_saves(self) -> None:
        """Cheap enough to call at every token."""
        now = time.monotonic()
        if now < self._next_look:
            return
        self._next_look = now + _SECONDS_TO_LOOK
        if now > self._next_list:
            self._record_gone_and_new()
        for path, file in self._files.items():
            if file.saves.happened():
                self._record_save(path, file)

    def record_last_saves(self) -> None:
        self._record_gone_and_new()
        for path, file in self._files.items():
            if file.saves.is_pending():
                self._record_save(path, file)

    def hand_over(self, workspace: Workspace) -> None:
        """To one that has just been claimed, which records the saves from now on."""
        path = workspace.buffer.path
        self._claimed.add(path)
        file = self._files.pop(path, None)
        if file and file.data and not _is_recorded(path, file.data):
            with suppress(Error):
                workspace.past.record_state(workspace.buffer.decode(file.data))

    def _add_new_files(self) -> list[Path]:
        self._next_list = time.monotonic() + _SECONDS_TO_LIST
        book = None
        with suppress(Error):  # The next round names the mistake.
            book = self._first.book()
        listed = (*book.bible, *book.chapters) if book else ()
        new = [path for path in listed if path not in self._files and path not in self._claimed]
        for path in new:
            buffer = FileBuffer(path, self._first.ui.warn)
            self._files[path] = _File(buffer, Saves(buffer, SECONDS_TO_SAVE), _read(buffer))
        return new

    def _record_gone_and_new(self) -> None:
        """In that order, so that a renamed file gets the past of its old name."""
        for path, file in self._files.items():
            if file.data and not path.exists() and path.parent.is_dir():
                self._record(path, file.data)
                file.data = b""
        for path in self._add_new_files():
            self._record(path, self._files[path].data)

    def _record_save(self, path: Path, file: _File) -> None:
        now = _read(file.buffer)
        if now == file.data:
            return
        for original, other in self._files.items():
            if now and other.data == now:  # First, or it would be taken for the copy.
                self._record(original, now)
        self._record(path, file.data, now)
        file.data = now

    def _record(self, path: Path, *texts: bytes) -> None:
        """Those that its history lacks. If another reaiterator has the file, that one does this."""
        missing = [data for data in texts if data and not _is_recorded(path, data)]
        if not missing:
            return
        with suppress(Error), closing(self._open_workspace(path)) as workspace:
            workspace.claim()
            for data in dict.fromkeys(filter(None, [*missing, texts[-1]])):
                workspace.past.record_state(workspace.buffer.decode(data))


def _read(buffer: FileBuffer) -> bytes:
    with suppress(Error):
        return buffer.read_undecoded()
    return b""


def _is_recorded(path: Path, data: bytes) -> bool:
    """Under that name, on disk. A `Workspace` would also count a past that it could copy."""
    stored = history_path(path)
    with suppress(HistoryError):
        if stored.exists():
            with closing(History(stored, create=False)) as history:
                return bool(history.blob_of(data))
    return False
