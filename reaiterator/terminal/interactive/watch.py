"""Follows a file, or a book, while the writer's own editor holds it open."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from reaiterator.book.snapshot import Snapshot
from reaiterator.buffers.file import QUIET_SECONDS
from reaiterator.buffers.saves import Saves
from reaiterator.contract.round import Round
from reaiterator.contract.stepper import CancelledError
from reaiterator.editing.catching_up import catch_up
from reaiterator.editing.splice import Delivery, OldBlock, deliver
from reaiterator.editing.workspace import Workspace
from reaiterator.errors import Error, ManuscriptError
from reaiterator.rounds.actions import Stop
from reaiterator.rounds.asking import Action
from reaiterator.rounds.cursor import Cursor
from reaiterator.rounds.door import perform, requested
from reaiterator.rounds.outcome import Outcome
from reaiterator.rounds.prefetch import Prefetcher
from reaiterator.rounds.session import Session
from reaiterator.system.lock import BusyError
from reaiterator.terminal.display import screen
from reaiterator.terminal.display.ui import TerminalUi
from reaiterator.terminal.interactive.cases import CasesOnSave
from reaiterator.terminal.interactive.chapters import Chapters
from reaiterator.terminal.interactive.inbox import Inbox
from reaiterator.terminal.interactive.mailbox import CATCH_UP, ROUNDS_WITH_KEYS, Reply, Request
from reaiterator.terminal.interactive.starting import start_sitting

_POLL_SECONDS = 0.04


@dataclass(frozen=True)
class _Answer:
    """The last round, until a save shows that the editor has loaded it."""

    question: object
    rounds: Sequence[Round]
    bodies: frozenset[str]


@dataclass
class _Followed:
    saves: Saves
    written: bytes | None = None
    """Our own write is no save. One that comes right after it differs, and is answered."""
    unseen: _Answer | None = None


class Watch:
    def __init__(self, session: Session, ui: TerminalUi) -> None:
        self._session = session
        self._ui = ui
        self._ahead = Prefetcher(session.sources, session.settings.ahead)
        self._cases = CasesOnSave(session)
        self._chapters = Chapters(session)
        self._inbox = Inbox(session, self._chapters)
        self._followed: dict[Workspace, _Followed] = {}
        self._next_sweep = 0.0
        self._rounds = 0

    def run(self) -> None:
        start_sitting(self._session)
        self._ui.may_ask, self._ui.gives_way = False, self._inbox.has_request
        try:
            self._inbox.open()
            workspace = self._session.workspace
            self._follow(workspace)
            rest = " and the rest of its book" if workspace.book() else ""
            screen.say(f"Watching {workspace.buffer.name}{rest}. Ctrl-C ends it.")
            screen.say("Save a ;;;! line to run a round, or a * on a separator to pick and go on.")
            task: Callable[[], None] = self._answer_save
            while True:
                try:
                    with suppress(CancelledError):
                        task()
                except Error as error:
                    screen.say(str(error), "red")
                task = self._wait_for_task()
        finally:
            self._ahead.pause()
            self._cases.close()
            self._inbox.close()

    def _follow(self, workspace: Workspace) -> _Followed:
        if workspace not in self._followed:
            self._followed[workspace] = _Followed(Saves(workspace.buffer, QUIET_SECONDS))
        return self._followed[workspace]

    def _wait_for_task(self) -> Callable[[], None]:
        session = self._session
        while True:
            if request := self._inbox.take():
                return partial(self._answer_key, request)
            session.record_saves()
            for workspace in session.visited:
                if self._follow(workspace).saves.happened():
                    session.workspace = workspace
                    return self._answer_save
            if self._cases.input_was_saved():
                return self._answer_save
            if time.monotonic() > self._next_sweep:
                self._next_sweep = time.monotonic() + QUIET_SECONDS
                return self._sweep_chapters
            time.sleep(_POLL_SECONDS)

    def _sweep_chapters(self) -> None:
        """A chapter joins the sitting when it first asks for something."""
        session = self._session
        known = [workspace.buffer.path for workspace in session.visited]
        for path in self._chapters.saved():
            if path not in known and self._chapters.is_asking(path):
                with suppress(BusyError):  # It has a watch of its own.
                    session.turn_to(path)
                    session.workspace.buffer.wait_until_quiet(session.workspace.record_saves)
                    self._answer_save()

    def _answer_key(self, request: Request) -> None:
        self._ui.take_notices()
        reply = Reply(has_failed=True)
        try:
            self._session.turn_to(request.path)
            workspace = self._session.workspace
            self._follow(workspace).unseen = None
            if request.name == CATCH_UP:
                merged = catch_up(workspace, request.base, request.cursor.text)
                reply = Reply(cursor=request.cursor.moved_to(merged.text))
            else:
                outcome = self._perform(request.action())
                shows_keys = outcome.has_text and self._rounds <= ROUNDS_WITH_KEYS
                reply = Reply(
                    cursor=outcome.cursor, shows_keys=shows_keys, findings=outcome.findings
                )
        except Error as error:
            self._ui.warn(str(error))
            if isinstance(error, ManuscriptError):
                reply = replace(reply, cursor=Cursor.on_line(request.cursor.text, error.line))
        finally:
            self._inbox.reply(request, replace(reply, notices=self._ui.take_notices()))
        if not reply.has_failed:
            self._work_ahead()

    def _answer_save(self) -> None:
        workspace = self._session.workspace
        followed, document = self._follow(workspace), workspace.read()
        if document.data == followed.written:
            return
        followed.written = None
        seen = workspace.snapshot(document)
        bodies = {option.body for option in seen.options}
        unseen = followed.unseen
        if unseen and seen.manuscript.block and (not bodies or bodies & unseen.bodies):
            followed.unseen = None
        action = requested(self._session, seen)
        if isinstance(action, Stop) or (action and seen.to_lengthen):
            followed.unseen = None
            self._perform(action)
        elif action:
            self._run_or_put_back(action, seen, followed)
        elif seen.runs_cases:
            self._ahead.pause()
            if interruption := self._cases.run(seen)[0].interruption:
                raise interruption
        self._work_ahead()

    def _run_or_put_back(self, action: Action, seen: Snapshot, followed: _Followed) -> None:
        """An editor that has not reloaded saves its old request over our answer."""
        session, unseen = self._session, followed.unseen
        self._ahead.pause()
        kind = session.workspace.next_round(seen)
        task = session.task(kind)
        question = (task.frame(task.layout.select()), task.gap, task.engine.settings)
        if unseen and unseen.question == question:
            screen.say(
                "That save lacked the last round, so it is put back. Reload the file. "
                "For new candidates, leave the block in and add ;;;!"
            )
            again = Delivery(kind, OldBlock.PICKED, unseen.rounds, session.sources.labelled)
            followed.written = deliver(session.workspace, seen, again).document.data
            return
        followed.unseen = None
        outcome = self._perform(action)
        if outcome.has_text:
            options = session.workspace.snapshot(outcome.written).options
            bodies = frozenset(option.body for option in options)
            followed.unseen = _Answer(question, outcome.rounds, bodies)

    def _perform(self, action: Action) -> Outcome:
        """Returns the outcome of its last part."""
        self._ahead.pause()
        outcome = perform(self._session, action)
        if outcome.written:
            self._follow(self._session.workspace).written = outcome.written.data
        outcome.check()
        if outcome.message:
            self._ui.tell(outcome.message)
        elif outcome.has_text:
            self._rounds += 1
            screen.say(f"The candidates are in {self._session.workspace.buffer.name}.")
        return self._perform(outcome.next) if outcome.next else outcome

    def _work_ahead(self) -> None:
        snapshot = self._session.workspace.snapshot()
        if self._ahead.enabled:
            self._ahead.expect(snapshot, asked=False)
        else:
            self._ahead.load_model(snapshot)
