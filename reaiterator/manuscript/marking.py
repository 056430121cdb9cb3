"""What a cursor or a selection means in a text that has no block."""

import re
from dataclasses import dataclass

from reaiterator.errors import RefusalError
from reaiterator.manuscript.asides import EMPTY_LINE
from reaiterator.manuscript.directions import DIRECTIONS_BELOW, NOTE_LINES
from reaiterator.manuscript.parse import Manuscript
from reaiterator.manuscript.regions import RegionKind, list_regions
from reaiterator.manuscript.spans import CLOSE, OPEN, Span, is_comment, section_after
from reaiterator.manuscript.visibility import walk
from reaiterator.text import ends_sentence, find_words

_PUNCTUATION = r"[.!?…,;:。！？、，\"”’'»」』)*_]"
_CLOSERS = re.compile(rf"(?:(?!;;;){_PUNCTUATION})*")
_LINE_END = re.compile(rf"{_PUNCTUATION}*[ \t]*(?=\n|\Z|;;;---)")
_MORE_LINES = re.compile(r"\n(?!;;;)[ \t]*\S")
_REST_OF_PARAGRAPH = re.compile(r".+(?:\n(?!;;;)[ \t]*\S.*)*")
_NEARBY = 200


@dataclass(frozen=True)
class Opening:
    """A place above the prompt's end from which to go on."""

    at: int
    is_gap: bool
    """Its paragraph goes on after it, or it is in lore or a summary."""


def word_at(text: str, at: int) -> tuple[int, int]:
    """Where it starts and ends. Both are `at`, if that is on no word."""
    start = max(0, at - _NEARBY)
    for word in find_words(text[start : at + _NEARBY]):
        if word.start() <= at - start < word.end():
            return start + word.start(), start + word.end()
    return at, at


def end_of_word(text: str, at: int) -> int:
    """After the word under the cursor, or after the punctuation that the cursor is on."""
    start, end = word_at(text, at)
    if start < end or not text[at : at + 1].strip() or text.startswith(";;;", at):
        return end
    opens_word = not text[max(0, at - 1) : at].strip() and word_at(text, at + 1)[1] > at + 1
    closers = _CLOSERS.match(text, at + 1)
    return at if opens_word or not closers else closers.end()


def span_at(manuscript: Manuscript, start: int, end: int) -> Span | None:
    """The one that holds all of that stretch."""
    holding = (span for span in manuscript.spans if span.start <= start < span.end >= end)
    return next(holding, None)


def refuse_hidden(manuscript: Manuscript, start: int, end: int) -> None:
    """A comment may stand among the words of a selection."""
    text = manuscript.text
    for region in list_regions(text, manuscript.markdown):
        if region.start > end:
            return
        reach = region.end + (region.end == len(text))
        touches = start < reach and region.start < max(end, start + 1)
        has_words = text[region.start : region.end].strip()
        is_inside = start <= region.start and region.end <= end
        beside = text[start : region.start] + text[region.end : end] if is_inside else ""
        if beside.strip() and is_comment(text, region.start, region.end):
            continue
        if region.kind is RegionKind.HIDDEN and touches and has_words:
            if start < region.start or end > reach:
                raise RefusalError(
                    "The selection holds text that is hidden from the model, such as a skip. "
                    "Select the words on one side of that."
                )
            raise RefusalError(
                "That text is hidden from the model, and stays so. To work on it, take out the "
                "marker that hides it."
            )


def find_opening(manuscript: Manuscript, at: int) -> Opening | None:
    """None stands for the prompt's end, as a place in a marker does, or one above the story."""
    text = manuscript.text
    if at != manuscript.end:
        refuse_hidden(manuscript, at, at)
    line_start = text.rfind("\n", 0, at) + 1
    regions = list_regions(text, manuscript.markdown)
    if any(region.start <= at < region.end for region in regions):
        return _above_notes(manuscript, line_start)
    line_end = _LINE_END.match(text, at)
    is_on_words = bool(line_end and text[line_start : line_end.end()].strip())
    at = _off_an_empty_line(text, line_end.end()) if line_end else at
    if _is_in_a_section(manuscript, at):
        return Opening(at, is_gap=True)
    is_above_empty_lines = is_on_words and at < manuscript.end and EMPTY_LINE.match(text, at)
    if not text[:at].strip() or not (text[at : manuscript.end].strip() or is_above_empty_lines):
        return None
    is_wrapped = _MORE_LINES.match(text, at) and not ends_sentence(text[max(0, at - _NEARBY) : at])
    return Opening(at, is_gap=not line_end or bool(is_wrapped))


def _above_notes(manuscript: Manuscript, line_start: int) -> Opening | None:
    """Notes and directions go with the text above them, as they do at the prompt's end."""
    text = manuscript.text
    if not text.startswith(NOTE_LINES, line_start) or line_start > manuscript.end:
        return None
    head = text[:line_start]
    story = manuscript.rewritten(head).visible.strip()
    if _is_in_a_section(manuscript, line_start) or not story:
        return None
    at = line_start - 1
    for line in reversed(head[:-1].split("\n")):
        if line.strip() and not line.startswith(NOTE_LINES):
            break
        at -= len(line) + 1
    if line.startswith(";;;") and not line.startswith(OPEN):
        if story == manuscript.visible.strip():
            return None
        raise RefusalError("Put the cursor at the end of the text to go on from.")
    return Opening(at, is_gap=False)


def find_beats(manuscript: Manuscript, at: int) -> int | None:
    """Where the directions at that place, or under its paragraph, are for. That may be the end."""
    text = manuscript.text
    line_start = text.rfind("\n", 0, at) + 1
    is_on_a_note = text.startswith(NOTE_LINES, line_start)
    paragraph = None if is_on_a_note else _REST_OF_PARAGRAPH.match(text, line_start)
    above = paragraph.end() if paragraph else line_start - 1
    directions = DIRECTIONS_BELOW.match(text, above) if above > 0 else None
    if not directions:
        return None
    if not text[directions.end() : manuscript.end].strip():
        return manuscript.end
    if paragraph:
        return above
    opening = _above_notes(manuscript, line_start)
    return opening.at if opening else None


def find_selection(manuscript: Manuscript, start: int, end: int) -> tuple[int, int]:
    """Without the white space at its edges. With nothing selected, the word there."""
    text = manuscript.text
    refuse_hidden(manuscript, start, end)
    if start == end:
        start, end = word_at(text, start)
    selected = text[start:end]
    # A brace straight after a backslash would be escaped by it.
    start, end = end - len(selected.lstrip()), start + len(selected.rstrip().rstrip("\\"))
    if start >= end:
        raise RefusalError("Select some text, or put the cursor on a word.")
    return len(text[:start].rstrip("\\")), end


def with_braces(text: str, start: int, end: int) -> str:
    return f"{text[:start]}{OPEN}{text[start:end]}{CLOSE}{text[end:]}"


def _off_an_empty_line(text: str, at: int) -> int:
    """To the paragraph above, unless there is room for a new one with an empty line each side."""
    head = text[:at].rstrip()
    newlines = text.count("\n", len(head), at)
    has_room = newlines > 1 and text.startswith("\n\n", at)
    if not newlines or has_room or head.rpartition("\n")[2].startswith(";;;"):
        return at
    return text.index("\n", len(head))


def _is_in_a_section(manuscript: Manuscript, at: int) -> bool:
    section = None
    for token, hidden in walk(manuscript.text, manuscript.markdown):
        if token.start >= at:
            break
        if not hidden:
            section = section_after(token, section)
    return section is not None
