"""A buffer's history: the one under its name, with the past of any text that comes to have it."""

import logging
import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from reaiterator.book.config import Book
from reaiterator.buffers.base import Buffer
from reaiterator.document import Document
from reaiterator.editing.spelling import decode_state
from reaiterator.errors import Error, InputError
from reaiterator.history.database import HistoryError
from reaiterator.history.grafting import Cutting, graft, take_cutting
from reaiterator.history.likeness import is_grown_or_cut
from reaiterator.history.recorder import Recorder
from reaiterator.history.returning import find_return, is_replaced
from reaiterator.history.shelf import Origin, Shelf, history_path, manuscript_of
from reaiterator.history.store import History
from reaiterator.system.files import changed_at

_log = logging.getLogger(__name__)


class Past(Recorder):
    """A writer grafts that past on disk. A reader does so in memory, and gets the same numbers."""

    def __init__(
        self,
        buffer: Buffer,
        is_kept: bool,
        find_book: Callable[[], Book | None],
        notify: Callable[[str], None],
        mention: Callable[[str], None],
    ) -> None:
        self._buffer = buffer
        self._is_kept = is_kept and buffer.is_stored
        self._find_book = find_book
        self._mention = mention
        self.known_shelf: Shelf | None = None
        """Spares a command that goes through a whole book from reading it for each chapter."""
        super().__init__(self._place(), notify)

    def exists(self) -> bool:
        """Whether there is a history under the buffer's name. It opens nothing."""
        return self._buffer.is_stored and history_path(self._buffer.path).exists()

    def claim(self) -> None:
        """For the holder of the buffer's lock."""
        self.follow()
        self.start_writing()

    def follow(self) -> None:
        """Called whenever the buffer has been read."""
        self.refresh(self._place())

    def decode(self, data: bytes) -> Document:
        return decode_state(self._buffer, data)

    def shelf(self) -> Shelf:
        return self.known_shelf or Shelf(self._list_folders)

    def stored(self) -> History:
        """For commands that are about the history, and so cannot go on without it."""
        history = self.stored_if_any()
        if not history:
            self._buffer.read_undecoded()
            raise InputError(f"{self._buffer.name} has no history yet.")
        return history

    def stored_if_any(self) -> History | None:
        self._is_kept = True
        self.require(history_path(self._buffer.path))
        if self._writing:
            data = self._read_buffer()
            if not self.exists() and not self._find_origin(None, data):
                return None
            self._trace(data)
        return self.history if self.history.path or self.history.head else None

    def has_stranger(self) -> bool:
        """Whether an unrecorded text has taken the place of the head's."""
        data, head = self._read_buffer(), self.history.head
        return bool(data.strip() and head and is_replaced(self.history.content(head), data))

    def copy_to(self, manuscript: Path) -> None:
        """Gives that name this text's past, if it has one. There need be no such file."""
        cutting = self.recall(lambda own: take_cutting(own, head) if (head := own.head) else None)
        if cutting:
            with closing(Recorder(history_path(manuscript), self._notify)) as other:
                other.record(lambda history: graft(history, cutting))

    def _place(self) -> Path | None:
        return history_path(self._buffer.path) if self._is_kept else None

    def _list_folders(self) -> list[Path]:
        book = None
        with suppress(Error):
            book = self._find_book()
        return [self._buffer.path.parent, *(book.folders_with_histories() if book else ())]

    def _read_buffer(self) -> bytes:
        try:
            return self._buffer.read_undecoded()
        except InputError:
            return b""

    def _is_behind_history(self) -> bool:
        """As a file is while its editor holds picks that are not yet saved."""
        path = self._buffer.path
        with suppress(OSError):
            return changed_at(path) < history_path(path).stat().st_mtime_ns
        return False

    def _open(self) -> History:
        own = super()._open()
        if self._writing or not self._is_kept or (self.exists() and not own.path):
            return own
        with suppress(HistoryError):  # Whatever then reads the damaged part reports it.
            data = self._read_buffer()
            origin = self._find_origin(own, data)
            cutting = _cut(origin) if origin else None
            if cutting or (not self._is_behind_history() and find_return(own, data)):
                copy = own.copy_into_memory()
                with copy.transaction():
                    if cutting:
                        graft(copy, cutting)
                    if known := find_return(copy, data):
                        copy.move_head(known.id)
                if own.path:
                    own.close()
                return copy
        return own

    def _trace(self, data: bytes) -> None:
        self.start_writing()
        origin = self.recall(lambda own: self._find_origin(own, data)) if self.durable else None
        if not origin or not (cutting := _cut(origin)):
            return
        if self.record(lambda own: graft(own, cutting)) and origin.path != self._place():
            other = os.path.relpath(manuscript_of(origin.path), self._buffer.path.parent)
            self._mention(f"{self._buffer.name} looks like {other}, so it got that history too.")

    def _find_origin(self, own: History | None, data: bytes) -> Origin | None:
        """None after an ordinary edit, for which the other histories are hardly read."""
        head = own.head if own else None
        if not data.strip() or (own and head and own.holds(head, data)):
            return None
        if not own or not head or not is_grown_or_cut(own.content(head), data):
            return self.shelf().find_origin(data, history_path(self._buffer.path))
        if own.blob_of(data):
            return None
        return self.shelf().find_head(data)  # It may have been worked on under another name.


def _cut(origin: Origin) -> Cutting | None:
    try:
        with closing(History(origin.path, check=True, create=False)) as source:
            is_there = source.state(origin.state.id) == origin.state
            return take_cutting(source, origin.state) if is_there else None
    except HistoryError as error:
        _log.debug("nothing was copied from %s", origin.path, exc_info=error)
        return None
