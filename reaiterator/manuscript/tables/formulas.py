"""A spreadsheet runs a cell that starts like a formula, so our own CSV files put a ' before it."""

import re
from dataclasses import replace

from reaiterator.manuscript.tables.table import Table, take_rows

CHECKSUM = r"checksum [0-9a-f]{8}"
"""The name of the last, empty column, by which such a file is known."""
_FORMULA = re.compile(r"'*(?:\s*[-=+@＝＋－＠]|[\t\r])")
_SIGNED_NUMBER = re.compile(r"\s*[-+]\d+(\.\d+)?\s*")


def guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell


def without_guards(table: Table) -> Table:
    """Results that are used as cases give the text that they were written from."""
    columns = {key: name for key, name in table.columns.items() if not re.fullmatch(CHECKSUM, name)}
    if len(columns) == len(table.columns):
        return table
    cells = ({key: _unguarded(row[key]) for key in columns} for row in table.rows)
    return replace(table, columns=columns, rows=take_rows(columns, cells))


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guarded(cell[1:]) == cell else cell
