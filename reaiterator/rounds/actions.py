"""Everything that a writer can ask for.

A new action is a class here, listed in `door.ACTIONS`, and a row in `vim/keys.json`.
"""

from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from reaiterator.book.snapshot import Snapshot
from reaiterator.editing import undo
from reaiterator.editing.offers import find_losses
from reaiterator.editing.plans import Plan, plan_clean, plan_next_beat, plan_pick
from reaiterator.editing.slips import is_stale
from reaiterator.editing.splice import Delivery, OldBlock, read_choice
from reaiterator.editing.workspace import Workspace
from reaiterator.errors import DeclinedError, Error, InputError, RefusalError
from reaiterator.kinds import kind_of_block, next_round, same_round
from reaiterator.kinds.base import RoundKind
from reaiterator.kinds.continuation import Continuation
from reaiterator.kinds.revision import Revision
from reaiterator.kinds.summary import Summary
from reaiterator.manuscript.block import Option, format_label
from reaiterator.manuscript.directions import beats_ahead
from reaiterator.manuscript.edits import STOPS, numbered, without_triggers
from reaiterator.manuscript.marking import (
    find_beats,
    find_opening,
    find_selection,
    span_at,
    word_at,
)
from reaiterator.manuscript.regions import resting_place
from reaiterator.manuscript.replacing import KEEP
from reaiterator.manuscript.spans import CLOSE, OPEN
from reaiterator.manuscript.tokens import Legend, escape
from reaiterator.rounds.asking import Action, Place, Turn
from reaiterator.rounds.cursor import Cursor
from reaiterator.rounds.lengthen import lengthen
from reaiterator.rounds.outcome import Outcome
from reaiterator.rounds.round import run_round, uninterrupted
from reaiterator.text.changes import shared_ends

_MOST_NAMED = 3


class Keep(Action):
    name = "keep"
    obeys_stop = False

    @classmethod
    def title(cls, place: Place) -> str | None:
        return f"Keep candidate {place.candidate.option.number}" if place.candidate else None

    def run(self, turn: Turn) -> Outcome:
        return _pick(turn, turn.options(), go_on=False)


class KeepAndContinue(Action):
    name = "keepAndContinue"

    @classmethod
    def title(cls, place: Place) -> str | None:
        block = place.snapshot.manuscript.block
        if not place.candidate or not block or not block.continues:
            return None
        return f"Keep candidate {place.candidate.option.number} and continue"

    def run(self, turn: Turn) -> Outcome:
        return _pick(turn, turn.options(), go_on=True)


class KeepToCursor(Action):
    name = "keepToCursor"

    @classmethod
    def title(cls, place: Place) -> str | None:
        is_inside = place.candidate and place.candidate.body <= place.cursor.start
        return "Keep it up to the cursor" if is_inside else None

    def run(self, turn: Turn) -> Outcome:
        return _pick(turn, [_up_to_cursor(turn)], go_on=False)


class KeepMine(Action):
    """Settles a span with the writer's own text. Elsewhere, that is to drop the candidates."""

    name = "keepMine"

    @classmethod
    def title(cls, place: Place) -> str | None:
        block = place.snapshot.manuscript.block
        return "Keep my own text" if block and block.is_for_span else None

    def run(self, turn: Turn) -> Outcome:
        block = turn.snapshot.manuscript.block
        if not block or not block.is_for_span:
            return Drop().run(turn)
        return _pick(turn, [Option(KEEP, "")], go_on=True)


class Lengthen(Action):
    name = "longer"

    @classmethod
    def title(cls, place: Place) -> str | None:
        block = place.snapshot.manuscript.block
        if not place.candidate or not block or block.legend is Legend.SUMMARY:
            return None
        return f"Lengthen candidate {place.candidate.option.number}"

    def run(self, turn: Turn) -> Outcome:
        option, session = turn.options()[0], turn.session
        if option not in turn.snapshot.options:
            raise RefusalError("Only a candidate can be lengthened, and not your own text.")
        return uninterrupted(session, lambda: lengthen(session, turn.seen, turn.snapshot, option))


class Continue(Action):
    """From the cursor. In mid-paragraph it fills a gap, and in a candidate it keeps up to there."""

    name = "continue"

    @classmethod
    def title(cls, place: Place) -> str | None:
        return None if place.candidate else "Continue here"

    def run(self, turn: Turn) -> Outcome:
        place = turn.place
        if place.candidate:
            on_separator = place.cursor.start < place.candidate.body
            option = place.candidate.option if on_separator else _up_to_cursor(turn)
            return _pick(turn, [option], go_on=True)
        if not self.cursor or place.touches_block:
            return Go().run(turn)
        start = _start_after(turn, OldBlock.SET_ASIDE)
        cursor = Cursor(place.cursor.text, place.cursor.start, place.stop).moved_to(
            start.document.text
        )
        if span := span_at(start.manuscript, cursor.start, cursor.start):
            return _sample(turn, Revision.of_span(start, span), OldBlock.SET_ASIDE)
        opening = find_opening(start.manuscript, cursor.end)
        if not opening:
            return ContinueAtEnd().run(turn)
        at = opening.at
        kind = Revision(start, at, at) if opening.is_gap else Continuation(start, at)
        return _sample(turn, kind, OldBlock.SET_ASIDE)


class ContinueAtEnd(Action):
    name = "continueAtEnd"

    @classmethod
    def title(cls, place: Place) -> str | None:
        manuscript = place.snapshot.manuscript
        at = place.cursor.moved_to(manuscript.base).end
        is_above = not place.candidate and manuscript.base[at : manuscript.end].strip()
        return "Continue at the end" if is_above else None

    def run(self, turn: Turn) -> Outcome:
        start = _start_after(turn, OldBlock.PICKED)
        return _sample(turn, Continuation(start), OldBlock.PICKED)


class Revise(Action):
    """The selection, or else the span or the word under the cursor."""

    name = "revise"

    @classmethod
    def title(cls, place: Place) -> str | None:
        cursor = place.cursor
        if place.touches_block:
            return None
        if cursor.start < cursor.end:
            return "Revise the selection"
        is_on_a_word = word_at(cursor.text, cursor.start)[1] > cursor.start
        return "Other words for this one" if is_on_a_word else None

    def run(self, turn: Turn) -> Outcome:
        if turn.place.touches_block:
            raise RefusalError("That is a candidate. Keep it first, and then revise it.")
        start = _start_after(turn, OldBlock.SET_ASIDE)
        # As the block will hold it, so that a later round for it sends the same words.
        direction = " ".join(format_label(start.document.storable(self.direction)).split())
        cursor = turn.place.cursor.moved_to(start.document.text)
        if span := span_at(start.manuscript, cursor.start, cursor.end):
            return _sample(turn, Revision.of_span(start, span, direction), OldBlock.SET_ASIDE)
        first, last = find_selection(start.manuscript, cursor.start, cursor.end)
        return _sample(turn, Revision(start, first, last, direction=direction), OldBlock.SET_ASIDE)


class Again(Action):
    name = "again"

    @classmethod
    def title(cls, place: Place) -> str | None:
        return "Again: other candidates" if place.snapshot.manuscript.block else None

    def run(self, turn: Turn) -> Outcome:
        return _sample(turn, same_round(turn.snapshot), OldBlock.REPLACED)


class More(Action):
    name = "more"

    @classmethod
    def title(cls, place: Place) -> str | None:
        return "More candidates" if place.snapshot.manuscript.block else None

    def run(self, turn: Turn) -> Outcome:
        snapshot = turn.snapshot
        kind = kind_of_block(snapshot) if snapshot.options else same_round(snapshot)
        return _sample(turn, kind, OldBlock.EXTENDED)


class NextBeat(Action):
    """The candidates on offer were for the last beat, so they make way."""

    name = "nextBeat"

    @classmethod
    def title(cls, place: Place) -> str | None:
        manuscript = place.snapshot.manuscript
        continues = manuscript.block.continues if manuscript.block else not manuscript.spans
        return "Next beat" if continues and beats_ahead(manuscript.parts) else None

    def run(self, turn: Turn) -> Outcome:
        workspace = turn.session.workspace
        snapshot, picks = read_choice(workspace, turn.snapshot, OldBlock.SET_ASIDE)
        plan = plan_next_beat(snapshot, workspace.offers(snapshot), picks, self._at_cursor(turn))
        assert plan.following
        return replace(_apply(workspace, turn.seen, plan), next=_GoOn(kind=plan.following))

    def _at_cursor(self, turn: Turn) -> Continuation | None:
        """The place of the beats that the cursor is at, if any."""
        if not self.cursor or turn.place.touches_block:
            return None
        start = _start_after(turn, OldBlock.SET_ASIDE)
        at = find_beats(start.manuscript, turn.place.cursor.moved_to(start.document.text).start)
        if at is None:
            return None
        if at == start.manuscript.end:
            return Continuation(start)
        kind, line = Continuation(start, at), start.document.text.count("\n", 0, at) + 1
        return kind if kind.beats and kind.beats[0].line > line else None  # They may be hidden.


class Summarize(Action):
    name = "summarize"

    @classmethod
    def title(cls, place: Place) -> str | None:
        return "Summarise this chapter" if place.snapshot.book and not place.candidate else None

    def run(self, turn: Turn) -> Outcome:
        start = _start_after(turn, OldBlock.SET_ASIDE)
        return _sample(turn, Summary(start), OldBlock.SET_ASIDE)


class Drop(Action):
    """Gives back the text as it was before the round."""

    name = "drop"

    @classmethod
    def title(cls, place: Place) -> str | None:
        return "Drop the candidates" if place.snapshot.manuscript.block else None

    def run(self, turn: Turn) -> Outcome:
        workspace, snapshot = turn.session.workspace, turn.snapshot
        if not snapshot.manuscript.block:
            raise RefusalError("There are no candidates to drop.")
        return _apply(workspace, turn.seen, plan_clean(snapshot, workspace.offers(snapshot)))


@dataclass(frozen=True)
class Stop(Action):
    """Leaves nothing of ours in any file of the sitting. A candidate that is meant is kept."""

    name = "stop"
    obeys_stop = False
    keeps_choice: bool = True

    @classmethod
    def title(cls, place: Place) -> str | None:
        if place.candidate:
            return f"Keep candidate {place.candidate.option.number} and stop"
        return None

    def run(self, turn: Turn) -> Outcome:
        session = turn.session
        is_named = self.numbers or (self.cursor and turn.place.candidate)
        picks = turn.options() if is_named else ()
        outcome = clean(session.workspace, turn.seen, picks, keeps_choice=self.keeps_choice)
        bookmark, book = session.workspace, turn.seen.book
        if book and book.chapters and bookmark.buffer.path in book.bible:
            bookmark = session.workspace_for(book.last_changed())
        for other in session.visited:
            try:
                before = other.buffer.version()
                if other is not session.workspace and before is not None:
                    clean(other, other.snapshot())
                    if other.buffer.version() != before:
                        bookmark.buffer.touch()  # So that the next sitting starts there.
            except Error as error:
                session.ui.warn(f"{other.buffer.name} is left as it is: {error}")
        added = session.tally.report() if session.tally else ""
        waiting = _describe_waiting(turn.snapshot, {each.buffer.path for each in session.visited})
        kept = [f"Kept candidate {each.number}." for each in picks if each.number != KEEP]
        is_clean = f"{session.workspace.buffer.name} is clean."
        message = " ".join(filter(None, [*kept, is_clean, waiting, added]))
        return replace(outcome, message=message, ends_sitting=True)


class Undo(Action):
    name = "undo"
    obeys_stop = False

    def run(self, turn: Turn) -> Outcome:
        workspace = turn.session.workspace
        before = workspace.read().text
        message = f"Undid {undo.describe(workspace, undo.undo(workspace))}."
        return _moved_in_history(workspace, before, message)


class Redo(Action):
    name = "redo"
    obeys_stop = False

    def run(self, turn: Turn) -> Outcome:
        workspace = turn.session.workspace
        before = workspace.read().text
        message = f"Brought back {undo.describe(workspace, undo.redo(workspace))}."
        return _moved_in_history(workspace, before, message)


class Cancel(Action):
    """Any action ends the round under way, and keeps what has arrived. This one does no more."""

    name = "cancel"
    obeys_stop = False

    def run(self, turn: Turn) -> Outcome:
        return Outcome()


class Go(Action):
    """Applies a marked pick, and runs the round that the text then asks for."""

    name = "go"
    obeys_stop = False

    def run(self, turn: Turn) -> Outcome:
        workspace = turn.session.workspace
        if option := turn.snapshot.to_lengthen:
            return Lengthen().run(Turn(turn.session, Lengthen(numbers=(option.number,))))
        snapshot, picks = read_choice(workspace, turn.snapshot, OldBlock.PICKED)
        stale = workspace.past.recall(lambda past: is_stale(past, workspace.past.decode, snapshot))
        if stale and not _keeps_stale(workspace, picks[0]):
            return Again().run(turn)
        return _sample(turn, next_round(snapshot, picks), OldBlock.PICKED)


class Proceed(Action):
    """As `Go`, but no round follows the pick of a summary, or for the last span."""

    name = "proceed"

    def run(self, turn: Turn) -> Outcome:
        workspace = turn.session.workspace
        snapshot, picks = read_choice(workspace, turn.snapshot, OldBlock.PICKED)
        block = snapshot.manuscript.block
        if picks and block and not block.continues:
            plan = plan_pick(snapshot, workspace.offers(snapshot), picks)
            if not plan.following:
                return _apply(workspace, turn.seen, plan)
        return Go().run(turn)


@dataclass(frozen=True)
class Branch(Action):
    """Keeps `text` in place of a candidate, and goes on from it."""

    name = "branch"
    text: str = ""

    def run(self, turn: Turn) -> Outcome:
        option = turn.options()[0]
        body = escape(turn.snapshot.document.storable(self.text))
        gap = OPEN + CLOSE if option.span_label else ""  # Which leads on to the text after.
        outcome = _pick(turn, [replace(option, body=body + gap, labels=())], go_on=True)
        return outcome if outcome.next else replace(outcome, next=Go())


@dataclass(frozen=True, kw_only=True)
class _GoOn(Action):
    """The round after a pick."""

    name = "goOn"
    kind: RoundKind

    def run(self, turn: Turn) -> Outcome:
        kind = self.kind.moved_to(same_round(turn.snapshot).start)
        return _sample(turn, kind, OldBlock.REPLACED, joins=True)


def clean(
    workspace: Workspace, seen: Snapshot, picks: Sequence[Option] = (), *, keeps_choice: bool = True
) -> Outcome:
    """Takes all that is ours out of one file. It keeps `picks`, or else what is marked."""
    snapshot = workspace.interpret(seen.with_text(without_triggers(seen.manuscript, STOPS)))
    if keeps_choice and not picks:
        snapshot, picks = read_choice(workspace, snapshot, OldBlock.SET_ASIDE)
    offers = workspace.offers(snapshot)
    plan = plan_pick(snapshot, offers, picks) if picks else plan_clean(snapshot, offers)
    return _apply(workspace, seen, plan)


def _describe_waiting(snapshot: Snapshot, visited: Container[Path]) -> str:
    """Another chapter may hold a block, as after `summarize`. That is for the writer to settle."""
    names = []
    for path in snapshot.book.chapters if snapshot.book else ():
        with suppress(Error):
            if path not in visited and snapshot.of_file(path).options:
                names.append(snapshot.name_of(path))
    more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    return f"Candidates still wait in {', '.join(names[:_MOST_NAMED])}{more}." if names else ""


def _start_after(turn: Turn, old: OldBlock) -> Snapshot:
    """The text as it will be once the block has given way."""
    return next_round(*read_choice(turn.session.workspace, turn.snapshot, old)).start


def _sample(turn: Turn, kind: RoundKind, old: OldBlock, *, joins: bool = False) -> Outcome:
    workspace = turn.session.workspace
    if old is not OldBlock.EXTENDED:
        snapshot, picks = read_choice(workspace, turn.snapshot, old)
        workspace.confirm(find_losses(snapshot, workspace.offers(snapshot), picks))
    outcome = run_round(turn.session, turn.seen, Delivery(kind, old, joins=joins))
    taken = tuple(each.taken for each in outcome.results if each.taken)
    return replace(outcome, next=KeepAndContinue(numbers=taken)) if taken else outcome


def _pick(turn: Turn, picks: Sequence[Option], *, go_on: bool) -> Outcome:
    workspace = turn.session.workspace
    snapshot = workspace.settle_star(turn.snapshot, picks)
    if snapshot is not turn.snapshot:
        picks = numbered(snapshot.manuscript, [each.number for each in picks])
    plan = plan_pick(snapshot, workspace.offers(snapshot), picks)
    outcome = _apply(workspace, turn.seen, plan)
    return (
        replace(outcome, next=_GoOn(kind=plan.following)) if go_on and plan.following else outcome
    )


def _apply(workspace: Workspace, seen: Snapshot, plan: Plan) -> Outcome:
    workspace.confirm(plan.losses)
    workspace.commit(seen.document, plan)
    return Outcome().after(plan)


def _up_to_cursor(turn: Turn) -> Option:
    place, block = turn.place, turn.snapshot.manuscript.block
    if not place.candidate or not block:
        raise RefusalError("Put the cursor in a candidate.")
    body = place.cursor.text[place.candidate.body : min(place.stop, place.candidate.end)]
    if not body.strip():
        raise RefusalError("Put the cursor on the last word to keep.")
    return replace(place.candidate.option, body=body.strip() if block.markdown else body)


def _keeps_stale(workspace: Workspace, option: Option) -> bool:
    answer = workspace.ui.ask(
        f"You changed the text above candidate {option.number}, the only one.\n"
        "(k)eep it, or sample (a)gain?",
        "ka",
    )
    if answer == "":
        raise DeclinedError("Nothing was changed.")
    if answer is None:
        workspace.ui.tell(
            f"Candidate {option.number} is the only one, so it joins the prompt, though it was "
            "written for the text before your edit. To sample again instead, delete it first."
        )
    return answer != "a"


def _moved_in_history(workspace: Workspace, before: str, message: str) -> Outcome:
    """The cursor goes to the candidates, or else to the first change."""
    try:
        document = workspace.read()
    except InputError:  # What came back was no longer text when a restore replaced it.
        return Outcome(message=message)
    at = shared_ends(before, document.text)[0]
    with suppress(Error):
        manuscript = workspace.snapshot(document).manuscript
        at = resting_place(manuscript) if manuscript.block else at
    return Outcome(written=document, cursor=Cursor(document.text, at, at), message=message)
