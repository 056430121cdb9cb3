"""Finds the cases that a prompt shows as examples, and that would therefore pass for nothing.

They are known by their words, so it makes no difference who put them there, or how the table is
sorted later.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from reaiterator.errors import InputError
from reaiterator.evaluation.matching import has_words
from reaiterator.evaluation.results import Case, Setup
from reaiterator.manuscript.parts import Part, text_of
from reaiterator.manuscript.variables import PLACEHOLDER, fill_each, fill_text, key_of, keys_in
from reaiterator.text import mentions

_WITH_AN_ANSWER = ("equals", "contains", "one_of", "number")
_UNMISTAKABLE = 40
"""Characters of input, which no prompt has by accident."""
_SLACK = 12
_NUMBERS_SHOWN = 8


def list_answers(setup: Setup, case: Case) -> list[str]:
    """Texts that its checks name. Not every one need pass them all."""
    values, checks = setup.values_for(case), setup.expectations
    named = (each.wanted for each in checks if each.kind in _WITH_AN_ANSWER)
    answers = [text for wanted in named for text in fill_each(wanted, values)]
    answers += (part for text in answers[:] if "|" in text for part in text.split("|"))
    answers += (values[key] for each in checks for key in sorted(each.keys))
    return list(dict.fromkeys(filter(None, map(str.strip, answers))))


def find_examples(parts: Sequence[Part], setup: Setup, cases: Sequence[Case]) -> Iterator[Case]:
    """A short input counts only where it stands as it would be sent, and its answer follows."""
    flow = text_of(parts)
    places = [each for each in PLACEHOLDER.finditer(flow) if key_of(each[1]) in setup.inputs]
    if not places or not setup.expectations:
        return
    core, tail = flow[places[0].start() : places[-1].end()], flow[places[-1].end() :]
    keys = keys_in(core).intersection(setup.inputs)
    whole = PLACEHOLDER.sub("\0", fill_text("".join(part.text for part in parts), setup.variables))
    own = _spaced(whole)
    lead = fill_text(flow[: places[0].start()].rpartition("\n")[2], setup.variables)
    ending = fill_text(tail.partition("\n")[0], setup.variables)
    reach = len(fill_text(tail, setup.variables)) + _SLACK
    for case in cases:
        cells = [_spaced(case.values[key]) for key in keys]
        if not any(cells) or not all(cell in own for cell in cells):
            continue
        shown = _spaced(fill_text(core, setup.values_for(case)))
        rest = _without_longer_inputs(whole, lead, shown, ending)
        is_long = sum(map(len, cells)) >= _UNMISTAKABLE
        if is_long and all(cell in _spaced(rest) for cell in cells):
            yield case
            continue
        answers = list_answers(setup, case)
        for after in _list_what_follows(rest, lead, shown):
            if any(has_words(after[: reach + len(each)], each) for each in answers):
                yield case
                break


def describe_examples(numbers: Collection[int], cases: int) -> str:
    """Raises if they leave no case to run."""
    if len(numbers) == cases:
        raise InputError("Every case stands in the prompt as an example. Add others to the table.")
    named = ", ".join(map(str, sorted(numbers)[:_NUMBERS_SHOWN]))
    if len(numbers) == 1:
        return f"Case {named} stands in the prompt as an example, so it is left out."
    more = f" and {len(numbers) - _NUMBERS_SHOWN:,} more" * (len(numbers) > _NUMBERS_SHOWN)
    return f"Cases {named}{more} stand in the prompt as examples, so they are left out."


def _without_longer_inputs(text: str, lead: str, shown: str, ending: str) -> str:
    """A line in the prompt's own form shows where its input ends: "very good" is not "good"."""

    def is_longer(line: str) -> bool:
        given = _spaced(line.removeprefix(lead).partition(ending.strip() or "\n")[0])
        return line.startswith(lead) and shown in given and shown != given

    lines = text.split("\n")
    return "\n".join("\0" if lead.strip() and is_longer(e) else e for e in lines)


def _list_what_follows(text: str, lead: str, shown: str) -> Iterator[str]:
    """After each place where `shown` stands apart. In "send a late parcel on", "late" does not."""
    for each in re.finditer(r"\s+".join(map(re.escape, shown.split())), text):
        before = _spaced(text[text.rfind("\n", 0, each.start()) + 1 : each.start()])
        is_led = lead.split() and before.split()[-1:] == lead.split()[-1:]
        is_whole = mentions(_spaced(text[max(0, each.start() - 1) : each.end() + 1]), shown)
        if is_whole and (is_led or not before[-1:].isalnum()):
            yield f" {_spaced(text[each.end() :])}"


def _spaced(text: str) -> str:
    return " ".join(text.split())
