"""Which `;;;@direct` lines a round follows, and what its pick makes of them."""

import re
from collections.abc import Sequence
from itertools import takewhile

from reaiterator.manuscript.parts import Part, PartKind, text_of

_DIRECT, _NOTE, _DONE = ";;;@direct", ";;;#", ";;;# done:"
_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*\n")
NOTE_LINES = (_DIRECT, _NOTE)
_RUN = re.compile(rf"(?:\n(?:{_NOTE}.*\n)*{_DIRECT}.*)*")


def end_of_directions(text: str, at: int) -> int:
    """Past those that stand right under the line that ends at `at`, and notes among them."""
    found = _RUN.match(text, at)
    return found.end() if found else at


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
    return [group for group in groups if group]


def beats_ahead(parts: Sequence[Part]) -> list[Part]:
    """The direction that a continuation follows, and then the beats that wait behind it."""
    groups = group_directions(parts)
    return groups[-1] if groups else []


def directions_for_span(text: str, above: Sequence[Part]) -> list[Part]:
    """Those of the lowest place, unless they are the beats of a scene in an earlier paragraph."""
    lowest = beats_ahead(above)
    if not lowest:
        return []
    are_beats = len(lowest) > 1 or _done_above(text.split("\n"), lowest[0])
    between = text_of(above[above.index(lowest[-1]) :]).lstrip()
    return [] if are_beats and _PARAGRAPH_BREAK.search(between) else lowest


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
    above = (at for at in reversed(range(direction.line - 1)) if lines[at].strip())
    return list(takewhile(lambda at: lines[at].lstrip().startswith(_DONE), above))


def without_directions(text: str, directions: Sequence[Part]) -> str:
    """One that is a paragraph of its own takes its empty line with it."""
    lines = text.split("\n") if directions else [text]
    for direction in reversed(directions):
        at = direction.line - 1
        is_paragraph = (not at or not lines[at - 1]) and not lines[at + 1]
        del lines[at : at + 1 + is_paragraph]
    return "\n".join(lines)
