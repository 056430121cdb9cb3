"""The sides of a comparison: what `--with` and `--sweep` ask for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from reaiterator.errors import InputError, nearest, without_secrets
from reaiterator.settings.config_file import Config
from reaiterator.settings.layers import Layer, given, layer_of
from reaiterator.settings.schema import PROGRAM, SOURCE_NAMES, SPECS

_MOST_SOURCES = 32
_MODEL_ALONE = re.compile(r"[^:]*([/\\]|\.gguf$)|\w:[/\\]")
"""A path or a Hugging Face name, with no backend before it."""


@dataclass(frozen=True)
class Source:
    """One side of a comparison. The plain `Source()` is whatever the settings say."""

    label: str = ""
    profile: str = ""
    model: Layer = ()
    swept: Layer = ()


def list_sources(config: Config, names: Sequence[str], sweeps: Sequence[str]) -> tuple[Source, ...]:
    """Every `--with`, at every combination of the `--sweep` values."""
    sources = []
    for name, choices in product(names or [""], product(*map(_read_sweep, sweeps))):
        source = _named_source(config, name)
        for key, value in choices:
            source = _sweep(config, source, key, value)
        sources.append(source)
        if len(sources) > _MOST_SOURCES:
            raise InputError(f"At most {_MOST_SOURCES} sources can be compared at once.")
    return tuple(sources)


def _named_source(config: Config, name: str) -> Source:
    if not name or name in config.profiles:
        # A flag such as --threads applies to every source, but does not replace a source's model.
        own = tuple(each for each in config.profile(name) if each.name in SOURCE_NAMES)
        return Source(name, name, own)
    if _MODEL_ALONE.match(name):
        return Source(name, model=layer_of({"backend": "", "model": name}))
    if ":" in name:
        backend, _, model = name.partition(":")
        return Source(without_secrets(name), model=layer_of({"backend": backend, "model": model}))
    raise InputError(
        f"There is no profile {name}. {nearest(name, config.profiles)} "
        "For a model, give its path or its whole name, as in HuggingFaceTB/SmolLM2-135M."
    )


def _read_sweep(text: str) -> list[tuple[str, str]]:
    key, _, values = text.partition("=")
    if not values:
        shown = without_secrets(text)
        raise InputError(f"--sweep takes KEY=A,B,C, as in temperature=0.7,1.0, not {shown!r}.")
    return [(key, value) for value in values.split(",")]


def _sweep(config: Config, source: Source, key: str, value: str) -> Source:
    layer = given(key, value)
    if layer[0].name == "final_newline" or SPECS[layer[0].name].group == PROGRAM:
        raise InputError(f"{layer[0].name} holds for the whole file, so it cannot be swept.")
    label = f"{source.label} {key}={without_secrets(value)}".strip()
    if layer[0].name != "profile":
        return replace(source, label=label, swept=source.swept + layer)
    if source.profile or source.model:
        raise InputError("A source has one profile. Use --with or --sweep profile=, not both.")
    config.profile(value)
    return replace(_named_source(config, value), label=label, swept=source.swept)
