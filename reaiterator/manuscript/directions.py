"""Which `;;;@direct` lines a round follows, and what its pick makes of them."""

import re
from collections.abc import Sequence
from itertools import takewhile

from reaiterator.manuscript.asides import EMPTY_LINE
from reaiterator.manuscript.parts import Part, PartKind, text_of
from reaiterator.manuscript.spans import OPEN

_DIRECT, _NOTE, _DONE = ";;;@direct", ";;;#", ";;;# done:"
NOTE_LINES = (_DIRECT, _NOTE)
DIRECTIONS_BELOW = re.compile(rf"(?:\n(?:(?:{_NOTE}.*|[ \t]*)\n)*+{_DIRECT}.*)+")
_INSIDE_EMPTY_LINE = re.compile(r"(?<=\n)[ \t]*(?=\n)")


def with_quit_at(text: str, at: int) -> str:
    """So that the prompt ends there, and has any directions that come before the next words.

    Each line keeps its number. Directions that head the paragraph of a span are that span's.
    """
    run = DIRECTIONS_BELOW.match(text, at)
    if run and not run[0].startswith(tuple(f"\n{each}" for each in NOTE_LINES)):
        paragraph = EMPTY_LINE.split(text[run.end() :].lstrip(), maxsplit=1)[0]
        run = None if OPEN in paragraph else run
    lines, end = (_INSIDE_EMPTY_LINE.sub(_NOTE, run[0]), run.end()) if run else ("", at)
    return f"{text[:at]}{lines}\n;;;---^{text[end:]}"


def _last_directions(parts: Sequence[Part]) -> list[Part]:
    """Those for the place after `parts`. The ones above an earlier span are that span's."""
    directions: list[Part] = []
    for part in parts:
        if part.kind is PartKind.DIRECT and not part.file:
            directions.append(part)
        elif part.kind is PartKind.SPAN_END and not part.file:
            directions = []
    return directions


def group_directions(parts: Sequence[Part]) -> list[list[Part]]:
    """`_last_directions`, by the runs that no story text divides. A run of several is beats."""
    pending = set(_last_directions(parts))
    groups: list[list[Part]] = [[]]
    for part in parts if pending else ():
        if part.kind is PartKind.DIRECT and part in pending:
            groups[-1].append(part)
        elif part.kind is PartKind.TEXT and groups[-1] and part.text.strip():
            groups.append([])
    return [group for group in groups if group and not _is_left_behind(group, parts)]


def _is_left_behind(group: Sequence[Part], parts: Sequence[Part]) -> bool:
    """One direction that ends a paragraph is for that place, or at most for the next paragraph."""
    at = parts.index(group[0])
    if len(group) > 1 or not at:
        return False
    above = parts[at - 1]
    ends_on = above.line + (above.wrapped_lines or above.text.count("\n"))
    last_line = above.text.removesuffix("\n").rpartition("\n")[2]
    if above.file or ends_on != group[0].line or not last_line.strip():
        return False
    below = text_of(part for part in parts[at:] if not part.file)
    return bool(EMPTY_LINE.match(f"\n{below}") and EMPTY_LINE.search(below.strip()))


def beats_ahead(parts: Sequence[Part]) -> list[Part]:
    """The direction that a continuation follows, and then the beats that wait behind it."""
    groups = group_directions(parts)
    return groups[-1] if groups else []


def directions_for_span(text: str, above: Sequence[Part]) -> list[Part]:
    """Those in its paragraph, or just above it. Beats, and those of an earlier one, are not its."""
    lowest = beats_ahead(above)
    if not lowest:
        return []
    lines, own = text.split("\n"), []
    for direction in lowest:
        between = text_of(above[above.index(direction) :])
        words = between.lstrip()
        is_set_apart = "\n" in between[: len(between) - len(words)]
        is_under_words = _is_under_words(lines, direction)
        if not EMPTY_LINE.search(words) and not (is_set_apart and is_under_words):
            own.append(direction)
    if not own or _done_above(lines, own[-1]):
        return []
    # Under beats, one is the span's if an empty line parts it from them, and none from the span.
    number = own[-1].line
    is_apart = not lines[number - 2].strip() and lines[number].strip()
    return own[-1:] if len(own) == 1 or is_apart else []


def _is_under_words(lines: Sequence[str], direction: Part) -> bool:
    above = (lines[at] for at in reversed(range(direction.line - 1)))
    line = next((each for each in above if not each.startswith(NOTE_LINES)), "")
    return bool(line.strip()) and not line.startswith(";;;")


def with_directions_noted(text: str, parts: Sequence[Part]) -> str:
    """A pick uses up each direction that stands alone. Beats stay."""
    groups = group_directions(parts)
    lines = text.split("\n") if groups else [text]
    for first, *others in groups:
        if not others and not _done_above(lines, first):
            lines[first.line - 1] = lines[first.line - 1].replace(_DIRECT, _NOTE, 1)
    return "\n".join(lines)


def with_beat_passed(text: str, beats: Sequence[Part]) -> str:
    """`_DONE` is how the last beat is known for one. After that, they are all plain notes."""
    lines, at = text.split("\n"), beats[0].line - 1
    lines[at] = lines[at].replace(_DIRECT, _DONE, 1)
    if len(beats) == 1:
        for done in (at, *_done_above(lines, beats[0])):
            lines[done] = lines[done].replace(_DONE, _NOTE, 1)
    return "\n".join(lines)


def _done_above(lines: Sequence[str], direction: Part) -> list[int]:
    """The writer's own notes may stand among them."""
    above = (at for at in reversed(range(direction.line - 1)) if lines[at].strip())
    notes = takewhile(lambda at: lines[at].lstrip().startswith(_NOTE), above)
    return [at for at in notes if lines[at].lstrip().startswith(_DONE)]


def without_directions(text: str, directions: Sequence[Part]) -> str:
    """One that is a paragraph of its own takes its empty line with it."""
    lines = text.split("\n") if directions else [text]
    for direction in reversed(directions):
        at = direction.line - 1
        is_paragraph = (not at or not lines[at - 1]) and not lines[at + 1]
        del lines[at : at + 1 + is_paragraph]
    return "\n".join(lines)
