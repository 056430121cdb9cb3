"""The writing loop: editor, round, editor."""

from collections.abc import Sequence
from contextlib import suppress

from reaiterator.book.snapshot import Snapshot
from reaiterator.buffers.saves import Saves
from reaiterator.diagnostics import Finding
from reaiterator.errors import Error, InputError, ManuscriptError, OverBudgetError, RefusalError
from reaiterator.manuscript.regions import resting_place
from reaiterator.rounds.actions import Drop, Go, Lengthen, Redo, Stop, Undo
from reaiterator.rounds.asking import Action
from reaiterator.rounds.cursor import Cursor
from reaiterator.rounds.door import perform, requested
from reaiterator.rounds.outcome import Outcome
from reaiterator.rounds.prefetch import Prefetcher
from reaiterator.rounds.session import Session
from reaiterator.settings.layers import given
from reaiterator.system import tty
from reaiterator.system.signals import Terminated
from reaiterator.terminal.display import keys, screen
from reaiterator.terminal.display.ui import TerminalUi
from reaiterator.terminal.interactive.cases import CasesOnSave
from reaiterator.terminal.interactive.chapters import Chapters
from reaiterator.terminal.interactive.editor import Closing, find_editor
from reaiterator.terminal.interactive.mailbox import CLOSED, ROUNDS_WITH_KEYS, Reply, Request
from reaiterator.terminal.interactive.menu import Menu, Next, Step
from reaiterator.terminal.interactive.starting import start_sitting

_STAYING = (Lengthen, Drop, Undo, Redo)
"""After these, the writer is back where they asked. After the others, the editor opens."""


class Loop:
    def __init__(self, session: Session, ui: TerminalUi) -> None:
        self._session = session
        self._ui = ui
        self._editor = find_editor(session.settings)
        self._ahead = Prefetcher(session.sources, session.settings.ahead)
        self._menu = Menu(session, self._ahead)
        self._cases = CasesOnSave(session)
        self._is_first_close = True
        self._rounds = 0
        self._asked_in = Next.MENU
        """The editor, if the action under way came from one of its keys."""
        self._cursor: Cursor | None = None
        """Where the editor opens next, if the text does not tell."""
        self._findings: Sequence[Finding] | None = None
        """Those that it opens with."""

    def run(self) -> None:
        start_sitting(self._session)
        step: Step = Next.EDIT
        try:
            while step is not Next.QUIT:
                try:
                    step = self._take(step)
                except Error as error:
                    step = self._recover(error, step)
        finally:
            self._ahead.pause()
            self._cases.close()

    def _take(self, step: Step) -> Step:
        if isinstance(step, Action):
            return self._perform(step)
        self._asked_in = Next.MENU
        if step is Next.EDIT:
            return self._edit()
        if step is Next.CASES:
            self._ahead.pause()
            step = self._cases.run_and_ask(self._session.workspace.snapshot())
            self._ui.take_notices()
            return step
        if tty.interactive():
            return self._menu.ask(self._ui.take_notices())
        screen.say("Leaving, since there is no terminal to ask on.")
        return Next.QUIT

    def _edit(self) -> Step:
        session, chapters = self._session, Chapters(self._session)
        workspace = session.workspace
        version, before = workspace.buffer.version(), None
        with suppress(InputError):
            before = workspace.snapshot()
        closing = self._run_editor(before)
        with suppress(Error):
            workspace.read()
        if closing.has_failed:
            screen.say("The editor reported failure, so the loop ends. What you saved is kept.")
            return Next.QUIT
        first, self._is_first_close = self._is_first_close, False
        request = closing.request
        if request and request.name != CLOSED:
            session.turn_to(request.path)
            self._asked_in, self._cursor = Next.EDIT, request.cursor
            return request.action()
        if self._turn_to_other(chapters, request):
            return self._asked_by(session.workspace.snapshot(), is_saved=True)
        seen = workspace.snapshot()
        changed = not before or seen.document.data != before.document.data
        saved = changed or (closing.has_lingered and workspace.buffer.version() != version)
        step = self._asked_by(seen, is_saved=saved or first)
        if step is Next.MENU and first and not tty.interactive():  # There is no menu to ask in.
            return Next.CASES if seen.runs_cases else Go()
        return step

    def _turn_to_other(self, chapters: Chapters, request: Request | None) -> bool:
        """To a chapter that was saved, if the editor was closed there or its text asks for it."""
        for path in chapters.saved():
            is_meant = (request and request.path == path) or chapters.is_asking(path)
            if is_meant and path != self._session.workspace.buffer.path:
                self._session.turn_to(path)
                return True
        return False

    def _asked_by(self, seen: Snapshot, *, is_saved: bool) -> Step:
        if action := requested(self._session, seen, closed=is_saved):
            return action
        return Next.CASES if is_saved and seen.runs_cases and not seen.undecided else Next.MENU

    def _run_editor(self, before: Snapshot | None) -> Closing:
        """Works ahead on `before`, and then on each save."""
        workspace = self._session.workspace
        saves = Saves(workspace.buffer, quiet_seconds=0.05)
        unprepared = [before] if before else []

        def meanwhile() -> None:
            self._session.record_saves()
            with suppress(Error):
                if unprepared:
                    self._work_ahead(unprepared.pop(), is_saved=False)
                elif saves.happened():
                    self._work_ahead(workspace.snapshot(), is_saved=True)

        cursor, self._cursor = self._cursor, None
        if before:
            at = resting_place(before.manuscript)
            text = before.document.text
            cursor = cursor.moved_to(text) if cursor else Cursor(text, at, at)
        shows_keys = self._rounds <= ROUNDS_WITH_KEYS
        findings, self._findings = self._findings, None
        opening = Reply(self._ui.take_notices(), cursor, shows_keys=shows_keys, findings=findings)
        with self._ui.behind_the_editor():
            return self._editor.run(workspace.buffer.name, opening, meanwhile)

    def _work_ahead(self, seen: Snapshot, *, is_saved: bool) -> None:
        """Starts on what closing the editor now would lead to."""
        action = requested(self._session, seen, closed=True) if is_saved else None
        if not self._ahead.enabled and self._is_first_close:
            self._ahead.load_model(seen)
        elif not isinstance(action, Stop):
            self._ahead.expect(self._session.workspace.interpret(seen), asked=bool(action))

    def _perform(self, action: Action) -> Step:
        self._ahead.pause()
        self._ui.takes_digits = not isinstance(action, Lengthen)
        with tty.single_keys():
            outcome = perform(self._session, action)
        self._cursor = outcome.cursor or self._cursor
        self._findings = outcome.findings
        self._rounds += outcome.has_text
        self._check(outcome)
        if outcome.message:
            self._ui.tell(outcome.message)
        if outcome.ends_sitting:
            return Next.QUIT
        if outcome.next:
            return outcome.next
        has_moved_on = outcome.has_text if outcome.results else outcome.written
        if not has_moved_on or isinstance(action, _STAYING):
            return self._asked_in
        return Next.EDIT if outcome.results or tty.interactive() else Next.QUIT

    def _check(self, outcome: Outcome) -> None:
        try:
            outcome.check()
        except Terminated:
            raise
        except KeyboardInterrupt:
            if not tty.interactive():
                raise
            screen.say("Stopped. What had arrived is in the file.")

    def _recover(self, error: Error, step: Step) -> Step:
        """Says what went wrong, and offers a way on."""
        if not tty.interactive() or self._session.sources.pool.refused(error):
            raise error
        if isinstance(error, ManuscriptError):
            with suppress(Error):
                self._cursor = Cursor.on_line(self._session.workspace.read().text, error.line)
        is_for_the_editor = isinstance(error, ManuscriptError) and self._asked_in is Next.EDIT
        if isinstance(error, RefusalError) or is_for_the_editor:
            self._ui.warn(str(error))
            return self._asked_in
        screen.say(str(error), "red")
        choices = {"e": "e edit", "t": "t trim", "r": "r try again", "q": "q quit"}
        if not (isinstance(error, OverBudgetError) and error.can_trim):
            del choices["t"]
        screen.say("  ".join(choices.values()), "bold")
        with tty.single_keys():
            while (key := keys.read_key()) not in (*choices, "enter", "eof"):
                pass
        if key == "t":
            self._session.agree(given("overflow", "trim"))
        if key in ("t", "r"):
            return Next.MENU if step is Next.EDIT else step
        return Next.QUIT if key in ("q", "eof") else Next.EDIT
