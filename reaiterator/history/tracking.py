"""Carries the author of each word from one version of a text to the next.

The text is kept as UTF-8 with one more byte for each, which numbers its author. What stayed is
found as the history itself finds it, and only the rest is compared word by word.
"""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from reaiterator.contract.candidates import Candidate
from reaiterator.history.delta import find_stretches
from reaiterator.history.runs import ModelRuns, Run, Runs, Sighting, Token, each_run, list_runs

# A word, or one character of Chinese or Japanese, or one mark. Each owns the space before it.
_TOKEN = re.compile(
    rb" *(?:[\xe3-\xe9\xef][\x80-\xbf]{2}|\xe2[\x80-\xbf]{2}"
    rb"|(?:\w|[\xc2-\xe1\xea-\xee\xf0-\xf4][\x80-\xbf]+)+|[^ ])| +"
)
_SHORTEST_ANCHOR = 24
_MOST_COMPARED = 3000
"""Tokens. In a larger change, only runs of words are followed."""
_RUN_MOVED, _RUN_KNOWN = 4, 6
"""How many tokens in a row show a text to have been moved in one save, or pasted in a later one."""
_AROUND = 60
"""Bytes on each side of a change that its runs take in, so that one changed word has some."""
_LEAD = 3
"""Tokens of a prompt by which the place of a suggestion is found."""

Range = tuple[int, int]
Claims = list[int | None]
"""For each word, its author, if a source has claimed it."""


@dataclass(frozen=True)
class Attributed:
    text: bytes = b""
    """With a space for each newline, so that rewrapping changes nothing."""
    authors: bytes = b""

    def tokens(self, start: int, end: int) -> list[Token]:
        found = _TOKEN.finditer(self.text, max(0, start), end)
        return [(token[0].strip(), self.authors[token.end() - 1]) for token in found]

    def runs_around(self, start: int, end: int) -> Runs:
        return list_runs(self.tokens(start - _AROUND, end + _AROUND), _RUN_KNOWN)


@dataclass(frozen=True)
class Evidence:
    """Where the new words of a version may have come from."""

    time: int
    mark: bytes = b""
    picked: Sequence[Candidate] = ()
    on_offer: Sequence[Candidate] = ()
    suggested: Sequence[tuple[str, Candidate]] = ()
    """Each with its prompt. These never stood in the file, as with an inline completion."""


class Tracker:
    """For the states whose marks are `own`. It knows the runs of all others from `shared`."""

    def __init__(self, own: Container[bytes], shared: ModelRuns) -> None:
        self._own = own
        self._shared = shared
        self._known: Runs = {}
        """The runs that were ever taken out, and those that a model had a part in."""
        self.learned: Runs = {}
        """Those of them that came with the latest version."""
        self.first_seen = ModelRuns()

    def recall(self, runs: Runs) -> None:
        """What another tracker learned from a version, which this one then passes over."""
        self._known |= runs

    def _learn(self, runs: Runs) -> None:
        self._known |= runs
        self.learned |= runs

    def advance(self, old: Attributed, text: bytes, evidence: Evidence) -> Attributed:
        text, self.learned = text.replace(b"\n", b" "), {}
        has_source = evidence.picked or evidence.on_offer or evidence.suggested
        if not (has_source or self._known or self._shared.first or old.authors.strip(b"\0")):
            return Attributed(text, bytes(len(text)))
        stretches = list(_align(old.text, text))
        changes = [(was, now) for was, now, same in stretches if not same and _size(was, now)]
        moved: Runs = {}
        for was, _ in changes:
            moved |= list_runs(old.tokens(*was), _RUN_MOVED)
            self._learn(old.runs_around(*was))
        authors = []
        for was, now, same in stretches:
            if same:
                authors.append(old.authors[slice(*was)])
            elif _size(now):
                authors += self._attribute(old.tokens(*was), text, now, evidence, moved)
        new = Attributed(text, b"".join(authors))
        for _, (start, end) in changes:
            if new.authors[max(0, start - _AROUND) : end + _AROUND].strip(b"\0"):
                self._remember(new.runs_around(start, end), evidence)
        return new

    def skip(self, evidence: Evidence) -> None:
        """For a version that cannot be read. What was picked in it is known when it turns up."""
        self.learned = {}
        for candidate in evidence.picked:
            self._remember(list_runs(self._written_by(candidate), _RUN_KNOWN), evidence)

    def _remember(self, runs: Runs, evidence: Evidence) -> None:
        models = {run: authors for run, authors in runs.items() if any(authors)}
        self._learn(models)
        for run, authors in models.items():
            self.first_seen.add(run, Sighting(authors, evidence.mark, evidence.time))

    def _attribute(
        self, old: Sequence[Token], text: bytes, where: Range, evidence: Evidence, moved: Runs
    ) -> Iterator[bytes]:
        """Each source in turn claims the words that are left. What none claims is the writer's."""
        start, end = where
        spelled = _TOKEN.findall(text, start, end)
        before = _words(text[max(0, start - _AROUND) : start])
        after = _words(text[end : end + _AROUND])
        words = [*before, *(word.strip() for word in spelled), *after]
        claims: Claims = [0] * len(before)
        claims += [None] * len(spelled) + [0] * len(after)
        if evidence.picked:
            _claim_blocks(claims, _match(claims, words, old, 3, lenient=False))
            for candidate in evidence.picked:
                tokens = self._written_by(candidate)
                _claim_blocks(claims, _match(claims, words, tokens, 1, lenient=False))
            self._claim_known(claims, words, evidence.time)
        else:
            # A few words in common with what stood there say less than a run that is known.
            kept = _match(claims, words, old, 2, lenient=True)
            _claim_blocks(claims, [block for block in kept if len(block) >= _RUN_KNOWN])
            for prompt, candidate in evidence.suggested:
                self._claim_suggestion(claims, words, prompt, candidate)
            self._claim_known(claims, words, evidence.time)
            _claim_blocks(claims, kept)
        _claim_runs(claims, words, moved.get, _RUN_MOVED)
        if not evidence.picked:  # Copied by hand.
            for candidate in (*evidence.on_offer, *(each for _, each in evidence.suggested)):
                tokens = self._written_by(candidate)
                size = max(3, min(_RUN_KNOWN, len(tokens)))
                _claim_runs(claims, words, list_runs(tokens, size).get, size)
        for word, author in zip(spelled, claims[len(before) :], strict=False):
            yield bytes([author or 0]) * len(word)

    def _claim_known(self, claims: Claims, words: Sequence[bytes], time: int) -> None:
        def elsewhere(run: Run) -> tuple[int, ...] | None:
            """A model that repeats the writer's words later does not make them its own."""
            seen = self._shared.first.get(run)
            is_older = seen and seen.time <= time and seen.state not in self._own
            return seen.authors if seen and is_older else None

        _claim_passages(claims, words, self._known.get)
        if self._shared.first:
            _claim_passages(claims, words, elsewhere)

    def _claim_suggestion(
        self, claims: Claims, words: Sequence[bytes], prompt: str, candidate: Candidate
    ) -> None:
        """Where it follows its prompt's last words, even a short one is known."""
        lead = _words(prompt[-_AROUND:].encode())[-_LEAD:]
        tokens = self._written_by(candidate)
        for at, run in enumerate(each_run(words, len(lead)), len(lead)):
            if list(run) == lead:
                size = 0
                while size < min(len(tokens), len(words) - at):
                    if words[at + size] != tokens[size][0]:
                        break
                    size += 1
                if size >= min(_LEAD, len(tokens)):  # One word in common may be chance.
                    _claim_blocks(claims, [{at + step: tokens[step][1] for step in range(size)}])

    def _written_by(self, candidate: Candidate) -> list[Token]:
        author = self._shared.number_of(candidate.model or candidate.backend or "a model")
        return [(word, author) for word in _words(candidate.text.encode())]


def _words(text: bytes) -> list[bytes]:
    return [word.strip() for word in _TOKEN.findall(text.replace(b"\n", b" ").rstrip())]


def _size(*ranges: Range) -> int:
    return sum(end - start for start, end in ranges)


def _align(old: bytes, text: bytes) -> Iterator[tuple[Range, Range, bool]]:
    """Stretches of the old text and the new, and whether they match. Words stay whole."""
    old_at = new_at = position = 0
    for source, length in find_stretches(old, text):
        start, position = position, position + length
        if source is None:
            continue
        first = start if start == source == 0 else text.find(b" ", start, position)
        at_end = position == len(text) and source + length == len(old)
        last = position if at_end else text.rfind(b" ", start, position)
        if first < 0 or last - first < _SHORTEST_ANCHOR:
            continue
        yield (old_at, source + first - start), (new_at, first), False
        old_at, new_at = source + last - start, last
        yield (source + first - start, old_at), (first, last), True
    yield (old_at, len(old)), (new_at, len(text)), False


def _match(
    claims: Claims, words: Sequence[bytes], source: Sequence[Token], shortest: int, *, lenient: bool
) -> list[dict[int, int]]:
    """The blocks of unclaimed words that are in `source`, in order: each word's place and author.

    A stray "the" in common is no sign that a passage was kept, unless most of it was.
    """
    free = [at for at, author in enumerate(claims) if author is None and words[at]]
    source = [token for token in source if token[0]]
    if not source or max(len(free), len(source)) > _MOST_COMPARED:
        return []
    matcher = SequenceMatcher(None, [word for word, _ in source], [words[at] for at in free], False)
    if lenient and matcher.ratio() > 0.5:
        shortest = 1
    return [
        {free[new_start + step]: source[start + step][1] for step in range(size)}
        for start, new_start, size in matcher.get_matching_blocks()
        if size >= shortest
        or start == new_start == 0
        or (start + size, new_start + size) == (len(source), len(free))
    ]


def _claim_blocks(claims: Claims, blocks: Sequence[dict[int, int]]) -> None:
    for block in blocks:
        for at, author in block.items():
            if claims[at] is None:
                claims[at] = author


def _claim_passages(
    claims: Claims, words: Sequence[bytes], authors_of: Callable[[Run], tuple[int, ...] | None]
) -> None:
    """Runs that overlap are one passage. Marks do not count: `," she said. "` is in any novel."""
    passages: list[dict[int, int]] = []
    for at, run in enumerate(each_run(words, _RUN_KNOWN) if None in claims else ()):
        if authors := authors_of(run):
            if not passages or at not in passages[-1]:
                passages.append({})
            for place, author in enumerate(authors, at):
                passages[-1].setdefault(place, author)
    for passage in passages:
        if sum(words[at].decode(errors="ignore").isalnum() for at in passage) >= _RUN_KNOWN:
            _claim_blocks(claims, [passage])


def _claim_runs(
    claims: Claims,
    words: Sequence[bytes],
    authors_of: Callable[[Run], tuple[int, ...] | None],
    size: int,
) -> None:
    for at, run in enumerate(each_run(words, size) if None in claims else ()):
        for place, author in enumerate(authors_of(run) or (), at):
            if claims[place] is None:
                claims[place] = author
