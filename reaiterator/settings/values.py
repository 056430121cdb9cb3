"""Validators for settings. Each reads text or a TOML value, or raises ValueError."""

import json
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

Number = TypeVar("Number", int, float)

_TRUTH = {"true": True, "on": True, "yes": True, "1": True}
_TRUTH |= {"false": False, "off": False, "no": False, "0": False}


@dataclass(frozen=True)
class ValueType:
    description: str
    read: Callable[[object], Any]
    metavar: str = "TEXT"
    words: tuple[str, ...] = ()
    repeats: bool = False
    """Giving it again adds to it."""


def whole(low: int, high: int) -> ValueType:
    def read(value: object) -> int:
        return _within(int(str(value)), low, high)

    return ValueType(f"a whole number from {low:,} to {high:,}", read, "N")


def number(low: float, high: float) -> ValueType:
    def read(value: object) -> float:
        return _within(float(str(value)), low, high)

    return ValueType(f"a number from {low:,} to {high:,}", read, "X")


def one_of(*words: str) -> ValueType:
    def read(value: object) -> str:
        return words[words.index(str(value).lower())]

    return ValueType(f"{', '.join(words[:-1])} or {words[-1]}", read, "|".join(words), words)


def text(description: str = "text", metavar: str = "TEXT", pattern: str = ".*") -> ValueType:
    def read(value: object) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value, re.DOTALL):
            raise ValueError
        value.encode()  # Undecodable bytes in an argument arrive as lone surrogates.
        return value

    return ValueType(description, read, metavar)


def _read_schema(value: object) -> object:
    """A program or a config file may give it as a mapping."""
    return text().read(json.dumps(value, default=str) if isinstance(value, dict) else value)


SCHEMA = ValueType("a path, or the schema itself", _read_schema, "SCHEMA")


def several(kind: ValueType) -> ValueType:
    return ValueType(f"{kind.description}; repeatable", kind.read, kind.metavar, repeats=True)


def _within(value: Number, low: float, high: float) -> Number:
    if not low <= value <= high:
        raise ValueError
    return value


def _truth(value: object) -> bool:
    if str(value).lower() not in _TRUTH:
        raise ValueError
    return _TRUTH[str(value).lower()]


def _span(value: object) -> tuple[int, int]:
    low, _, high = str(value).partition("-")
    return _within(int(low), 1, int(high or low)), int(high or low)


def _shares(value: object) -> tuple[float, ...]:
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    return tuple(_within(float(str(item)), 0, 10_000) for item in items)


def _bias(value: object) -> tuple[str, float]:
    token, _, amount = str(value).rpartition(":")
    if not token or not math.isfinite(float(amount)):
        raise ValueError
    return token, _within(float(amount), -100, 100)


def _width(value: object) -> int | str:
    word = str(value).lower()
    if word in ("auto", "off", "false"):
        return word.replace("false", "off")
    return _within(int(word), 20, 1000)


def _encoding(value: object) -> str:
    try:
        "".encode(NAME.read(value) or "utf-8")
    except LookupError:
        raise ValueError from None
    return str(value)


ENCODING = ValueType("a name such as windows-1252 or shift_jis", _encoding, "NAME")
WIDTH = ValueType("off, auto or a width from 20 to 1,000", _width, "off|auto|N", ("off", "auto"))
SWITCH = ValueType("on or off", _truth, "", ("on", "off"))
SPAN = ValueType("a count or a range such as 3-50", _span, "LOW-HIGH")
SHARES = ValueType("numbers with commas, such as 10,24", _shares, "A,B")
BIAS = ValueType("TOKEN:AMOUNT, the amount from -100 to 100", _bias, "TOKEN:AMOUNT")
PATH = text("a path", "PATH", r"[^\0]*")
NAME = text("a name", "NAME", r"[^\0]*")
PHRASE = text("text of up to 200 characters", "TEXT", ".{1,200}")
FRAME = text("text with {names} in it", "TEXT", ".{1,4000}")
ASSIGNMENT = text("KEY=VALUE", "KEY=VALUE", r"[\w.]+=.*")


def read_options(assignments: Iterable[str]) -> dict[str, Any]:
    """A value is read as JSON where it is JSON, and as text otherwise."""
    options = {}
    for assignment in assignments:
        key, _, value = assignment.partition("=")
        try:
            options[key] = json.loads(value.lower() if value in ("True", "False") else value)
        except (ValueError, RecursionError):
            options[key] = value
    return options
