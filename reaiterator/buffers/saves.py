"""Notices saves by looking at the buffer, which works however an editor writes it."""

import time

from reaiterator.buffers.base import Buffer


class Saves:
    def __init__(self, buffer: Buffer, quiet_seconds: float) -> None:
        self._buffer = buffer
        self._quiet_seconds = quiet_seconds
        self._reported = self._latest = buffer.version()
        self._since = 0.0

    def is_pending(self) -> bool:
        """Whether there is a change that `happened` has yet to report."""
        return self._buffer.version() != self._reported

    def happened(self) -> bool:
        """True once for each save, when the text is there and has stopped changing."""
        version = self._buffer.version()
        if version != self._latest:
            self._latest, self._since = version, time.monotonic()
        if version is None or version == self._reported:
            return False
        if time.monotonic() < self._since + self._quiet_seconds:
            return False
        self._reported = version
        return True
