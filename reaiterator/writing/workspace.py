"""A buffer together with its history. Every change to a manuscript is committed here."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from reaiterator.document import Document, decode
from reaiterator.errors import Error, InputError, ManuscriptError
from reaiterator.history.moving import adopt_history, find_history, has_moved_on, set_history_aside
from reaiterator.history.recorder import Recorder
from reaiterator.history.store import History
from reaiterator.manuscript.block import Option
from reaiterator.manuscript.edits import GOES, STOPS, without_triggers
from reaiterator.settings.configuration import Configuration
from reaiterator.system.lock import side_file
from reaiterator.writing.book import Book, find_book
from reaiterator.writing.buffer import Buffer
from reaiterator.writing.offers import (
    Loss,
    Offers,
    deliberate_choice,
    find_stray_star,
    mend_separators,
    recall_offers,
)
from reaiterator.writing.plans import Plan, plan_clean, plan_pick
from reaiterator.writing.saves import Saves
from reaiterator.writing.snapshot import Snapshot

Notify = Callable[[str], None]
_SECONDS_TO_SAVE = 0.05


class Workspace:
    def __init__(self, buffer: Buffer, configuration: Configuration, notify: Notify) -> None:
        self.buffer = buffer
        self.configuration = configuration
        self.notify = notify
        self.print_only_copy = notify
        """Gets words that are about to be lost. It should raise if nobody can see them."""
        self.mention_softly = notify
        """Gets what is worth saying, but is no cause for a warning."""
        self.known_book: Book | None = None
        """Spares a command that goes through a whole book from reading it for each chapter."""
        self.star_is_text = False
        """The writer has said that a stray star is no pick."""
        self.stays_open = False
        """It goes on holding the lock, so any command that it advises has to wait."""
        self._settings = configuration.outline()
        self._keeps_history = self._settings.history and buffer.is_stored
        self._history_elsewhere: Path | None = None
        self._searched = False
        self.recorder = Recorder(self._history_path(), notify)
        self._known_as = buffer.path
        self._mentioned: set[str] = set()
        self._claimed = False
        self._saves = Saves(buffer, _SECONDS_TO_SAVE)

    def claim(self) -> None:
        """Makes this the one reaiterator that writes the buffer."""
        self.buffer.claim()
        if not self._claimed:
            self._searched = False
        self._claimed = True
        self.refresh_history()
        self.recorder.start_writing()

    def close(self) -> None:
        self.recorder.close()
        self.buffer.release()
        self._claimed = False

    def decode(self, data: bytes) -> Document:
        return decode(data, self.buffer.name, self._settings.encoding)

    def read(self) -> Document:
        """The text as it is now. While we are its writer, every new state is recorded."""
        document = self.decode(self.buffer.read())
        self.refresh_history()
        if self._claimed:
            self.recorder.record_state(document)
        return document

    def refresh_history(self) -> None:
        self._known_as = self.buffer.path
        if not self._searched:
            self._searched = True
            self._search_for_history()
        self.recorder.refresh(self._history_path())

    def record_saves(self) -> None:
        """Call it often during a wait, so that one save cannot hide the one before."""
        if self._claimed and self._saves.happened():
            self.record_now()

    def record_now(self) -> None:
        if self._claimed:
            with suppress(Error):
                self.read()

    def snapshot(self, document: Document | None = None) -> Snapshot:
        """The text as it is now, or as in `document`."""
        return Snapshot.of(
            self.buffer.path, document or self.read(), self.configuration, self.book()
        )

    def book(self) -> Book | None:
        """Read afresh, since chapters come and go."""
        if not self.buffer.is_stored:
            return None
        return self.known_book or find_book(self.buffer.path, self.mention)

    def mention(self, notice: str) -> None:
        """Says it once."""
        if notice and notice not in self._mentioned:
            self._mentioned.add(notice)
            self.mention_softly(notice)

    def interpret(self, snapshot: Snapshot, *, triggers: bool = False) -> Snapshot:
        """With a pick that left no separators made plain, and with `triggers`, no `;;;!` lines."""
        if triggers:
            snapshot = snapshot.with_text(without_triggers(snapshot.document.text))
        self._refuse_stray_star(snapshot)
        return self.recorder.recall(lambda history: mend_separators(history, self.decode, snapshot))

    def stray_star(self, snapshot: Snapshot) -> Option | None:
        """A candidate with a * typed at the start of its text, and not on its separator."""
        if self.star_is_text or not any(
            each.body.lstrip(" \n\\")[:1] == "*" for each in snapshot.options
        ):
            return None
        return find_stray_star(snapshot, self.offers(snapshot))

    def starting_point(self, snapshot: Snapshot, *, triggers: bool = False) -> Snapshot:
        """What a round would be sampled from, given the writer's choice in `snapshot`."""
        return self.interpret(snapshot, triggers=triggers).with_choice_applied()

    def offers(self, snapshot: Snapshot) -> Offers:
        return self.recorder.recall(lambda history: recall_offers(history, snapshot))

    def stored_history(self) -> History:
        """For commands that are about the history, and so cannot go on without it."""
        history = self.history_if_any()
        if not history:
            self.buffer.read()
            raise InputError(f"{self.buffer.name} has no history yet.")
        return history

    def history_if_any(self) -> History | None:
        self._keeps_history = True
        self.refresh_history()
        path = self._history_path()
        return self.recorder.require(path) if path and path.exists() else None

    def pick(self, snapshot: Snapshot, picks: Sequence[Option], *, agreed: bool = False) -> None:
        self._refuse_stray_star(snapshot, picks)
        plan = plan_pick(snapshot, self.offers(snapshot), picks)
        self.commit(snapshot.document, plan, agreed=agreed)

    def clean(self, seen: Snapshot, *, drop: bool = False, agreed: bool = False) -> Document:
        """Leaves no block, and no line that asks for anything. Unless `drop`, a choice is kept."""
        bare = seen.with_text(without_triggers(seen.document.text, (*GOES, *STOPS)))
        snapshot = self.interpret(bare)
        offers = self.offers(snapshot)
        picks = () if drop else deliberate_choice(snapshot, offers)
        plan = plan_pick(snapshot, offers, picks) if picks else plan_clean(snapshot, offers)
        if plan.document.data != seen.document.data:
            self.commit(seen.document, plan, agreed=agreed)
        return plan.document

    def pick_last_span(self, seen: Snapshot, *, agreed: bool = False) -> Document | None:
        """Applies a choice that settles the last span, unless the text asks for a round as well."""
        snapshot = self.interpret(seen)
        if seen.triggered or not snapshot.ends_revising(snapshot.choice):
            return None
        plan = plan_pick(snapshot, self.offers(snapshot), snapshot.choice)
        self.commit(seen.document, plan, agreed=agreed)
        return plan.document

    def commit(self, seen: Document, plan: Plan, *, agreed: bool = False) -> None:
        """History first, then the buffer. `agreed` says that the writer knows of the losses."""
        steps = [(step.state, step.document.data) for step in plan.steps]
        state = self.recorder.record_change(seen, steps)
        recorded_in = self.recorder.history
        if plan.losses:
            self.recorder.verify(state.before)
        if not self.recorder.durable:
            for loss in plan.losses:  # Printed first, since this is their only copy.
                self.print_only_copy(f"Dropped {loss.what}. It read: {loss.text}")
        self.buffer.write(seen.data, plan.document.data)
        if self.recorder.history is recorded_in:
            self.recorder.confirm(state)
        if self.recorder.durable and not agreed:
            for loss in plan.losses:
                if not loss.intended:
                    self.notify(self._describe_recorded(loss, state.before))
        for notice in plan.notices:
            self.notify(notice)

    def advise(self, command: str, *arguments: object) -> str:
        """A command for a message, spelled so that it can be pasted."""
        name = self.buffer.name
        if self._known_as != self.buffer.path:  # It was a link, which has been deleted.
            name = str(self._known_as)
        words = ["reaiterator", command, f"./{name}" if name[0] == "-" else name]
        words += map(str, arguments)
        if self._settings.encoding:
            words += ["--encoding", self._settings.encoding]
        return f"`{shlex.join(words)}`" + (" (once this one has ended)" if self.stays_open else "")

    def _refuse_stray_star(self, snapshot: Snapshot, picks: Sequence[Option] = ()) -> None:
        option = self.stray_star(snapshot)
        if option and snapshot.manuscript.block and (not picks or option in picks):
            text = snapshot.document.text
            start = text.find(option.body.strip(), snapshot.manuscript.block.start)
            raise ManuscriptError(
                text.count("\n", 0, start) + 1,
                f"candidate {option.number} starts with a * that the model did not write. To pick "
                "it, move the * to its separator. If it is text, add it after the pick.",
            )

    def _describe_recorded(self, loss: Loss, state: int | None) -> str:
        way_back = self.advise("restore", state) if self.stays_open else self.advise("undo")
        return f"Dropped {loss.what}. {way_back} brings it back. It read: {loss.text}"

    def _history_path(self) -> Path | None:
        if not self._keeps_history:
            return None
        return self._history_elsewhere or side_file(self.buffer.path, ".sqlite3")

    def _search_for_history(self) -> None:
        """One that was left under an old name is read where it lies, and moved by a writer."""
        path, self._history_elsewhere = self.buffer.path, None
        if not self._keeps_history:
            return
        with suppress(Error, OSError):
            book, data = self.book(), self.buffer.read()
            folders = [path.parent, *(book.folders_with_histories() if book else ())]
            found = find_history(path, data, folders)
            is_own = found == side_file(path, ".sqlite3")
            if not self._claimed:
                self._history_elsewhere = None if is_own else found
            elif not is_own:
                self.recorder.close()
                adopt_history(path, found)
                self.mention_softly(f"{self.buffer.name} was renamed, and has its history again.")
            elif has_moved_on(path, data, [*folders, *(book.folders if book else ())]):
                self.recorder.close()
                set_history_aside(path)
                self.mention_softly(
                    f"The text that was in {self.buffer.name} has another name now. Its history "
                    "goes with it, and a new one starts here."
                )
