"""A buffer together with its history. Every change to a manuscript is committed here."""

from collections.abc import Sequence
from contextlib import suppress

from reaiterator.book.config import Book, find_book
from reaiterator.book.snapshot import Snapshot
from reaiterator.buffers.base import Buffer
from reaiterator.buffers.saves import Saves
from reaiterator.document import Document
from reaiterator.editing import slips
from reaiterator.editing.offers import Loss, Offers, recall_offers
from reaiterator.editing.past import Past
from reaiterator.editing.plans import Plan
from reaiterator.errors import DeclinedError, Error
from reaiterator.kinds import next_round
from reaiterator.kinds.base import RoundKind
from reaiterator.manuscript.block import Option
from reaiterator.manuscript.edits import without_triggers
from reaiterator.settings.resolve import Configuration
from reaiterator.system import commands
from reaiterator.ui import Ui

SECONDS_TO_SAVE = 0.05


class Workspace:
    def __init__(
        self, buffer: Buffer, configuration: Configuration, ui: Ui, book: Book | None = None
    ) -> None:
        """A `book` spares a command that goes through all of one from reading it each time."""
        self.buffer = buffer
        self.configuration = configuration
        self.ui = ui
        is_recorded = configuration.as_given().history
        self.past = Past(buffer, is_recorded, self.book, ui.warn, ui.mention)
        self._book = book
        self._known_as = buffer.path
        self._claimed = False
        self._saves = Saves(buffer, SECONDS_TO_SAVE)
        self._agreed: set[Loss] = set()
        self._stars: dict[Option, str | None] = {}

    def claim(self) -> None:
        """Makes this the one reaiterator that writes the buffer."""
        self.buffer.claim()
        self._claimed = True
        self.past.claim()

    def close(self) -> None:
        self.past.close()
        self.buffer.release()
        self._claimed = False

    def read(self) -> Document:
        """The text as it is now. While we are its writer, every new state is recorded."""
        document = self.buffer.read()
        self._known_as = self.buffer.path
        self.past.follow()
        if self._claimed:
            self.past.record_state(document)
        return document

    def record_saves(self) -> None:
        """Call it often during a wait, so that one save cannot hide the one before."""
        if self._claimed and self._saves.happened():
            with suppress(Error):
                self.read()

    def snapshot(self, document: Document | None = None) -> Snapshot:
        """The text as it is now, or as in `document`."""
        buffer, document = self.buffer, document or self.read()
        return Snapshot.of(
            buffer.path, document, self.configuration, self.book(), buffer.read_other
        )

    def book(self) -> Book | None:
        """Read afresh, since chapters come and go."""
        if not self.buffer.is_stored:
            return None
        return self._book or find_book(self.buffer.path, self.ui.mention)

    def offers(self, snapshot: Snapshot) -> Offers:
        return self.past.recall(lambda history: recall_offers(history, snapshot))

    def interpret(self, seen: Snapshot) -> Snapshot:
        """With no `;;;!` line, and with a block that the writer has edited made plain."""
        bare, decode = seen.with_text(without_triggers(seen.manuscript)), self.past.decode
        mended = self.past.recall(lambda history: slips.mend_separators(history, decode, bare))
        return self.past.recall(lambda history: slips.tell_twins_apart(history, decode, mended))

    def settle_star(self, snapshot: Snapshot, among: Sequence[Option] = ()) -> Snapshot:
        """Asks whether a * that starts a candidate's text, or one `among` these, picks it."""
        if not any("*" in each.body[:8] for each in among or snapshot.options):
            return snapshot
        option = slips.find_stray_star(snapshot, self.offers(snapshot))
        if not option or (among and option not in among):
            return snapshot
        question = f"Candidate {option.number} starts with a * of yours. Is it a (p)ick, or (t)ext?"
        answer = self._stars[option] = self._stars.get(option) or self.ui.ask(question, "pt")
        if not answer:
            raise slips.refuse_stray_star(snapshot, option)
        return slips.with_star_moved(snapshot, option) if answer == "p" else snapshot

    def next_round(self, seen: Snapshot | None = None) -> RoundKind:
        """The one that the text asks for. Its `start` has any marked pick, and no block."""
        snapshot = self.settle_star(self.interpret(seen or self.snapshot()))
        return next_round(snapshot, snapshot.choice)

    def confirm(self, losses: Sequence[Loss]) -> None:
        """Asks before the writer's words are dropped, if there is anyone to ask."""
        unmeant = [loss for loss in losses if not loss.intended and loss not in self._agreed]
        if not unmeant:
            return
        if all(loss.edited for loss in unmeant):
            numbers = ", ".join(str(loss.number) for loss in unmeant)
            question = f"You edited candidate {numbers}. Drop it?"
        else:
            lines = (
                f"This drops {loss.what}: {' '.join(loss.text[:200].split())}" for loss in unmeant
            )
            question = "\n".join([*lines, "Go on?"])
        answer = self.ui.ask(f"{question} [y/N]", "yY")
        if answer == "":
            raise DeclinedError("Nothing was changed.")
        if answer:
            self._agreed.update(unmeant)

    def commit(self, seen: Document, plan: Plan) -> None:
        """History first, then the buffer."""
        if plan.document.data != seen.data:
            self._write(seen, plan)
        for notice in plan.notices:
            self.ui.warn(notice)

    def _write(self, seen: Document, plan: Plan) -> None:
        steps = [(step.state, step.document.data) for step in plan.steps]
        state = self.past.record_change(seen, steps, joins=plan.joins)
        recorded_in = self.past.history
        if plan.losses:
            self.past.verify(state.before)
        if not self.past.durable:
            for loss in plan.losses:  # Printed first, since this is their only copy.
                self.ui.print_only_copy(f"Dropped {loss.what}. It read: {loss.text}")
        self.buffer.write(seen, plan.document)
        if self.past.history is recorded_in:
            self.past.confirm(state)
        for loss in plan.losses if self.past.durable else ():
            if not loss.intended and loss not in self._agreed:
                self.ui.warn(self._describe_recorded(loss, state.before))
        self._agreed.clear()
        self._stars.clear()

    def advise(self, command: str, *arguments: object) -> str:
        """A command for a message, spelled so that it can be pasted."""
        name = self.buffer.name
        if self._known_as != self.buffer.path:  # It was a link, which has been deleted.
            name = str(self._known_as)
        words = ["reaiterator", command, f"./{name}" if name[0] == "-" else name]
        words += map(str, arguments)
        if self.buffer.encoding:
            words += ["--encoding", self.buffer.encoding]
        return f"`{commands.join(words)}`" + (
            " (once this one has ended)" if self.ui.stays_open else ""
        )

    def _describe_recorded(self, loss: Loss, state: int | None) -> str:
        way_back = self.advise("restore", state) if self.ui.stays_open else self.advise("undo")
        return f"Dropped {loss.what}. {way_back} brings it back. It read: {loss.text}"
