"""A run of cases, laid out for the terminal."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from string import ascii_uppercase

from reaiterator.evaluation.findings import Findings
from reaiterator.evaluation.results import Change, Confusion, Pair, Trial
from reaiterator.evaluation.wording import (
    confusion_table,
    describe_change,
    describe_mistakes,
    describe_rate,
    describe_sampling,
    describe_total,
    list_caveats,
    mark,
)
from reaiterator.terminal.display import screen
from reaiterator.terminal.display.changes import changed_passages

_NUMBERS_SHOWN = 12
_EDITS_SHOWN = 6
"""Lines, where room is short."""
_NARROWEST = 7
_MOST_CHOICES = 8
_LETTERS = [*ascii_uppercase, *map("".join, product("A", ascii_uppercase))]


def run_lines(findings: Findings, rows: int | None, more: str) -> Iterator[str]:
    """The summary is last, to stay in sight. Given `rows`, cases are left out to fit that height.

    `more` says how to see those.
    """
    names = [screen.one_line(total.facts.source) for total in findings.totals]
    widths = _widths(findings, len(names))
    headers = names
    if len(names) > 1 and any(screen.width(name) > widths[-1] for name in names):
        headers = _LETTERS[: len(names)]
        names = [f"{letter}. {name}" for letter, name in zip(headers, names, strict=True)]
    summary = _wrapped(_summary(findings, names))
    edits = _wrapped(_list_edits(findings))
    if rows and len(edits) > _EDITS_SHOWN:
        edits[_EDITS_SHOWN:] = ["…"]
    tables = [_change_table(findings, change) for change in findings.since if change.examples]
    tables.append(_case_table(findings, headers, widths))
    room = rows and max(4, rows - len(summary) - len(edits) - 1)
    for count, lines in tables:
        if room is not None and room < 4:
            break
        shown = count if room is None else min(count, room - 3)
        yield from islice(lines, shown + 1 if count else 0)
        if shown < count:
            yield f"… and {count - shown:,} more. {more}".strip()
        yield ""
        room = room and room - shown - 3
    yield from edits
    yield from summary


def _wrapped(lines: Iterator[str]) -> list[str]:
    """What a line runs on to is indented further."""
    wrapped = []
    for line in map(screen.one_line, lines):
        indent = " " * (len(line) - len(line.lstrip()))
        columns = max(8, screen.size()[0] - len(indent) - 2)
        first, *rest = screen.wrap(line.strip(), columns)
        wrapped += [indent + first, *(f"{indent}  {each}" for each in rest)]
    return wrapped


def _widths(findings: Findings, answers: int) -> list[int]:
    """Of the number, the case, and each answer."""
    columns = screen.size()[0]
    digits = len(str(max(findings.runs.worst_first(findings.run), default=0)))
    each = max(_NARROWEST, (columns - digits - 1) * 3 // (3 * answers + 2) - 2)
    return [digits, max(_NARROWEST, columns - digits - 2 - (each + 2) * answers), *[each] * answers]


def _case_table(
    findings: Findings, headers: Sequence[str], widths: Sequence[int]
) -> tuple[int, Iterator[str]]:
    """How many cases it has, and its lines. The first is the header."""
    runs, run = findings.runs, findings.run
    numbers = runs.worst_first(run)

    def lines() -> Iterator[str]:
        names = (screen.clipped(each, widths[-1], keep_end=True) for each in headers)
        yield screen.row(["", "case", *names], widths)
        for number in numbers:
            yield _row([runs.samples(run, number, at) for at in range(len(headers))], widths)

    return len(numbers), lines()


def _change_table(findings: Findings, change: Change) -> tuple[int, Iterator[str]]:
    widths, earlier = _widths(findings, 2), screen.one_line(findings.name_base(change))
    now = screen.one_line(change.source) if len(findings.totals) > 1 else "now"
    header = screen.row(["", "changed", earlier, now], widths)
    pairs: Sequence[Pair] = change.examples
    return len(pairs), iter([header, *(_row([each.old, each.new], widths) for each in pairs)])


def _row(sides: Sequence[Sequence[Trial]], widths: Sequence[int]) -> str:
    case = next(trials[0] for trials in reversed(sides) if trials)
    cells = (_cell(trials, widths[-1]) for trials in sides)
    return screen.row([f"{case.case:>{widths[0]}}", case.label, *cells], widths)


def _cell(trials: Sequence[Trial], width: int) -> str:
    """A failure's reason gets up to half of the room. An error's is in the summary."""
    answered = [each for each in trials if not each.is_error]
    if not answered:
        return "! error" if trials else ""
    shown = next((each for each in answered if each.problem), answered[0])
    text = screen.one_line(f"{mark(answered)} {shown.text.strip()[:500]}".strip())
    if not shown.problem:
        return text
    problem = f" ({screen.one_line(shown.problem[:500])})"
    return screen.clipped(text, max(width // 2, width - screen.width(problem))) + problem


def _list_edits(findings: Findings) -> Iterator[str]:
    prompts, settings = findings.changed_prompts(), findings.changed_settings()
    if findings.earlier and (prompts or settings):
        yield f"Changed since run {findings.earlier.id}:"
        for old, new in prompts:
            text = "".join(piece for piece, style in changed_passages(old, new) if style != "dim")
            yield from (f"  {line}" for line in text.split("\n") if line)
        yield from (f"  {each}" for each in settings)
        yield ""


def _summary(findings: Findings, names: Sequence[str]) -> Iterator[str]:
    runs, run = findings.runs, findings.run
    sampling = [describe_sampling(total.facts) for total in findings.totals]
    is_alike = len(set(sampling)) == 1
    for place, total in enumerate(findings.totals):
        yield f"{names[place]}: {describe_total(total)}"
        for name, rate in total.checks.items() if len(total.checks) > 1 else ():
            yield f"  {screen.clipped(screen.one_line(name), 40)}: {describe_rate(rate)}"
        yield from (f"  {each}" for each in list_caveats(total, runs.errors(run, place)))
        if total.confusion and total.confusion.list_mistakes():
            yield from _list_confusion(total.confusion, is_alone=len(names) == 1)
        if sampling[place] and not is_alike:
            yield f"  {sampling[place]}"
        for change in findings.between:
            if change.places[1] == place and total.answered:
                yield f"  against the first: {describe_change(change)}"
        for change in findings.since:
            if change.places[1] == place:
                yield f"  since {findings.name_base(change)}: {describe_change(change)}"
                yield from _list_numbers(change)
    yield from findings.list_notes()
    last = [sampling[0]] if is_alike else []
    if runs.path:
        last.append(f"This is run {run.id}{'' if run.complete else ', which was cut short'}.")
    yield " ".join(filter(None, last))


def _list_confusion(confusion: Confusion, *, is_alone: bool) -> list[str]:
    """A table, where there is room for one."""
    table = [list(map(screen.one_line, row)) for row in confusion_table(confusion)]
    widths = [max(map(screen.width, column)) for column in zip(*table, strict=True)]
    fits = sum(widths) + 2 * len(widths) + 2 <= screen.size()[0]
    if is_alone and fits and len(confusion.choices) <= _MOST_CHOICES:
        return [f"  {screen.row(row, widths)}" for row in table]
    return [f"  {describe_mistakes(confusion)}"]


def _list_numbers(change: Change) -> Iterator[str]:
    for name, numbers in {"better": change.better, "worse": change.worse}.items():
        if numbers:
            rest = " …" if len(numbers) > _NUMBERS_SHOWN else ""
            yield f"    {name}: {' '.join(map(str, numbers[:_NUMBERS_SHOWN]))}{rest}"
