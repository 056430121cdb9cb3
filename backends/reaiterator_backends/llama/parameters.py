"""Turns settings into llama.cpp's model and context parameters."""

import ctypes
import os
from typing import Any

import llama_cpp

from reaiterator.plugin import Settings, usable_cores
from reaiterator_backends.common.options import engine_options, set_attributes

_MODEL_OPTIONS = ("main_gpu", "split_mode", "load_mode", "check_tensors", "use_extra_bufts")
_CONTEXT_OPTIONS = (
    *("flash_attn", "type_k", "type_v", "n_ubatch", "n_threads_batch", "offload_kqv", "op_offload"),
    *("rope_scaling_type", "yarn_ext_factor", "yarn_attn_factor", "yarn_beta_fast"),
    *("yarn_beta_slow", "yarn_orig_ctx"),
)
_OWN_OPTIONS = ("check_memory", "kernels")
_BF16 = 30
"""A cache type for which the bindings have no constant."""
BATCH, CPU_CHUNK = 512, 128


def uses_gpu(settings: Settings) -> bool:
    return bool(llama_cpp.llama_supports_gpu_offload()) and settings.gpu_layers != 0


def checks_memory(settings: Settings) -> bool:
    return bool(_options(settings, ("check_memory",)).get("check_memory", True))


def model_parameters(settings: Settings) -> Any:
    parameters = llama_cpp.llama_model_default_params()
    parameters.n_gpu_layers = -1 if settings.gpu_layers is None else settings.gpu_layers
    # GCC 12 optimises away the set-up of llama.cpp's AMX tiles, and the first product then crashes.
    # pip builds it so too. Only repacked weights reach that code, and our kernels are faster.
    parameters.use_extra_bufts = b"AMX_INT8 = 1" not in llama_cpp.llama_print_system_info()
    if settings.gpu_split:
        devices = max(llama_cpp.llama_max_devices(), len(settings.gpu_split))
        parameters.tensor_split = (ctypes.c_float * devices)(*settings.gpu_split)
    set_attributes(parameters, _options(settings, _MODEL_OPTIONS))
    return parameters


def context_parameters(settings: Settings, *, has_kernels: bool = False) -> Any:
    parameters = llama_cpp.llama_context_default_params()
    parameters.n_batch = parameters.n_ubatch = BATCH
    if not uses_gpu(settings):
        parameters.n_ubatch = CPU_CHUNK  # Its working memory is sized for this many tokens.
    parameters.n_threads = parameters.n_threads_batch = settings.threads or usable_cores()
    parameters.kv_unified = True  # Forks then share the prompt's cells, and do not copy them.
    parameters.swa_full = True
    parameters.rope_freq_base = settings.rope_base or 0
    if settings.rope_scale != 1:
        parameters.rope_scaling_type = llama_cpp.LLAMA_ROPE_SCALING_TYPE_LINEAR
        parameters.rope_freq_scale = 1 / settings.rope_scale
    options = _options(settings, _CONTEXT_OPTIONS)
    for key in options.keys() & {"type_k", "type_v"}:
        name = f"GGML_TYPE_{options[key]}".upper()
        options[key] = _BF16 if name == "GGML_TYPE_BF16" else getattr(llama_cpp, name, options[key])
    # On a CPU, llama.cpp's flash attention goes through the cache once for each candidate, which
    # undoes most of what batching gains. A quantised V cache cannot do without it.
    unasked = "auto" if uses_gpu(settings) or "type_v" in options else "off"
    if has_kernels and unasked == "off" and "type_k" not in options:
        unasked = "on"  # Ours stands in for it, and wants the candidates' cells under one mask.
        os.environ["LLAMA_KV_ROWS_DISABLE"] = "1"
    flash = options.pop("flash_attn", unasked)
    options["flash_attn_type"] = {"auto": -1, "on": 1, "off": 0}.get(str(flash), flash)
    set_attributes(parameters, options)
    return parameters


def _options(settings: Settings, keys: tuple[str, ...]) -> dict[str, Any]:
    options = engine_options(settings, (*_MODEL_OPTIONS, *_CONTEXT_OPTIONS, *_OWN_OPTIONS))
    return {key: value for key, value in options.items() if key in keys}
