"""Renders chat turns with a Jinja template. What the turns say is only ever data."""

import json
import sys
import time
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from types import FrameType
from typing import Any, NoReturn

from reaiterator.errors import InputError
from reaiterator.generation.contract import ModelInfo, Prompt
from reaiterator.generation.stepping import any_of

BUILT_IN = {
    "chatml": (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    ),
    "llama3": (
        "<|begin_of_text|>{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>"
        "\n\n{{ m.content | trim }}<|eot_id|>{% endfor %}{% if add_generation_prompt %}"
        "<|start_header_id|>assistant<|end_header_id|>\n\n{% endif %}"
    ),
    "alpaca": (
        "{% for m in messages %}"
        "{{ {'user': '### Instruction:\n', 'assistant': '### Response:\n'}.get(m.role, '') }}"
        "{{ m.content }}\n\n{% endfor %}{% if add_generation_prompt %}### Response:\n{% endif %}"
    ),
}
_BUILT_IN_ENDS = {"chatml": "<|im_end|>", "llama3": "<|eot_id|>", "alpaca": "\n\n### Instruction:"}
# For servers, which do not list their control tokens.
_COMMON_CONTROLS = ("<s>", "</s>", "<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|eot_id|>")
_STAND_IN = "\U0010fffd"
_SECONDS = 2

Message = tuple[str, str]


def render_chat(turns: Sequence[Message], template: str, model: ModelInfo) -> Prompt:
    """A last assistant turn is a prefill: it follows the generation prompt exactly as written."""
    controls = any_of((*(model.controls or _COMMON_CONTROLS), _STAND_IN))
    prefill = turns[-1][1] if turns[-1][0] == "assistant" else None
    closed = turns if prefill is None else turns[:-1]
    # Control tokens inside a turn go through the template as numbered stand-ins, so that they can
    # be told from the template's own afterwards.
    spelled: list[str] = []

    def masked(text: str) -> str:
        def stand_in(match: Any) -> str:
            spelled.append(match[0])
            return f"{_STAND_IN}{len(spelled) - 1}{_STAND_IN}"

        return controls.sub(stand_in, text)

    rendered = _render([(role, masked(text)) for role, text in closed], template, model)
    pieces = (rendered + masked(prefill or "")).split(_STAND_IN)
    literal = []
    position = 0
    for index, piece in enumerate(pieces):
        if index % 2 and piece.isdecimal() and int(piece) < len(spelled):
            pieces[index] = spelled[int(piece)]
            literal.append((position, position + len(pieces[index])))
        position += len(pieces[index])
    return Prompt("".join(pieces), tuple(literal), add_bos=bool(template))


def end_of_turn(template: str, model: ModelInfo) -> tuple[str, ...]:
    """The text with which the template closes an assistant turn."""
    if template in _BUILT_IN_ENDS:
        return (_BUILT_IN_ENDS[template],)
    rendered = _render([("user", "a"), ("assistant", _STAND_IN), ("user", "b")], template, model)
    after = rendered.partition(_STAND_IN)[2].lstrip()
    control = any_of(model.controls or _COMMON_CONTROLS).match(after)
    return (control[0],) if control else ()


def _render(messages: Sequence[Message], template: str, model: ModelInfo) -> str:
    source = BUILT_IN.get(template, template) or model.chat_template
    if not source:
        raise InputError(
            f"{model.name} has no chat template. Use an instruct model, or set chat_template to "
            f"{', '.join(BUILT_IN)} or a file."
        )
    deadline = time.monotonic() + _SECONDS

    def watch(frame: FrameType, event: str, argument: object) -> Any:
        # A template is a program, and may come with a stranger's manuscript or model.
        if time.monotonic() > deadline:
            raise TimeoutError(f"it ran for over {_SECONDS} seconds")
        return watch if frame.f_code.co_filename == "<template>" else None

    tracer = sys.gettrace()
    try:
        compiled = _compile(source)
        sys.settrace(watch)
        return str(
            compiled.render(
                messages=[{"role": role, "content": text} for role, text in messages],
                add_generation_prompt=True,
                bos_token=model.bos,
                eos_token=model.eos,
            )
        )
    except Exception as error:
        raise InputError(f"The chat template failed: {error}") from error
    finally:
        sys.settrace(tracer)


@lru_cache(maxsize=4)
def _compile(source: str) -> Any:
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Sandbox(ImmutableSandboxedEnvironment):
        intercepted_binops = frozenset(("*", "**"))

        def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
            sizes = [len(side) if hasattr(side, "__len__") else abs(side) for side in (left, right)]
            if operator == "**" or sizes[0] * sizes[1] > 1_000_000:
                refuse("it builds a value that is too large")
            return left * right

    def refuse(message: str) -> NoReturn:
        raise ValueError(message)

    sandbox = Sandbox(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
    sandbox.globals.update(
        raise_exception=refuse, strftime_now=lambda f: datetime.now().strftime(f)
    )
    sandbox.filters["tojson"] = lambda value, **how: json.dumps(value, ensure_ascii=False, **how)
    # transformers' {% generation %} tags only mark spans for training.
    for tag in ("generation", "endgeneration"):
        for left, right in ((a, b) for a in ("{%", "{%-") for b in ("%}", "-%}")):
            stand_in = "if true" if tag == "generation" else "endif"
            source = source.replace(f"{left} {tag} {right}", f"{left} {stand_in} {right}")
    return sandbox.from_string(source)
