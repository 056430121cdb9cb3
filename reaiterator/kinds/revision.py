"""A round that offers other words for a span, or fills a gap."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

from reaiterator.book.snapshot import Snapshot
from reaiterator.contract.backend import Gap
from reaiterator.contract.round import Round
from reaiterator.engine.engine import Engine
from reaiterator.errors import RefusalError
from reaiterator.kinds.base import Need, Picked, RoundKind
from reaiterator.kinds.lore_gap import LoreGap
from reaiterator.manuscript.block import HOW, Option, format_label, span_label
from reaiterator.manuscript.directions import directions_for_span, without_directions
from reaiterator.manuscript.edits import contained, with_block
from reaiterator.manuscript.layout import Turn
from reaiterator.manuscript.lore import list_lore_from_below
from reaiterator.manuscript.marking import find_selection, with_braces
from reaiterator.manuscript.parts import ROLES, Part, PartKind, text_of
from reaiterator.manuscript.replacing import (
    KEEP,
    locate_span,
    with_section_as_story,
    with_span_replaced,
)
from reaiterator.manuscript.span_labels import find_span, label_span
from reaiterator.manuscript.spans import CLOSE, OPEN, Span
from reaiterator.manuscript.tokens import Legend, escape
from reaiterator.prompting.gaps import describe_gap
from reaiterator.prompting.tasks import (
    Task,
    Wishes,
    asks_in_chat,
    guard_values,
    lay_out,
    read_wishes,
)
from reaiterator.prompting.wishes import with_notes
from reaiterator.settings.frames import fill_frame
from reaiterator.settings.schema import Settings
from reaiterator.text import list_words, needs_space, sentence_ends
from reaiterator.text.changes import find_edits, moved
from reaiterator.text.form import Form

_AFTER_IN_CHAT = 300
_TOKENS_IN_CHAT = 300
"""Beyond the span's own. Given more, a small model loses sight of what it was asked."""


@dataclass(frozen=True)
class Revision(RoundKind):
    """Of a span that the writer typed, or a selection, whose braces come and go with its block."""

    name = "revision"
    first: int
    last: int
    is_typed: bool = False
    """Then `first` and `last` are around its braces."""
    direction: str = ""
    """One that came with the action. It is kept in the block, and nowhere else."""
    shown: tuple[str, ...] = field(default=(), compare=False)
    """Candidates that the writer has seen already."""

    @classmethod
    def of_span(cls, start: Snapshot, span: Span, direction: str = "") -> Self:
        return cls(start, span.start, span.end, True, direction)

    @classmethod
    def asked_by(cls, start: Snapshot) -> Self | None:
        spans = start.manuscript.spans
        return cls.of_span(start, spans[0]) if spans else None

    @classmethod
    def of_block(cls, snapshot: Snapshot) -> Self | None:
        block = snapshot.manuscript.block
        if not block or not block.is_for_span:
            return None
        span, base = find_span(snapshot.manuscript), snapshot.manuscript.base
        start = snapshot.with_text(base)
        how = next((label for label in block.labels if label.startswith(HOW)), "").removeprefix(HOW)
        shown = tuple(option.body for option in block.options)
        if block.legend is not Legend.SELECTION:
            return cls(start, span.start, span.end, True, how, shown)
        own = base[span.start + len(OPEN) : span.end - len(CLOSE)]
        start = start.with_text(base[: span.start] + own + base[span.end :])
        return cls(start, span.start, span.start + len(own), False, how, shown)

    @classmethod
    def of_round(cls, round_: Round, current: RoundKind) -> Self:
        """At the words that it was for, or else at the first span."""
        start, own = current.start, (round_.revises or "").strip()
        typed = [cls.of_span(start, span) for span in start.manuscript.spans]
        marked = [current, *typed] if isinstance(current, cls) else typed
        for each in marked:
            if each._marked[1].text.split() == own.split():
                return each
        if not marked and own and start.document.text.count(own) == 1:
            at = start.document.text.index(own)
            return cls(start, *find_selection(start.manuscript, at, at + len(own)))
        if not marked:
            raise RefusalError(
                f"Those candidates are {span_label(own)}. Put {OPEN} and {CLOSE} around the words "
                "that they should replace."
            )
        return marked[0]

    @property
    def cursor(self) -> int:
        return self.first

    @property
    def subject(self) -> str:
        return span_label(self._marked[1].text)

    @property
    def need(self) -> Need:
        """A base model is the better at a gap or at other words, since its logits rank them."""
        own = self._marked[1].text
        if own.strip() and (self.direction or self._typed_directions):
            return Need.INSTRUCT
        has_passages = self._lore_gap and self._lore_gap.passages
        return Need.EITHER if has_passages or len(list_words(own)) > 1 else Need.BASE

    def moved_to(self, start: Snapshot) -> Self:
        """What is typed at an edge of a selection stays outside, where no pick will take it."""
        edits = find_edits(self.start.document.text, start.document.text)
        first = moved(self.first, edits)
        last = moved(self.last, edits, stays_before=True) if self.last > self.first else first
        if self.is_typed:
            last = next((each.end for each in start.manuscript.spans if each.start == first), first)
        if last <= first and self.last > self.first:
            raise RefusalError(f"The candidates are {self.subject}, which is gone.")
        return replace(self, start=start, first=first, last=last)

    def task(self, engine: Engine) -> Task:
        marked, span = self._marked
        if self._lore_gap and (task := self._lore_gap.task(engine, self.shown)):
            return task
        if span.section:
            marked = marked.with_text(with_section_as_story(marked.manuscript, span))
            span = next(each for each in marked.manuscript.spans if each.start == span.start)
        parts = marked.parts()
        start, end = locate_span(parts, marked.manuscript, span)
        typed = self._typed_directions
        directions = [*(each.argument for each in typed), *filter(None, [self.direction])]
        wishes = read_wishes(parts[:start], directions)
        return guard_values(_revising(engine, parts, start, end, wishes, self.shown), parts)

    def option(self, number: int, text: str, labels: Sequence[str]) -> Option:
        marked, span = self._marked
        how = [HOW + self.direction] if self.direction else []
        own = (*label_span(marked.manuscript, span), *map(format_label, (*how, *labels)))
        option = Option(number, escape(self.start.as_words_at(self.first, text)), own)
        return contained(marked.manuscript, option, span.place)

    def offer(self, options: Sequence[Option]) -> str:
        marked, span = self._marked
        legend = Legend.SPAN if self.is_typed else Legend.SELECTION
        at = marked.manuscript.block_place(span)
        return with_block(marked.manuscript, at, options, legend, "")

    def place(self, picks: Sequence[Option]) -> Picked:
        """Its directions go. After a typed span, the round for the next one follows."""
        marked, span = self._marked
        is_kept = any(option.number == KEEP for option in picks)
        text = with_span_replaced(marked.manuscript, span, picks)
        below = len(marked.document.text) - span.end
        directions = self._typed_directions
        picked = self.start.with_text(without_directions(marked.document.text, directions))
        text = without_directions(text, directions)
        picked = picked.with_text(text) if is_kept and len(picks) == 1 else picked.with_pick(text)
        return Picked(
            picked,
            max(0, len(picked.document.text) - below - 1),
            self.asked_by(picked) if self.is_typed else None,
            "" if is_kept else span.text,
            [each.argument for each in directions],
        )

    def lengthening(self, option: Option) -> RoundKind:
        """A gap after it, which follows the same directions."""
        text = self.start.document.text
        head, tail = text[: self.first], text[self.last :]
        head += f" {option.body}" if needs_space(head, option.body) else option.body
        gap = OPEN + CLOSE if self.is_typed else ""
        start = self.start.with_text(head + gap + tail)
        return Revision(start, len(head), len(head + gap), self.is_typed, self.direction)

    @property
    def _typed_directions(self) -> list[Part]:
        """Those above a selection, or above lore, are for the story's next words."""
        marked, span = self._marked
        if not self.is_typed or span.section:
            return []
        parts = marked.manuscript.parts
        above = parts[: locate_span(parts, marked.manuscript, span)[0]]
        return directions_for_span(marked.document.text, above)

    @cached_property
    def _lore_gap(self) -> LoreGap | None:
        """With a direction, the writer has said what to go by."""
        marked, span = self._marked
        return None if self.direction else LoreGap.at(self.start, marked.manuscript, span)

    @cached_property
    def _marked(self) -> tuple[Snapshot, Span]:
        """The text with the span's braces."""
        marked, before = self.start, self.start.manuscript
        if not self.is_typed:
            marked = marked.with_text(with_braces(before.text, self.first, self.last))
        after = marked.manuscript
        span = next((each for each in after.spans if each.start == self.first), None)
        is_alone = len(after.spans) == len(before.spans) + (not self.is_typed)
        # A brace in the wrong place makes prose of a note, or of another marker.
        if not span or not is_alone or after.visible.split() != before.visible.split():
            raise RefusalError("A span cannot hold a marker or a note, or stand in one.")
        return marked, span


def _revising(
    engine: Engine,
    parts: Sequence[Part],
    start: int,
    end: int,
    wishes: Wishes,
    shown: tuple[str, ...],
) -> Task:
    # In a chat too, a span is revised as prose. Lore counts wherever it stands.
    above = [Part(PartKind.TEXT, p.line, "\n") if p.kind in ROLES else p for p in parts[:start]]
    own = text_of(parts[start:end])
    gap = describe_gap(text_of(above), own, text_of(parts[end:]), engine.settings)
    gap = replace(gap, shown=shown)
    lead = Part(PartKind.TEXT, parts[start].line, own[: len(own) - len(own.lstrip())])
    below = list_lore_from_below(above, parts[end:])
    layout = lay_out(engine, [*above, lead, *below], f"{wishes['direction']}\n{own}")
    own_tokens = len(gap.own.encode()) // 3
    if engine.settings.n_tokens == Settings.n_tokens:  # Unless it was set, the span decides.
        engine = engine.adjusted(n_tokens=min(2048, max(Settings.n_tokens, own_tokens)))

    if asks_in_chat(engine):
        gap = replace(gap, asked_in_chat=True)
        frame = partial(_ask_to_revise, engine.settings, gap, wishes)
        return Task(engine, layout, frame, gap, _TOKENS_IN_CHAT + 2 * own_tokens)
    frame = partial(_lead_up_to, gap)
    whole = None if any(part.kind in ROLES for part in parts) else lay_out(engine, parts)
    task = with_notes(Task(engine, layout, frame, gap, whole=whole), wishes)
    # Made to count, "shorter" would only bring that word into the replacement.
    return replace(task, undirected=None) if gap.own else task


def _lead_up_to(gap: Gap, turns: Sequence[Turn]) -> Sequence[Turn]:
    """With any bullet or `#` of the span's, so that the model writes an item or a heading."""
    text = turns[0].text + Form.read(gap.own, gap.before).leads[0]
    if not gap.own and needs_space(text, "a"):
        text += " "
    return [Turn("", text or "\n")]


def _ask_to_revise(
    settings: Settings, gap: Gap, wishes: Wishes, turns: Sequence[Turn]
) -> Sequence[Turn]:
    if gap.unit == "word":
        frame = settings.word_frame
    else:
        frame = settings.rewrite_frame if gap.own else settings.gap_frame
    after = gap.after[: _AFTER_IN_CHAT + 200]
    after = after[: next((end for end in sentence_ends(after) if end > _AFTER_IN_CHAT // 2), None)]
    size = f"one {gap.unit}" if gap.count == 1 else f"{gap.count} {gap.unit}s"
    before = turns[0].text.lstrip()
    values = {"before": before, "span": gap.own, "after": after.rstrip(), "size": size}
    return [Turn("user", fill_frame(frame, form=_name_form(gap), **values, **wishes))]


def _name_form(gap: Gap) -> str:
    if gap.unit == "line":
        return f"{gap.count} lines"
    return "a short title" if gap.unit == "heading" else ""
