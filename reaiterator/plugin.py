"""Everything that a backend needs. docs/python.md walks through writing one."""

from reaiterator.errors import EngineError, InputError, OutOfMemoryError
from reaiterator.generation.contract import (
    Backend,
    Chunk,
    Host,
    ModelInfo,
    Prompt,
    Reading,
    Request,
    Stream,
)
from reaiterator.generation.registry import STEPPING, Plugin
from reaiterator.generation.settings import Settings
from reaiterator.generation.stepping import Feed, Stepper, Vocabulary

__all__ = [
    "STEPPING",
    "Backend",
    "Chunk",
    "EngineError",
    "Feed",
    "Host",
    "InputError",
    "ModelInfo",
    "OutOfMemoryError",
    "Plugin",
    "Prompt",
    "Reading",
    "Request",
    "Settings",
    "Stepper",
    "Stream",
    "Vocabulary",
]
