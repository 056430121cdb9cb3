"""Which of a model's weights our kernels take, and which llama.cpp keeps."""

from typing import Any

import llama_cpp

from reaiterator.plugin import Settings, memory_bytes, read_options
from reaiterator_backends.llama.kernels.library import Kernels
from reaiterator_backends.llama.tensors import Tensor


def _types(names: str) -> set[int]:
    return {getattr(llama_cpp, f"GGML_TYPE_{name}") for name in names.split()}


_OURS = _types("Q4_0 Q4_K Q5_K Q6_K Q8_0")
_REPACKED = _types("Q4_0 Q4_K Q2_K IQ4_NL MXFP4")
"""What llama.cpp repacks for its own kernels on x86. It does all of them, or none."""
_MOST_OF_MEMORY = 2 / 3
"""Unlike the pages of a file, tiles cannot be dropped when memory is short."""


def take_weights(
    kernels: Kernels, tensors: list[Tensor], settings: Settings, model_parameters: Any
) -> None:
    """Call it before each loading of the model, once any earlier one is freed."""
    options = read_options(settings.engine_option)
    ours = [tensor for tensor in tensors if tensor.type in _OURS and not tensor.holds_experts]
    size = sum(tensor.bytes for tensor in ours)
    # Weights that are not mapped from their file would be held twice.
    if "load_mode" in options or size > _MOST_OF_MEMORY * memory_bytes():
        return
    kernels.lend(size)
    needs_repacking = any(tensor.type in _REPACKED for tensor in {*tensors} - {*ours})
    if not needs_repacking and "use_extra_bufts" not in options:
        model_parameters.use_extra_bufts = False
