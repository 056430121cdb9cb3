"""Everything that a backend needs. docs/python.md walks through writing one."""

from reaiterator.contract.abilities import Batcher, Keeper, Ranker, Weigher
from reaiterator.contract.backend import (
    DECLINED,
    Backend,
    Chunk,
    Finish,
    Host,
    ModelInfo,
    Notice,
    Prompt,
    Reading,
    Request,
    Scored,
    Stream,
    TurnTaking,
    Usage,
)
from reaiterator.contract.bias import bias_by_id
from reaiterator.contract.measuring import Measure, Measured
from reaiterator.contract.stepper import CancelledError, Feed, Logits, Stepper, Vocabulary, any_of
from reaiterator.contract.weighing import Fork, Weights
from reaiterator.errors import (
    EngineError,
    Error,
    InputError,
    OutOfMemoryError,
    OverBudgetError,
    StorageError,
    nearest,
)
from reaiterator.models.files import ModelFiles, read_json
from reaiterator.models.gguf_header import read_gguf_header
from reaiterator.models.layouts import CONVERTED_ARCHITECTURES, in_gguf_order
from reaiterator.models.pretrained import auto_class, half_precision, quantisation
from reaiterator.models.registry import STEPPING, Plugin
from reaiterator.settings.grammar import is_gbnf
from reaiterator.settings.schema import DEFAULT_BUDGET, Settings
from reaiterator.settings.values import read_options
from reaiterator.system.files import check_free_space
from reaiterator.system.machine import memory_bytes, usable_cores
from reaiterator.system.pin import pinned_engine

__all__ = [
    "CONVERTED_ARCHITECTURES",
    "DECLINED",
    "DEFAULT_BUDGET",
    "STEPPING",
    "Backend",
    "Batcher",
    "CancelledError",
    "Chunk",
    "EngineError",
    "Error",
    "Feed",
    "Finish",
    "Fork",
    "Host",
    "InputError",
    "Keeper",
    "Logits",
    "Measure",
    "Measured",
    "ModelFiles",
    "ModelInfo",
    "Notice",
    "OutOfMemoryError",
    "OverBudgetError",
    "Plugin",
    "Prompt",
    "Ranker",
    "Reading",
    "Request",
    "Scored",
    "Settings",
    "Stepper",
    "StorageError",
    "Stream",
    "TurnTaking",
    "Usage",
    "Vocabulary",
    "Weigher",
    "Weights",
    "any_of",
    "auto_class",
    "bias_by_id",
    "check_free_space",
    "half_precision",
    "in_gguf_order",
    "is_gbnf",
    "memory_bytes",
    "nearest",
    "pinned_engine",
    "quantisation",
    "read_gguf_header",
    "read_json",
    "read_options",
    "usable_cores",
]
