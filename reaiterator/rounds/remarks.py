"""What is worth saying about candidates that their block does not show."""

from collections.abc import Iterator

from reaiterator.contract.round import Round
from reaiterator.text import list_words, needs_space


def list_remarks(round_: Round) -> Iterator[str]:
    if round_.revises is None:
        yield from _name_longer_words(round_)
    elif any(each.finish == "stop" and not each.text for each in round_.candidates):
        yield "Some candidates are left out, as they repeated others or did not fit."


def _name_longer_words(round_: Round) -> Iterator[str]:
    """Where no candidate starts a new word, the writer has stopped in the middle of one."""
    end = round_.prompt[-100:]
    if not end[-1:].isalpha() or not any(each.text[:1].isspace() for each in round_.candidates):
        return
    for each in round_.candidates:
        if each.text[:1].isalpha() and needs_space(end, each.text):
            word, more = list_words(end)[-1], list_words(each.text)[0]
            yield f'Candidate {each.number} would turn your "{word}" into "{word}{more}".'
