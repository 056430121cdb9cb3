"""Reads the events of a response, from either endpoint, and counts what they cost."""

import json
from collections.abc import Sequence
from typing import Any

import httpx2

from reaiterator.plugin import DECLINED, Chunk, Finish, OverBudgetError, Reading, Settings, Usage
from reaiterator_backends.servers.connection import Connection
from reaiterator_backends.servers.fanout import Events

_MOST_BYTES_IN_A_TOKEN = 6
"""On average. A service may send many tokens in one event, and count them only at the end."""
_FAILURES = {
    "abort": "The server gave the request up.",
    "error": "The server failed.",
    "content_filter": f"{DECLINED}its content filter ended the answer.",
}


class Meter:
    def __init__(self) -> None:
        self.usage = Usage()

    async def follow(
        self, connection: Connection, path: str, body: dict[str, Any], answer: "Answer"
    ) -> Events:
        async with connection.open(connection.base + path, body) as response:
            try:
                async for event in httpx2.EventSource(response):
                    if event.data.strip() == "[DONE]":
                        break
                    data = json.loads(event.data or "{}")
                    if data.get("error") or event.event == "error":
                        raise connection.failure(data)
                    for chunk in answer.read(data):
                        yield chunk
                    if answer.ran_past_its_stops:
                        break
            finally:
                self.usage += answer.usage
        for ending in answer.endings():
            yield ending


class Answer:
    """Reads one response. Endings wait for its last event, which has the true token count."""

    def __init__(
        self, group: Sequence[int], settings: Settings, size: int, fewest_read: int
    ) -> None:
        self._group = group
        self._settings = settings
        self._size = size
        self._fewest_read = fewest_read
        self._read: int | None = None
        self._notes: dict[int, str] = {}
        self._cached = 0
        self._counted = dict.fromkeys(group, 0)
        self._totals: dict[int, int] = {}
        self._finishes: dict[int, Finish] = {}
        self._texts = dict.fromkeys(group, "")

    @property
    def ran_past_its_stops(self) -> bool:
        """Some servers ignore stop strings. The worker cuts there, and the rest need not come."""
        stops = self._settings.stop
        return all(any(stop in text for stop in stops) for text in self._texts.values())

    @property
    def usage(self) -> Usage:
        written = sum(self._totals.get(index, count) for index, count in self._counted.items())
        return Usage(self._read or self._size, written, 1, int(not self._read or not self._totals))

    def read(self, data: dict[str, Any]) -> list[Chunk]:
        chunks = []
        index = self._group[0]
        for choice in data.get("choices") or ():
            index = self._group[(choice.get("index") or 0) if len(self._group) > 1 else 0]
            said = choice.get("delta") or choice
            text = (said.get("text") or _text_of(said.get("content"))).replace("\ufffd", "")
            logprobs = _logprobs(choice.get("logprobs") or {})
            thinking = said.get("reasoning") or said.get("reasoning_content") or ""
            tokens = len(logprobs) or bool(text or thinking)
            self._texts[index] += text
            if "delta" in choice:
                least = len(self._texts[index].encode()) // _MOST_BYTES_IN_A_TOKEN
                tokens = max(tokens, least - self._counted[index])
            self._counted[index] += tokens
            chunks.append(Chunk(index, text, int(tokens), logprobs=logprobs, thinking=thinking))
            if reason := choice.get("finish_reason"):
                self._finishes[index] = self._finish(reason, choice)
                self._notes.setdefault(index, _FAILURES.get(reason, ""))
            if refusal := said.get("refusal"):
                self._notes[index] = self._notes.get(index, DECLINED) + refusal
            if any(stop in self._texts[index] for stop in self._settings.stop):
                self._finishes[index] = "stop"
        usage = data.get("usage") or {}
        if usage.get("completion_tokens") is not None:
            # Gemini counts thoughts only in the total.
            all_but_read = (usage.get("total_tokens") or 0) - (usage.get("prompt_tokens") or 0)
            self._totals[index] = max(usage["completion_tokens"], all_but_read)
        self._read = usage.get("prompt_tokens") or self._read
        if 0 < (usage.get("prompt_tokens") or 0) < self._fewest_read:
            raise OverBudgetError(
                f"The server read only {usage['prompt_tokens']:,} of about {self._size:,} tokens. "
                "Set window to its context length."
            )
        if index == self._group[0]:
            details = usage.get("prompt_tokens_details") or {}
            self._cached = details.get("cached_tokens") or self._cached
        return chunks

    def endings(self) -> list[Chunk | Reading]:
        first = [Reading(self._size, self._size, self._cached)] if 0 in self._group else []
        endings = []
        for index, finish in sorted(self._finishes.items()):
            counted, note = self._counted[index], self._notes.get(index, "")
            rest = self._totals.get(index, counted) - counted
            endings.append(Chunk(index, "", rest, "error" if note else finish, note))
        return [*first, *endings]

    def _finish(self, reason: str, choice: dict[str, Any]) -> Finish:
        if reason == "length":
            return "length"
        by_string = isinstance(choice.get("stop_reason", ""), str) and self._settings.stop
        return "stop" if by_string or self._settings.constrained else "eos"


def _text_of(content: Any) -> str:
    """Mistral's reasoning models send a list of parts."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


def _logprobs(logprobs: dict[str, Any]) -> tuple[tuple[str, float], ...]:
    if "content" in logprobs:
        pairs = [(each["token"], each["logprob"]) for each in logprobs["content"] or ()]
    else:
        pairs = list(
            zip(logprobs.get("tokens") or (), logprobs.get("token_logprobs") or (), strict=False)
        )
    return tuple((text, float(logprob)) for text, logprob in pairs if logprob is not None)
