"""The kernels, once they are loaded."""

import ctypes
import mmap
import sys
from contextlib import suppress

_HUGE_PAGE = 2 << 20


class Kernels:
    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        self._lent: mmap.mmap | None = None

    def count(self, what: str) -> int:
        """`products_offered`, `products_taken` or `attentions_taken`."""
        return ctypes.c_int64.in_dll(self._library, what).value

    def lend(self, size: int) -> None:
        """Memory for one model's weights as tiles. Only what gets used is taken from the system."""
        if sys.platform == "linux":  # They are loaded nowhere else.
            self._lent = mmap.mmap(-1, size + _HUGE_PAGE, flags=mmap.MAP_PRIVATE)
            with suppress(OSError):  # Not every Linux has them.
                self._lent.madvise(mmap.MADV_HUGEPAGE)
            address = ctypes.addressof(ctypes.c_char.from_buffer(self._lent))
            address += -address % _HUGE_PAGE
            self._library.lend_for_tiles(ctypes.c_void_p(address), ctypes.c_size_t(size))
