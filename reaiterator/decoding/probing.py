"""Boils each row of logits down to a few probes, so that no model's logits need be kept.

Half of the probes are the likeliest tokens, each at its own probability. The others are drawn from
the rest, and share its probability. So a weighted sum over them is right on average for any sum
over the vocabulary, such as a KL divergence.
"""

import time
from collections.abc import Iterable

import numpy as np

from reaiterator.contract.measuring import PROBES, Measure, Measured
from reaiterator.contract.stepper import Ids, Logits
from reaiterator.decoding.samplers import log_total
from reaiterator.errors import EngineError

_HALF = PROBES // 2
_LEAST = -80.0
"""Stands for the log-probability of a token that a model rules out, or lacks."""


def measure_rows(asked: Measure, rows: Iterable[Logits]) -> Measured:
    """`rows` has the logits before each of the tokens that are measured."""
    random = np.random.default_rng(0)
    given = np.array(asked.probes, dtype=np.intp).reshape(-1, PROBES)
    logprobs, likeliest = [], []
    probes: list[int] = []
    probe_logprobs: list[float] = []
    weights: list[float] = []
    own_seconds = 0.0
    for place, (token, logits) in enumerate(zip(asked.ids[asked.first :], rows, strict=True)):
        started = time.perf_counter()
        if not np.isfinite(logits.max()):
            raise EngineError("The model gave invalid logits. Try another dtype or model file.")
        row = np.maximum(logits - np.float32(log_total(logits)), _LEAST)
        logprobs.append(float(row[token]))
        likeliest.append(int(row.argmax()))
        if len(given):
            ids = given[place]
        else:
            ids, own_weights = _choose_probes(row, random)
            weights += own_weights
        probes += ids.tolist()
        probe_logprobs += np.where(ids < len(row), row.take(ids, mode="clip"), _LEAST).tolist()
        own_seconds += time.perf_counter() - started
    return Measured(
        tuple(logprobs),
        tuple(likeliest),
        tuple(probes),
        tuple(probe_logprobs),
        tuple(weights),
        own_seconds,
    )


def _choose_probes(row: Logits, random: np.random.Generator) -> tuple[Ids, list[float]]:
    top = np.argpartition(row, -_HALF)[-_HALF:]
    rest = np.exp(row)
    weights: list[float] = rest[top].tolist()
    rest[top] = 0
    totals = np.cumsum(rest, dtype=np.float64)
    evenly = (np.arange(_HALF) + random.random()) / _HALF
    drawn = np.searchsorted(totals, evenly * totals[-1], side="right").clip(max=len(row) - 1)
    return np.r_[top, drawn], weights + [float(totals[-1]) / _HALF] * _HALF
