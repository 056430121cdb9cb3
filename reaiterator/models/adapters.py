"""The folder that `train` writes: a PEFT adapter, with the same as a GGUF beside it."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reaiterator.errors import InputError
from reaiterator.models.files import read_json
from reaiterator.settings.schema import STARTER_MODEL

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

RECORD, CONFIG, WEIGHTS = "training.json", "adapter_config.json", "adapter_model.safetensors"
_FORMAT = re.compile(
    r"gguf|gptq|awq|exl2|hf|bnb|int\d|\dbit|i?q\d|b?f(16|32)|[01kmsl]|xs|xl|nl|[0-9a-f]{12}"
)
"""Words of a model's name that say only how its weights are stored."""


def check_adapter(adapter: Path, model: str) -> None:
    """One of ours must be whole, and for this model. It would load on any of the same shape."""
    folder = adapter if adapter.is_dir() else adapter.parent
    if not (folder / RECORD).exists():
        return
    if not (folder / CONFIG).exists():
        raise InputError(f"{folder} is not finished. Run the same train command again.")
    base = str(read_json(folder / CONFIG).get("base_model_name_or_path") or "")
    model = model or STARTER_MODEL
    ours, theirs = _words_of(base), _words_of(model)
    if base and ours != theirs:
        raise InputError(
            f"{adapter} was trained on {base}, not {model}. If they are the same model, empty "
            f"base_model_name_or_path in {folder / CONFIG}."
        )


def _words_of(name: str) -> list[str]:
    if cached := re.search(r"/models--[^/]+?--([^/]+)/snapshots/", name):
        name = cached[1]
    words = re.split(r"[^a-z0-9]+", Path(name.partition(":")[0]).name.lower())
    while len(words) > 1 and _FORMAT.fullmatch(words[-1]):
        words.pop()
    return words


def in_gguf_order(
    name: str, weights: "NDArray[np.float32]", config: dict[str, Any]
) -> "NDArray[np.float32]":
    """For Llama, transformers rotates the two halves of a head together; llama.cpp, neighbours."""
    if not name.endswith(("attn_q.weight", "attn_k.weight")):
        return weights
    heads = config["num_attention_heads"]
    if "attn_k" in name:
        heads = config.get("num_key_value_heads") or heads
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.transpose(0, 2, 1, 3).reshape(weights.shape)
