"""All the histories of a folder or a book, and which of them knows a text."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TypeVar

from reaiterator.history.blobs import digest_of
from reaiterator.history.database import HistoryError
from reaiterator.history.descent import list_last_versions
from reaiterator.history.likeness import (
    ALIKE,
    MOST_GROWTH,
    Phrase,
    all_phrases,
    sample_phrases,
    split_words,
)
from reaiterator.history.runs import ModelRuns
from reaiterator.history.store import History, State
from reaiterator.system.lock import FOLDER, side_file

T = TypeVar("T")
_ENDING = ".sqlite3"


def history_path(manuscript: Path) -> Path:
    return side_file(manuscript, _ENDING)


def manuscript_of(history: Path) -> Path:
    """It need not exist."""
    return history.parent.parent / history.name.removesuffix(_ENDING)


@dataclass(frozen=True)
class Origin:
    """A recorded state that a text may have come from."""

    path: Path
    state: State
    is_head: bool


@dataclass(frozen=True)
class _Sample:
    origin: Origin
    phrases: int
    words: int


@dataclass
class _Index:
    by_digest: dict[bytes, list[Origin]] = field(default_factory=dict)
    samples: list[_Sample] = field(default_factory=list)
    by_phrase: dict[Phrase, list[int]] = field(default_factory=dict)
    """The places in `samples` of those that have it."""

    def add(self, path: Path, history: History) -> None:
        head, states = history.head, history.states()
        for state in _one_for_each_text(states, head):
            if state.parent or state == head:  # Files from one template share only their start.
                origin = Origin(path, state, state == head)
                self.by_digest.setdefault(history.digest(state), []).append(origin)
        for state in _one_for_each_text(list_last_versions(states), head):
            words = split_words(history.content(state))
            phrases = sample_phrases(words)
            for phrase in phrases:
                self.by_phrase.setdefault(phrase, []).append(len(self.samples))
            origin = Origin(path, state, state == head)
            self.samples.append(_Sample(origin, len(phrases), len(words)))

    def score(self, data: bytes) -> dict[Origin, float]:
        """The states of which `data` may be a version, each with about the share in common."""
        if same := self.by_digest.get(digest_of(data)):
            return dict.fromkeys(same, 1.0)
        words = split_words(data)
        shared = self.by_phrase.keys() & all_phrases(words)
        scores = {}
        for place, count in Counter(at for each in shared for at in self.by_phrase[each]).items():
            sample = self.samples[place]
            if count >= ALIKE * sample.phrases and sample.words * MOST_GROWTH >= len(words):
                kept = sample.words * count / sample.phrases
                scores[sample.origin] = kept / max(sample.words, len(words))
        return scores


def _one_for_each_text(states: Iterable[State], head: State | None) -> Iterable[State]:
    """The head, or else the latest."""
    return {state.blob: state for state in (*states, head) if state}.values()


@lru_cache(maxsize=10_000)
def _read_head(path: Path, version: Hashable) -> tuple[bytes, Origin] | None:
    """Every save asks for them all, so each is read once for each `version` of its file."""
    with closing(History(path, create=False)) as history:
        head = history.head
        return (history.digest(head), Origin(path, head, True)) if head and head.parent else None


class Shelf:
    """Reads each history once, however many chapters ask. One that is unusable is passed over."""

    def __init__(self, folders: Callable[[], Iterable[Path]]) -> None:
        self._folders = folders
        self.model_runs = ModelRuns()

    @cached_property
    def paths(self) -> list[Path]:
        folders = dict.fromkeys(self._folders())
        return [path for each in folders for path in sorted((each / FOLDER).glob(f"*{_ENDING}"))]

    def read_each(
        self, read: Callable[[Path, History], T], paths: Iterable[Path] | None = None
    ) -> Iterator[T]:
        for path in self.paths if paths is None else paths:
            with suppress(HistoryError), closing(History(path, create=False)) as history:
                yield read(path, history)

    def find_head(self, data: bytes) -> Origin | None:
        """The head of a history that is `data` to the byte. Far quicker than `find_origin`."""
        return self._heads.get(digest_of(data))

    def find_origin(self, data: bytes, own: Path) -> Origin | None:
        """The state that is `data`, or else is most like it. In a tie, one in `own` wins."""
        scores = self._index.score(data) if self.paths else {}

        def rank(each: Origin) -> tuple[float, bool, bool, int, int]:
            return scores[each], each.path == own, each.is_head, each.state.time, each.state.id

        return max(scores, key=rank, default=None)

    def list_names(self) -> list[Path]:
        """The files that have a history."""
        return list(self._files.values())

    def list_lost_names(self) -> list[Path]:
        """The names of files that are gone, whose history holds something that no file's does."""
        fileless = [path for path in self.paths if path not in self._files]
        if not fileless:
            return []

        def read(path: Path, history: History) -> tuple[Path, set[bytes]]:
            marks = history.marks()
            return path, {*marks.states.values(), *marks.rounds.values()}

        kept = {mark for _, marks in self.read_each(read, self._files) for mark in marks}
        return [
            manuscript_of(path) for path, marks in self.read_each(read, fileless) if marks - kept
        ]

    @cached_property
    def _files(self) -> dict[Path, Path]:
        """By the path of its history, in which a very long name is shortened."""
        folders = dict.fromkeys(path.parent.parent for path in self.paths)
        beside = (path for folder in folders for path in sorted(folder.glob("*")))
        files = {history_path(path): path for path in beside if path.is_file()}
        return {path: files[path] for path in self.paths if path in files}

    @cached_property
    def _heads(self) -> dict[bytes, Origin]:
        heads = []
        for path in self.paths:
            with suppress(HistoryError, OSError):
                status = path.stat()
                heads.append(_read_head(path, (status.st_mtime_ns, status.st_size, status.st_ino)))
        return dict(filter(None, heads))

    @cached_property
    def _index(self) -> _Index:
        index = _Index()
        list(self.read_each(index.add))
        return index
