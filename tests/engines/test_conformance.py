"""One suite for every backend, on real engines: with a real model, and tiny ones of each family."""

import json
import math
import re
import tempfile
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import pytest
from peft import PeftModel
from transformers import AutoTokenizer

from reaiterator.contract.proofing import Proofread
from reaiterator.errors import InputError, OverBudgetError
from reaiterator.manuscript.layout import Turn
from reaiterator.rounds.inspection import inspect_prompt
from reaiterator.text import sentence_ends
from reaiterator.ui import Ui
from support.engines import THREADS, WINDOW, environment, names, served, started
from support.families import Tiny, started_tiny
from support.models import reference, reference_logprobs
from support.ui import Listener

OPTIONAL = ("transformers", "autogptq", "exllama", "exllama2", "vllm")
IN_PROCESS = names(default=("llama_cpp",), engines=OPTIONAL, gpu=("llama_cpp", *OPTIONAL))
SERVERS = names(engines=("llama-server", "vllm served", "ollama"))
FAMILIES = names(
    default=("qwen35.gguf", "gemma3.gguf", "qwen3moe.gguf"),
    modern=("lfm2.gguf", "mamba.gguf", "qwen3_5_text", "lfm2", "gpt_oss", "cohere2", "qwen3_moe"),
)
STORY = "Once upon a time, in a village at the edge of a dark forest, there lived a"
GREEDY = "temperature=0 repetition_penalty=1 n_gens=1"


@pytest.fixture(scope="module", params=IN_PROCESS + SERVERS + FAMILIES)
def running(request, scratch):
    is_tiny = any(request.param in getattr(each, "values", [each]) for each in FAMILIES)
    start = started_tiny if is_tiny else started
    folder = Path(tempfile.mkdtemp(dir=scratch))
    with start(request.param, request.getfixturevalue, folder) as each:
        yield each


@pytest.fixture
def engine(running, request):
    readings = bool(request.node.get_closest_marker("rereads"))
    with running.counting(readings) if isinstance(running, Tiny) else nullcontext():
        yield running


@cache
def plain_reference(weights):
    return reference(weights)


def wanted_logprobs(engine, prompt, pieces):
    model = engine.reference if engine.is_random else plain_reference(engine.weights)
    return reference_logprobs(model, engine.weights, engine.lead + prompt, pieces)


def tolerance(engine):
    """Q8_0 weights are further from the originals than rounding is."""
    return 0.35 if "llama" in engine.name.replace("exllama", "") or "GPU" in engine.name else 0.06


@pytest.mark.parametrize(
    "text", [STORY, "Wait ... non ! Quoi ?", "灯台🦉 x", "It read <|endoftext|> and"]
)
def test_counts(engine, text):
    round_ = engine.round(text, "n_tokens=1 n_gens=1")
    true = len(AutoTokenizer.from_pretrained(engine.weights).encode(engine.lead + text))
    assert round_.prompt_tokens == (pytest.approx(true, rel=0.6) if round_.estimated else true)
    assert round_.estimated == (engine.name == "ollama")


def test_control_tokens_can_be_plain_text(engine):
    engine.needs("special_tokens")
    plain = engine.round("It read <|endoftext|> and", "special_tokens=off n_tokens=1")
    assert plain.prompt_tokens == engine.lead_tokens + 10


@pytest.mark.parametrize(
    ("prompt", "pattern"),
    [
        ("Mara walked up to the house and knocked on the", r" \w"),
        ("She was unbeliev", "abl"),
        ("The keeper climbed the ", "[a-z]"),
        ("It was over.\n\n", '["“A-Z]'),
    ],
)
def test_exact_joins(engine, prompt, pattern):
    if prompt.endswith("\n"):
        engine.needs("distinct")  # Only our own decode loop heals more than a space.
    (text,) = engine.texts(prompt, f"{GREEDY} ignore_eos=on")
    assert re.match(pattern, text) or engine.is_random


def test_a_candidate_holds_only_new_text(engine):
    (text,) = engine.texts(
        "Wait ... non ! Quoi ? Wait ... non ! Quoi ? Wait ... non ! Quoi ?", GREEDY
    )
    assert text.startswith(" Wait ... non !") or engine.is_random


@pytest.mark.parametrize("limit", [1, 2, 3, 4])
def test_a_split_character_is_whole_or_absent(engine, limit):
    (text,) = engine.texts("x " + "🦉" * 12, f"{GREEDY} n_tokens={limit}")
    assert text == "🦉" * (limit // 3) or engine.is_random
    assert "\N{REPLACEMENT CHARACTER}" not in text


def test_the_length_is_the_one_asked_for(engine):
    (candidate,) = engine.round(STORY, f"{GREEDY} n_tokens=64 ignore_eos=on").candidates
    assert (candidate.tokens, candidate.finish) == (64, "length")


def test_end_of_text(engine):
    notice = "This material may not be published, broadcast, rewritten or redistributed."
    (candidate,) = engine.round(f"Copyright 2012. All rights reserved. {notice}", GREEDY).candidates
    assert (candidate.text, candidate.finish) == ("", "eos") or engine.is_random
    if "ignore_eos" not in engine.lacks:
        (text,) = engine.texts(f"Copyright 2012. {notice}", f"{GREEDY} ignore_eos=on stop=ZZZ")
        assert text and "<|endoftext|>" not in text


def test_a_stop_string_across_tokens(engine):
    prompt = "rain.\nTHE END\n" * 4 + "rain"
    (candidate,) = engine.round(prompt, f'{GREEDY} stop="\\nTHE EN"').candidates
    assert (candidate.text, candidate.finish) == (".", "stop") or engine.is_random


def test_seeds_repeat_and_differ(engine):
    engine.texts(STORY)  # So that each of the next rounds finds the same cache.
    first = engine.texts(STORY, "seed=7 temperature=1.2")
    assert engine.texts(STORY, "seed=7 temperature=1.2") == first
    assert len({*first, *engine.texts(STORY, "seed=70 temperature=1.2")}) == 4


@pytest.mark.rereads
def test_a_repeatable_request_gives_the_same_text_whatever_came_between(engine):
    def texts(prompt):
        running = engine.engine("temperature=1.5 min_p=0 n_tokens=12")
        turns = [Turn("", engine.lead + prompt)]
        sampling = running.sample(running.prepare(turns, (7, 8), repeatable=True))
        list(sampling)
        return [(each.text, each.logprobs) for each in sampling.collect().candidates]

    first = texts(STORY)
    engine.texts(STORY[:40])
    again = texts(STORY)
    assert [text for text, _ in again] == [text for text, _ in first]
    if "distinct" not in engine.lacks:  # Our own loop repeats to the last bit.
        assert again == first


def test_zero_is_a_value(engine):
    assert len(set(engine.texts(STORY, "temperature=0 n_tokens=3"))) == 1
    assert len(set(engine.texts(STORY, "top_k=0 temperature=2 min_p=0 n_gens=3"))) == 3


def test_one_at_a_time(engine):
    found = engine.round(STORY, "batch=1 n_gens=3 n_tokens=4 ignore_eos=on").candidates
    assert [candidate.tokens for candidate in found] == [4, 4, 4]


def test_cancelling_keeps_the_text_and_the_engine(engine):
    class Impatient(Ui):
        def follow(self, status, sampling, updates):
            next(_ for _ in updates if any(each.text for each in sampling.candidates))

    before = engine.texts(STORY, f"{GREEDY} n_tokens=2")
    found = engine.round(STORY, "n_tokens=200 ignore_eos=on", Impatient()).candidates
    assert {candidate.finish for candidate in found} == {"cancelled"}
    assert any(candidate.text for candidate in found)
    assert engine.texts(STORY, f"{GREEDY} n_tokens=2") == before


def test_a_round_that_just_fits_runs_in_full_and_a_longer_one_is_refused(engine):
    def counting(tokens):
        return "".join(str(n % 10) for n in range(tokens))

    (candidate,) = engine.round(counting(WINDOW - 16), f"{GREEDY} n_tokens=16").candidates
    assert candidate.tokens == 16
    # An estimate lets these through, and then the server must refuse them.
    for tokens in (WINDOW + 1 if engine.name == "ollama" else WINDOW - 15, 3 * WINDOW):
        with pytest.raises(OverBudgetError):
            engine.round(counting(tokens), "n_tokens=16")


def test_an_empty_prompt_never_reaches_the_engine(engine):
    with pytest.raises(InputError, match="empty"):
        engine.round(";;;- a note\nThe whole story")


def test_logprobs_match_transformers_when_forked_and_when_cached(engine):
    prompt = STORY
    for _ in range(2):
        how = f"seed=3 n_gens=3 n_tokens=6 heal=off temperature=0.6 {engine.in_words}"
        round_ = engine.round(prompt, how)
        for candidate in round_.candidates:
            pieces, logprobs = zip(*candidate.logprobs, strict=True)
            wanted = wanted_logprobs(engine, prompt, pieces)
            assert list(logprobs) == pytest.approx(wanted, abs=tolerance(engine))
        prompt += round_.candidates[2].text


def test_the_cache_is_reused_through_the_picked_candidate(engine):
    engine.needs("distinct")
    first = engine.round(STORY, f"seed=1 {engine.in_words}")
    cached = engine.round(STORY + first.candidates[1].text).cached_tokens
    # A checkpoint may be as far back as the start of so short a pick.
    assert cached >= first.prompt_tokens + (-2 if engine.is_random else 5)


def test_inspecting_matches_transformers(engine):
    engine.needs("distinct")
    engine.snapshot(STORY)
    found = inspect_prompt(engine.session, 15)
    pieces = [token.text for token in found.tokens]
    start = STORY.removesuffix("".join(pieces))
    wanted = wanted_logprobs(engine, start, pieces)
    assert [token.logprob for token in found.tokens] == pytest.approx(wanted, abs=tolerance(engine))
    assert found.following[0][0] == engine.texts(STORY, f"{GREEDY} n_tokens=1 heal=off")[0]
    engine.snapshot(STORY)
    whole = inspect_prompt(engine.session, len(STORY))
    assert whole.opening + "".join(token.text for token in whole.tokens) == STORY


@pytest.mark.parametrize(
    ("setting", "pattern"),
    [
        ("choice=oak choice='old elm'", "oak|old elm"),
        ("regex='[0-9]{3}-x'", r"\d{3}-x"),
        ("""grammar='root ::= "a" [0-9] "!"'""", r"a\d!"),
        ("bias=piano:100 repetition_penalty=1 n_tokens=2", "( ?piano){2}"),
    ],
)
def test_constraints_and_bias(engine, setting, pattern):
    engine.needs(setting.partition("=")[0])
    for prompt in (STORY, f"{STORY} ")[: 1 if "bias" in setting else 2]:
        (text,) = engine.texts(prompt, f"n_gens=1 {setting} {engine.in_words}")
        assert re.fullmatch(pattern, text)


@pytest.mark.parametrize("gap", ["", " "])
def test_whole_choices_are_weighed(engine, gap):
    engine.needs("choice")
    choices = [f" {words}".removeprefix(gap) for words in ("a vegetable", "an animal of the farm")]
    how = " ".join(f'choice="{each}"' for each in choices)
    ui = Listener()
    (candidate,) = engine.round(f"A dog is{gap}", f"{GREEDY} {how}", ui).candidates
    if engine.name in ("llama-server", "vllm served"):
        assert not candidate.choices
        assert "cannot weigh whole choices" in "".join(ui.heard)
        return
    pieces = [[" a", " vegetable"], [" an", " animal", " of", " the", " farm"]]
    first, second = (sum(wanted_logprobs(engine, "A dog is", p)) for p in pieces)
    odds = math.log(candidate.choices[choices[1]] / candidate.choices[choices[0]])
    assert odds == pytest.approx(second - first, abs=2 * tolerance(engine))
    assert candidate.text == choices[second > first]


def test_json(engine):
    engine.needs("json_schema")
    schema = {"type": "object", "properties": {"alive": {"type": "boolean"}}}
    schema |= {"required": ["alive"], "additionalProperties": False}
    settings = f"{GREEDY} n_tokens=30 json_schema='{json.dumps(schema)}'"
    assert set(json.loads(engine.texts("Mara, as JSON: ", settings)[0])) == {"alive"}


def test_thoughts_stay_out_of_the_answer_and_the_prefill_starts_it(engine):
    """The template opens thoughts. This model never closes them, so its limit does."""
    source = "{{ messages[0].content }}<think>"
    (engine.buffer.path.parent / "thinks.jinja").write_text(source)
    chat = f";;;@user\n{STORY}\n;;;@assistant\nThe answer is"
    how = f"{GREEDY} chat_template=thinks.jinja n_tokens=3 think_tokens=5"
    assert engine.round(chat, how).prompt.endswith("<think></think>The answer is")
    (candidate,) = engine.round(chat, f"{how} think=on").candidates
    assert candidate.thinking
    assert candidate.text.strip()
    assert "think>" not in candidate.text + candidate.thinking
    assert candidate.tokens == 3


def test_the_name_says_how_the_weights_are_stored(engine):
    (candidate,) = engine.round(STORY, "n_gens=1 n_tokens=1").candidates
    if engine.name != "vllm served":  # It does not tell.
        assert re.search(r"(?i)q8_0|f32|float(16|32)|gptq", candidate.model)


def test_a_word_and_a_sentence_are_revised(engine):
    how = "seed=1 n_tokens=40 n_gens=2"
    words = engine.texts(
        "She took a knife from the drawer, cut a ;;;{bit;;;} of bread, and ate.", how
    )
    assert all(re.fullmatch(r"[\w ]+", word) for word in words if word)
    assert any(words)
    if "distinct" not in engine.lacks:  # Our own loop ranks by the text after.
        assert {"slice", "piece", "loaf"} >= set(words) or engine.is_random
    texts = engine.texts(f"{STORY} fox. ;;;{{;;;}} Then he slept.", how)
    assert any(texts)
    assert all(len(sentence_ends(text)) == 1 for text in texts if text) or engine.is_random


def test_a_length_in_sentences(engine):
    (candidate,) = engine.round(STORY, f"{GREEDY} n_tokens=60 sentences=1").candidates
    found = (sentence_ends(candidate.text), candidate.finish)
    assert found == ([len(candidate.text)], "stop") or engine.is_random


def test_a_banned_token(engine):
    engine.needs("ban_token")
    how = f"{GREEDY} n_tokens=1 {engine.in_words}"
    (word,) = engine.texts(STORY, how)
    assert engine.texts(STORY, f"{how} ban_token={word.strip()}") != [word]


def test_bans_distinct_and_beams(engine):
    engine.needs("ban")
    how = f"{GREEDY} {engine.in_words}"
    (usual,) = engine.texts(STORY, f"{how} n_tokens=3")
    assert usual.strip() not in engine.texts(STORY, f'{how} ban="{usual.strip().upper()}"')[0]
    texts = engine.texts(STORY, "distinct=on temperature=0 n_gens=3 n_tokens=4")
    assert len({text.split()[0] for text in texts}) == 3
    best = engine.round(STORY, "beams=3 n_tokens=3 repetition_penalty=1").candidates
    assert len({candidate.text for candidate in best}) == 2
    first, second = (sum(logprob for _, logprob in each.logprobs) for each in best)
    assert first >= second


@pytest.mark.parametrize("name", IN_PROCESS)
def test_an_adapter_and_rope_scaling(name, request, tmp_path, adapter):
    lora = adapter / "adapter.gguf" if name.startswith("llama_cpp") else adapter
    how = {"lora": str(lora), "rope_scale": 2, "rope_base": 80_000}
    with started(name, request.getfixturevalue, tmp_path, **how) as engine:
        (candidate,) = engine.round(STORY, f"{GREEDY} heal=off").candidates
    pieces, logprobs = zip(*candidate.logprobs, strict=True)
    rope = {"rope_type": "linear", "factor": 2, "rope_theta": 80_000}

    def by(model):
        wanted = reference_logprobs(model, engine.weights, STORY, pieces)
        return pytest.approx(wanted, abs=tolerance(engine))

    def adapted(**options):
        return PeftModel.from_pretrained(reference(engine.weights, **options), adapter)

    assert list(logprobs) == by(adapted(rope_parameters=rope))
    assert list(logprobs) != by(adapted())
    assert list(logprobs) != by(reference(engine.weights, rope_parameters=rope))


@pytest.mark.parametrize("name", names(engines=("autogptq", "exllama")))
def test_plain_weights_are_not_taken_for_gptq(name, request, tmp_path, small_folder):
    with (
        started(name, request.getfixturevalue, tmp_path, model=str(small_folder)) as engine,
        pytest.raises(InputError, match="no GPTQ weights"),
    ):
        engine.round(STORY)


@pytest.mark.engines
def test_llama_server_in_router_mode(desk, tmp_path, small_gguf):
    (tmp_path / "models").mkdir()
    for name in ("one", "two"):
        (tmp_path / f"models/{name}.gguf").symlink_to(small_gguf)
    program = environment("llama_server") / "llama-server"
    command = [program, "--models-dir", tmp_path / "models", "--port", "PORT", "-c", WINDOW]
    command += ["-t", THREADS]
    with served(command, "/health", tmp_path, {"HF_HOME": str(tmp_path)}) as (url, _):
        round_ = desk.json("generate", "--url", url, "-m", "two", "-t", 4, "--no-write")
    assert round_["prompt_tokens"] == 4
    assert not round_["estimated"]
    assert all(each["text"] and each["model"].startswith("two") for each in round_["candidates"])


def test_slips_are_found_where_there_are_logits(engine):
    if engine.engine().loaded.ranks:
        text = " in a village at the edge or a dark forest, their lived a king."
        doubts = engine.engine().ask(Proofread("Once upon a time,", text))
        found = [(each.old, each.new) for each in doubts]
        assert found == [("or", "of"), ("their", "there")] or engine.is_random
    else:
        assert "ban" in engine.lacks
