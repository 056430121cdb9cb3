"""Reads a table of cases: CSV or TSV as a spreadsheet saves it, or JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from reaiterator.errors import InputError
from reaiterator.manuscript.variables import Values, key_of

MOST_CASES = 100_000
_SEPARATORS = ",;\t|"
_ROWS_SEARCHED = 30
"""For the header."""

Row = tuple[int, list[str]]
"""The line on which it starts, and its cells."""


@dataclass(frozen=True)
class _Header:
    separator: str
    line: int
    keys: Sequence[str]
    fit: tuple[int, int, bool, int]
    """More is better: names wanted, columns that later rows bear out, no overflow, earliness."""


def read_table(text: str, name: str, wanted: Collection[str]) -> list[Values]:
    """The header is the row that has most of the `wanted` names. Every case has all its keys."""
    is_json = name.lower().endswith((".jsonl", ".ndjson", ".json"))
    try:
        rows = _read_json_lines(text, wanted) if is_json else _read_rows(text, name, wanted)
        cases = list(islice(rows, MOST_CASES + 1))
    except InputError as error:
        raise InputError(f"{name}, {error}") from error
    if not cases:
        raise InputError(f"{name} has no cases. It needs a header, and a row for each.")
    if len(cases) > MOST_CASES:
        raise InputError(f"{name} has over {MOST_CASES:,} cases. Split it.")
    return cases


def _read_rows(text: str, name: str, wanted: Collection[str]) -> Iterator[Values]:
    separators = f"\t{_SEPARATORS}" if name.lower().endswith(".tsv") else _SEPARATORS
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's own.
        separators, text = hint[1], text[hint.end() - 1 :]
    headers = (each for mark in separators for each in _list_headers(text, mark, wanted))
    header = max(headers, key=lambda header: header.fit, default=None)
    if not header:
        list(_split(text, separators[0]))  # Raises, unless it is empty.
        return
    for key in wanted:
        if header.keys.count(key) > 1:
            raise InputError(f"line {header.line}: two columns are named {key}. Rename one.")
    needed = max((at + 1 for at, key in enumerate(header.keys) if key in wanted), default=0)
    for line, cells in _split(text, header.separator):
        if line <= header.line or (len(cells) > 1 and _keys_of(cells) == header.keys):
            continue
        if any(cells[len(header.keys) :]):
            raise InputError(
                f"line {line}: there are more cells than the header's {len(header.keys)}. "
                f"A text with {header.separator!r} in it goes between double quotes."
            )
        if len(cells) < needed:
            raise InputError(f"line {line}: there is no cell for {header.keys[needed - 1]}.")
        padded = cells + [""] * len(header.keys)
        yield {key: cell for key, cell in zip(header.keys, padded, strict=False) if key}


def _list_headers(text: str, separator: str, wanted: Collection[str]) -> Iterator[_Header]:
    rows: list[Row] = []
    with suppress(InputError):  # It may only be the wrong separator.
        for row in islice(_split(text, separator), _ROWS_SEARCHED):
            rows.append(row)
    for at, (line, cells) in enumerate(rows):
        keys = _keys_of(cells)
        below = [len(_keys_of(row)) for _, row in rows[at + 1 :]]
        named = len(set(keys) & set(wanted))
        columns = min(sum(map(bool, keys)), max(below, default=0))
        fits = max(below, default=0) <= len(keys)
        yield _Header(separator, line, keys, (named, columns if fits or named else 0, fits, -line))


def _keys_of(cells: Sequence[str]) -> list[str]:
    keys = [key_of(cell) for cell in cells]
    while keys and not keys[-1]:
        keys.pop()
    return keys


def _split(text: str, separator: str) -> Iterator[Row]:
    """Without empty rows, and without the space around a cell."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = "a cell is over 128 KB, or its quotes are not closed."
        else:
            problem = 'a cell that starts with " must end with one, and have "" for any inside.'
        raise InputError(f"line {line}: {problem}") from error


def _read_json_lines(text: str, wanted: Collection[str]) -> Iterator[Values]:
    in_use: set[str] | None = None
    for number, line in enumerate(io.StringIO(text), 1):
        if not line.strip():
            continue
        try:
            members = json.loads(line)
            case = {key_of(key): _as_text(value) for key, value in members.items()}
        except (ValueError, AttributeError, RecursionError):
            raise InputError(f"line {number}: this is not one JSON object on one line.") from None
        if len(case) < len(members):
            raise InputError(f"line {number}: two keys differ only in case or spacing.")
        in_use = case.keys() & wanted if in_use is None else in_use
        if odd := sorted(in_use ^ (case.keys() & wanted)):
            raise InputError(f"line {number}: {odd[0]} is in some cases and not in others.")
        yield case


def _as_text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text.encode()  # Half a surrogate pair is not text.
    return "" if value is None else text
