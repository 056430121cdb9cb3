"""How servers misbehave, played by one of our own on loopback."""

import json
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import closing

import pytest

from reaiterator.engine.engine import Engine
from reaiterator.engine.pool import Pool
from reaiterator.rounds.prefetch import may_work_ahead
from reaiterator.settings.schema import Settings
from support.desk import COMMAND, until
from support.lsp import Editor
from support.server import GOOD, event, mock_server, reply

KEY = "sk-very-secret"


@pytest.fixture
def server():
    with mock_server() as mock:
        yield mock


def test_an_unknown_server_gets_standard_fields_and_an_estimate(desk, server):
    desk.text = "Mara opened the "
    round_ = desk.json("generate", *server.flags, "--temperature", 0, "--seed", 5, "--top-k", 3)
    assert (round_["candidates"][0]["text"], round_["estimated"]) == ("a\u2028b.", True)
    assert round_["unsupported"] == ["top_k"]
    assert server.bodies() == [
        {"model": "m", "prompt": "Mara opened the", "stream": True, "n": 1, "max_tokens": 128}
        | {"seed": 5, "temperature": 0, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
    ]


@pytest.mark.parametrize(
    ("failures", "code", "tries"), [([429, 503], 0, 3), ([500] * 9, 1, 4), ([400], 2, 1)]
)
def test_retries_are_bounded(desk, server, failures, code, tries):
    server.answers["/v1/completions"] = [
        *((status, {"error": "busy"}) for status in failures),
        GOOD,
    ]
    assert ("busy" in desk.do("generate", *server.flags, code=code).stderr) == bool(code)
    assert len(server.bodies()) == tries


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((200, event(" partial")), "ended before"),
        ((200, event(" partial") + 'data: {"error": {"message": "oops"}}\n\n'), "oops"),
        ((200, event(" partial") + "data: {broken\n\n"), "makes no sense"),
        ((200, event(" partial"), "hang"), "timed out"),
    ],
)
def test_a_broken_stream_keeps_its_text(desk, server, answer, words):
    server.answers["/v1/completions"] = [answer]
    assert words in desk.do("generate", *server.flags, "--timeout", 2, code=1).stderr
    assert "[error]\n partial\n" in desk.text
    assert len(server.bodies()) == 1


def test_silent_truncation_is_caught(desk, server):
    desk.text = "word " * 900
    server.answers["/v1/completions"] = [(200, event(" x", "length", usage={"prompt_tokens": 256}))]
    assert "read only 256" in desk.refuses("generate", "story.txt", *server.flags, code=3)


def test_the_key_is_sent_but_never_shown_or_stored(desk, server):
    env = {"REAITERATOR_API_KEY": KEY}
    desk.do("generate", *server.flags, env=env)
    assert {key for _, _, key in server.requests} == {f"Bearer {KEY}"}
    server.answers["/v1/completions"] = [(200, event(" x") + f'data: {{"error": "bad {KEY}"}}\n\n')]
    with desk.start(
        "generate", "story.txt", *server.flags, "--debug", "--json", env=env
    ) as process:
        shown = "".join(process.communicate())
    assert "bad [key]" in shown
    assert KEY not in shown + desk.text + desk.do("log", "--json").stdout
    with_password = server.flags[1].replace("//", f"//me:{KEY}@")
    assert KEY not in desk.refuses("generate", "story.txt", "--url", with_password)


def test_text_goes_through_no_redirect_and_no_proxy(desk, server):
    server.answers["/v1/completions"] = [(307, {})]
    proxy = {"HTTP_PROXY": server.flags[1], "NO_PROXY": "", "no_proxy": ""}
    assert "Redirects" in desk.refuses("generate", "story.txt", *server.flags, env=proxy)
    assert [path for path, _, _ in server.requests] == ["/v1/models", "/v1/completions"]


PROPS = {"default_generation_settings": {"n_ctx": 64}}
INSTANCES = {"models": [{"key": "m", "loaded_instances": [{"config": {"context_length": 64}}]}]}


@pytest.mark.parametrize(
    ("owner", "paths", "count", "field"),
    [
        ("tabbyAPI", {"/props": PROPS, "/v1/token/encode": {"tokens": [1, 2]}}, 2, "penalty_range"),
        ("organization_owner", {"/api/v1/models": INSTANCES}, 5, "seed"),
        ("koboldcpp", {"/api/extra/true_max_context_length": {"value": 64},
                       "/api/extra/tokencount": {"ids": [1, 2, 3]}}, 3, "sampler_seed"),
    ],
)  # fmt: skip
def test_a_known_server_lends_its_tokenizer_and_window(desk, server, owner, paths, count, field):
    server.answers["/v1/models"] = [(200, {"data": [{"id": "m", "owned_by": owner}]})]
    server.answers |= {path: [(200, answer)] for path, answer in paths.items()}
    assert "window of 64" in desk.refuses("generate", "story.txt", *server.flags, "-t", 63, code=3)
    assert desk.json("generate", *server.flags, "-t", 9)["prompt_tokens"] == count
    assert field in server.bodies()[0]


@pytest.mark.parametrize(("name", "owner"), [("m:latest", "library"), ("hf.co/me/m:Q4", "me")])
def test_ollama_is_used_raw_and_a_stream_that_just_ends_is_an_error(desk, server, name, owner):
    desk.text = "<s>[INST] Hello\n"
    server.answers["/v1/models"] = [(200, {"data": [{"id": name, "owned_by": owner}]})]
    server.answers["/api/show"] = [(200, {})]
    server.answers["/api/generate"] = [(200, '{"response": " a\u2028b", "done": false}\n')]
    desk.do("generate", *server.flags, code=1)
    assert " a\u2028b" in desk.text
    assert server.requests[-1][1]["prompt"] == "[INST] Hello"  # It adds the BOS itself.
    assert (
        server.requests[-1][1].items() >= {"raw": True, "truncate": False, "shift": False}.items()
    )


@pytest.mark.parametrize(
    ("flags", "prompts"), [([], ["door, and"]), (["--ahead", "saves"], ["door", "door, and"])]
)
def test_nothing_goes_to_a_server_ahead_unless_asked(desk, server, terminal, flags, prompts):
    screen = terminal(
        COMMAND, "story.txt", *server.flags, *flags, needs="vim", env={"EDITOR": "vim"}
    )
    screen.see("Mara opened")
    until(lambda: server.requests)
    screen.type("ccdoor\x1b:w\r")
    until(lambda: len(desk.json("log")) == 2 and len(server.bodies()) == len(prompts) - 1)
    screen.type("A, and\x1bZZ")
    screen.see("~~~^~~~")
    assert [body["prompt"] for body in server.bodies()] == prompts


def owned_by(server, owner, *names, **more):
    entries = [{"id": name, "owned_by": owner, **more} for name in names or ["m"]]
    server.answers["/v1/models"] = [(200, {"data": entries})]


def candidate(desk, server, *flags):
    return desk.json("generate", *server.flags, *flags)["candidates"][0]


def test_a_router_is_told_the_model_in_every_request(desk, server):
    owned_by(server, "llamacpp", "a b", "other", status={"value": "unloaded"})
    server.answers["/props?model=a+b"] = [(200, PROPS | {"model_ftype": "Q4_K - Medium"})]
    server.answers["/tokenize"] = [(200, {"tokens": [1, 2]})]
    assert candidate(desk, server, "-m", "a b", "-t", 9)["model"] == "a b:Q4_K_M"
    assert {body["model"] for _, body, _ in server.requests if body} == {"a b"}


@pytest.mark.parametrize("owner", ["anyone", "koboldcpp"])
def test_we_cut_at_a_stop_string_that_the_server_ignores_or_misreports(desk, server, owner):
    owned_by(server, owner)
    server.answers["/api/extra/true_max_context_length"] = [(200, {"value": 999})]
    server.answers["/api/extra/tokencount"] = [(200, {"ids": [1]})]
    stream = event(" old door") + event("\nTHE") + event(" END and", "length")
    server.answers["/v1/completions"] = [(200, stream, "hang")]
    found = candidate(desk, server, "--stop", "\\nTHE END")
    assert (found["text"], found["finish"]) == (" old door", "stop")
    assert server.bodies()[0].get("trim_stop") is (False if owner == "koboldcpp" else None)


def test_null_counts_are_estimated(desk, server):
    usage = {"prompt_tokens": None, "completion_tokens": None, "prompt_tokens_details": None}
    server.answers["/v1/completions"] = [(200, event(" x", "stop", usage=usage))]
    assert candidate(desk, server)["tokens"] == 1


def test_a_reasoning_field_is_kept_apart(desk, server):
    thought = 'data: {"choices": [{"text": "", "reasoning": "Hm."}]}\n\n'
    server.answers["/v1/completions"] = [(200, thought + event(" door", "stop"))]
    assert "thinking" not in candidate(desk, server)
    found = candidate(desk, server, "--think")
    assert (found["text"], found["thinking"]) == (" door", "Hm.")


def test_ollama_with_a_thinking_model_and_with_a_chat(desk, server):
    flags = ("-b", "ollama", "-m", "m")
    shown = {"template": "{{ .Prompt }}", "details": {"quantization_level": "Q4_K_M"}}
    server.answers["/api/show"] = [(200, shown)]
    lines = '{"response": "", "thinking": "Hm."}\n{"response": " door", "done": true}\n'
    server.answers["/api/generate"] = [(200, lines)]
    found = candidate(desk, server, *flags)
    assert (found["text"], found["model"]) == (" door", "m:Q4_K_M")
    assert server.requests[-1][1].items() >= {"model": "m", "think": False}.items()
    desk.text = ";;;@user\nHi\n"
    assert "has no chat template" in desk.refuses("show", "story.txt", *server.flags, *flags)


def test_lm_studio_takes_the_language_model(desk, server):
    owned_by(server, "organization_owner", "embedder", "m")
    described = [
        {"key": "embedder", "type": "embedding"},
        {"key": "m", "quantization": {"name": "Q6_K"}},
    ]
    server.answers["/api/v1/models"] = [(200, {"models": described})]
    assert candidate(desk, server)["model"] == "m:Q6_K"


@pytest.mark.parametrize(
    ("owner", "more", "sent"),
    [
        ("organization_owner", {}, {"min_p", "repeat_penalty"}),
        ("llama-swap", {}, {"min_p", "repeat_penalty", "repetition_penalty"}),
        ("user", {}, {"min_p", "repetition_penalty"}),
    ],
)
def test_min_p_and_the_penalty_go_to_servers_that_take_them(desk, server, owner, more, sent):
    owned_by(server, owner, **more)
    server.answers["/v1/internal/model/info"] = [(200, {"model_name": "m"})]
    candidate(desk, server)
    assert server.bodies()[0].keys() & {"min_p", "repeat_penalty", "repetition_penalty"} == sent


def test_tabby_lends_its_loaded_model_and_template(desk, server):
    owned_by(server, "tabbyAPI", "first", "loaded")
    template = "{% for m in messages %}{{ m.content }}<turn|>{% endfor %}"
    server.answers["/v1/model"] = [(200, {"id": "loaded"})]
    server.answers["/props"] = [(200, PROPS | {"chat_template": template})]
    server.answers["/v1/token/encode"] = [(200, {"tokens": [1]})]
    desk.text = ";;;@user\nHi\n"
    assert candidate(desk, server, "-t", 9)["model"] == "loaded"
    wanted = {"model": "loaded", "prompt": "Hi<turn|>", "stop": ["<turn|>"]}
    assert server.bodies()[0].items() >= wanted.items()
    assert "has loaded loaded" in desk.refuses(
        "generate", "story.txt", *server.flags, "-m", "first"
    )


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs: apt install openssl")
def test_a_private_certificate_is_trusted_through_ssl_cert_file(desk, server):
    pem = desk.folder / "own.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=own -keyout own.pem -out own.pem"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *names], cwd=desk.folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    plain = server.get_request
    server.get_request = lambda: (context.wrap_socket((got := plain())[0], True), got[1])
    flags = ("--url", server.flags[1].replace("http", "https"))
    assert "CERTIFICATE" in desk.refuses("count", "story.txt", *flags, code=1)
    desk.do("generate", *flags, env={"SSL_CERT_FILE": str(pem)})


def test_doctor_asks_a_configured_server_and_sends_it_no_text(desk, server):
    desk.config.write_text(f'url = "{server.flags[1]}"')
    facts = json.loads(desk.run("doctor", "--json").stdout)["servers"]["facts"]
    assert facts == {server.flags[1]: {"answers": True, "model": "m"}}
    assert not server.bodies()


def test_the_language_server_sends_a_server_nothing_unasked(desk, server):
    editor = Editor(desk.folder, server.flags)
    editor.open("Mara ran\n")
    editor.do("Continue here", "ran|")
    editor.type("|Mara", ";;;@nonsense\nA secret. ")
    editor.diagnostics("nonsense")
    editor.type("|;;;@nonsense\n|", "")
    editor.tell("textDocument/didSave", textDocument={"uri": editor.uri})
    until(lambda: not editor.diagnostics(""))
    time.sleep(1.5)  # Long enough for work ahead to start.
    assert editor.quit() == 0
    assert len(server.bodies()) == 1
    assert "secret" not in str(server.requests)


def test_a_server_gets_several_cases_at_once(desk, server):
    together = threading.Barrier(4, timeout=60)
    server.meet = lambda path: path == "/v1/completions" and together.wait()
    (desk.folder / "t.csv").write_text("word\n" + "\n".join("abcdefgh"))
    desk.text = ";;;@cases t.csv\nSay {{word}}\n"
    found = desk.json("eval", *server.flags)
    assert [each["text"] for each in found["results"]] == [" a\u2028b."] * 8
    assert sorted(each["prompt"][-1] for each in server.bodies()) == list("abcdefgh")
    assert {each["temperature"] for each in server.bodies()} == {0}


def test_a_server_that_refuses_every_case_is_not_sent_them_all(desk, server):
    server.answers["/v1/completions"] = [(200, 'data: {"error": {"message": "oops"}}\n\n')]
    (desk.folder / "t.csv").write_text("word\n" + "\n".join(map(str, range(100))))
    desk.text = ";;;@cases t.csv\nSay {{word}}\n"
    assert "oops" in desk.refuses("eval", "story.txt", *server.flags, code=1)
    assert len(server.bodies()) < 20


def test_cases_that_a_filter_ends_are_sent_once_and_stop_nothing(desk, server):
    server.answers["/v1/completions"] = [*[(200, event("", "content_filter"))] * 7, GOOD]
    (desk.folder / "t.csv").write_text("word\n" + "\n".join("abcdefghij"))
    desk.text = ";;;@cases t.csv\nSay {{word}}\n"
    results = desk.json("eval", *server.flags, "--batch", 1)["results"]
    assert ["content filter" in each["problem"] for each in results] == [True] * 7 + [False] * 3
    assert len(server.bodies()) == 10


def only_chat(server, *answers):
    del server.answers["/v1/completions"]
    server.answers["/v1/chat/completions"] = list(answers)


def test_a_story_on_a_chat_server_is_sent_as_shown_and_its_cost_is_said(desk, server):
    desk.text = "Mara opened the\n"
    refusal = (400, {"error": "temperature is deprecated"})
    only_chat(server, refusal, reply("Mara opened", " the door.", read=30, written=5))
    shown = desk.do("show", *server.flags).stdout
    assert not server.bodies()
    said = desk.do("generate", *server.flags).stderr
    assert "\n door.\n" in desk.text
    turns = server.bodies()[-1]["messages"]
    assert shown == "\n".join(f";;;@{each['role']}\n{each['content']}" for each in turns)
    assert "so not applied: temperature" in said
    assert "30 tokens read, and 5 written, in 1 request." in said


def test_a_chat_server_is_a_yardstick(desk, server):
    only_chat(server, reply('{"answer": "yes"}', read=30, written=5))
    (desk.folder / "t.csv").write_text("word\na\nb\n")
    desk.text = ";;;@cases t.csv\n;;;@set choice=yes choice=no\nIs {{word}} a word?\n"
    done = desk.do("eval", *server.flags, "--json")
    assert [each["text"] for each in json.loads(done.stdout)["results"]] == ["yes", "yes"]
    assert "60 tokens read, and 10 written, in 2 requests." in done.stderr


def test_a_chat_server_is_a_second_model(desk, server):
    only_chat(server, reply("Here is the new text:\n\n", "She fled the house."))
    flags = [*desk.scripted, "--instruct-model", server.url, "-g", 1]
    desk.text = "Mara woke. ;;;{She ran away.;;;} It rained.\n"
    assert desk.json("generate", *flags)["candidates"][0]["text"] == "She fled the house."
    assert "Text: She ran away." in server.bodies()[0]["messages"][0]["content"]


def test_a_chat_server_gets_no_work_ahead_whatever_is_set(desk, server):
    only_chat(server, reply("Hi"))
    with closing(Pool()) as pool:
        assert not may_work_ahead(Engine(pool, Settings(url=server.url, ahead="all")))
