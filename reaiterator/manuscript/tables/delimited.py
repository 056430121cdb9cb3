"""CSV and TSV. Python's reader cannot say which cells were quoted, and those keep their spaces."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from reaiterator.errors import InputError
from reaiterator.manuscript.tables.formulas import without_guards
from reaiterator.manuscript.tables.grid import LINES_SEARCHED, Header, Line, find_header, read_grid
from reaiterator.manuscript.tables.table import Table, take_rows

_SEPARATORS = ",;\t|"
_MOST_COLUMNS = 20_000


def read_delimited(text: str, wanted: Collection[str], *, prefers_tabs: bool = False) -> Table:
    separators = f"\t{_SEPARATORS}" if prefers_tabs else _SEPARATORS
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's own.
        separators, text = hint[1], text[hint.end() - 1 :]
    headers = {mark: found for mark in separators if (found := _try(text, mark, wanted))}
    if not headers:
        list(_split(text, separators[0]))  # Raises, unless it is empty.
        return Table({}, take_rows({}, ()))
    separator = max(headers, key=lambda mark: (headers[mark].merit, -headers[mark].line))
    advice = (
        f"A text with {separator!r} in it goes between double quotes, and a column needs a name."
    )
    return without_guards(read_grid(_split(text, separator), headers[separator], wanted, advice))


def _try(text: str, separator: str, wanted: Collection[str]) -> Header | None:
    top: list[Line] = []
    with suppress(InputError):  # It may only be the wrong separator.
        for line in islice(_split(text, separator), LINES_SEARCHED):
            top.append(line)
    return find_header(top, wanted)


def _split(text: str, separator: str) -> Iterator[Line]:
    """Without empty lines, and without the space around a cell that is not quoted."""
    mark = re.escape(separator)
    space = rf"[^\S\n{mark}]*+"
    # TSV is often written with no quoting at all, so there a cell may start with a quotation.
    start = r'(?:(?!")|(?="[^"\t\n]*+"))' if separator == "\t" else '(?!")'
    pattern = re.compile(
        rf'{space}(?:"((?:[^"]++|"")*+)"{space}|{start}([^{mark}\n]*+))({mark}|\n|\Z)'
    )
    position, line = 0, 1
    while position < len(text):
        first, end = position, separator
        cells: list[str] = []
        while end == separator:
            if not (cell := pattern.match(text, position)):
                problem = 'a cell that starts with " must end with one, and have "" for any inside.'
                raise InputError(f"line {line}: {problem}")
            if len(cells) == _MOST_COLUMNS:
                raise InputError(f"line {line}: there are over {_MOST_COLUMNS:,} cells.")
            quoted, bare, end = cell.groups()
            cells.append(bare.strip() if quoted is None else quoted.replace('""', '"'))
            position = cell.end()
        if any(map(str.strip, cells)):
            yield line, cells
        line += text.count("\n", first, position)
