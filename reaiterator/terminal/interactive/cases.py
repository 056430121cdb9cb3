"""Runs a file's cases, for `eval`, the loop and `watch`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from reaiterator.book.snapshot import Snapshot
from reaiterator.buffers.file import QUIET_SECONDS, FileBuffer
from reaiterator.buffers.saves import Saves
from reaiterator.evaluation.findings import Findings
from reaiterator.evaluation.record import open_runs
from reaiterator.evaluation.runner import Ran, run_suite
from reaiterator.evaluation.runs import Runs
from reaiterator.evaluation.suite import read_suite
from reaiterator.manuscript.parts import text_of
from reaiterator.rounds.session import Session
from reaiterator.system import tty
from reaiterator.system.signals import Terminated
from reaiterator.terminal.display import keys, screen
from reaiterator.terminal.display.results import run_lines
from reaiterator.terminal.interactive.menu import Next

_KEYS = {"e": Next.EDIT, "enter": Next.EDIT, "r": Next.CASES, "q": Next.QUIT, "eof": Next.QUIT}


@contextmanager
def runs_of(session: Session) -> Iterator[Runs]:
    workspace = session.workspace
    path = (
        workspace.buffer.path if session.settings.history and workspace.buffer.is_stored else None
    )
    with open_runs(
        path, session.ui.warn, lambda: text_of(workspace.snapshot().unfilled_parts)
    ) as runs:
        yield runs


class CasesOnSave:
    """Shows each save's results beside those of the one before."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._stack = ExitStack()
        self._inputs: dict[Path, Saves] = {}

    @cached_property
    def _runs(self) -> Runs:
        return self._stack.enter_context(runs_of(self._session))

    def close(self) -> None:
        self._stack.close()

    def input_was_saved(self) -> bool:
        """True once for each save of the table, or of another file that the last run read."""
        return any(saves.happened() for saves in self._inputs.values())

    def run(self, snapshot: Snapshot) -> tuple[Ran, Findings]:
        session, runs = self._session, self._runs
        suite = read_suite(session, self._following_inputs(snapshot))
        earlier = runs.latest(finished=True, whole=True)
        session.sources.pool.stop_outdated()
        ran = run_suite(suite, session.sources, runs, session.ui)
        findings = Findings.of(runs, ran.run, earlier, session.ui.warn)
        if ran.errors and not any(total.answered for total in findings.totals):
            raise ran.errors[0]
        _show(findings, screen.size()[1] - 2)
        return ran, findings

    def run_and_ask(self, snapshot: Snapshot) -> Next:
        """Waits for a key, or the editor would cover the results."""
        ran, findings = self.run(snapshot)
        if ran.interruption and (isinstance(ran.interruption, Terminated) or not tty.interactive()):
            raise ran.interruption
        while tty.interactive():
            screen.say("e edit  v view all  r run again  q quit", "bold")
            with tty.single_keys():
                while (key := keys.read_key()) not in (*_KEYS, "v"):
                    pass
            if key in _KEYS:
                return _KEYS[key]
            _show(findings, None)
        return Next.QUIT

    def _following_inputs(self, snapshot: Snapshot) -> Snapshot:
        inputs = self._inputs = {}

        def read(path: Path) -> bytes:
            if path not in inputs:
                inputs[path] = Saves(FileBuffer(path, self._session.ui.warn), QUIET_SECONDS)
            return snapshot.read_file(path)

        return replace(snapshot, read_file=read)


def _show(findings: Findings, rows: int | None) -> None:
    for line in run_lines(findings, rows, ""):
        screen.say(line)
