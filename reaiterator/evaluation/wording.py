"""Figures in words, the same for the terminal and for reports."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from reaiterator.evaluation.results import Change, Confusion, Facts, Rate, Total, Trial
from reaiterator.stats import CHANCE, Difference, Interval

if TYPE_CHECKING:
    from reaiterator.evaluation.scoring import Disagreement, Score

Table = list[list[str]]
"""Its first row is the header."""
ALWAYS_TOLD = ("temperature", "repetition_penalty", "n_tokens")
"""Settings that a run states, even at their defaults."""
_ERRORS_SHOWN = _MISTAKES_SHOWN = 3
_SCORE_NAMES = (
    "",
    "perplexity",
    "bits per byte",
    "bits against first",
    "KL divergence",
    "same top token",
    "reads tokens/s",
    "writes tokens/s",
    "peak memory MB",
)


def format_figure(value: float | None, form: str, interval: Interval | None = None) -> str:
    if value is None:
        return ""
    text = format(value, form)
    return f"{text} ({interval[0]:{form}} to {interval[1]:{form}})" if interval else text


def megabytes(size: int | None) -> float | None:
    return size / (1 << 20) if size else None


def format_share(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    places = 0
    while 1e-9 < share < 1 - 1e-9 and round(100 * share, places) in (0, 100):
        places += 1
    return f"{share:.{places}%}"


def format_setting(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(format_setting, value)) or '""'
    if isinstance(value, str):
        return json.dumps(value if len(value) <= 60 else f"{value[:60]}…", ensure_ascii=False)
    return f"{value:g}" if isinstance(value, float) else str(value)


def describe_rate(rate: Rate) -> str:
    low, high = map(format_share, rate.interval)
    return (
        f"{rate.passed:,} of {rate.samples:,} passed, {format_share(rate.rate)} ({low} to {high})"
    )


def describe_total(total: Total) -> str:
    words = f"{total.answered:,} ran"
    if total.rate is not None and total.interval:
        words = describe_rate(Rate(total.passed, total.answered, total.rate, total.interval))
    if total.errors:
        words += f", and {total.errors:,} with errors left out"
    return f"{words}. Stopped: {total.facts.error}" if total.facts.error else words


def list_caveats(total: Total, errors: Sequence[tuple[str, int, int]]) -> Iterator[str]:
    """`errors` are as `Runs.errors` gives them."""
    if total.cut_short:
        yield f"{total.cut_short:,} of the failures ran into n_tokens. Raise it, or set stop."
    if trimmed := total.facts.trimmed:
        cases = _name_cases(trimmed[0], len(trimmed))
        yield f"{cases}: the prompt was trimmed to fit. Raise max_len."
    for message, count, first in errors[:_ERRORS_SHOWN]:
        if message != total.facts.error:
            yield f"{_name_cases(first, count)}: {message}"
    if rest := errors[_ERRORS_SHOWN:]:
        yield f"Other errors: {sum(count for _, count, _ in rest):,}. --json and --csv give each."


def _name_cases(first: int, count: int) -> str:
    return f"Case {first} and {count - 1:,} more" if count > 1 else f"Case {first}"


def describe_sampling(facts: Facts) -> str:
    settings = facts.settings
    if not (told := [f"{n}={format_setting(settings[n])}" for n in ALWAYS_TOLD if n in settings]):
        return ""
    return f"{'Greedy' if settings.get('temperature') == 0 else 'Sampled'}, at {' '.join(told)}."


def describe_chance(found: Difference) -> str:
    verdict = "more than chance" if found.chance < CHANCE else "could be chance"
    return f"{verdict} ({f'p = {found.chance:.3f}' if found.chance >= 0.001 else 'p < 0.001'})"


def describe_points(found: Difference, cases: int) -> str:
    form = "+.1f" if cases > 100 else "+.0f"
    mean, low, high = (format(100 * each, form) for each in (found.mean, *found.interval))
    return f"{mean} points ({low} to {high})"


def describe_mistakes(confusion: Confusion) -> str:
    """The commonest, for where a table has no room."""
    mistakes = confusion.list_mistakes()[:_MISTAKES_SHOWN]
    named = (f"{right.strip()} for {given.strip()} ({n:,})" for right, given, n in mistakes)
    return f"most often took {', '.join(named)}"


def confusion_table(confusion: Confusion) -> Table:
    names = [each.strip() for each in confusion.choices]
    rows = zip(names, confusion.counts, strict=True)
    counted = ([name, *(f"{each:,}" for each in row)] for name, row in rows if any(row))
    return [["right \\ given", *names], *counted]


def describe_change(change: Change) -> str:
    """It says how many cases that rests on."""
    compared = f"{change.common:,}" + (f" of {change.cases:,}" * (change.common < change.cases))
    over = f"ver {compared} case{'s' * (change.cases != 1)}"
    found = change.difference
    verdict = f": {describe_chance(change.verdict)}" if change.verdict else ""
    if not change.common:
        words = "no case could be compared."
    elif not change.better and not change.worse:
        other_text = f"none better or worse, {len(change.reworded):,} with other text"
        words = f"{other_text if change.reworded else 'no change'}, o{over}."
    elif not found:
        words = f"{len(change.better):,} better, {len(change.worse):,} worse, o{over}."
    else:
        words = (
            f"{len(change.better):,} better, {len(change.worse):,} worse"
            f"{'' if change.rests_on_shift else verdict}. "
            f"O{over}, {describe_points(found, change.common)}."
        )
    if change.shift:
        words += (
            f" Probability of the right choice: {describe_points(change.shift, change.common)}"
            f"{verdict if change.rests_on_shift else ''}."
        )
    if change.errors:
        words += f" {change.errors:,} with errors left out."
    if change.rejudged:
        words += f" The new checks judge {change.rejudged:,} of the old answers otherwise."
    return words


def describe_passage(passage: "Disagreement") -> str:
    bits = f"{passage.bits_per_byte:.2f} bits per byte against {passage.first_bits_per_byte:.2f}"
    return bits if passage.kl is None else f"KL {passage.kl:.3f}, {bits}"


def mark(trials: Sequence[Trial]) -> str:
    """For the samples of one case on one source."""
    passed = sum(bool(each.passed) for each in trials)
    if all(each.passed is None for each in trials):
        return ""
    sign = "✓" if passed == len(trials) else "✗"
    return f"{sign} {passed}/{len(trials)}" if len(trials) > 1 else sign


def score_table(scores: Sequence["Score"], *, own_intervals: bool = True) -> Table:
    """A column for each source, without the rows that none has.

    A source's own intervals say how much passages differ, and would hide how well a difference
    between sources is known.
    """
    rows = [list(_SCORE_NAMES)]
    for each in scores:
        rows.append(
            [
                each.source,
                format_figure(
                    each.perplexity, ".2f", each.perplexity_interval if own_intervals else None
                ),
                format_figure(
                    each.bits_per_byte,
                    ".3f",
                    each.bits_per_byte_interval if own_intervals else None,
                ),
                format_figure(each.difference, "+.4f", each.difference_interval),
                format_figure(each.kl, ".4f", each.kl_interval),
                format_figure(each.top_agreement, ".1%", each.top_agreement_interval),
                format_figure(each.reading_tokens_per_second, ",.0f"),
                format_figure(each.tokens_per_second, ".1f"),
                format_figure(megabytes(each.peak_memory_bytes), ",.0f"),
            ]
        )
    return [list(row) for row in zip(*rows, strict=True) if any(row[1:])]
