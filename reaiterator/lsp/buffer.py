"""A document in the editor. We hold a copy, and change the real one only by asking."""

import codecs
import os
import time
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from threading import Condition

from lsprotocol import types
from pygls.uris import to_fs_path

from reaiterator.buffers.base import Buffer, ChangedError
from reaiterator.buffers.file import FileBuffer
from reaiterator.document import Document
from reaiterator.errors import InputError, StorageError
from reaiterator.lsp.client import Client
from reaiterator.lsp.positions import LONE_RETURN, Lines, find_changes
from reaiterator.system.files import MAX_BYTES
from reaiterator.text.changes import Edit

_BOM = "\ufeff"
_PAUSE_SECONDS = 0.3
"""Of typing, after which an edit is tried again."""
_LONGEST_PAUSE_SECONDS = 3
_SECONDS_TO_FIND_A_PAUSE = 30
_SECONDS_TO_ECHO = 3
_SECONDS_TO_AGREE = 120
"""An editor may ask the writer first."""


class EditorBuffer(Buffer):
    is_live = True

    def __init__(
        self,
        item: types.TextDocumentItem,
        client: Client,
        encoding: str,
        list_open: Callable[[], Sequence["EditorBuffer"]],
    ) -> None:
        self._list_open = list_open
        self.encoding = encoding
        path = to_fs_path(item.uri) if item.uri.startswith("file:") else None
        self.uri, self.is_stored = item.uri, bool(path)
        self._file = FileBuffer(Path(path or "-"), client.warn)
        """Only for its place and its lock."""
        self.name = _short_name(Path(path)) if path else item.uri
        self.lines = Lines(item.text, client.encoding)
        self.revision = item.version
        self.saves = 0
        self._client = client
        self._is_open = True
        self._is_doubtful = _has_stray_return(item.text)
        self._changed = Condition()
        self._awaited: Callable[[str], bool] | None = None
        self._pause = _PAUSE_SECONDS

    @property
    def path(self) -> Path:
        return self._file.path

    def version(self) -> Hashable:
        """Counts saves, since the history should not get a state for each word typed."""
        return self.saves

    def read(self) -> Document:
        return self.document_of(self.lines.text)

    def read_other(self, path: Path) -> bytes:
        """What the writer has just hidden in another document must not be sent from its file."""
        opened = (each for each in self._list_open() if each.is_stored and each.path == path)
        other = next(opened, None)
        return other.read().data if other else super().read_other(path)

    def document_of(self, text: str) -> Document:
        """Where files are in a legacy encoding, a mark tells the history that this is not."""
        if len(text) > MAX_BYTES:
            raise InputError(f"{self.name} is over the limit of {MAX_BYTES >> 20} MB.")
        mark = codecs.BOM_UTF8 if self.encoding else b""
        return self.decode(mark + text.removeprefix(_BOM).encode(errors="surrogatepass"))

    def write(self, seen: Document | None, new: Document) -> None:
        """A long text can take longer to plan for than the writer takes between words.

        So each time that typing gets in first, the next try waits for a longer pause.
        """
        try:
            self._ask_for_edit(seen, new)
        except ChangedError:
            self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
            raise
        self._pause = _PAUSE_SECONDS

    def _ask_for_edit(self, seen: Document | None, new: Document) -> None:
        self._check_editable()
        changed = ChangedError(f"The editor did not take the change to {self.name}.")
        with self._changed:
            if self.read() != seen:
                raise changed
            lines, revision = self.lines, self.revision
            text = _BOM if lines.text.startswith(_BOM) else ""
            text += new.data[len(new.mark) :].decode(new.codec)
            changes = find_changes(lines.text, text)
            self._awaited = _test_for(lines.text, text, changes)
        edits = [types.TextEdit(lines.range(each.start, each.end), each.text) for each in changes]
        if self._client.is_neovim and changes[-1].start == len(lines.text) > 0:
            # It takes a text past the last line for whole lines, and ends the last one itself.
            edits[-1].new_text = edits[-1].new_text.removesuffix("\n").removesuffix("\r")
        try:
            answer = self._client.edit(self.uri, revision, edits)
            answer.add_done_callback(lambda _: self._wake())
            if not self._wait(lambda: answer.done() or not self._awaited, _SECONDS_TO_AGREE):
                raise StorageError("The editor did not answer.")
            # Neovim says yes to an edit that it dropped, so only the text can be believed.
            self._wait(lambda: not self._awaited or self.revision != revision, _SECONDS_TO_ECHO)
            if not self._wait(lambda: not self._awaited, _PAUSE_SECONDS):
                raise changed
        finally:
            self._awaited = None

    def claim(self) -> None:
        self._check_editable()
        if self.is_stored:
            self._file.claim()

    def release(self) -> None:
        self._file.release()

    def wait_until_quiet(self, meanwhile: Callable[[], None]) -> None:
        deadline = time.monotonic() + _SECONDS_TO_FIND_A_PAUSE
        with self._changed:
            while self._changed.wait(self._pause) and time.monotonic() < deadline:
                pass

    def change(self, params: types.DidChangeTextDocumentParams) -> None:
        with self._changed:
            for change in params.content_changes:
                old, start, end = self.lines.text, 0, len(self.lines.text)
                if isinstance(change, types.TextDocumentContentChangePartial):
                    start, end = map(self.lines.offset, (change.range.start, change.range.end))
                else:
                    self._is_doubtful = False
                self.lines = Lines(old[:start] + change.text + old[end:], self._client.encoding)
                self._is_doubtful |= _has_stray_return(self.lines.text)
                if self._awaited and self._awaited(self.lines.text):
                    self._awaited = None
            self.revision = params.text_document.version
            self._changed.notify_all()

    def close(self) -> None:
        self._is_open = False
        self._wake()

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _wait(self, condition: Callable[[], bool], seconds: float) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: condition() or not self._is_open, seconds)
            if condition():
                return True
        self._check_editable()
        return False

    def _check_editable(self) -> None:
        if not self._is_open:
            raise StorageError(f"{self.name} was closed.")
        if self._is_doubtful:
            raise InputError(
                f"{self.name} has a carriage return (^M) inside a line. Editors disagree on "
                "whether that ends the line, so an edit could go astray. Delete it, and reopen."
            )


def _short_name(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _has_stray_return(text: str) -> bool:
    return "\r" in text and "\n" in text and bool(LONE_RETURN.search(text))


def _test_for(old: str, new: str, changes: Sequence[Edit]) -> Callable[[str], bool]:
    """Whether a text has had the changes. The editor may report them mixed with more typing."""
    largest = max(changes, key=lambda each: max(len(each.text), each.end - each.start))
    sign = max(largest.text, old[largest.start : largest.end], key=len).strip()
    before, after = old.count(sign), new.count(sign)
    return lambda text: text == new or (bool(sign) and before != after == text.count(sign))
