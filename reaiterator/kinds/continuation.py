"""A round that goes on from the prompt's end, or from the end of a paragraph further up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

from reaiterator.book.snapshot import Snapshot
from reaiterator.contract.round import Round
from reaiterator.engine.engine import Engine
from reaiterator.kinds.base import Picked, RoundKind
from reaiterator.manuscript.block import Option
from reaiterator.manuscript.directions import beats_ahead, with_directions_noted, with_quit_at
from reaiterator.manuscript.edits import contained, with_appended, with_block
from reaiterator.manuscript.joining import ends_in_code
from reaiterator.manuscript.layout import Turn
from reaiterator.manuscript.parts import Part
from reaiterator.manuscript.spans import line_ends_after
from reaiterator.manuscript.tokens import Legend
from reaiterator.prompting.tasks import (
    Task,
    Wishes,
    asks_in_chat,
    guard_values,
    lay_out,
    read_wishes,
)
from reaiterator.prompting.wishes import describe_wishes, with_notes
from reaiterator.settings.frames import fill_frame
from reaiterator.settings.schema import Settings
from reaiterator.text import start_of_ending
from reaiterator.text.changes import find_edits, moved


@dataclass(frozen=True)
class Continuation(RoundKind):
    """Further up, only its block records the place, so nothing of ours outlasts the block."""

    name = "continuation"
    at: int | None = None
    """None for the prompt's end."""
    block_at: int | None = field(default=None, compare=False)
    """Where its block stood. The writer may have typed below that."""

    @classmethod
    def asked_by(cls, start: Snapshot) -> Self:
        return cls(start)

    @classmethod
    def of_block(cls, snapshot: Snapshot) -> Self:
        block = snapshot.manuscript.block
        assert block
        start = snapshot.with_text(snapshot.manuscript.base)
        return cls(start, block.start if block.legend is Legend.MID_TEXT else None, block.start)

    @classmethod
    def of_round(cls, round_: Round, current: RoundKind) -> Self:
        return cls(current.start, current.at if isinstance(current, cls) else None)

    @property
    def cursor(self) -> int:
        end = self.start.manuscript.end
        return end if self.at is None else min(self.at, end)

    @property
    def subject(self) -> str:
        return f"…{self._sent.manuscript.visible[-40:]}"

    @property
    def beats(self) -> list[Part]:
        return beats_ahead(self._sent.manuscript.parts)

    def moved_to(self, start: Snapshot) -> Self:
        if self.at is None:
            return type(self)(start)
        text = start.document.text
        at = moved(self.at, find_edits(self.start.document.text, text))
        line_ends = line_ends_after(text, at, start.manuscript.markdown)
        return type(self)(start, next(line_ends, len(text)))

    def task(self, engine: Engine) -> Task:
        manuscript = self.start.manuscript
        hiding_line = manuscript.first_hiding_line if manuscript.hidden_lines else None
        task, sent = continuing(engine, self._sent.parts()), self._sent.manuscript
        is_prose = sent.markdown and not task.layout.is_chat and not ends_in_code(sent.visible)
        ends_at_heading = is_prose and not engine.settings.constrained
        return replace(task, hiding_line=hiding_line, ends_at_heading=ends_at_heading)

    def option(self, number: int, text: str, labels: Sequence[str]) -> Option:
        manuscript = self._sent.manuscript
        # In a chat, a new turn does not join on to the text before it.
        before = "" if manuscript.last_role in ("system", "user") else manuscript.visible[-1:]
        if (parting := self._sent.parting) and text.strip():
            text = parting + text.lstrip(None if manuscript.markdown else " ")
        option = Option.offering(number, self.start.as_words_at(self.cursor, text), before, labels)
        place = range(self.cursor, self.cursor)
        return contained(self.start.manuscript, option, place, manuscript.visible)

    def offer(self, options: Sequence[Option]) -> str:
        legend = Legend.END if self.at is None else Legend.MID_TEXT
        prompt = self._sent.manuscript.visible
        return with_block(self.start.manuscript, self.cursor, options, legend, prompt)

    def place(self, picks: Sequence[Option]) -> Picked:
        """A direction that it followed becomes a note, unless that is a beat."""
        text = with_directions_noted(self.start.document.text, self._sent.manuscript.parts)
        noted = self.start.with_text(text)
        edits = find_edits(self.start.document.text, noted.document.text)
        at = moved(self._pick_at, edits)
        picked = noted.with_pick(with_appended(noted.manuscript, at, picks, noted.expand_includes))
        following = self._after(picked, len(noted.document.text) - at)
        return Picked(picked, following.cursor, following)

    def lengthening(self, option: Option) -> RoundKind:
        start = self.start
        text = with_appended(start.manuscript, self._pick_at, [option], start.expand_includes)
        return self._after(start.with_text(text), len(start.document.text) - self._pick_at)

    @property
    def _pick_at(self) -> int:
        return self.cursor if self.block_at is None else self.block_at

    def _after(self, picked: Snapshot, below: int) -> "Continuation":
        """`below` counts the characters after the pick, which it left as they were."""
        return Continuation(picked, None if self.at is None else len(picked.document.text) - below)

    @cached_property
    def _sent(self) -> Snapshot:
        """As if there were a quit marker at its place."""
        if self.at is None:
            return self.start
        return self.start.with_text(with_quit_at(self.start.document.text, self.cursor))


def continuing(engine: Engine, parts: Sequence[Part]) -> Task:
    """Only a direction or a style makes this load the model."""
    beats = [each.argument for each in beats_ahead(parts)]
    wishes = read_wishes(parts, beats[:1])
    layout = lay_out(engine, parts, wishes["direction"])
    if not any(wishes.values()):
        return Task(engine, layout)
    if layout.is_chat:
        note = describe_wishes(engine.settings, wishes)
        task = Task(engine, layout, partial(_add_to_last_user_turn, note))
    elif asks_in_chat(engine):
        frame = partial(_ask_to_continue, engine.settings, wishes)
        task = Task(_without_echo(engine), layout, frame)
    else:
        task = with_notes(Task(engine, layout), wishes)
    if len(beats) > 1:
        task = replace(task, notice=f"Until you ask for the next beat: {beats[0]}")
    return guard_values(task, parts)


def _without_echo(engine: Engine) -> Engine:
    """A model that has copied the story to its end goes on to copy the request, so stop there."""
    starts = re.findall(r"(?m)^[^{\n]{12,24}", engine.settings.continue_frame)
    if "stop" not in engine.loaded.honours:
        return engine
    return engine.adjusted(stop=(*engine.settings.stop, *starts))


def _add_to_last_user_turn(note: str, turns: Sequence[Turn]) -> Sequence[Turn]:
    at = max((at for at, turn in enumerate(turns) if turn.role != "assistant"), default=None)
    if at is None:
        return [Turn("user", note), *turns]
    return [*turns[:at], Turn(turns[at].role, f"{turns[at].text}\n\n{note}"), *turns[at + 1 :]]


def _ask_to_continue(settings: Settings, wishes: Wishes, turns: Sequence[Turn]) -> Sequence[Turn]:
    """The end of the story is the prefill, so a candidate joins on as any other does."""
    text = turns[0].text
    at = start_of_ending(text, 60)
    # If the request held the prefill too, the model would copy on from there.
    request = fill_frame(settings.continue_frame, before=text[:at].strip(), **wishes)
    return [Turn("user", request), Turn("assistant", text[at:])]
