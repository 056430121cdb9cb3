"""A round while it is being sampled: an iterator of chunks, which collects into a `Round`."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reaiterator.contract.backend import Chunk, Notice, Reading, Request, join_prompts
from reaiterator.contract.candidates import Candidate, add_chunk
from reaiterator.contract.messages import Done, Loaded, Progress, Restart
from reaiterator.contract.round import Round
from reaiterator.engine.job import TICK_SECONDS, Job
from reaiterator.engine.support import Support
from reaiterator.errors import EngineError, Error
from reaiterator.settings.grammar import named_groups
from reaiterator.settings.jitter import Jitter


@dataclass(frozen=True)
class Prepared:
    """A request that is known to fit, and to be supported."""

    request: Request
    loaded: Loaded
    tokens: int
    budget: int
    support: Support


@dataclass(frozen=True)
class Figures:
    load_seconds: float
    first_token_seconds: float | None
    tokens_per_second: float | None
    """Over all candidates, from the first token to the last."""
    peak_memory_bytes: int | None
    peak_gpu_bytes: int | None
    reading_tokens_per_second: float | None
    """Of the prompt's tokens that were not in a cache, up to the first token."""


class Sampling:
    """Iterate it to follow the round, and close it to cancel what is left."""

    def __init__(self, job: Job, prepared: Prepared, numbers: Sequence[int], label: str) -> None:
        loaded = prepared.loaded
        self.prepared = prepared
        self.source = label or f"{loaded.backend}:{loaded.model.name}"
        self.candidates = [
            Candidate(number, seed, loaded.backend, loaded.model.name)
            for number, seed in zip(numbers, prepared.request.seeds, strict=True)
        ]
        self.reading: Reading | None = None
        self.progress: Progress | None = None
        """Through work that shows no text until it is done."""
        self._notices: list[str] = []
        self.done: Done | None = None
        """None while it runs, and if it was closed early."""
        self._job = job
        self._seen = 0
        self._started = time.monotonic()
        self._arrivals: list[tuple[float, int]] = []

    def __iter__(self) -> Iterator[Chunk | None]:
        """Each chunk once `candidates` has it, and None often enough to keep a screen alive."""
        while not self.done:
            self._job.wait(self._seen, TICK_SECONDS)
            yield from self._take_arrived()
            if not self.done:
                yield None

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def close(self) -> None:
        """Whatever has arrived is kept."""
        for _ in self._take_arrived():
            pass
        self._job.cancel()

    @property
    def error(self) -> Error | None:
        if self.done and self.done.error:
            return self.done.error
        for candidate in self.candidates:
            if candidate.finish == "error" or (self.done and not candidate.finish):
                note = candidate.note or "The backend stopped before its candidates did."
                return EngineError(note)
        return None

    def collect(self) -> Round:
        """The round as it stands."""
        prepared, gap = self.prepared, self.prepared.request.gap
        return Round(
            prompt=join_prompts(prepared.request.prompt, gap).text,
            prompt_tokens=prepared.tokens,
            cached_tokens=self.reading.cached if self.reading else 0,
            seconds=time.monotonic() - self._started,
            candidates=tuple(self._complete(candidate) for candidate in self.candidates),
            source=self.source,
            estimated=not prepared.loaded.model.exact_counts,
            unsupported=prepared.support.unsupported,
            settings=prepared.support.in_effect(prepared.request.settings),
            revises=gap.own if gap else None,
            usage=self.done.usage if self.done else None,
        )

    def collect_each(self, batch: Sequence[Prepared]) -> Iterator[Round]:
        """A round for each of the prompts that were sampled together. They share its seconds."""
        whole, count = self.collect(), len(batch[0].request.seeds)
        for place, prepared in enumerate(batch):
            own = whole.candidates[place * count : (place + 1) * count]
            yield replace(
                whole,
                prompt=prepared.request.prompt.text,
                prompt_tokens=prepared.tokens,
                cached_tokens=min(whole.cached_tokens, prepared.tokens),
                candidates=tuple(replace(each, number=n) for n, each in enumerate(own, 1)),
            )

    def measure(self) -> Figures:
        loaded, done = self.prepared.loaded, self.done or Done()
        first_token = speed = reading = None
        if self._arrivals:
            first, last = self._arrivals[0][0], self._arrivals[-1][0]
            first_token = first - self._job.started
            unread = self.prepared.tokens - (self.reading.cached if self.reading else 0)
            if unread > 0 and first_token > 0:
                reading = unread / first_token
            is_weighed = any(each.choices for each in self.candidates)  # Then it is not written.
            if last > first and not is_weighed:
                speed = sum(tokens for _, tokens in self._arrivals[1:]) / (last - first)
        memory = None if loaded.remote else done.peak_bytes
        return Figures(loaded.seconds, first_token, speed, memory, done.gpu_bytes, reading)

    def _take_arrived(self) -> Iterator[Chunk]:
        done = self._job.done  # Read first: every event comes before it.
        for moment, event in self._job.events[self._seen :]:
            self._seen += 1
            if isinstance(event, Reading):
                self.reading = event
            elif isinstance(event, Progress):
                self.progress = event
            elif isinstance(event, Notice):
                self._notices.append(event.text)
                support = self.prepared.support.without(event.unapplied)
                self.prepared = replace(self.prepared, support=support)
            elif isinstance(event, Restart):
                old = self.candidates[event.index]
                fresh = Candidate(old.number, event.seed, old.backend, old.model)
                self.candidates[event.index] = fresh
            elif isinstance(event, Chunk):
                old = self.candidates[event.index]
                self.candidates[event.index] = add_chunk(old, event, self.prepared.request.settings)
                if event.text or event.tokens:
                    self._arrivals.append((moment, event.tokens))
                yield event
        self.done = done

    def _complete(self, candidate: Candidate) -> Candidate:
        settings = self.prepared.request.settings
        redrawn = "jitter_every" in self.prepared.loaded.honours
        draws = Jitter(settings, candidate.seed).draws(max(1, candidate.tokens) if redrawn else 1)
        return replace(
            candidate,
            finish=candidate.finish or ("error" if self.done else "cancelled"),
            jitter=tuple({"from_token": token, **values} for token, values in draws),
            captures=candidate.captures or named_groups(settings.regex, candidate.text),
        )
