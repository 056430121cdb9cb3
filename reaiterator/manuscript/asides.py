"""What is neither sent nor exported, and in which nothing acts: cuts, comments and front matter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from reaiterator.manuscript.commonmark import Cursor, NodeKind, leaves_open
from reaiterator.manuscript.front_matter import find_front_matter
from reaiterator.text.finding import Finder

CUT = ";;;@cut"
_SECTION_LINE = re.compile(r"\n;;;@(cut|lore|summary|end)(?!\S).*")
_OPENING = re.compile(r"<!--|%%|;;;[#@]|===?[v^]===")
_OPENING_IN_PLAIN_TEXT = re.compile(r";;;[#@]")
_SIGNS = ("<!--", "%%", ";;;", "v===", "^===")
_NAME = re.compile(r";;;@(\S*)")
EMPTY_LINE = re.compile(r"\n[ \t]*+\n")
_DEEPEST_INDENT = 32


class AsideKind(Enum):
    FRONT_MATTER = auto()
    DOUBTFUL_FRONT_MATTER = auto()
    """It may as well be a scene, so it is a mistake."""
    HTML_COMMENT = auto()
    OBSIDIAN_COMMENT = auto()
    CUT = auto()
    ENDLESS_CUT = auto()
    """It hides the rest of the text, and is a mistake."""
    UNCLOSED_COMMENT = auto()
    """Only its opening mark, which is plain text."""


@dataclass(frozen=True, slots=True)
class Aside:
    kind: AsideKind
    start: int
    end: int

    @property
    def hides(self) -> bool:
        return self.kind is not AsideKind.UNCLOSED_COMMENT


def find_asides(text: str, markdown: bool) -> tuple[Aside, ...]:
    """In order. Whichever opens first holds whatever opens inside it."""
    return _find_asides(text, markdown) if markdown or CUT in text else ()


@lru_cache(maxsize=3)
def _find_asides(text: str, markdown: bool) -> tuple[Aside, ...]:
    front = find_front_matter(text) if markdown else None
    if not front:
        return tuple(read_asides(text, markdown))
    kind = AsideKind.DOUBTFUL_FRONT_MATTER if front.is_doubtful else AsideKind.FRONT_MATTER
    return (Aside(kind, front.start, front.end), *read_asides(text, markdown, front.end))


def read_asides(text: str, markdown: bool, position: int = 0) -> Iterator[Aside]:
    """Comments and cuts, for a text that need not be the start of a file."""
    has_comments = markdown and ("<!--" in text or "%%" in text)
    if not has_comments and CUT not in text:
        return
    opening = Finder(_OPENING if has_comments else _OPENING_IN_PLAIN_TEXT, _SIGNS, text)
    cursor = Cursor(text, position)
    last_closing = text.rfind("-->")
    section_start = None
    while found := opening.search(position):
        start, position = found.span()
        aside, apart_from = None, None
        if "v" in found[0]:  # Candidates are no part of the story either.
            section_start = start if section_start is None else section_start
        elif "^" in found[0]:
            apart_from, section_start = section_start, None
        elif not found[0].startswith(";"):
            if is_escaped(text, start):
                position = start + 1
            elif (place := cursor.raw_at(start)) is not NodeKind.CODE:
                closable = place is NodeKind.HTML and start < last_closing
                is_obsidian = found[0] == "%%"
                aside = _obsidian(text, start) if is_obsidian else _html(text, start, closable)
        elif start == 0 or text[start - 1] == "\n":
            position = _line_end(text, start)
            name = directive[1] if (directive := _NAME.match(text, start)) else ""
            if name == "cut":
                aside = _cut(text, start)
            elif name in ("lore", "summary"):
                section_start = start
            elif name == "end":
                apart_from, section_start = section_start, None
        if aside:
            yield aside
            apart_from, position = start, aside.end
        # A fence that is left open in what is no part of the story makes no code of the story.
        if has_comments and apart_from is not None and leaves_open(text[apart_from:position]):
            cursor = Cursor(text, position)


def is_escaped(text: str, offset: int) -> bool:
    slashes = offset
    while slashes and text[slashes - 1] == "\\":
        slashes -= 1
    return (offset - slashes) % 2 == 1


def starts_line(text: str, offset: int) -> bool:
    """Whether only an indent, or a span's brace, stands before `offset`."""
    before = text[max(0, offset - _DEEPEST_INDENT) : offset].removesuffix(";;;{").rstrip(" \t")
    return before.endswith("\n") or (not before and offset <= _DEEPEST_INDENT)


def _html(text: str, start: int, closable: bool) -> Aside:
    if not closable:
        return Aside(AsideKind.UNCLOSED_COMMENT, start, start + len("<!--"))
    return Aside(AsideKind.HTML_COMMENT, start, text.find("-->", start + len("<!")) + len("-->"))


def _obsidian(text: str, start: int) -> Aside:
    """As with HTML's, one that opens in mid-line must close in its paragraph."""
    closing = text.find("%%", start + 2)
    if closing < 0 or (not starts_line(text, start) and EMPTY_LINE.search(text, start, closing)):
        return Aside(AsideKind.UNCLOSED_COMMENT, start, start + 2)
    return Aside(AsideKind.OBSIDIAN_COMMENT, start, closing + 2)


def _cut(text: str, start: int) -> Aside:
    """Lore, a summary or another cut inside it has a `;;;@end` of its own."""
    depth = 1
    for line in _SECTION_LINE.finditer(text, start):
        depth += -1 if line[1] == "end" else 1
        if not depth and line[0].rstrip() == "\n;;;@end":
            return Aside(AsideKind.CUT, start, line.end())
        if not depth:
            break
    return Aside(AsideKind.ENDLESS_CUT, start, len(text))


def _line_end(text: str, offset: int) -> int:
    end = text.find("\n", offset)
    return len(text) if end < 0 else end
