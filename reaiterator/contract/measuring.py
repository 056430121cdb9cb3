"""How well an engine predicts a text, in a form that two engines can be compared by."""

from dataclasses import dataclass

PROBES = 32
"""Tokens at each place whose probabilities stand for the whole vocabulary's."""


@dataclass(frozen=True)
class Tokens:
    ids: tuple[int, ...]
    sizes: tuple[int, ...]
    """Each in bytes."""
    start: int | None
    """The token that goes before every text, if there is one."""
    vocabulary: str
    """Equal for two models whose tokens have the same numbers."""


@dataclass(frozen=True)
class Measure:
    ids: tuple[int, ...]
    first: int
    """Those before this one are only context."""
    probes: tuple[int, ...] = ()
    """`PROBES` for each token that is measured. Given none, the engine chooses its own."""


@dataclass(frozen=True)
class Measured:
    logprobs: tuple[float, ...]
    likeliest: tuple[int, ...]
    probes: tuple[int, ...] = ()
    """Empty where the engine does not expose its logits."""
    probe_logprobs: tuple[float, ...] = ()
    probe_weights: tuple[float, ...] = ()
    """The share of all probability that each stands for, if the engine chose them."""
    own_seconds: float = 0
    """Spent on these figures and not in the model. Choosing the probes takes far the most."""
