"""Edits in and around a block that can be read in two ways. The history tells which is meant."""

import re
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches

from reaiterator.book.snapshot import Snapshot
from reaiterator.editing.offers import Offers
from reaiterator.errors import InputError, ManuscriptError
from reaiterator.history.log import Decoder
from reaiterator.history.store import History, State
from reaiterator.manuscript import edits
from reaiterator.manuscript.block import Option, format_end_line, separator_sign, squeezed
from reaiterator.manuscript.parse import Manuscript
from reaiterator.manuscript.span_labels import TWIN, find_span, label_span
from reaiterator.manuscript.tokens import TokenKind, scan
from reaiterator.text import fold
from reaiterator.text.changes import find_edits, moved

_COMPARED = 50_000
"""Characters at the end of the prompt."""
_DRAWN = re.compile(r"^.{0,18}[~=]{3}.*", re.MULTILINE)
_ALIKE = 0.75


def mend_separators(history: History, decode: Decoder, snapshot: Snapshot) -> Snapshot:
    """Makes sense of a block that the writer has deleted separators from.

    Deleting everything but one candidate is a pick. Deleting only a separator is a slip, which
    would turn its candidate into story and pick the next one.
    """
    if suspects := _find_drawn_lines(snapshot.manuscript):
        # The editor's own undo can bring back a block that a pick has settled since.
        rounds = (state for state in history.lineage() if state.offers and state.kind != "edit")
        if last := _read_state(history, decode, snapshot, next(rounds, None)):
            _refuse_overtyped(snapshot.manuscript, last, suspects)
    head = history.head
    first = snapshot.options[0].number if snapshot.options else None
    if not head or not head.offers or first == 1:
        return snapshot
    offered = as_offered(history, decode, snapshot)
    if not offered:
        return snapshot
    if snapshot.options:
        _refuse_lost_separator(snapshot.manuscript, offered)
        return snapshot
    restored = edits.with_separators_restored(snapshot.manuscript, offered)
    return snapshot.with_text(restored) if restored else snapshot


def as_offered(history: History, decode: Decoder, snapshot: Snapshot) -> Manuscript | None:
    """The text as we last wrote it, if that was with a block."""
    ours = next((state for state in history.lineage() if state.kind != "edit"), None)
    return _read_state(history, decode, snapshot, ours) if ours and ours.offers else None


def _read_state(
    history: History, decode: Decoder, snapshot: Snapshot, state: State | None
) -> Manuscript | None:
    if not state:
        return None
    try:
        return snapshot.manuscript.rewritten(decode(history.content(state)).text)
    except InputError:
        return None


def tell_twins_apart(history: History, decode: Decoder, snapshot: Snapshot) -> Snapshot:
    """Labels the block anew, if spans that read like its own have come or gone since its round."""
    now = snapshot.manuscript
    if not now.block or not now.block.is_for_span:
        return snapshot
    with suppress(ManuscriptError):
        find_span(now)
        return snapshot
    offered = as_offered(history, decode, snapshot)
    if not offered or not offered.block or not offered.block.is_for_span:
        return snapshot
    was = find_span(offered)
    at = moved(was.start, find_edits(offered.base, now.base))
    span = next((each for each in now.spans if (each.start, each.text) == (at, was.text)), None)
    if not span:
        return snapshot
    twin, options = label_span(now, span)[1:], []
    for option in snapshot.options:
        others = (label for label in option.labels if not TWIN.fullmatch(label))
        options.append(replace(option, labels=(*others, *twin)))
    return snapshot.with_text(edits.with_options(now, options))


def is_stale(history: History, decode: Decoder, snapshot: Snapshot) -> bool:
    """Whether the only candidate of a round counts as picked, though the text above changed."""
    if len(snapshot.options) != 1 or snapshot.options[0].starred or not snapshot.choice:
        return False
    offered = as_offered(history, decode, snapshot)
    if not offered or not offered.block or offered.block.options != snapshot.options:
        return False
    return fold(offered.visible[-_COMPARED:]) != fold(snapshot.manuscript.visible[-_COMPARED:])


def with_star_moved(snapshot: Snapshot, option: Option) -> Snapshot:
    """From the start of its text onto its separator."""
    mended = replace(option, body=re.sub(r"\\?\*", "", option.body, count=1), starred=True)
    options = [mended if each is option else each for each in snapshot.options]
    return snapshot.with_text(edits.with_options(snapshot.manuscript, options))


def refuse_stray_star(snapshot: Snapshot, option: Option) -> ManuscriptError:
    text, block = snapshot.document.text, snapshot.manuscript.block
    start = text.find(option.body.strip(), block.start if block else 0)
    return ManuscriptError(
        text.count("\n", 0, start) + 1,
        f"candidate {option.number} starts with a * that the model did not write. To pick it, "
        "move the * to its separator. If it is text, add it after the pick.",
        "stray-star",
    )


def find_stray_star(snapshot: Snapshot, offers: Offers) -> Option | None:
    """Not one that opens an emphasis, which has its partner."""
    for option in snapshot.options:
        offer = offers.by_number.get(option.number)
        written = offer.candidate.text if offer else ""
        starts = option.body.lstrip(" \n\\").startswith("*") and not written.lstrip().startswith(
            "*"
        )
        if offer and starts and option.body.count("*") == written.count("*") + 1:
            return option
    return None


def _find_drawn_lines(now: Manuscript) -> list[re.Match[str]]:
    """Those in or above the block that have a separator's tildes, but are read as text."""
    if not now.block:
        return []
    lines = _DRAWN.finditer(now.text, max(0, now.block.start - _COMPARED), now.block.end)
    return [
        line
        for line in lines
        if re.search(r"\w", line[0]) and all(each.kind is TokenKind.STRAY for each in scan(line[0]))
    ]


def _refuse_overtyped(now: Manuscript, offered: Manuscript, suspects: list[re.Match[str]]) -> None:
    """A new line that is much like a missing separator or end line is that line, with a slip."""
    if not now.block or not offered.block:
        return
    was, left = offered.block, {each.number for each in now.block.options}
    missing = [each.separator(was.markdown) for each in was.options if each.number not in left]
    end_line = format_end_line(was.legend, was.markdown)
    if end_line not in now.text[now.block.start : now.block.end]:
        missing.append(end_line)
    known = {line[0] for line in _DRAWN.finditer(offered.text)}
    for line in suspects:
        if line[0] not in known and (meant := get_close_matches(line[0], missing, 1, _ALIKE)):
            raise ManuscriptError(
                now.text.count("\n", 0, line.start()) + 1,
                f"a separator is damaged. Delete that line, or make it this again: {meant[0]}",
                "damaged-separator",
            )


def _refuse_lost_separator(now: Manuscript, offered: Manuscript) -> None:
    if not now.block or not offered.block or any(each.starred for each in now.block.options):
        return
    above, before = (
        squeezed(each.text[max(0, block.start - 50_000) : block.start])
        for each, block in ((now, now.block), (offered, offered.block))
    )
    sign = separator_sign(offered.block.markdown)
    for option in offered.block.options:
        remains = before[-20:] + squeezed(option.body)
        is_earlier = option.number < now.block.options[0].number
        if is_earlier and option.body.strip() and above.endswith(remains) and above != before:
            raise ManuscriptError(
                now.text.count("\n", 0, offered.block.start) + 2,
                f"candidate {option.number} has lost its separator. Put {sign} {option.number} "
                "back above it, or delete it. To keep it as story, mark your pick with a *.",
            )
