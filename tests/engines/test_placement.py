"""What goes onto a GPU. The cards are made up, so the real engine keeps it all on the CPU."""

import re
from threading import Event

import llama_cpp
import numpy as np
import pytest

from reaiterator.decoding.slots import Slots
from reaiterator.plugin import EngineError, Settings, read_gguf_header
from reaiterator_backends.llama import stepper as llama
from reaiterator_backends.llama.footprint import Layer, measure_layers
from reaiterator_backends.llama.parameters import model_parameters
from reaiterator_backends.llama.placement import CACHE_STEP, Device, Placement, place
from reaiterator_backends.llama.stepper import LlamaStepper
from reaiterator_backends.llama.tensors import list_tensors
from support.tiny import make_tiny_gguf

MB = 1 << 20
DENSE = [Layer(240 * MB, 0, 4096)] * 32 + [Layer(400 * MB)]
MIXTURE = [Layer(20 * MB, 400 * MB, 2048)] * 8 + [Layer(200 * MB)]
TOKENS = np.arange(5, 45)


def cards(*megabytes):
    """With that much left after the reserve."""
    return [Device(int(each * MB) + (1 << 30), True) for each in megabytes]


@pytest.mark.parametrize(
    ("layers", "gpus", "tokens", "placement"),
    [
        (DENSE, cards(23_000), 4096, Placement()),
        (DENSE, cards(5000), 4096, Placement(18)),
        (DENSE, cards(5000, 5000), 4096, Placement()),
        (DENSE, cards(5000, 5000), 32768, Placement(26)),
        (DENSE, cards(0), 4096, Placement(0)),
        (MIXTURE, cards(4000), 4096, Placement()),
        (MIXTURE, cards(2100), 4096, Placement(-1, (1, 3, 5, 7))),
        (MIXTURE, cards(500), 4096, Placement(-1, tuple(range(8)))),
        (MIXTURE, cards(300), 4096, Placement(4, tuple(range(8)))),
    ],
)
def test_what_does_not_fit_stays_on_the_cpu(layers, gpus, tokens, placement):
    assert place(layers, gpus, tokens) == placement


@pytest.mark.parametrize(
    ("facts", "cached"),
    [
        (
            {"attention.sliding_window_pattern": [True, False, True, False]}
            | {"attention.head_count_kv": [8, 2, 8, 2], "attention.shared_kv_layers": 1}
            | {"attention.key_length": 512, "attention.value_length": 512}
            | {"attention.key_length_swa": 256, "attention.value_length_swa": 256},
            [8192, 4096, 8192, 0],
        ),
        (
            {"attention.head_count_kv": 1, "attention.key_length_mla": 192}
            | {"attention.key_length": 576, "attention.value_length": 512},
            [1152] * 4,
        ),
    ],
    ids=["Gemma 4", "latent attention"],
)
def test_a_cache_is_summed_by_layer(facts, cached):
    facts = facts | {"block_count": 4, "embedding_length": 2048, "attention.head_count": 16}
    header = {"general.architecture": "a"} | {f"a.{key}": value for key, value in facts.items()}
    assert [layer.cache_per_token for layer in measure_layers(header, [])] == [*cached, 0]


@pytest.mark.parametrize("kind", ["mamba", "lfm2", "qwen35", "gemma3", "qwen3moe"])
def test_the_cache_is_as_large_as_the_engine_says(kind, tmp_path, host):
    make_tiny_gguf(path := tmp_path / "tiny.gguf", kind)
    stepper, lines = LlamaStepper(Settings(model=str(path)), host), []
    with stepper._log.followed(lines.append):
        stepper.allocate(1, 65536)
    said = re.findall(r"llama_kv_cache: size = +([\d.]+) MiB", "".join(lines))
    layers = measure_layers(read_gguf_header(path), list_tensors(path))
    ours = sum(layer.cache_per_token for layer in layers) * (65536 + 512) / MB
    assert ours == pytest.approx(sum(map(float, said)), abs=0.02)


def read(slots, room):
    slots.start(TOKENS, 1, room)
    return slots.logits([TOKENS], Event())


def test_a_longer_prompt_moves_experts_to_the_cpu(tmp_path, host, monkeypatch):
    make_tiny_gguf(path := tmp_path / "tiny.gguf", "qwen3moe")
    layers = measure_layers(read_gguf_header(path), list_tensors(path))
    whole = sum(each.weights + each.experts + CACHE_STEP * each.cache_per_token for each in layers)
    monkeypatch.setattr(llama, "uses_gpu", lambda _: True)
    monkeypatch.setattr(llama, "list_gpus", lambda: cards(whole / MB))
    stepper, lines = LlamaStepper(Settings(model=str(path)), host), []
    slots = Slots(stepper)
    with stepper._log.followed(lines.append):
        before = read(slots, 100)
        assert "overridden" not in "".join(lines)
        after = read(slots, CACHE_STEP + 1)
    moved = re.findall(r"tensor (\S+) .* overridden to CPU", "".join(lines))
    assert len(moved) == 6 and all("_exps" in name for name in moved)
    assert after == pytest.approx(before, abs=0.01)
    assert stepper.vocabulary.tokenize("the door", False)


def test_one_failure_of_the_device_does_not_last(tmp_path, host, monkeypatch):
    make_tiny_gguf(path := tmp_path / "tiny.gguf", "gemma3")
    slots = Slots(LlamaStepper(Settings(model=str(path)), host))
    wanted = read(slots, 100)
    with monkeypatch.context() as patch, pytest.raises(EngineError, match="failed to decode"):
        patch.setattr(llama_cpp, "llama_decode", lambda *_: -3)
        read(slots, 100)
    assert slots.start(TOKENS, 1, 100) == 0
    assert read(slots, 100) == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize(
    ("built_for", "options", "repacks"),
    [
        (b"CPU : AVX512 = 1 | REPACK = 1 | ", (), True),
        (b"CPU : AVX512 = 1 | AMX_INT8 = 1 | REPACK = 1 | ", (), False),
        (b"CPU : AVX512 = 1 | AMX_INT8 = 1 | REPACK = 1 | ", ("use_extra_bufts=true",), True),
    ],
)
def test_no_weights_go_to_the_code_for_amx_unasked(monkeypatch, built_for, options, repacks):
    monkeypatch.setattr(llama_cpp, "llama_print_system_info", lambda: built_for)
    assert model_parameters(Settings(engine_option=options)).use_extra_bufts is repacks
