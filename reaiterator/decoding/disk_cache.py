"""Keeps read prompts on disk, so that the next launch need not read them again.

A file holds the engine's own state, then the tokens, then their count and a CRC-32 of the rest. It
is only a cache: whatever cannot be read or written is passed over.
"""

import hashlib
import os
import struct
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import BinaryIO

import numpy as np

from reaiterator.contract.stepper import Ids
from reaiterator.decoding.slots import shared_length

_FOOTER = struct.Struct("<II")
WORTH_KEEPING = 48
"""Fewer tokens than this are read about as fast as they are loaded."""
WORTH_WRITING_AGAIN = 256
"""A file is written whole, so one that lacks fewer tokens than this is left as it is."""


class DiskCache:
    def __init__(self, folder: Path, key: str, limit: int) -> None:
        self._folder = folder
        self._prefix = hashlib.sha256(f"2 {key}".encode()).hexdigest()[:24]
        self._limit = limit
        self._writer: Thread | None = None
        self._written: Ids = np.zeros(0, dtype=np.intp)

    def best(self, tokens: Ids) -> tuple[int, Path | None, int]:
        """The most tokens that any file shares with `tokens`, that file, and its own length."""
        matches = ((shared_length(held, tokens), path, len(held)) for path, held in self._entries())
        return max(matches, key=lambda match: (match[0], -match[2]), default=(0, None, 0))

    def wait_if_useful(self, tokens: Ids, cached: int) -> None:
        """For the file that is being finished, if that has more of `tokens` than is `cached`."""
        if shared_length(self._written, tokens) >= cached + WORTH_KEEPING:
            self.wait()

    def verify(self, path: Path) -> tuple[Ids, int] | None:
        """Its tokens, and the size of the state before them. A damaged file is removed."""
        with suppress(OSError, struct.error, ValueError), path.open("rb") as file:
            tokens, size, checksum = _read_footer(file)
            if _checksum(file, size + 4 * len(tokens)) == checksum:
                os.utime(path)
                return tokens, size
        with suppress(OSError):
            path.unlink()
        return None

    def save(self, tokens: Ids, write_state: Callable[[Path], None]) -> None:
        """Once the engine has written its state, the rest is done in the background."""
        self.wait()
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, name = tempfile.mkstemp(dir=self._folder)
            os.close(descriptor)
            try:
                write_state(Path(name))
            except BaseException:
                Path(name).unlink(missing_ok=True)
                raise
            self._written = tokens
            self._writer = Thread(target=self._finish, args=(Path(name), tokens))
            self._writer.start()

    def wait(self) -> None:
        if self._writer:
            self._writer.join()

    def _finish(self, partial: Path, tokens: Ids) -> None:
        packed = tokens.astype("<i4").tobytes()
        path = self._folder / f"{self._prefix}-{hashlib.sha256(packed).hexdigest()[:24]}.kv"
        with suppress(OSError):
            try:
                with partial.open("r+b") as file:
                    size = file.seek(0, os.SEEK_END) + file.write(packed)
                    if size >= self._limit:
                        return
                    file.write(_FOOTER.pack(len(tokens), _checksum(file, size)))
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            for other, held in self._entries():
                lacking = len(held) - shared_length(held, tokens)
                if other != path and lacking < min(WORTH_WRITING_AGAIN, len(held) // 2):
                    other.unlink()
            self._evict()

    def _evict(self) -> None:
        """Removes the least recently used files, of any model, beyond the limit."""
        files = sorted((path.stat().st_mtime_ns, path) for path in self._folder.iterdir())
        total = 0
        for _, path in reversed(files):
            total += path.stat().st_size
            if total > self._limit:
                path.unlink()

    def _entries(self) -> list[tuple[Path, Ids]]:
        entries = []
        with suppress(OSError):
            for path in self._folder.glob(f"{self._prefix}-*.kv"):
                with suppress(OSError, struct.error, ValueError), path.open("rb") as file:
                    entries.append((path, _read_footer(file)[0]))
        return entries


def _read_footer(file: BinaryIO) -> tuple[Ids, int, int]:
    """The tokens, the size of the state, and the checksum."""
    end = file.seek(-_FOOTER.size, os.SEEK_END)
    count, checksum = _FOOTER.unpack(file.read())
    size = file.seek(end - 4 * count)
    return np.frombuffer(file.read(4 * count), "<i4").astype(np.intp), size, checksum


def _checksum(file: BinaryIO, size: int) -> int:
    """Of its first `size` bytes, a piece at a time."""
    file.seek(0)
    checksum = 0
    while piece := file.read(min(1 << 20, size - file.tell())):
        checksum = zlib.crc32(piece, checksum)
    return checksum
