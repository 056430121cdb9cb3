"""Shows how likely the model found each token, in marks as well as in colour."""

import math
from collections.abc import Sequence

from reaiterator.contract.backend import Scored
from reaiterator.terminal.display import screen

LEGEND = ("likely", "[under 10%]", "[[under 1%]]")
_BANDS = ((0.5, "green", 0), (0.1, "", 0), (0.01, "yellow", 1), (0.0, "red", 2))


def shaded(
    tokens: Sequence[Scored], cursor: int | None, stream: object, opening: str = ""
) -> tuple[list[str], int]:
    """The wrapped lines, and which of them holds the token at `cursor`."""
    columns = screen.size()[0]
    opening = screen.one_line(opening)
    lines, used, cursor_line = [opening], screen.width(opening), 0
    for place, token in enumerate(tokens):
        style, brackets = next(band[1:] for band in _BANDS if math.exp(token.logprob) >= band[0])
        text = screen.one_line(token.text)
        word = text.lstrip(" ")
        space = text[: len(text) - len(word)][:4]
        marked = screen.clipped(
            f"{'[' * brackets}{word}{']' * brackets}" if word else "", columns - 6
        )
        if place == cursor:
            marked, style = f"»{marked}«", "reverse"
        # Leaving room for a word's later tokens keeps most words whole.
        if used and used + screen.width(space + marked) + 8 * bool(space) > columns:
            lines.append("")
            used, space = 0, ""
        lines[-1] += space + screen.styled(marked, style, stream)
        used += screen.width(space + marked)
        cursor_line = len(lines) - 1 if place == cursor else cursor_line
    return lines, cursor_line


def odds(alternatives: Sequence[tuple[str, float]]) -> list[str]:
    return [f'"{screen.one_line(text)}" {percent(logprob)}' for text, logprob in alternatives]


def percent(logprob: float) -> str:
    return f"{math.exp(logprob):.{0 if logprob > -3 else 1}%}"
