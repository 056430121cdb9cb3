"""Writes a PEFT adapter's weights as a GGUF, for llama.cpp."""

from pathlib import Path
from typing import Any

import gguf
from safetensors.numpy import load_file

from reaiterator.models.adapters import in_gguf_order

_ARCHITECTURES = {"llama": "LLAMA", "mistral": "LLAMA", "qwen2": "QWEN2", "qwen3": "QWEN3"}


def write_gguf_adapter(weights: Path, target: Path, config: dict[str, Any], alpha: float) -> bool:
    """False if we do not know how llama.cpp lays out this kind of model."""
    kind = _ARCHITECTURES.get(config.get("model_type", ""))
    if not kind:
        return False
    architecture = gguf.MODEL_ARCH[kind]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", alpha)
    for key, tensor in load_file(weights).items():
        module, side, _ = key.removeprefix("base_model.model.").rsplit(".", 2)
        name = f"{names.get_name(module)}.weight"
        # B's rows are the layer's outputs, which is what is put in another order.
        if kind == "LLAMA" and side == "lora_B":
            tensor = in_gguf_order(name, tensor, config)
        writer.add_tensor(f"{name}.{side.lower()}", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return True
