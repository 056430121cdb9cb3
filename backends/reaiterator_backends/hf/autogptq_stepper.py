"""Loads a GPTQ model with auto-gptq."""

from typing import Any

from auto_gptq import AutoGPTQForCausalLM

from reaiterator.generation.models import Model
from reaiterator.plugin import Settings
from reaiterator_backends.hf.staging import require_gptq, staged
from reaiterator_backends.hf.stepper import TorchStepper, best_device, memory_limits
from reaiterator_backends.options import engine_options

_OPTIONS = ("use_triton", "use_cuda_fp16", "use_marlin", "disable_exllama", "disable_exllamav2")


class AutoGptqStepper(TorchStepper):
    def load(self, model: Model, settings: Settings) -> Any:
        split = memory_limits(settings)
        options = {"max_memory": split} if split else {"device": best_device(settings)}
        with staged(model, settings) as folder:
            loaded = AutoGPTQForCausalLM.from_quantized(
                str(folder),
                model_basename=require_gptq(model, folder).stem,
                trust_remote_code=settings.trust_remote_code,
                # Its fused layers predate the cache classes of the transformers that it runs on.
                inject_fused_attention=False,
                inject_fused_mlp=False,
                **options | engine_options(settings, _OPTIONS),
            )
        if settings.lora:
            from auto_gptq.utils.peft_utils import get_gptq_peft_model

            return get_gptq_peft_model(loaded, model_id=settings.lora).get_base_model()
        return loaded.model
