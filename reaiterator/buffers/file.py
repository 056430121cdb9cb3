"""A manuscript on disk."""

import os
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path

from reaiterator.buffers.base import Buffer, ChangedError
from reaiterator.document import Document
from reaiterator.errors import InputError, StorageError
from reaiterator.system import files
from reaiterator.system.lock import FOLDER, Lock, side_file

QUIET_SECONDS = 0.25
"""A file that has not changed for this long is taken to be saved in full."""


class FileBuffer(Buffer):
    def __init__(self, path: Path, notify: Callable[[str], None], encoding: str = "") -> None:
        self.name = str(path)
        self.encoding = encoding
        self._named = path.absolute()
        self._act = Path(f"{self._named}.act")
        self._notify = notify
        self._lock: Lock | None = None
        self._claimed: Path | None = None

    @property
    def path(self) -> Path:
        """Looked up each time, since an editor may replace a symbolic link with a file."""
        return Path(os.path.realpath(self._named))

    def version(self) -> Hashable:
        try:
            status = self._named.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino

    def read(self) -> Document:
        return self.decode(self.read_undecoded())

    def read_undecoded(self) -> bytes:
        data = files.read_bytes(self._named, name=self.name)
        if self._claimed:
            self.claim()
        return data

    def write(self, seen: Document | None, new: Document) -> None:
        path, data = self.path, new.data

        def last_check() -> None:
            now = path.read_bytes() if path.exists() else None
            if now != (seen.data if seen else None) or self.path != path:
                raise ChangedError(f"{self.name} changed just now, and was left alone. Try again.")

        if len(data) > files.MAX_BYTES:
            raise InputError(f"{self.name} would grow past {files.MAX_BYTES >> 20} MB. Split it.")
        files.check_writable(path)
        linked = path.exists() and path.stat().st_nlink > 1
        # We no longer know who could read a file that comes back from the history.
        revived = seen is None and side_file(path, ".sqlite3").exists()
        files.replace(path, data, private=revived, last_check=last_check)
        if seen and seen.text and new.text and seen.codec != new.codec:
            self._notify(
                f"{self.name} is now {new.codec.upper()}, since {seen.codec.upper()} cannot spell "
                "that text. Leave out --encoding from now on."
            )
        if linked:
            self._notify(
                f"{self.name} had another hard link, which keeps the old text: a safe write makes "
                "a new file. A symbolic link would follow it."
            )

    def claim(self) -> None:
        path = self.path
        if self._claimed == path:
            return
        files.check_writable(path)
        lock = None
        try:
            lock = Lock(path)
        except OSError as error:
            self._notify(f"Going on without a lock: cannot use {FOLDER} ({error.strerror}).")
        self.release()
        self._lock, self._claimed = lock, path
        files.sweep_partials(path)
        files.sweep_partials(self._act)

    def touch(self) -> None:
        with suppress(OSError):
            now = time.time_ns()
            os.utime(self.path, ns=(now, now))

    def release(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = self._claimed = None

    def wait_until_quiet(self, meanwhile: Callable[[], None]) -> None:
        """Gives an editor that saves in several writes five seconds, and a missing file one."""
        for waits in range(20):
            before = self.version()
            for _ in range(10):
                meanwhile()
                time.sleep(QUIET_SECONDS / 10)
            if before == self.version() and (before or waits >= 3):
                return

    def keep_prompt(self, prompt: str, *, private: bool) -> None:
        try:
            files.replace(self._act, prompt.encode(), like=self.path, private=private)
        except StorageError as error:
            self._notify(str(error))
