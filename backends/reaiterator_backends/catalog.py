"""Describes the built-in backends without importing any engine."""

from reaiterator.plugin import STEPPING, ModelFiles, Plugin, pinned_engine
from reaiterator_backends.llama.limits import obstacle

_WEIGHTS = {"lora", "rope_scale", "rope_base", "gpu_split", "engine_option"}
_SAMPLING = {"seed", "stop", "batch", "heal", "temperature", "top_k", "top_p", "min_p"}
_SERVER = {"url", "api_key_env", "timeout", "repetition_penalty", *_SAMPLING}
VLLM_SAMPLING = frozenset(
    {"ignore_eos", "repetition_penalty", "frequency_penalty", "presence_penalty", "bias"}
    | {"ban_token", "regex", "choice", "json_schema", "grammar", *_SAMPLING}
)
LLAMA_SERVER_SAMPLING = frozenset(
    {"ignore_eos", "typical_p", "xtc_probability", "xtc_threshold", "bias", "ban_token"}
    | {"repetition_penalty", "repetition_window", "dry_multiplier", "dry_base", "special_tokens"}
    | {"dry_allowed_length", "choice", "json_schema", "grammar", *_SAMPLING}
)


def _extra(name: str) -> str:
    return f"pip install 'reaiterator[{name}]'"


def _quantised(model: ModelFiles | None, *methods: str) -> bool:
    config = model.config.get("quantization_config", {}) if model else {}
    return config.get("quant_method") in methods


def _suits_llama_cpp(model: ModelFiles | None) -> int:
    if not model:
        return 0
    if model.quant or model.is_gguf:
        return 9
    return 0 if obstacle(model.config) else 5


LLAMA_CPP = Plugin(
    "llama_cpp",
    "GGUF models, and Llama, SmolLM3 or Qwen safetensors converted once. CPU or GPU.",
    "reaiterator_backends.llama.kernels.loader:start",
    STEPPING | _WEIGHTS | {"threads", "gpu_layers"},
    needs="llama_cpp",
    install=f"pip install {pinned_engine()}",
    suits=_suits_llama_cpp,
)
TRANSFORMERS = Plugin(
    "transformers",
    "Any causal model that transformers loads. CPU, CUDA or MPS.",
    "reaiterator_backends.hf.transformers_stepper:TransformersStepper",
    STEPPING | _WEIGHTS | {"threads", "device", "dtype", "quantize", "trust_remote_code"},
    needs="transformers",
    install=_extra("transformers"),
    suits=lambda model: int(bool(model and not model.is_gguf and not _quantised(model, "exl2"))),
)
AUTOGPTQ = Plugin(
    "autogptq",
    "GPTQ models, through auto-gptq. No longer maintained by its makers.",
    "reaiterator_backends.hf.autogptq_stepper:AutoGptqStepper",
    STEPPING | _WEIGHTS | {"threads", "device", "trust_remote_code"},
    needs="auto_gptq",
    install=_extra("autogptq"),
    suits=lambda model: 3 if _quantised(model, "gptq") else 0,
)
EXLLAMA = Plugin(
    "exllama",
    "4-bit GPTQ Llama models on CUDA. No longer maintained by its makers.",
    "reaiterator_backends.exl.exllama:ExllamaStepper",
    STEPPING | _WEIGHTS,
    needs="exllama",
    install=_extra("exllama"),
    suits=lambda model: 2 if _quantised(model, "gptq") else 0,
)
EXLLAMA2 = Plugin(
    "exllama2",
    "EXL2, GPTQ and FP16 models on CUDA. Superseded by exllamav3.",
    "reaiterator_backends.exl.exllamav2:Exllama2Stepper",
    STEPPING | _WEIGHTS,
    needs="exllamav2",
    install=_extra("exllama2"),
    suits=lambda model: 4 if _quantised(model, "gptq", "exl2") else 0,
)
VLLM = Plugin(
    "vllm",
    "vLLM in-process, on one GPU or several.",
    "reaiterator_backends.vllm.engine:VllmBackend",
    VLLM_SAMPLING
    | (_WEIGHTS - {"gpu_split"})
    | {"special_tokens", "dtype", "trust_remote_code", "tensor_parallel", "pipeline_parallel"},
    needs="vllm",
    install=_extra("vllm"),
)
OPENAI = Plugin(
    "openai",
    "Completions or chat at --url: llama-server, vLLM, LM Studio, Ollama, hosted services.",
    "reaiterator_backends.servers.openai:connect",
    VLLM_SAMPLING | LLAMA_SERVER_SAMPLING | _SERVER | {"threads", "gpu_layers"},
    needs="httpx2",
    install="pip install httpx2",
    remote=True,
    suits=lambda model: int(model is None),
)
OLLAMA = Plugin(
    "ollama",
    "Ollama's own API at --url.",
    "reaiterator_backends.servers.ollama:OllamaBackend",
    frozenset(_SERVER | {"repetition_window", "json_schema", "threads", "gpu_layers"}),
    needs="httpx2",
    install="pip install httpx2",
    remote=True,
)
