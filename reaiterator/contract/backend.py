"""What a backend is asked, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Literal

from reaiterator.contract.abilities import Scorer
from reaiterator.settings.jitter import Jitter
from reaiterator.settings.schema import Settings

Finish = Literal["length", "stop", "eos", "cancelled", "error"]
DECLINED = "The server declined: "
"""Starts the note of an error that is about the text, so that asking again would not help."""
Message = tuple[str, str]
"""A turn's role, and its text."""


@dataclass(frozen=True)
class ThoughtMarks:
    """How a reasoning model sets its thoughts apart from its answer."""

    opening: str
    closing: str
    """What the answer follows."""
    bridge: str = ""
    """Where thoughts are a message of their own: what ends that, and starts the next."""


@dataclass(frozen=True)
class Chat:
    """Where a rendered chat leaves off. The worker acts on this, so a backend need not."""

    marks: ThoughtMarks | None = None
    """Those of its template, if it has any."""
    thinking: bool = False
    """The text ends inside thoughts, and so does not have the prefill yet."""
    prefill: str = ""
    prefill_literal: tuple[tuple[int, int], ...] = ()
    asks_for_prefill: bool = False
    """The server cannot start a reply, so the last turn asks the model to repeat the prefill."""


@dataclass(frozen=True)
class Prompt:
    text: str
    literal: tuple[tuple[int, int], ...] = ()
    """Spans of `text` in which the spelling of a control token is only text."""
    add_bos: bool = True
    """False where the text spells its own."""
    chat: Chat | None = None
    messages: tuple[Message, ...] = ()
    """What is sent to a backend with `ModelInfo.turns`. Then `text` only spells them out."""


@dataclass(frozen=True)
class Gap:
    """A place to fill. The worker acts on this, so a backend need not."""

    before: str
    own: str
    """The writer's text there, which may be none."""
    after: str
    unit: Literal["word", "phrase", "heading", "sentence", "line", "paragraph"]
    count: int = 1
    """How many sentences, lines or paragraphs."""
    asked_in_chat: bool = False
    """Otherwise the prompt ends with `before`, and candidates are ranked by `after`."""
    shown: tuple[str, ...] = ()
    """Candidates that the writer has seen already."""
    source: str = ""
    """If there is one, a candidate may have no name that this text lacks."""
    later: tuple[Prompt, ...] = ()
    """More prompts. A candidate is then an answer to each, one after the other."""
    is_summary: bool = False
    """Then it is no place in the text, and nothing follows by which to rank candidates."""


def join_prompts(first: Prompt, gap: Gap | None) -> Prompt:
    """All that a round sends, to be shown or recorded."""
    later = [each.text for each in gap.later] if gap else []
    return replace(first, text="\n\n".join([first.text, *later]))


@dataclass(frozen=True)
class Request:
    """One candidate is wanted for each seed."""

    prompt: Prompt
    settings: Settings
    seeds: tuple[int, ...]
    repeatable: bool = False
    """The text must not depend on what the engine's cache holds, even if that costs time."""
    names: tuple[str, ...] = ()
    """Words that are meant to recur, and that DRY must therefore spare."""
    gap: Gap | None = None
    ends_at_heading: bool = False
    """A candidate ends before a Markdown heading that follows its words. That is done for you."""
    contrast: Prompt | None = None
    """The prompt without its direction, for a backend that honours `direct_strength`."""

    @property
    def reply_tokens(self) -> int:
        """`n_tokens`, and room for a prefill that the model is asked to repeat."""
        chat = self.prompt.chat
        echo = len(chat.prefill.encode()) // 3 + 1 if chat and chat.asks_for_prefill else 0
        return self.settings.n_tokens + echo

    def settings_for(self, index: int) -> Settings:
        """The settings for one candidate, which differ under `jitter`."""
        return Jitter(self.settings, self.seeds[index]).at(0)


@dataclass(frozen=True)
class Chunk:
    """New text for the candidate at `index`. Its last chunk carries `finish`."""

    index: int
    text: str = ""
    tokens: int = 0
    finish: Finish | None = None
    note: str = ""
    """Why it ended, where `finish` alone does not say."""
    logprobs: tuple[tuple[str, float], ...] = ()
    """Each token's share of `text`, and its log-probability before any sampler."""
    captures: Mapping[str, str] = field(default_factory=dict)
    thinking: str = ""
    """Thoughts that came apart from the text. Any that are in `text` are taken out for you."""
    choices: Mapping[str, float] = field(default_factory=dict)
    """The probability of each `choice`, where they were weighed. They add up to 1."""


@dataclass(frozen=True)
class Reading:
    """Progress through the prompt, in tokens."""

    done: int
    total: int
    cached: int = 0


@dataclass(frozen=True)
class Scored:
    """How likely the model found a stretch of text, and what else it had in mind there."""

    text: str
    logprob: float
    alternatives: tuple[tuple[str, float], ...] = ()
    tokens: int = 1


@dataclass(frozen=True)
class TurnTaking:
    """How a server takes turns, to which it applies the model's template itself."""

    only: bool
    """It takes no plain text, so prose is sent as a request to go on."""
    takes_prefill: bool = False


@dataclass(frozen=True)
class Usage:
    """The tokens that a server has read and written, which is what a service charges for."""

    read: int = 0
    written: int = 0
    requests: int = 0
    estimated: int = 0
    """The requests for which the server gave no figures, as when one was cut short."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(*(a - b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Notice:
    """Something for the writer to know, in the middle of a job."""

    text: str
    unapplied: tuple[str, ...] = ()
    """Settings that turned out to have no effect."""


@dataclass(frozen=True)
class ModelInfo:
    name: str
    window: int | None = None
    exact_counts: bool = True
    chat_template: str = ""
    bos: str = ""
    eos: str = ""
    controls: tuple[str, ...] = ()
    """The spellings of its control tokens."""
    lacks: frozenset[str] = frozenset()
    """Settings that its plugin declares but that this model or server cannot honour."""
    no_template: str = ""
    """Why `chat_template` is empty, where the model may well have one."""
    turns: TurnTaking | None = None
    notice: str = ""
    """Something for the writer to know, at the first round."""


@dataclass(frozen=True)
class Host:
    """What reaiterator lends to an engine while it loads."""

    cache: Path
    report: Callable[[str, int, int], None]
    """Shows progress: a label, the bytes done and the bytes in all."""
    tell: Callable[[Notice], None] = lambda notice: None
    """It can be called during any later job too."""


Stream = Generator[Chunk | Reading, None, None]


class Backend(Scorer, ABC):
    """An engine that samples for itself. It is built from `(settings, host)` in a worker.

    `abilities.py` has what else it may do.
    """

    info: ModelInfo
    usage: Usage = Usage()
    """So far, for a backend whose tokens may cost money."""

    @abstractmethod
    def count(self, prompt: Prompt) -> int:
        """The number of tokens that `stream` would send. May run beside it, on another thread."""

    @abstractmethod
    def stream(self, request: Request, cancelled: Event) -> Stream:
        """All the candidates, interleaved in any way.

        The generator is closed to cancel it. One that waits long between chunks should also watch
        `cancelled`.
        """

    def warm(self, request: Request, cancelled: Event) -> Stream:
        """Reads the prompt ahead of a round."""
        yield from ()

    def gpu_bytes(self) -> int | None:
        """The most GPU memory used so far, if the engine knows."""
        return None

    def close(self) -> None:
        """Finishes background work before the worker exits."""
