"""A LangChain LLM on `Model`. It needs `pip install 'reaiterator[langchain]'`."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

try:
    from langchain_core.callbacks import CallbackManagerForLLMRun
    from langchain_core.language_models.llms import LLM
    from langchain_core.outputs import GenerationChunk
    from pydantic import PrivateAttr
except ImportError as error:
    raise ImportError("This needs LangChain: pip install 'reaiterator[langchain]'") from error

from reaiterator.api import Model
from reaiterator.errors import without_secrets

__all__ = ["ReaiteratorLLM"]


class ReaiteratorLLM(LLM):
    """The keywords are settings, as for `Model`, but for LangChain's own, such as `callbacks`."""

    _model: Model = PrivateAttr()
    _settings: dict[str, Any] = PrivateAttr()

    def __init__(self, model: str | Path | None = None, **settings: Any) -> None:
        own = {name: settings.pop(name) for name in LLM.model_fields if name in settings}
        super().__init__(**own)
        self._settings = {"model": model, **settings}
        self._model = Model(**self._settings)

    def close(self) -> None:
        self._model.close()

    def get_num_tokens(self, text: str) -> int:
        return self._model.count(text)

    @property
    def _llm_type(self) -> str:
        return "reaiterator"

    @property
    def _identifying_params(self) -> Mapping[str, Any]:
        """LangChain keys its cache by these, and hands them to tracers."""
        return {name: without_secrets(str(value)) for name, value in self._settings.items()}

    def _call(
        self,
        prompt: str,
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> str:
        return "".join(chunk.text for chunk in self._stream(prompt, stop, run_manager, **kwargs))

    def _stream(
        self,
        prompt: str,
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[GenerationChunk]:
        with closing(self._model.stream(prompt, **{**kwargs, "n_gens": 1, "stop": stop})) as chunks:
            for chunk in chunks:
                if chunk.text or chunk.finish:
                    info = {"finish_reason": chunk.finish} if chunk.finish else None
                    piece = GenerationChunk(text=chunk.text, generation_info=info)
                    if run_manager and chunk.text:
                        run_manager.on_llm_new_token(chunk.text, chunk=piece)
                    yield piece
