"""Failures that a user can act on. Each carries its exit code and prints without a traceback."""

import re
from collections.abc import Iterable

from reaiterator.diagnostics import Diagnostic, Fix, Severity

_FEW, _ALIKE = 8, 0.4


class Error(Exception):
    """The base of every failure that reaiterator reports."""

    exit_code = 1


class EngineError(Error):
    """The engine or the server failed."""


class OutOfMemoryError(EngineError):
    """The engine has no room for this many candidates at once. Fewer may fit."""


class StorageError(Error):
    """The disk failed, or refused."""


class InputError(Error):
    """A bad command line, setting, model name or manuscript."""

    exit_code = 2


class ManuscriptError(InputError):
    """A mistake on one line of the manuscript."""

    def __init__(
        self, line: int, problem: str, code: str = "mistake", fix: Fix | None = None
    ) -> None:
        super().__init__(line, problem)
        self.line = line
        self.problem = problem
        self.diagnostic = Diagnostic(line, code, problem, fix, Severity.ERROR)

    def __str__(self) -> str:
        return str(self.diagnostic)


class RefusalError(InputError):
    """An action that makes no sense at that place or time. Nothing was changed."""


class DeclinedError(RefusalError):
    """The writer was asked whether to go on, and did not say yes."""


class OverBudgetError(Error):
    """The prompt has more tokens than its budget allows."""

    exit_code = 3
    can_trim = False


class BelowMinimumError(Error):
    """The work was done, and its result is worse than a flag such as `--strict` allows."""

    exit_code = 4


def closest(word: str, valid: Iterable[str]) -> str:
    """The valid spelling that is most like `word`. Empty if there is none."""
    import difflib

    return "".join(difflib.get_close_matches(word[:80], list(valid), n=1, cutoff=0))


def nearest(word: str, valid: Iterable[str]) -> str:
    """A sentence that names the valid spelling closest to `word`, or all if none is close."""
    from difflib import SequenceMatcher

    valid = list(valid)
    match = closest(word, valid)
    if 0 < len(valid) <= _FEW and SequenceMatcher(None, word[:80], match).ratio() < _ALIKE:
        return f"You have: {', '.join(valid)}."
    return f"Did you mean {match}?" if match else "None is defined."


def without_secrets(text: str) -> str:
    """Blanks the parts of a URL where a password or a key can stand."""
    text = re.sub(r"://\S*@", "://…@", text)
    return re.sub(r"(://[^\s?#]*[?#])\S+", r"\1…", text)
