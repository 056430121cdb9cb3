"""Records the saves in those files of a book that the sitting has not claimed."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from reaiterator.buffers.file import FileBuffer
from reaiterator.buffers.saves import Saves
from reaiterator.editing.workspace import Workspace
from reaiterator.errors import Error

_SECONDS_TO_LOOK = 0.1
_SECONDS_TO_LIST = 2
"""A new chapter is noticed within this time."""


@dataclass
class _File:
    buffer: FileBuffer
    saves: Saves
    data: bytes | None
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
            self._add_new_files()
        for path, file in self._files.items():
            if file.saves.happened():
                self._record(path, file)

    def record_last_saves(self) -> None:
        for path, file in self._files.items():
            if file.saves.is_pending():
                self._record(path, file)

    def hand_over(self, workspace: Workspace) -> None:
        """To one that has just been claimed, which records the saves from now on."""
        self._claimed.add(workspace.buffer.path)
        if file := self._files.pop(workspace.buffer.path, None):
            with suppress(Error):
                _record_replaced(workspace, file.data)

    def _add_new_files(self) -> None:
        self._next_list = time.monotonic() + _SECONDS_TO_LIST
        book = None
        with suppress(Error):  # The next round names the mistake.
            book = self._first.book()
        for path in (*book.bible, *book.chapters) if book else ():
            if path not in self._files and path not in self._claimed:
                buffer = FileBuffer(path, self._first.ui.warn)
                self._files[path] = _File(
                    buffer, Saves(buffer, _SECONDS_TO_LOOK / 2), _read(buffer)
                )

    def _record(self, path: Path, file: _File) -> None:
        """If another reaiterator has the file, or wrote this text, that one records it."""
        before, now = file.data, _read(file.buffer)
        if now is None or now == before:
            return
        file.data = now
        with suppress(Error), closing(self._open_workspace(path)) as workspace:
            if not workspace.past.is_at(now):
                workspace.claim()
                _record_replaced(workspace, before)
                workspace.past.record_state(workspace.buffer.decode(now))


def _read(buffer: FileBuffer) -> bytes | None:
    with suppress(Error):
        return buffer.read_undecoded()
    return None


def _record_replaced(workspace: Workspace, data: bytes | None) -> None:
    if data and not workspace.past.recall(lambda history: history.blob_of(data)):
        workspace.past.record_state(workspace.buffer.decode(data))
