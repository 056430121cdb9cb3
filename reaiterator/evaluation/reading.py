"""Has one model read a text of any length, and keeps what it made of each token."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from reaiterator.contract.measuring import PROBES, Measure, Measured, Tokens
from reaiterator.engine.engine import Engine
from reaiterator.errors import InputError

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Window:
    """Places in a text's tokens."""

    start: int
    first: int
    """Those before it are only context."""
    end: int


@dataclass
class Prediction:
    tokens: Tokens
    windows: Sequence[Window]
    surprise: list[Numbers] = field(default_factory=list)
    """In nats. This and the other lists have an array for each window."""
    likeliest: list[NDArray[np.int32]] = field(default_factory=list)
    divergence: list[Numbers] = field(default_factory=list)
    """From the reference's whole distribution, where both models show theirs."""
    probes: list["_Probes"] = field(default_factory=list)
    seconds: float = 0

    @property
    def tokens_per_second(self) -> float:
        return sum(each.end - each.start for each in self.windows) / self.seconds


@dataclass(frozen=True)
class _Probes:
    ids: NDArray[np.int32]
    logprobs: NDArray[np.float32]
    weights: NDArray[np.float32]


def read_text(
    engine: Engine,
    tokens: Tokens,
    reference: Prediction | None,
    advanced: Callable[[int, int], None],
) -> Prediction:
    """Given a `reference` of the same vocabulary, it reads the same tokens in the same windows."""
    room = engine.adjusted(n_tokens=1, think=False).budget
    if reference:
        reading = Prediction(reference.tokens, reference.windows)
        if max(each.end - each.start for each in reading.windows) > room:
            raise InputError(f"Its window is smaller than the first source's. Add -x {room - 1}.")
    else:
        reading = Prediction(tokens, list(_list_windows(tokens, room)))
    lead = () if reading.tokens.start is None else (reading.tokens.start,)
    total = len(reading.tokens.ids)
    for place, window in enumerate(reading.windows):
        advanced(window.first, total)
        probes = reference.probes[place] if reference and reference.probes else None
        asked = Measure(
            (*lead, *reading.tokens.ids[window.start : window.end]),
            len(lead) + window.first - window.start,
            tuple(probes.ids.tolist()) if probes else (),
        )
        started = time.perf_counter()
        measured: Measured = engine.ask(asked)
        reading.seconds += time.perf_counter() - started - measured.own_seconds
        _keep(reading, measured, probes)
    return reading


def _list_windows(tokens: Tokens, room: int) -> Iterator[Window]:
    """Each token is measured once. A later window starts with a quarter of a window for context."""
    has_start = tokens.start is not None
    size, first = room - has_start, 0 if has_start else 1
    if len(tokens.ids) <= first or size < 4:
        raise InputError("There is too little text, or too small a budget, to score.")
    start = 0
    while first < len(tokens.ids):
        end = min(len(tokens.ids), start + size)
        yield Window(start, first, end)
        start, first = end - size // 4, end


def _keep(reading: Prediction, measured: Measured, theirs: _Probes | None) -> None:
    reading.surprise.append(-np.array(measured.logprobs))
    reading.likeliest.append(np.array(measured.likeliest, dtype=np.int32))
    if not measured.probes:
        return
    logprobs = np.array(measured.probe_logprobs, dtype=np.float32)
    if theirs:
        # Its mean is that of the plain log ratio, but it is never negative, and far less noisy.
        ratio = (theirs.logprobs - logprobs).astype(np.float64)
        terms = theirs.weights * (ratio + np.expm1(-ratio))
        reading.divergence.append(terms.reshape(-1, PROBES).sum(axis=1))
    else:
        ids = np.array(measured.probes, dtype=np.int32)
        weights = np.array(measured.probe_weights, dtype=np.float32)
        reading.probes.append(_Probes(ids, logprobs, weights))
