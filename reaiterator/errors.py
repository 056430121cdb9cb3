"""Failures that a user can act on. Each carries its exit code and prints without a traceback."""

import re
from collections.abc import Iterable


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

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line = line
        self.problem = problem

    def __str__(self) -> str:
        return f"line {self.line}: {self.problem}"


class OverBudgetError(Error):
    """The prompt has more tokens than its budget allows."""

    exit_code = 3
    can_trim = False


class BelowMinimumError(Error):
    """Fewer cases passed than `--min-pass` asks for."""

    exit_code = 4


def nearest(word: str, valid: Iterable[str]) -> str:
    """A sentence that names the valid spelling closest to `word`."""
    import difflib

    matches = difflib.get_close_matches(word[:80], list(valid), n=1, cutoff=0)
    return f"Did you mean {matches[0]}?" if matches else "None is defined."


def without_secrets(text: str) -> str:
    """Blanks the parts of a URL where a password or a key can stand."""
    text = re.sub(r"://\S*@", "://…@", text)
    return re.sub(r"(://[^\s?#]*[?#])\S+", r"\1…", text)
