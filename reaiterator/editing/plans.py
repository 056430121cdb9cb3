"""Each change that we make to a manuscript, as a pure function from a snapshot to a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reaiterator.book.snapshot import Snapshot
from reaiterator.contract.candidates import Candidate
from reaiterator.contract.round import Round
from reaiterator.document import Document
from reaiterator.editing.offers import DIRECTION, Loss, Offers, find_losses
from reaiterator.errors import InputError, RefusalError
from reaiterator.history.recorder import first_words
from reaiterator.history.store import Pick, State
from reaiterator.kinds import kind_of_block, same_round
from reaiterator.kinds.base import Picked, RoundKind
from reaiterator.kinds.continuation import Continuation
from reaiterator.manuscript import edits
from reaiterator.manuscript.block import ALONE, HOW, Option
from reaiterator.manuscript.directions import with_beat_passed
from reaiterator.manuscript.regions import place_options, resting_place
from reaiterator.manuscript.spans import unescape_text
from reaiterator.manuscript.tokens import escape
from reaiterator.text.changes import Edit


@dataclass(frozen=True)
class Step:
    """The text that a change leads to, and how the history describes it."""

    document: Document
    state: State


@dataclass(frozen=True)
class Plan:
    """Only the last step is written. One undo reverts them all."""

    steps: tuple[Step, ...]
    losses: tuple[Loss, ...] = ()
    notices: tuple[str, ...] = ()
    cursor: int = 0
    """Where in the new text the writer will want to be."""
    following: RoundKind | None = None
    """The round that would go on from a pick."""
    joins: bool = False
    """One key made this and the pick before it, so one undo reverts both."""
    has_offer: bool = False
    """It puts new candidates into the text."""

    @property
    def document(self) -> Document:
        return self.steps[-1].document


def plan_pick(snapshot: Snapshot, offers: Offers, picks: Sequence[Option]) -> Plan:
    picked = kind_of_block(snapshot).place(picks)
    records = tuple(_record_pick(offers, option) for option in picks)
    summary = first_words("".join(option.body for option in picks)) or "the writer's own text"
    step = Step(picked.snapshot.document, State("pick", summary, picks=records))
    losses = (*find_losses(snapshot, offers, picks), *_taken_out(picked, offers))
    return Plan((step,), losses, cursor=picked.cursor, following=picked.following)


def plan_clean(snapshot: Snapshot, offers: Offers) -> Plan:
    """Takes out the block and what came with it, and keeps none of it."""
    kind = same_round(snapshot)
    step = Step(kind.start.document, State("clean", "dropped the candidates"))
    return Plan((step,), find_losses(snapshot, offers, ()), cursor=kind.cursor)


def plan_next_beat(
    snapshot: Snapshot, offers: Offers, picks: Sequence[Option], chosen: Continuation | None = None
) -> Plan:
    """Applies `picks` or drops the block, and makes a note of the direction in force.

    That is at the block or the end, unless another place is `chosen` in the text that is left.
    """
    kind = chosen or same_round(snapshot)
    if not isinstance(kind, Continuation):
        raise RefusalError("Beats are for going on. Settle the revision or the summary first.")
    if not kind.beats:
        raise RefusalError("There is no ;;;@direct line to move on from.")
    before = plan_pick(snapshot, offers, picks) if picks else plan_clean(snapshot, offers)
    following = chosen or before.following or kind
    assert isinstance(following, Continuation)
    if not following.beats or following.beats[0].argument != kind.beats[0].argument:
        return before  # It stood alone, so the pick has used it up.
    start = following.start
    start = start.with_text(with_beat_passed(start.document.text, following.beats))
    step = Step(start.document, State("beat", first_words(kind.beats[0].argument)))
    following = following.moved_to(start)
    steps = (*(before.steps if picks else ()), step)
    return Plan(steps, before.losses, cursor=following.cursor, following=following)


def plan_fix(snapshot: Snapshot, offers: Offers, edit: Edit, summary: str) -> Plan:
    """Any block stays on offer."""
    text = snapshot.document.text
    if snapshot.document.storable(edit.text) != edit.text:
        raise RefusalError(f'{snapshot.document.codec} cannot spell "{edit.text}".')
    mended = snapshot.document.with_text(text[: edit.start] + edit.text + text[edit.end :])
    return Plan((Step(mended, State("fix", summary, offers.latest)),), cursor=edit.start)


def plan_longer(snapshot: Snapshot, offers: Offers, number: int, more: str, round_: int) -> Plan:
    """Adds to one candidate where it stands. `round_` is where the history has all of it."""
    options = []
    for option in snapshot.options:
        if option.number == number:
            kind = kind_of_block(snapshot).lengthening(option)
            added = kind.option(number, snapshot.document.storable(more), ()).body
            body, whole = option.body + added, unescape_text(option.body) + unescape_text(added)
            body = body if unescape_text(body) == whole else escape(whole)
            option = replace(option, body=body, to_lengthen=False)
        options.append(option)
    text = edits.with_options(snapshot.manuscript, options)
    state = State("round", f"{number}, longer: {first_words(more)}", (*offers.latest, round_))
    placed = (each for each in place_options(snapshot.manuscript) if each.option.number == number)
    return Plan((Step(snapshot.document.with_text(text), state),), cursor=next(placed).words)


def plan_block(
    snapshot: Snapshot,
    offers: Offers,
    kind: RoundKind,
    rounds: Sequence[Round],
    state: State,
    *,
    picks: Sequence[Option] = (),
    kept: Sequence[Option] = (),
    labelled: bool = False,
) -> Plan:
    """Applies `picks`, then offers the candidates of `rounds` after any that are `kept`.

    `state` describes the new block. If no candidate has any text, there is none.
    """
    before = plan_pick(snapshot, offers, picks) if picks else plan_clean(snapshot, offers)
    start = snapshot.with_text(before.document.text)
    kind = kind.moved_to(start)
    options, unfit = _list_options(kind, rounds, labelled)
    notices = tuple(
        f"Candidate {each.number} is left out, since it would change the markup of your words "
        f"around it. It read: {each.text.strip()}"
        for each in unfit
    )
    if not options and picks:
        return replace(before, notices=notices)
    if not options:
        unchanged = Step(snapshot.document, replace(state, offers=offers.latest))
        return Plan((unchanged,), notices=notices, cursor=resting_place(snapshot.manuscript))
    if kept and kind != kind_of_block(snapshot):
        raise InputError("The candidates in the file are for another place.")
    result = start.with_text(kind.offer([*(each.without_label(ALONE) for each in kept), *options]))
    if result.choice and not kept and sum(len(each.candidates) for each in rounds) > 1:
        (alone,) = (each for each in options if each.number == result.choice[0].number)
        options[options.index(alone)] = replace(alone, labels=(*alone.labels, ALONE))
        result = start.with_text(kind.offer(options))
    block = result.manuscript.block
    if not block:
        raise InputError("The place that the candidates are for is hidden now.")
    state = replace(
        state,
        summary=state.summary or first_words(kind.subject),
        offers=(*(offers.latest if kept else ()), *state.offers),
    )
    losses = (each for each in before.losses if not kept and HOW + each.text not in block.labels)
    return Plan(
        (*(before.steps if picks else ()), Step(result.document, state)),
        tuple(losses),
        (*notices, *_unstorable(start.document, rounds)),
        place_options(result.manuscript)[len(kept)].words,
        has_offer=True,
    )


def _taken_out(picked: Picked, offers: Offers) -> Iterator[Loss]:
    if picked.replaced.strip():
        # Words that were typed into the span after its round were never meant to be replaced.
        sampled = [each.revises for each in offers.by_number.values() if each.revises is not None]
        words = picked.replaced.split()
        is_as_sampled = not sampled or any(each.split() == words for each in sampled)
        yield Loss(picked.replaced_name, picked.replaced, intended=is_as_sampled)
    for direction in picked.directions:
        yield Loss(DIRECTION, direction, intended=True)


def _record_pick(offers: Offers, option: Option) -> Pick:
    text = edits.as_picked(option.body)
    offer = offers.by_number.get(option.number)
    if not offer:
        return Pick(None, option.number, text)
    if option.join and text.strip() == offer.candidate.text.strip():
        return Pick(offer.round, option.number)
    if offer.candidate.text.startswith(" ") and text[:1].strip() and option.join:
        text = f" {text}"  # The editor stripped it, and the pick puts it back.
    return Pick(offer.round, option.number, None if text == offer.candidate.text else text)


def _list_options(
    kind: RoundKind, rounds: Sequence[Round], labelled: bool
) -> tuple[list[Option], list[Candidate]]:
    """And the candidates that cannot be joined to the text."""
    storable = kind.start.document.storable
    options, unfit = [], []
    for round_ in rounds:
        for candidate in round_.candidates:
            failed = candidate.finish in ("cancelled", "error") or round_.revises is not None
            if not candidate.text and failed:
                continue
            labels = [f"from {round_.source}"] if labelled else []
            note = "error" if candidate.finish == "error" else candidate.note
            if note and not round_.blind:
                labels.append(note)
            labels = [storable(label) for label in labels]
            option = kind.option(candidate.number, storable(candidate.text), labels)
            if candidate.text and not option.body:
                unfit.append(candidate)
            else:
                options.append(option)
    options.sort(key=lambda option: option.number)
    return options if any(option.body for option in options) else [], unfit


def _unstorable(document: Document, rounds: Sequence[Round]) -> tuple[str, ...]:
    return tuple(
        f'Candidate {candidate.number} has "?" for characters that {document.codec} lacks. '
        "Save the file as UTF-8 to keep such characters."
        for round_ in rounds
        for candidate in round_.candidates
        if document.storable(candidate.text) != candidate.text
    )
