"""An Excel workbook. A cell reads as its sheet shows it."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import islice
from typing import Any
from zipfile import ZipFile

from reaiterator.errors import InputError
from reaiterator.manuscript.tables.grid import LINES_SEARCHED, Line, find_header, read_grid
from reaiterator.manuscript.tables.table import Table, take_rows

_MOST_UNPACKED_BYTES = 256 << 20
_MOST_LINES = 1 << 20
_MOST_CELLS = 20_000_000
_DECORATION = re.compile(r'"[^"]*"|\[[^]]*\]|[\\_*].|[-+$€£¥() ]')
"""Of a number's format: words, colours, padding, signs and currencies."""
_FIXED = re.compile(r"[#,]*(0+)(?:\.(0+))?(%?)")


def read_workbook(data: bytes, wanted: Collection[str]) -> Table:
    """From the first sheet with the most `wanted` names."""
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise InputError(
            "a workbook takes openpyxl. Save it as CSV UTF-8, or run: "
            "pip install 'reaiterator[sheets]'"
        ) from None
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            if sum(each.file_size for each in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise InputError(f"it unpacks to over {_MOST_UNPACKED_BYTES >> 20} MB. Split it.")
        with warnings.catch_warnings(action="ignore"):  # About styles and features that it skips.
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return _read_best(book.worksheets, wanted)
    except InputError:
        raise
    except Exception as error:  # The library lets those of zip, XML and its own through.
        raise InputError("this workbook is damaged, or has a password.") from error


def _read_best(sheets: list[Any], wanted: Collection[str]) -> Table:
    found = [
        (header, sheet)
        for sheet in sheets
        if sheet.sheet_state == "visible"
        and (header := find_header(list(islice(_list_lines(sheet), LINES_SEARCHED)), wanted))
    ]
    if not found:
        return Table({}, take_rows({}, ()))
    header, sheet = max(found, key=lambda pair: pair[0].named)
    width = len(header.names)
    lines = (
        (line, cells + [""] * (width - len(cells))) for line, cells in _list_lines(sheet, width)
    )
    table = read_grid(lines, header, wanted, "Give that column a name.")
    if sum(other.named == header.named for other, _ in found) == 1:
        return table
    notice = f"only the sheet {sheet.title} is run. To run another, move it to the front."
    return Table(table.columns, table.rows, [*table.notices, notice])


def _list_lines(sheet: Any, width: int = 0) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    count = 0
    for line, row in enumerate(islice(sheet.iter_rows(), _MOST_LINES), 1):
        cells = [_shown(cell.value, cell.number_format) for cell in row]
        count += max(width, len(cells)) if cells else 0
        if count > _MOST_CELLS:
            raise InputError(f"the sheet {sheet.title} has over {_MOST_CELLS:,} cells. Split it.")
        if any(map(str.strip, cells)):
            yield line, cells


def _shown(value: object, form: str | None) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _show_number(value, form or "")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value).replace("_x000D_", "")


def _show_number(value: float, form: str) -> str:
    """With no currency, and no commas. A spreadsheet keeps 15 digits, and rounds a half up."""
    digits = f"{value:.15g}"
    if not (fixed := _FIXED.fullmatch(_DECORATION.sub("", form).partition(";")[0])):
        return digits
    whole, places, percent = fixed.groups("")
    width = len(whole) + len(places) + bool(places)
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{Decimal(digits) * (100 if percent else 1):z0{width}.{len(places)}f}{percent}"
