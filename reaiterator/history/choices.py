"""What the writer's choices add up to: training data, and each source's record."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from reaiterator.contract.candidates import Candidate
from reaiterator.contract.round import Round
from reaiterator.history.store import History, State
from reaiterator.stats import CHANCE, Interval, chance_of_split, share_interval


@dataclass(frozen=True)
class Choice:
    prompt: str
    chosen: str
    rejected: tuple[str, ...]
    ended: frozenset[str] = frozenset()
    """Those of the texts with which the model itself ended. The others were only cut off."""
    before: int | None = None
    """The state that it was picked in. None for a revision, whose prompt is not the file's."""


@dataclass(frozen=True)
class Fate:
    """What became of a candidate that was offered."""

    round: bytes
    """Its round's mark."""
    number: int
    source: str
    has_text: bool
    is_picked: bool


@dataclass(frozen=True)
class Record:
    source: str
    offered: int
    picked: int

    @property
    def rate(self) -> float:
        return self.picked / max(1, self.offered)

    @property
    def interval(self) -> Interval:
        return share_interval(min(1, self.rate), self.offered)


def offered(history: History, rounds: Sequence[int]) -> dict[int, tuple[int, Candidate]]:
    """The candidates of those rounds by their numbers, each with its round."""
    found = ((number, history.round(number)) for number in rounds)
    return {c.number: (number, c) for number, round_ in found if round_ for c in round_.candidates}


def standing(history: History) -> list[State]:
    """The states that led to the present one, oldest first, without those that were undone.

    An editor's own undo leaves no state, but shows in a later pick from the same block.
    """
    lineage = list(history.lineage())
    undone = {state.undoes for state in lineage}
    blocks = {number: state.offers for state in reversed(lineage) for number in state.offers}
    restored = {state.offers for state in lineage if state.kind == "restore"}
    decided = set()
    for state in lineage:
        block = blocks.get(state.picks[0].round or 0) if state.picks else None
        if block and state.id not in undone:
            if block in decided and block not in restored:
                undone.add(state.id)
            decided.add(block)
    return [state for state in reversed(lineage) if state.id not in undone]


def list_choices(history: History, counted: set[bytes]) -> Iterator[Choice]:
    """Not those among `counted`, which gets the rest, since a copied file has its original's."""
    states, marks = standing(history), history.marks().states
    blocks: dict[int | None, tuple[int, ...]] = {}
    for state in states:
        blocks |= dict.fromkeys(state.offers, state.offers)
        if not state.picks or marks[state.id] in counted:
            continue
        known = offered(history, blocks.get(state.picks[0].round, ()))
        if any(pick.number not in known for pick in state.picks):
            continue
        counted.add(marks[state.id])
        round_ = history.round(known[state.picks[0].number][0], whole=True)
        chosen = "".join(pick.edited or known[pick.number][1].text for pick in state.picks)
        taken = {"", chosen, *(known[pick.number][1].text for pick in state.picks)}
        whole = [each for _, each in known.values() if each.finish not in ("error", "cancelled")]
        others = dict.fromkeys(c.text for c in whole if c.text.strip() and c.text not in taken)
        ended = {each.text for each in whole if each.finish == "eos"}
        last = known[state.picks[-1].number][1]
        if last.finish == "eos" and chosen.endswith(last.text[-20:]):
            ended.add(chosen)
        if round_ and chosen.strip():
            before = state.parent if round_.revises is None else None
            yield Choice(round_.prompt, chosen, tuple(others), frozenset(ended), before)


def list_fates(history: History) -> list[Fate]:
    """A candidate that was lengthened is in a second round too, and counts once."""
    states, marks = standing(history), history.marks().rounds
    numbers = {number for state in states for number in state.offers}
    rounds = {number: found for number in numbers if (found := history.round(number))}
    first_rounds = _find_first_rounds(states, rounds)
    picks = {
        (first_rounds.get((pick.round, pick.number)), pick.number)
        for state in states
        for pick in state.picks
    }
    fates = []
    for number, round_ in rounds.items():
        for each in round_.candidates:
            first = first_rounds[number, each.number]
            facts = round_.source, bool(each.text), (first, each.number) in picks
            fates.append(Fate(marks[first], each.number, *facts))
    return fates


def _find_first_rounds(
    states: Sequence[State], rounds: Mapping[int, Round]
) -> dict[tuple[int | None, int], int]:
    """By a candidate's round and number, the round in which it was first offered."""
    first_rounds: dict[tuple[int | None, int], int] = {}
    for state in states:
        block: dict[int, int] = {}
        for number in state.offers:
            for each in rounds[number].candidates if number in rounds else ():
                key = number, each.number
                first_rounds.setdefault(key, block.get(each.number, number))
                block[each.number] = first_rounds[key]
    return first_rounds


def records(fates: Sequence[Fate]) -> list[Record]:
    """A candidate that is in several histories, as after a copy, counts once."""
    shown = {(each.source, each.round, each.number) for each in fates if each.has_text}
    taken = {(each.source, each.round, each.number) for each in fates if each.is_picked}
    offers, picks = (Counter(source for source, _, _ in each) for each in (shown, taken))
    sources = sorted({each.source for each in fates})
    return [Record(source, offers[source], picks[source]) for source in sources]


def find_favourite(found: Sequence[Record]) -> Record | None:
    """The source that is picked most, if chance would seldom put it so far ahead of the next."""
    ranked = sorted((each for each in found if each.offered), key=lambda each: -each.rate)
    if len(ranked) < 2:
        return None
    best, second = ranked[:2]
    share = best.offered / (best.offered + second.offered)
    return best if chance_of_split(best.picked, second.picked, share) < CHANCE else None
