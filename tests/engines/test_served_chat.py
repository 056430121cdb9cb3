"""Chat on a real llama-server and a real Ollama, through the command."""

import json
import re
import tempfile
from pathlib import Path

import pytest

from reaiterator.models.files import ModelFiles
from reaiterator_backends.llama.native import Log
from reaiterator_backends.llama.weights import gguf_for
from support.desk import INSTRUCT
from support.engines import serving_gguf

pytestmark = pytest.mark.engines
GREEDY = ";;;@set temperature=0 repetition_penalty=1 n_gens=1 n_tokens=12 trim=none\n"
ASKED = ";;;@system\nBe brief.\n;;;@user\nWhat is the capital of France?\n"
STORY = "The lighthouse had been dark for a week. At dusk Mara climbed the hill, and opened the"
CHATML = (
    "{{ range $i, $turn := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 }}"
    "<|im_start|>{{ .Role }}\n{{ .Content }}{{ if not $last }}<|im_end|>\n"
    '{{ else if ne .Role "assistant" }}<|im_end|>\n<|im_start|>assistant\n{{ end }}{{ end }}'
)
"""It leaves a prefill open, unlike the one that Ollama gives a bare GGUF."""


@pytest.fixture(scope="module", params=["llama-server", "ollama"])
def server(request, scratch, host):
    gguf, folder = gguf_for(ModelFiles(INSTRUCT, host), Log()), tempfile.mkdtemp(dir=scratch)
    with serving_gguf(request.param, gguf, Path(folder), 1024, CHATML) as settings:
        yield settings


@pytest.fixture
def flags(server):
    def at(path="/v1/chat/completions"):
        threads = ["--threads", server["threads"]] if "threads" in server else []
        return ["--url", server["url"] + path, *threads]

    return at


@pytest.fixture
def first(desk, flags):
    def candidate(text, *path):
        desk.text = GREEDY + text
        return desk.json("generate", *flags(*path))["candidates"][0]

    return candidate


@pytest.mark.parametrize("prefill", ["", "Well, the capital of that country is", "It"])
def test_turns_get_the_answer_that_the_rendered_prompt_gets(first, prefill):
    chat = f"{ASKED};;;@assistant\n{prefill}"
    said = first(chat)["text"]
    assert said.strip() if prefill else "Paris" in said
    assert said == first(";;;@set chat_template=chatml\n" + chat, "")["text"]


def test_a_story_is_sent_as_shown_joins_on_and_is_counted(desk, flags):
    desk.text = GREEDY + STORY
    shown = desk.do("show", *flags())
    assert "Used on servers" not in shown.stderr
    done = desk.do("generate", *flags(), "--json")
    round_ = json.loads(done.stdout)
    assert round_["prompt"] == shown.stdout
    assert re.match(r" [a-z]+\b", round_["candidates"][0]["text"])
    used = round_["usage"]
    assert (used["requests"], used["estimated"], used["written"]) == (1, 0, 12)
    assert f"{used['read']} tokens read, and 12 written, in 1 request." in done.stderr


def test_a_later_system_turn_and_an_opening_assistant_reach_the_model(first):
    chat = ";;;@assistant\nHello.\n;;;@system\nThe cat is called Biscuit.\n"
    asked = ";;;@user\nWhat is the cat called?\n;;;@assistant\nThe cat is called"
    assert "Biscuit" in first(chat + asked)["text"]


def test_stop_strings_and_the_end_of_a_turn(first):
    assert first(ASKED)["finish"] == "eos"
    stopped = first(f";;;@set stop=France\n{ASKED}")
    assert (stopped["text"].strip(), stopped["finish"]) == ("The capital of", "stop")


def test_seeds_give_different_candidates(desk, flags):
    desk.text = STORY
    round_ = desk.json("generate", *flags(), "-g", 3, "--n-tokens", 12, "--seed", 1)
    assert len({each["text"] for each in round_["candidates"]}) == 3


def test_eval_under_a_schema(desk, flags):
    schema = {"type": "object", "properties": {"big": {"type": "boolean"}}, "required": ["big"]}
    (desk.folder / "s.json").write_text(json.dumps(schema | {"additionalProperties": False}))
    (desk.folder / "t.csv").write_text("thing\nwhale\nflea\n")
    desk.text = GREEDY + ";;;@set n_tokens=40\n;;;@cases t.csv\n;;;@user\nIs a {{thing}} big?\n"
    results = desk.json("eval", *flags(), "--json-schema", "s.json")["results"]
    assert [json.loads(each["text"]).keys() for each in results] == [{"big"}] * 2


def test_a_prompt_beyond_the_window_is_refused_and_never_cut(desk, flags):
    desk.text = ";;;@set window=1024\n;;;@user\n" + "1 2 3 4 5 " * 200
    assert "reaiterator: " in desk.refuses("generate", "story.txt", *flags(), "-g", 1)
