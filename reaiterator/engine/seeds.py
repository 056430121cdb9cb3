"""Seeds count up, through a round's candidates and on through later rounds."""

from random import SystemRandom

from reaiterator.settings.schema import MAX_SEED, Settings


class Seeds:
    def __init__(self) -> None:
        self._unless_set = SystemRandom().randrange(1, MAX_SEED // 2)
        self._used = 0

    def peek(self, settings: Settings) -> tuple[int, ...]:
        """Those of the next round. Asking does not use them up, so work ahead gets the same."""
        first = (self._unless_set if settings.seed is None else settings.seed) + self._used
        return tuple((first + index) % (MAX_SEED + 1) for index in range(settings.candidates))

    def use(self, count: int) -> None:
        self._used += count
