"""Keeps the sources of a blind round secret until one of its block's candidates is picked."""

from collections.abc import Sequence

from reaiterator.contract.candidates import Candidate
from reaiterator.contract.round import Round
from reaiterator.history.store import History, State


class Concealment:
    def __init__(self, history: History, states: Sequence[State]) -> None:
        self._history = history
        self._picked = {pick.round for state in states for pick in state.picks}
        self._blocks: dict[int, tuple[int, ...]] = {}
        for state in states:
            for number in state.offers:
                self._blocks[number] = max(self._blocks.get(number, ()), state.offers, key=len)

    def standing_for(self, number: int) -> tuple[int, ...]:
        """The rounds that `log` lists under this one's number."""
        block, round_ = self._blocks.get(number, (number,)), self._history.round(number)
        return (
            block if round_ and round_.blind and not self._picked.intersection(block) else (number,)
        )

    def show(self, number: int, round_: Round) -> Round | None:
        """A block's first blind round stands for all of them, and the others are None."""
        block = self._blocks.get(number, (number,))
        if self._picked.intersection(block):
            return round_
        rounds = {each: self._history.round(each) for each in block}
        blind = {each: found for each, found in rounds.items() if found and found.blind}
        if number != min(blind):
            return None
        candidates = [_bare(each) for found in blind.values() for each in found.candidates]
        candidates.sort(key=lambda each: each.number)
        return Round("", 0, 0, 0, tuple(candidates), "blind", revises=round_.revises)


def _bare(candidate: Candidate) -> Candidate:
    return Candidate(candidate.number, 0, text=candidate.text)
