"""The block of candidates: finding it, reading the writer's choice from it, and spelling it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from reaiterator.diagnostics import Fix
from reaiterator.errors import ManuscriptError
from reaiterator.manuscript.tokens import BLOCK_SIGNS, FENCE, Legend, Token, TokenKind, escape
from reaiterator.manuscript.visibility import read_tokens
from reaiterator.text.finding import has_any

JOINS = ("space", "line", "paragraph")
ALONE = "the only one"
"""Labels all that a round of several left, which would otherwise look like the writer's choice."""
HOW = "how: "
"""Starts the label that holds the direction for a selection."""

_LABEL = re.compile(r"\[([^\]]*)\]")
_SPAN_LABEL = re.compile(r'for (the gap\b|")')
_REMAINS = re.compile(
    r"^[^\w\n]{0,16}v[^\w\n]{0,16}?([1-9][0-9]{0,5})(?: \\?\[[^\]\n]*\])*[ \t]*$", re.MULTILINE
)
"""What is left of a separator that lost some tildes, or had them escaped."""
_LONGEST_CANDIDATE = 50_000


@dataclass(frozen=True)
class Option:
    """A candidate as it stands in the file. `body` is in the file's spelling, escapes and all."""

    number: int
    body: str
    labels: tuple[str, ...] = ()
    starred: bool = False
    to_lengthen: bool = False
    """Its separator has a +."""

    @classmethod
    def offering(cls, number: int, text: str, prompt: str, labels: Iterable[str] = ()) -> "Option":
        """The option for a model's `text`, labelled with the whitespace that joins it on."""
        gap = text[: len(text) - len(text.lstrip())]
        if "\n" in gap:
            join = ["paragraph" if gap.count("\n") > 1 else "line"]
        else:
            join = ["space"] if (prompt[-1:] + gap).endswith(" ") else []
        return cls(number, escape(text), (*join, *map(format_label, labels)))

    @property
    def join(self) -> str | None:
        return next((label for label in self.labels if label in JOINS), None)

    @property
    def span_label(self) -> str | None:
        """Which span it is for. None if it goes on from the prompt's end."""
        return next((label for label in self.labels if _SPAN_LABEL.match(label)), None)

    def without_label(self, label: str) -> "Option":
        return replace(self, labels=tuple(each for each in self.labels if each != label))

    def with_join_as_label(self, prompt: str) -> "Option":
        """Formatters change the whitespace around a paragraph, so there only a label holds it."""
        gap = prompt[len(prompt.rstrip()) :] + self.body[: len(self.body) - len(self.body.lstrip())]
        join = self.join
        if "\n" in gap and not self.span_label and join != "paragraph":
            join = "paragraph" if gap.count("\n") > 1 else "line"
        others = (label for label in self.labels if label not in JOINS)
        return replace(self, body=self.body.strip(), labels=(*filter(None, [join]), *others))

    def separator(self, markdown: bool) -> str:
        labels = "".join(f" [{label}]" for label in self.labels)
        star = "*" if self.starred else ""
        return f"{star}{separator_sign(markdown)} {self.number}{labels}"

    def format(self, markdown: bool = False) -> str:
        if markdown:
            return f"{self.separator(markdown)}\n\n{self.body.strip()}\n\n"
        return f"{self.separator(markdown)}\n{self.body}\n"


@dataclass(frozen=True)
class Block:
    """`start` and `end` include the newlines that were inserted along with the block."""

    start: int
    end: int
    options: tuple[Option, ...]
    before_quit: bool
    markdown: bool = False
    """Whether it is in the form for Markdown, which has an empty line around each separator."""
    legend: Legend = Legend.END

    @property
    def labels(self) -> list[str]:
        return [label for option in self.options for label in option.labels]

    @property
    def is_for_span(self) -> bool:
        return self.legend is Legend.SELECTION or any(each.span_label for each in self.options)

    @property
    def continues(self) -> bool:
        """Whether a pick joins the story, and another round goes on from it."""
        return not self.is_for_span and self.legend is not Legend.SUMMARY

    @property
    def choice(self) -> tuple[Option, ...] | None:
        """What the writer kept: empty to sample again, None while undecided."""
        if any(option.to_lengthen for option in self.options):
            return None
        if starred := tuple(option for option in self.options if option.starred):
            return starred
        left = with_text_left(self.options)
        if len(left) > 1 or (left and (not self.continues or ALONE in left[0].labels)):
            return None
        return left


def with_text_left(options: Sequence[Option]) -> tuple[Option, ...]:
    """White space alone counts only if there is nothing else."""
    left = tuple(option for option in options if option.body.strip())
    return left or tuple(option for option in options if option.body)


def squeezed(text: str) -> str:
    """Without what a formatter may change."""
    return "".join(text.split()).replace("\\", "").replace("_", "*")


def span_label(text: str) -> str:
    words = " ".join(text.split())
    if not words:
        return "for the gap"
    return format_label(f'for "{words}"' if len(words) <= 30 else f'for "{words[:27].rstrip()}..."')


def format_label(label: str) -> str:
    return re.sub(r"[\x00-\x1f]", " ", label).replace("[", "(").replace("]", ")")


def separator_sign(markdown: bool) -> str:
    return "===v===" if markdown else "~~~v~~~"


def _end_sign(markdown: bool) -> str:
    return "===^===" if markdown else "~~~^~~~"


def format_end_line(legend: Legend, markdown: bool) -> str:
    return f"{_end_sign(markdown)} {legend.words(markdown)}"


def format_block(options: Sequence[Option], legend: Legend, markdown: bool = False) -> str:
    """What follows a newline of the block's own."""
    text = "".join(option.format(markdown) for option in options) + format_end_line(
        legend, markdown
    )
    return f"\n{text}" if markdown else text


def find_block(text: str, keep_final_newline: bool, markdown: bool = False) -> Block | None:
    if not has_any(text, BLOCK_SIGNS):
        return None
    marks, quit_at = _live_marks(text, markdown)
    if not marks:
        return None
    _check(text, marks)
    if marks[-1].kind is TokenKind.END:
        separators, bodies_end, end = marks[:-1], marks[-1].start - 1, marks[-1].end
    else:
        end = len(text) if quit_at is None else quit_at
        end -= text.endswith("\n", 0, end)
        separators, bodies_end = marks, end
    if end + 1 == quit_at or (keep_final_newline and end + 1 == len(text)):
        end += 1
    stops = [separator.start - 1 for separator in separators[1:]] + [bodies_end]
    options = tuple(
        _option(separator.text, place, text[separator.end + 1 : stop])
        for place, (separator, stop) in enumerate(zip(separators, stops, strict=False), 1)
    )
    is_spaced = "===" in marks[0].text
    runs_on = marks[-1].kind is not TokenKind.END and "\n\n" in options[-1].body.strip()
    if runs_on and any(option.span_label for option in options):
        line = text.count("\n", 0, marks[-1].start) + 1
        problem = f"this block has lost its end line. Put {_end_sign(is_spaced)} below it."
        raise ManuscriptError(line, problem, "lost-end-line")
    if options:
        _check_nothing_lost_above(text, marks[0].start, options[0].number, is_spaced)
    own_newlines = 2 if is_spaced and text.endswith("\n\n", 0, marks[0].start) else 1
    legend = next((each for each in Legend if each.words(is_spaced) in marks[-1].text), Legend.END)
    start = max(0, marks[0].start - own_newlines)
    return Block(start, end, options, end == quit_at, is_spaced, legend)


def _live_marks(text: str, markdown: bool) -> tuple[list[Token], int | None]:
    """The separators that count, and where the quit marker is.

    Those in a skip are hidden text, unless the skip runs on to where the prompt ends.
    """
    marks: list[Token] = []
    skip_from: int | None = None
    for token in read_tokens(text, markdown):
        inside = bool(marks) and marks[-1].kind is not TokenKind.END
        if token.kind is TokenKind.QUIT:
            return marks, token.start
        if token.kind in (TokenKind.SKIP, TokenKind.RESUME):
            if skip_from is not None:
                del marks[skip_from:]
            elif inside:
                continue  # The marker is part of a candidate that the writer edited.
            skip_from = len(marks) if token.kind is TokenKind.SKIP else None
        elif token.kind is TokenKind.SEPARATOR:
            marks.append(token)
        elif token.kind is TokenKind.END:
            # Python's tracebacks underline an operator with these same characters.
            if inside or "keep one" in token.text or not token.text[0].isspace():
                marks.append(token)
        elif token.kind is TokenKind.STRAY:
            damaged = inside or (skip_from is None and _was_a_separator(text, token))
            if damaged:
                marks.append(token)
    return marks, None


def _was_a_separator(text: str, stray: Token) -> bool:
    if stray.text.startswith(FENCE):
        return stray.start == 0 or text[stray.start - 1] == "\n"
    if "=" in stray.text:
        return bool(re.match(r" (\d|keep one)", text[stray.end : stray.end + 9]))
    if "^" in stray.text:
        return text.startswith(" keep one", stray.end)
    return stray.text.count("~") > 5 or text.startswith("*~~v~~~", stray.start - 1)


def _check_nothing_lost_above(text: str, start: int, first_number: int, markdown: bool) -> None:
    """A block that starts past 1 may have lost a separator, whose candidate would become story."""
    for remains in _REMAINS.finditer(text, max(0, start - _LONGEST_CANDIDATE), start):
        if int(remains[1]) == first_number - 1:
            advice = (
                f". Make it {separator_sign(markdown)} {remains[1]} again, or delete that line."
            )
            raise _damaged(text, remains.start(), advice)


def _check(text: str, marks: list[Token]) -> None:
    for previous, mark in zip([None, *marks], marks, strict=False):
        if mark.text.startswith(FENCE):
            advice = (
                f": a formatter made it a code fence. Change its {FENCE} back to ~~~, and delete "
                f"the {FENCE} line that was added below."
            )
            raise _damaged(text, mark.start, advice)
        if mark.kind is TokenKind.STRAY:
            raise _damaged(text, mark.start, ". Give it a line of its own, or put \\ before it.")
        if previous and previous.kind is TokenKind.END:
            problem = "a second block of candidates starts here. Settle or delete one of them."
            raise ManuscriptError(text.count("\n", 0, mark.start) + 1, problem, "second-block")


def _damaged(text: str, at: int, advice: str) -> ManuscriptError:
    """In its fix, words that were typed on the separator's line stay, on a line of their own."""
    number = text.count("\n", 0, at) + 1
    line = text[text.rfind("\n", 0, at) + 1 :].partition("\n")[0]
    found = re.search(r"(\*?)[~`\\]*v[~`\\]* ?(\d+(?: \[[^\]]*\])*)", line)
    fix = None
    if found and "=v=" not in line:
        pieces = (line[: found.start()], f"{found[1]}~~~v~~~ {found[2]}", line[found.end() :])
        mended = "\n".join(piece for piece in pieces if piece.strip())
        fix = Fix("Mend the separator", number, line, mended)
    return ManuscriptError(number, f"a separator is damaged{advice}", "damaged-separator", fix)


def _option(separator: str, place: int, body: str) -> Option:
    bare = _LABEL.sub("", separator)
    number = re.search(r"\d+", bare)
    labels = tuple(_LABEL.findall(separator))
    if "===" in bare:
        body, labels = body.strip(), tuple(label.replace("\\", "") for label in labels)
    starred = "*" in bare or "-" in bare
    return Option(int(number[0]) if number else place, body, labels, starred, "+" in bare)


def roughly_without_block(data: bytes) -> bytes:
    """For comparing many versions of a long text, where parsing each would take too long."""
    for separator, end in ((b"~~v~~~ ", b"\n~~~^~~~"), (b"==v=== ", b"\n===^===")):
        last = data.rfind(end)
        first = data.find(separator, max(0, last - 2 * _LONGEST_CANDIDATE), max(0, last))
        if first >= 0:
            after = data.find(b"\n", last + 1)
            return data[: max(0, data.rfind(b"\n", 0, first))] + (
                data[after:] if after >= 0 else b""
            )
    return data
