"""Finds a prompt's table of cases, and fills a case's values into its settings."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from reaiterator.book.gather import Gatherer
from reaiterator.document import decode
from reaiterator.errors import InputError
from reaiterator.manuscript.parts import Part, PartKind
from reaiterator.manuscript.tables import endings
from reaiterator.manuscript.variables import PLACEHOLDER, Values, fill_each, fill_text, keys_in
from reaiterator.settings.layers import Given
from reaiterator.settings.resolve import GivenCases, names_a_file
from reaiterator.system.files import within

if TYPE_CHECKING:
    from reaiterator.manuscript.tables.table import Table


def _in_a_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


_LISTS = ("choice", "stop", "ban")
_SPELLINGS: dict[str, Callable[[str], str]] = {
    "regex": lambda value: re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", value),
    "json_schema": _in_a_string,
    "grammar": _in_a_string,
}


def find_table(
    gatherer: Gatherer, parts: Sequence[Part], given: GivenCases, wanted: Collection[str]
) -> "Table | None":
    """The one that is `given`, or else the one that `parts` name. `wanted` find its header."""
    if isinstance(given, Path):
        return read_table(gatherer.read(given), str(given), wanted, gatherer.settings.encoding)
    if given is not None:
        listed = json.dumps([dict(each) for each in given], default=str)
        return read_table(listed.encode(), "cases", wanted)
    lines = [part for part in parts if part.kind is PartKind.CASES]
    if not lines:
        return None
    part = lines[-1]
    try:
        if len(lines) > 1:
            raise InputError("there can be only one ;;;@cases. Hide the other with ;;;#")
        folder = Path(part.file or gatherer.name_of(gatherer.path)).parent
        path = within(gatherer.root, folder / part.argument.strip("\"'"))
        data = gatherer.read(path)
        return read_table(data, gatherer.name_of(path), wanted, gatherer.settings.encoding)
    except InputError as error:
        raise part.mistake(str(error)) from error


def read_table(data: bytes, name: str, wanted: Collection[str], encoding: str = "") -> "Table":
    from reaiterator.manuscript.tables import delimited, objects, workbook  # Prose needs none.

    ending = Path(name).suffix.lower()
    if ending in endings.UNREAD_WORKBOOKS:
        raise InputError(f"{name} is a kind of workbook that is not read. Save it as .xlsx or CSV.")
    if ending in endings.UNREAD_OTHERS:
        raise InputError(f"{name} is not a kind of table that is read. Save it as JSON or CSV.")
    is_workbook = ending in endings.WORKBOOKS
    text = "" if is_workbook else decode(data, name, encoding).text
    if pasted := re.fullmatch(r"```\w*(\n.*\n)```\s*", text, re.DOTALL):  # From a chat.
        text = pasted[1]
    try:
        if is_workbook:
            table = workbook.read_workbook(data, wanted)
        elif ending in endings.OBJECTS or re.match(r'\s*(\[\s*)?\{\s*"|\[\]$', text):
            table = objects.read_objects(text, wanted)
        else:
            table = delimited.read_delimited(text, wanted, prefers_tabs=ending == ".tsv")
    except InputError as error:
        raise InputError(f"{name}, {error}") from error
    notices = list(table.notices)
    for key in sorted(key for key in wanted if key in table.columns):
        empty = [number for number, row in enumerate(table.rows, 1) if not row[key]]
        notice = f"the column {table.columns[key]} is empty"
        hint = " If it has formulas, save it from a spreadsheet." if is_workbook else ""
        if len(empty) == len(table.rows):
            notices.append(f"{notice}.{hint}")
        elif empty and is_workbook:  # The sheet may show something there.
            cases = f"case {empty[0]}" + f" and {len(empty) - 1:,} more" * (len(empty) > 1)
            notices.append(f"{notice} in {cases}.{hint} A merged cell fills only its first row.")
    return replace(table, notices=[f"{name}, {each}" for each in notices])


def keys_of_setting(each: Given) -> set[str]:
    """Of every `{{name}}` in it, if it is one that a case fills."""
    is_filled = each.name in (*_LISTS, *_SPELLINGS) and not names_a_file(each)
    return keys_in(each.value) if is_filled else set()


def fill_setting(each: Given, values: Values) -> Iterator[Given]:
    """In a list setting, a value that is a list gives an item for each of its own."""
    if not any(key in values for key in keys_of_setting(each)):
        yield each
    elif each.name in _SPELLINGS:
        yield replace(each, value=fill_text(each.value, values, _SPELLINGS[each.name]))
    else:
        frame = PLACEHOLDER.sub("", each.value)
        texts = fill_each(each.value, values)
        yield from (replace(each, value=text) for text in texts if text != frame)
