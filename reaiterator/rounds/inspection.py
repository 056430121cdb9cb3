"""How likely the model finds a candidate, or the end of the prompt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reaiterator.contract.backend import Scored
from reaiterator.errors import InputError
from reaiterator.kinds import same_round
from reaiterator.manuscript.edits import as_picked, numbered
from reaiterator.prompting.budget import fit_request
from reaiterator.rounds.roles import engine_for
from reaiterator.rounds.session import Session


@dataclass(frozen=True)
class Inspection:
    tokens: Sequence[Scored]
    following: tuple[tuple[str, float], ...]
    """The likeliest tokens to come next."""
    opening: str = ""
    """The prompt's first token, if it is in view. Nothing comes before it, so it has no odds."""

    @property
    def perplexity(self) -> float:
        count = max(1, sum(token.tokens for token in self.tokens))
        return math.exp(-sum(token.logprob for token in self.tokens) / count)

    def as_json(self) -> dict[str, object]:
        def listed(pairs: Sequence[tuple[str, float]]) -> list[dict[str, object]]:
            return [{"text": text, "logprob": logprob} for text, logprob in pairs]

        tokens = [
            {"text": each.text, "logprob": each.logprob, "alternatives": listed(each.alternatives)}
            for each in self.tokens
        ]
        return {"perplexity": self.perplexity, "tokens": tokens, "next": listed(self.following)}


def inspect_prompt(session: Session, characters: int) -> Inspection:
    """The prompt's last `characters`."""
    task = session.task(session.workspace.next_round())
    prompt = fit_request(task, ()).prepared.request.prompt
    wanted = prompt.text[-characters:]
    *tokens, following = task.engine.score(prompt, wanted)
    scored = "".join(token.text for token in tokens)
    opening = wanted.removesuffix(scored) if wanted.endswith(scored) else ""
    return Inspection(tokens, following.alternatives, opening)


def inspect_candidate(session: Session, number: int) -> Inspection:
    """On the source that wrote it. One that cannot score gives what it said at the time."""
    workspace, sources = session.workspace, session.sources
    snapshot = workspace.interpret(workspace.snapshot())
    (option,) = numbered(snapshot.manuscript, [number])
    offer = workspace.offers(snapshot).by_number.get(option.number)
    if offer and offer.blind:
        raise InputError("This round is blind, and a model's odds would give its source away.")
    source = sources.labelled_as(offer.source if offer else "")
    kind = same_round(snapshot)
    engine = engine_for(sources, kind, session.ui, source).adjusted(think=False)
    prompt = fit_request(kind.task(engine), ()).prepared.request.prompt
    text = as_picked(option.body)
    try:
        *tokens, following = engine.score(replace(prompt, text=prompt.text + text), text)
    except InputError:
        if not offer or offer.candidate.text != text or not offer.candidate.logprobs:
            raise
        return Inspection([Scored(*pair) for pair in offer.candidate.logprobs], ())
    overlap = sum(len(token.text) for token in tokens) - len(text)
    if overlap > 0:
        tokens[0] = _without_start(tokens[0], overlap)
    return Inspection(tokens, following.alternatives)


def _without_start(token: Scored, length: int) -> Scored:
    """For a first token that begins in the prompt, which a branch cannot change."""
    start = token.text[:length]
    alternatives = tuple(
        (text[length:], logprob)
        for text, logprob in token.alternatives
        if text.startswith(start) and text != start
    )
    return replace(token, text=token.text[length:], alternatives=alternatives)
