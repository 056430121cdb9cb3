"""The record of a manuscript's runs. Results are read from here, and so need not fit in memory."""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from reaiterator.errors import InputError, StorageError
from reaiterator.evaluation.expectations import Expectation
from reaiterator.evaluation.results import Case, Facts, Rate, Setup, Total, Trial
from reaiterator.history.database import HistoryError, connect
from reaiterator.history.delta import difference, patched
from reaiterator.history.store import explained
from reaiterator.stats import Tally, grouped_interval
from reaiterator.system.files import keep_private

# A released migration never changes.
_MIGRATIONS = [
    """
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY,
        time INTEGER NOT NULL,
        template TEXT NOT NULL,
        cases INTEGER NOT NULL,
        complete INTEGER NOT NULL
    );
    CREATE TABLE sources (
        run INTEGER NOT NULL REFERENCES runs,
        place INTEGER NOT NULL,
        facts TEXT NOT NULL,
        PRIMARY KEY (run, place)
    );
    CREATE TABLE trials (
        run INTEGER NOT NULL REFERENCES runs,
        place INTEGER NOT NULL,
        number INTEGER NOT NULL,
        key INTEGER NOT NULL,
        label TEXT NOT NULL,
        sample INTEGER NOT NULL,
        prompt BLOB NOT NULL,
        text TEXT NOT NULL,
        passed INTEGER,
        problem TEXT NOT NULL,
        finish TEXT NOT NULL,
        tokens INTEGER NOT NULL,
        seed INTEGER NOT NULL,
        PRIMARY KEY (run, number, place, sample)
    );
    """,
    """
    ALTER TABLE runs ADD COLUMN only_failures INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE runs ADD COLUMN answers_from INTEGER;
    ALTER TABLE runs ADD COLUMN is_part INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE trials ADD COLUMN checks TEXT NOT NULL DEFAULT '{}';
    ALTER TABLE trials ADD COLUMN probabilities TEXT NOT NULL DEFAULT 'null';
    UPDATE trials SET passed = NULL WHERE finish = 'error';
    CREATE TABLE setups (
        run INTEGER NOT NULL REFERENCES runs,
        place INTEGER NOT NULL,
        setup TEXT NOT NULL,
        PRIMARY KEY (run, place)
    );
    CREATE TABLE cases (
        run INTEGER NOT NULL REFERENCES runs,
        number INTEGER NOT NULL,
        cells TEXT NOT NULL,
        PRIMARY KEY (run, number)
    );
    """,
    "ALTER TABLE trials ADD COLUMN answer_finish TEXT NOT NULL DEFAULT '';",
]
_TRIAL = [each.name for each in fields(Trial)]
"""In the order of the table's columns, after the run and the place."""
_AS_JSON = ("checks", "probabilities")


class RecordError(StorageError):
    """The record cannot be used. Cases can still be run."""


@dataclass(frozen=True)
class Run:
    id: int
    time: int
    template: str
    """The prompt before it was filled in. Each trial's is stored as its difference from this."""
    cases: int
    complete: bool
    only_failures: bool = False
    """Its cases were chosen for having failed before."""
    answers_from: int | None = None
    """The run whose answers it kept, for the cases that both have."""
    is_part: bool = False
    """Only some of the table's cases were chosen for it."""


class Runs:
    def __init__(self, path: Path | None) -> None:
        """With no path, a record in memory."""
        self.path = path
        with self._explained():
            self._connection = connect(path, check=True, migrations=_MIGRATIONS)
        if path:
            keep_private(path)

    def close(self) -> None:
        self._connection.close()

    def copy_to(self, other: "Runs") -> None:
        with self._explained():
            self._connection.backup(other._connection)

    def begin(
        self,
        template: str,
        cases: Sequence[Case],
        setups: Sequence[Setup],
        only_failures: bool = False,
        answers_from: int | None = None,
        is_part: bool = False,
    ) -> Run:
        row = (int(time.time()), template, len(cases), False, only_failures, answers_from, is_part)
        with self._writing() as connection:
            cursor = connection.execute(f"INSERT INTO runs VALUES (NULL{', ?' * len(row)})", row)
            run = Run(cursor.lastrowid or 0, *row)
            connection.executemany(
                "INSERT INTO setups VALUES (?, ?, ?)",
                ((run.id, place, json.dumps(asdict(each))) for place, each in enumerate(setups)),
            )
            connection.executemany(
                "INSERT INTO cases VALUES (?, ?, ?)",
                ((run.id, each.number, json.dumps(each.values)) for each in cases),
            )
        return run

    def describe_source(self, run: Run, place: int, facts: Facts) -> None:
        row = (run.id, place, json.dumps(asdict(facts)))
        with self._writing() as connection:
            connection.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?)", row)

    def add(self, run: Run, place: int, trials: Sequence[Trial]) -> None:
        template = run.template.encode()
        with self._writing() as connection:
            for trial in trials:
                stored = vars(trial) | {name: json.dumps(vars(trial)[name]) for name in _AS_JSON}
                stored["prompt"] = difference(template, trial.prompt.encode())
                row = (run.id, place, *stored.values())
                connection.execute(f"INSERT INTO trials VALUES (?{', ?' * (len(row) - 1)})", row)

    def finish(self, run: Run) -> Run:
        with self._writing() as connection:
            connection.execute("UPDATE runs SET complete = 1 WHERE id = ?", (run.id,))
        return replace(run, complete=True)

    def all(self) -> list[Run]:
        return self._runs("ORDER BY id")

    def latest(
        self, before: Run | None = None, *, finished: bool = False, whole: bool = False
    ) -> Run | None:
        """The last that has any results. One that is `finished` or `whole` can be preferred."""
        clause = (
            "WHERE id < ? AND EXISTS (SELECT 1 FROM trials WHERE run = id) "
            "ORDER BY complete AND ? DESC, NOT is_part AND ? DESC, id DESC LIMIT 1"
        )
        end = before.id if before else 1 << 62
        return next(iter(self._runs(clause, end, finished, whole)), None)

    def named(self, name: str, before: Run | None = None, **preferred: bool) -> Run:
        """`name` is a number, or `last`, which is as for `latest`."""
        run = None
        if name == "last":
            run = self.latest(before, **preferred)
        elif name.isdecimal() and len(name) < 18:
            run = next(iter(self._runs("WHERE id = ?", int(name))), None)
        if not run and name == "last":
            raise InputError(
                "There is no earlier run of this file. A run of several prompts is kept with the "
                "first that was named."
            )
        if not run:
            raise InputError(f"There is no run {name[:40]} on record. eval --runs lists them.")
        return run

    def facts(self, run: Run) -> list[Facts]:
        """Of each side that was started."""
        rows = self._rows("SELECT facts FROM sources WHERE run = ? ORDER BY place", run.id)
        with self._explained():
            return [Facts(**json.loads(facts)) for (facts,) in rows]

    def setup(self, run: Run, place: int) -> Setup:
        query = "SELECT setup FROM setups WHERE run = ? AND place = ?"
        with self._explained():
            for (text,) in self._rows(query, run.id, place):
                stored = json.loads(text)
                expectations = [Expectation(**each) for each in stored.pop("expectations")]
                return Setup(**stored, expectations=expectations)
        return Setup(run.template)

    def cases(self, run: Run) -> list[Case]:
        """Those that have any result."""
        query = (
            "SELECT number, key, label, ifnull(cells, '{}') FROM trials LEFT JOIN cases "
            "USING (run, number) WHERE run = ? GROUP BY number ORDER BY number"
        )
        with self._explained():
            return [
                Case(number, key, label, json.loads(cells))
                for number, key, label, cells in self._rows(query, run.id)
            ]

    def trials(self, run: Run, case: int | None = None) -> Iterator[tuple[int, Trial]]:
        """By case, each with its side's place."""
        return self._trials(run, "AND number = ?", case) if case else self._trials(run, "")

    def samples(self, run: Run, case: int, place: int) -> list[Trial]:
        return [each for _, each in self._trials(run, "AND number = ? AND place = ?", case, place)]

    def worst_first(self, run: Run) -> list[int]:
        """Cases on which the sides disagree, then failures and errors, then the rest."""
        query = (
            "SELECT number FROM (SELECT number, avg(passed) AS share, "
            "avg(passed IS 0 OR finish = 'error') AS bad FROM trials WHERE run = ? "
            "GROUP BY number, place) GROUP BY number "
            "ORDER BY ifnull(max(share) - min(share), 0) DESC, total(bad) DESC, number"
        )
        return [number for (number,) in self._rows(query, run.id)]

    def errors(self, run: Run, place: int) -> list[tuple[str, int, int]]:
        """Each message, with how many cases had it and the first of them. The commonest first."""
        query = (
            "SELECT problem, count(DISTINCT number), min(number) FROM trials "
            "WHERE run = ? AND place = ? AND finish = 'error' GROUP BY 1 ORDER BY 2 DESC, 3"
        )
        return list(self._rows(query, run.id, place))

    def lacks_answers(self, run: Run) -> bool:
        query = "SELECT 1 FROM trials WHERE run = ? AND finish = 'error' AND answer_finish = ''"
        return bool(list(self._rows(f"{query} LIMIT 1", run.id)))

    def totals(self, run: Run) -> list[Total]:
        return [self._total(run, place, facts) for place, facts in enumerate(self.facts(run))]

    def _total(self, run: Run, place: int, facts: Facts) -> Total:
        query = (
            "SELECT count(*), total(passed), total(finish = 'error'), "
            "total(passed = 0 AND finish = 'length'), count(passed) FROM trials "
            "WHERE run = ? AND place = ? GROUP BY number"
        )
        rows = list(self._rows(query, run.id, place))
        samples, passed, errors, cut, judged = (int(sum(r[at] for r in rows)) for at in range(5))
        if not judged:
            return Total(facts, len(rows), samples, passed, errors, None, None)
        # Rows with the same input are samples of one case.
        query = (
            "SELECT total(passed), count(passed) FROM trials WHERE run = ? AND place = ? "
            "GROUP BY label, prompt HAVING count(passed)"
        )
        interval = grouped_interval(list(self._rows(query, run.id, place)))
        checks = self._rates(run, place)
        return Total(
            facts, len(rows), samples, passed, errors, passed / judged, interval, cut, checks
        )

    def _rates(self, run: Run, place: int) -> dict[str, Rate]:
        query = (
            "SELECT c.key, total(c.value), count(*), total(c.value = 1) "
            "FROM trials, json_each(checks) AS c WHERE run = ? AND place = ? "
            "GROUP BY label, prompt, c.key ORDER BY min(number), min(c.id)"
        )
        groups: dict[str, list[Tally]] = defaultdict(list)
        passed: dict[str, int] = defaultdict(int)
        for name, score, count, whole in self._rows(query, run.id, place):
            groups[name].append((score, count))
            passed[name] += int(whole)
        rates = {}
        for name, tallies in groups.items():
            score, count = (sum(column) for column in zip(*tallies, strict=True))
            rates[name] = Rate(passed[name], count, score / count, grouped_interval(tallies))
        return rates

    def _trials(self, run: Run, clause: str, *arguments: object) -> Iterator[tuple[int, Trial]]:
        query = f"SELECT * FROM trials WHERE run = ? {clause} ORDER BY number, place, sample"
        template = run.template.encode()
        for _, place, *row in self._rows(query, run.id, *arguments):
            stored = dict(zip(_TRIAL, row, strict=True))
            with self._explained():
                stored |= {name: json.loads(stored[name]) for name in _AS_JSON}
                stored["prompt"] = patched(template, stored["prompt"]).decode()
            stored["passed"] = None if stored["passed"] is None else bool(stored["passed"])
            yield place, Trial(**stored)

    def _runs(self, clause: str, *arguments: object) -> list[Run]:
        rows = self._rows(f"SELECT * FROM runs {clause}", *arguments)
        return [
            Run(number, when, text, cases, bool(done), bool(failures), answers_from, bool(part))
            for number, when, text, cases, done, failures, answers_from, part in rows
        ]

    def _rows(self, query: str, *arguments: object) -> Iterator[Any]:
        with self._explained():
            yield from self._connection.execute(query, arguments)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), self._connection:
            yield self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with explained():
                yield
        except HistoryError as error:
            raise RecordError(f"The runs in {self.path} cannot be used: {error.reason}.") from error
