"""Writes a run's results as CSV, beside the columns of its table."""

import csv
import hashlib
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from reaiterator.errors import InputError
from reaiterator.evaluation.findings import Findings
from reaiterator.evaluation.results import Total, Trial
from reaiterator.manuscript.tables.endings import ANY_WORKBOOK
from reaiterator.manuscript.tables.formulas import CHECKSUM, guarded
from reaiterator.manuscript.tables.table import Table
from reaiterator.manuscript.variables import key_of
from reaiterator.system import files


def check_destination(path: Path) -> None:
    """Only unedited results are written over, and so never the table of cases."""
    if path.suffix.lower() in ANY_WORKBOOK:
        raise InputError(f"--csv writes no workbook. Name it {path.with_suffix('.csv')}.")
    files.check_writable(path)
    data = path.read_bytes() if path.is_file() else b""
    if data and data != _signed(re.sub(f",{CHECKSUM}(?=\r\n)".encode(), b"", data, count=1)):
        raise InputError(
            f"{path} does not hold results as reaiterator wrote them, so it is left alone. "
            "Choose another name, or delete it."
        )
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file.")


def write_results(path: Path, findings: Findings, table: Table | None) -> None:
    """A row for each sample of each case. With no `table`, it has the columns that the run used."""
    text = io.StringIO()
    plain, quoting = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_ALL)
    for row in _rows(findings, table):
        has_outer_space = any(cell != cell.strip() for cell in row)  # Only quotes keep that.
        (quoting if has_outer_space else plain).writerow(map(guarded, row))
    check_destination(path)
    # Excel takes a file without the mark to be in a legacy encoding.
    files.replace(path, _signed(text.getvalue().encode("utf-8-sig", "replace")), private=True)


def _rows(findings: Findings, table: Table | None) -> Iterator[list[str]]:
    runs, run, totals = findings.runs, findings.run, findings.totals
    cells = {case.number: case.values for case in runs.cases(run)}
    columns: Mapping[str, str] = {key: key for values in cells.values() for key in values}
    if table:
        columns, cells = table.columns, dict(enumerate(table.rows, 1))
    numbering = ["case", "sample"] if any(t.samples > t.cases for t in totals) else ["case"]
    ours = [name for total in totals for name in _list_names(total, len(totals) > 1)]
    names = [f"{e} (result)" if key_of(e) in columns else e for e in (*numbering, *ours)]
    yield [" ".join(name.split()) for name in (*columns.values(), *names)]
    for number, found in groupby(runs.trials(run), lambda each: each[1].case):
        trials = {(trial.sample, place): trial for place, trial in found}
        for sample in sorted({sample for sample, _ in trials}):
            row = [cells[number].get(key, "") for key in columns]
            row += [str(number), str(sample)][: len(numbering)]
            for place, total in enumerate(totals):
                row += _list_results(trials.get((sample, place)), _list_checks(total))
                row += _list_probabilities(trials.get((sample, place)), total)
            yield [*row, ""]


def _list_checks(total: Total) -> list[str]:
    return list(total.checks) if len(total.checks) > 1 else []


def _list_names(total: Total, has_others: bool) -> list[str]:
    names = ["output", "passed", "problem", *_list_checks(total)]
    names += (f"probability of {each.strip()}" for each in _list_choices(total))
    return [f"{name} ({total.facts.source})" for name in names] if has_others else names


def _list_results(trial: Trial | None, checks: Sequence[str]) -> list[str]:
    if not trial:
        return [""] * (3 + len(checks))
    verdicts = (trial.passed, *(trial.checks.get(name) for name in checks))
    passed, *each = ("" if one is None else "TRUE" if one else "FALSE" for one in verdicts)
    return [trial.text, passed, trial.problem, *each]


def _list_choices(total: Total) -> Sequence[str]:
    return total.confusion.choices if total.confusion else ()


def _list_probabilities(trial: Trial | None, total: Total) -> list[str]:
    known = trial.probabilities or {} if trial else {}
    return [f"{known[each]:.6f}" if each in known else "" for each in _list_choices(total)]


def _signed(data: bytes) -> bytes:
    signature = f",checksum {hashlib.sha256(data).hexdigest()[:8]}".encode()
    return data.replace(b"\r\n", signature + b"\r\n", 1) if b"\r\n" in data else signature
