"""Finding and fetching models, from a Hugging Face of our own. `models` and `doctor`."""

import hashlib
import json
import os
import signal
import struct
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reaiterator.building.install import read_stamp
from reaiterator.models import catalogue
from reaiterator.models import hub as client
from reaiterator.models.names import ModelName, parse_name
from reaiterator.models.selection import choose_gguf
from reaiterator.plugin import Host, StorageError
from reaiterator.settings import config_file
from reaiterator.settings.config_file import load_config
from reaiterator.settings.resolve import Configuration
from reaiterator.system import machine
from support.desk import WINDOWS, until

SHARDS = [f"Q8_0/m-Q8_0-0000{n}-of-00002.gguf" for n in (1, 2)]
BESIDE = [f"{kind}-Q4_K_M.gguf" for kind in ("mmproj", "mtp", "dflash", "eagle3", "dspark")]


@pytest.mark.parametrize(
    ("files", "wanted", "chosen"),
    [
        ([*BESIDE, "model-Q4_K_M.gguf", *SHARDS], "", ["model-Q4_K_M.gguf"]),
        ([*BESIDE, "m-Q4_K_M.gguf", *SHARDS], "q8_0", SHARDS),
        (["m-Q4_K_M.gguf"], "Q4_K", []),
        (["m.imatrix.gguf", "imatrix.gguf", "m.gguf"], "", ["m.gguf"]),
        (["x-Q4_K_M-imat.gguf", "x-Q5_K_M-imat.gguf"], "Q4_K_M", ["x-Q4_K_M-imat.gguf"]),
        (["x-BF16.gguf", "x-UD-F16.gguf", "x-F16.gguf"], "F16", ["x-F16.gguf"]),
        (["x-MTP-Q4_K_M.gguf"], "", ["x-MTP-Q4_K_M.gguf"]),
        (["a.gguf", *SHARDS], "m-Q8_0-00001-of-00002.gguf", SHARDS),
        (SHARDS[:1], "Q8_0", []),
    ],
)
def test_choosing_a_gguf(files, wanted, chosen):
    assert choose_gguf(files, wanted) == chosen


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("o/r:a/f.gguf", "a/f.gguf"),
        ("hf.co/o/r:Q4_K_M", "Q4_K_M"),
        ("https://huggingface.co/o/r/", ""),
        ("https://huggingface.co/o/r/tree/main", ""),
        ("https://huggingface.co/o/r/resolve/main/f.gguf?download=true", "f.gguf"),
    ],
)
def test_names_and_pasted_addresses(name, wanted):
    assert parse_name(name) == ModelName(None, "o/r", wanted)


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, headers = self.server, {}
        name = self.path.partition("/resolve/main/")[2]
        status = hub.refusals.get(name, 200)
        if name:
            body = hub.files[name]
            headers = {"X-Repo-Commit": hub.commit, "ETag": hashlib.sha1(body).hexdigest()}
            hub.fetched.add(name)
        else:
            siblings = [{"rfilename": n, "size": hub.size or len(d)} for n, d in hub.files.items()]
            body = json.dumps({"id": "o/r", "siblings": siblings}).encode()
        if status == 401:
            headers["X-Error-Code"] = "GatedRepo"
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(key, value)
        self.end_headers()
        if name and hub.stalls and self.command == "GET":
            self.rfile.read(1)  # Until the client hangs up.
        else:
            self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


FETCH = """
import sys
from pathlib import Path
from reaiterator.plugin import Error, Host, ModelFiles
try:
    model = ModelFiles(sys.argv[1], Host(Path(), lambda *_: None))
    print((model.gguf() if model.is_gguf else model.folder()).name)
except Error as error:
    print(error)
"""


@pytest.fixture
def hub(desk, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.files, hub.refusals, hub.fetched, hub.commit, hub.size = {}, {}, set(), "a" * 40, 0
        hub.stalls = False
        hub.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "hf"),
            "HOME": str(tmp_path),
            "USERPROFILE": str(tmp_path),
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "OLLAMA_MODELS": str(tmp_path / "ollama"),
        }
        hub.fetch = lambda name: (
            desk.run(name, program=(sys.executable, "-c", FETCH), env=hub.env).stdout
        )
        threading.Thread(target=hub.serve_forever, args=(0.02,)).start()
        yield hub
        hub.shutdown()


def test_each_quantisation_stays_usable_offline_after_the_repository_changes(hub):
    hub.files = {"m-Q4_K_M.gguf": b"four", "m-Q8_0.gguf": b"eight"}
    assert hub.fetch("o/r:Q8_0") == "m-Q8_0.gguf\n"
    hub.commit = "b" * 40
    assert hub.fetch("hf.co/o/r:Q4_K_M") == "m-Q4_K_M.gguf\n"
    hub.refusals[""] = 404
    assert hub.fetch("o/r:Q8_0") == "m-Q8_0.gguf\n"


def test_only_what_the_engine_needs_is_fetched(hub):
    needed = {"README.md", "config.json", "tokenizer.json", "model.safetensors"}
    others = {
        "trainer_state.json",
        "log.txt",
        "train.py",
        "training_args.bin",
        "optimizer.safetensors",
    }
    hub.files = {name: b'{"a": "%s"}' % name.encode() for name in needed | others}
    assert hub.fetch("o/r") == hub.commit + "\n"
    assert hub.fetched == needed


@pytest.mark.parametrize(
    ("refusals", "size", "words"),
    [
        ({"": 404}, 0, "Check the name"),
        ({"m.gguf": 401}, 0, "is gated"),
        ({"m.gguf": 404}, 0, "HTTP 404 for m.gguf"),
        ({}, 10**18, "GB of disk"),
    ],
)
def test_a_failed_download_names_its_cause(hub, refusals, size, words):
    hub.files, hub.refusals, hub.size = {"m.gguf": b"x"}, refusals, size
    assert words in hub.fetch("o/r")


def test_a_disk_that_fills_in_mid_download_is_named():
    with pytest.raises(StorageError, match="disk is full"), client._explained("o/r", "m.gguf"):
        raise OSError(28, "No space left on device")


@pytest.mark.posix("signals")
def test_ctrl_c_in_a_download_strands_nothing_and_spares_a_download_that_goes_on(
    desk, hub, tmp_path
):
    hub.files, hub.stalls = {"m.gguf": b"weights"}, True

    def partial():
        return list(tmp_path.glob("hf/hub/*/blobs/*.incomplete"))

    flags = ("-m", "o/r", "--engine-option", "kernels=off")
    with desk.start("generate", "story.txt", *flags, env=hub.env) as process:
        (path,) = until(partial)
        sweep = "from reaiterator.models import hub; hub.remove_abandoned_downloads('o/r')"
        desk.run(program=(sys.executable, "-c", sweep), env=hub.env)
        assert partial()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert not partial()

    path.touch()  # As after a power cut.
    hub.stalls = False
    assert (hub.fetch("o/r"), partial()) == ("m.gguf\n", [])


def test_all_files_share_one_bar_that_never_goes_back(monkeypatch, tmp_path):
    def through_xet(repo, name, tqdm_class):
        received, written = (tqdm_class(total=100, mininterval=0, miniters=1) for _ in range(2))
        for bar, amount in ((received, 60), (written, 20), (received, 70), (written, 80)):
            bar.update(amount)
        return tmp_path / name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", through_xet)
    monkeypatch.setattr(client, "cache_folder", lambda: tmp_path)
    reports = []
    client.download("o/r", {"a": 100, "b": 100}, Host(tmp_path, lambda _, *n: reports.append(n)))
    assert reports == sorted(reports)
    assert list(dict.fromkeys(reports[1:])) == [(done, 200) for done in (0, 60, 100, 160, 200)]


def gguf_with(facts):
    def string(text):
        return struct.pack("<Q", len(text)) + text.encode()

    pairs = (string(key) + struct.pack("<I", 8) + string(value) for key, value in facts.items())
    return struct.pack("<4sIQQ", b"GGUF", 3, 0, len(facts)) + b"".join(pairs)


def gguf_with_licence(licence):
    return gguf_with({"general.license": licence})


def write_files(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())


OLLAMA = "ollama/manifests/registry.ollama.ai/library"
MANIFEST = {"layers": [{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:ab"}]}


def list_here(desk, hub):
    rows = json.loads(desk.run("models", "--json", env=hub.env).stdout)
    return {row["label"] or row["name"]: row for row in rows if row["where"]}


def test_a_cached_model_is_described_by_its_own_files(desk, hub):
    sees = {"architectures": ["Gemma3ForConditionalGeneration"], "text_config": {}}
    for repo, config, template, card in (
        ("o/sees", sees, "<think></think>", "license: other\nlicense_name: 'own'"),
        ("o/talks", {"architectures": ["LlamaForCausalLM"]}, "{{ messages }}", "license: mit"),
        ("o/it-Base", sees, "{{ messages }}", "license:\n- mit"),
        ("o/writes", sees, None, "tags: []\n---\nlicense: prose"),
        ("o/translates", {"architectures": ["T5ForConditionalGeneration"]}, None, ""),
    ):
        hub.files = {
            "config.json": json.dumps(config).encode(),
            "tokenizer_config.json": json.dumps({"chat_template": template}).encode(),
            "tokenizer.json": b"{}",
            "README.md": f"---\n{card}\n---\n".encode(),
            "model.safetensors": b"weights",
        }
        hub.fetch(repo)
    assert {name: (row["kind"], row["licence"]) for name, row in list_here(desk, hub).items()} == {
        "o/sees": ("reasoning", "own"),
        "o/talks": ("instruct", "mit"),
        "o/it-Base": ("base", "mit"),
        "o/writes": ("base", None),
    }


def test_lm_studios_folders_are_followed_when_they_move(desk, hub, tmp_path):
    talks = gguf_with({"general.name": "a", "tokenizer.x": "", "tokenizer.chat_template": "{{ }}"})
    files = {
        ".lmstudio-home-pointer": f"{tmp_path / 'studio'}\n".encode(),
        "studio/settings.json": {"downloadsFolder": str(tmp_path / "disk")},
        "studio/models/o/r/old.gguf": gguf_with_licence("mit"),
        "disk/o/r/new.gguf": talks,
        ".lmstudio/settings.json": b"{",
    }
    write_files(tmp_path, files)
    kinds = {name: row["kind"] for name, row in list_here(desk, hub).items()}
    assert kinds == {"old": "base", "new": "instruct"}


def test_a_file_that_only_ollama_can_load_is_listed_and_chosen_for_ollama(desk, hub, tmp_path):
    files = {
        f"{OLLAMA}/gemma3/latest": MANIFEST,
        "ollama/manifests/hf.co/o/r/Q8_0": MANIFEST,
        "ollama/blobs/sha256-ab": gguf_with({"general.architecture": "gemma3"}),
    }
    write_files(tmp_path, files)
    backends = {name: row["backend"] for name, row in list_here(desk, hub).items()}
    assert backends == {"gemma3:latest": "ollama", "hf.co/o/r:Q8_0": None}
    assert "gemma3:latest (only with -b ollama)" in desk.run("models", env=hub.env).stdout
    desk.config.write_text('backend = "transformers"\n')
    desk.run("models", "--use", "gemma3", env=hub.env)
    chosen = Configuration(load_config(), ()).as_given()
    assert (chosen.model, chosen.backend) == ("gemma3:latest", "ollama")
    assert chosen.url.endswith(":11434") and '"transformers"' in desk.config.read_text()


@pytest.mark.parametrize(
    ("gigabytes", "sizes"),
    [(4, "360M 1.7B"), (8, "2B 4B"), (16, "9B 4B"), (24, "9B 9B"), (48, "9B 26B"), (64, "35B 26B")],
)
def test_each_size_of_machine_has_a_pair(desk, monkeypatch, gigabytes, sizes):
    monkeypatch.setattr(catalogue, "usable_memory", lambda: gigabytes * 2**30 * 3 // 4)
    printed = desk.run("models").stdout.partition("The pair")[2]
    desk.run("models", "--use", "pair")
    chosen = Configuration(load_config(), ()).as_given()
    for name, size in zip((chosen.model, chosen.instruct_model), sizes.split(), strict=True):
        assert name in printed and f"-{size}" in name
    assert catalogue.fit_together(chosen, replace(chosen, model=chosen.instruct_model)) == (
        gigabytes > 4
    )


def test_models_are_found_in_every_folder_and_one_becomes_the_default(desk, hub, tmp_path):
    hub.files = {"m-Q4_K_M.gguf": gguf_with_licence("mit")}
    hub.fetch("o/r")
    huge = ".lmstudio/models/o/r/huge-Q8_0.gguf"
    files = {f"{OLLAMA}/tale/8b": MANIFEST, f"{OLLAMA}/broken/8b": b"{", huge: b""}
    write_files(tmp_path, files | {"ollama/blobs/sha256-ab": gguf_with_licence("\x1b[2J")})
    os.truncate(tmp_path / huge, 10**12)
    rows = json.loads(desk.run("models", "--json", env=hub.env).stdout)
    assert [(r["label"] or r["name"], r["where"], r["licence"], r["fits"]) for r in rows[:4]] == [
        ("o/r:Q4_K_M", "Hugging Face", "mit", True),
        ("tale:8b", "Ollama", "\x1b[2J", True),
        ("huge-Q8_0", "LM Studio", None, False),
        ("HuggingFaceTB/SmolLM2-360M", None, "apache-2.0", True),
    ]
    assert "\x1b" not in desk.run("models", env=hub.env).stdout

    config = '# Mine.\r\nmodel = "a/b"  # was good\r\nurl = "http://x"\r\n\r\n[profiles.p]\r\nurl = "http://y"\r\n'
    desk.config.write_bytes(config.encode())
    assert "url would have overridden" in desk.run("models", "--use", "tale:8b", env=hub.env).stderr
    wanted = config.replace('"a/b"', json.dumps(rows[1]["name"])).replace("http://x", "")
    wanted += '# Before models --use: url = "http://x"\r\n'
    assert desk.config.read_bytes().decode() == wanted
    assert "no model at" in desk.refuses("models", "--use", "nonsense", env=hub.env)


@pytest.mark.parametrize(
    "config",
    [
        'history = false\nn_gens = 7\n[profiles.other]\nurl = "http://o"',
        'profile = "p"\n[profiles.p]\nmodel = "a/b"\nhistory = false\nn_gens = 7\n',
        'profile = "p"\nmodel = "a/b"\n[profiles.p]\nhistory = false\nn_gens = 7\n',
        'profile = "p"\nurl = "http://x"\nn_gens = 7\n[profiles.p]\nmodel = "m"\nhistory = false\n',
        'profile = "p"\nn_gens = 7\n[profiles]\np = {url = "http://x", history = false}\n',
        'profile = "p"\nprofiles.p.url = "http://x"\nn_gens = 7\nprofiles.p.history = false\n',
        'history = false\nn_gens = 7\nprofiles.other.url = "http://o"\n',
        'url = """\nhttp://x\\\n"""\n"backend" = "openai"\nhistory = false\nn_gens = 7\n',
        'stop = ["""\nurl = 1"""]\nurl = "http://x" # Mine.\nhistory = false\nn_gens = 7\n',
    ],
    ids=range(9),
)
def test_choosing_a_model_changes_nothing_else(desk, config):
    desk.config.write_text(config)
    before, others = (
        Configuration(load_config(), ()).as_given(),
        load_config().profiles.get("other"),
    )
    for name in ("o/first", "o/second"):
        desk.run("models", "--use", name)
        after = Configuration(load_config(), ()).as_given()
        assert after == replace(before, model=name, url="", backend="")
    assert (after.history, after.n_gens) == (False, 7)
    assert load_config().profiles.get("other") == others
    assert all(
        each in desk.config.read_text() for each in ("http://x", "# Mine.") if each in config
    )


def test_choosing_a_model_keeps_an_engine_of_this_machine(desk):
    desk.config.write_text('backend = "transformers"\n')
    desk.run("models", "--use", "o/first")
    assert desk.config.read_text() == 'backend = "transformers"\nmodel = "o/first"\n'


@pytest.mark.posix("shell scripts")
def test_doctor_works_with_nothing_says_what_to_do_and_prints_no_secret(desk, hub, tmp_path):
    card = tmp_path / "bin/nvidia-smi"
    card.parent.mkdir()
    card.write_text("#!/bin/sh\necho 'Test Card, 8192'")
    card.chmod(0o755)
    env = hub.env | {"PATH": str(card.parent), "REAITERATOR_API_KEY": "SECRET"}
    desk.config.write_text('[profiles.p]\nurl = "http://u:SECRET@127.0.0.1:1"\n')
    printed = desk.run("doctor", "--json", env=env).stdout
    report = json.loads(printed)
    assert "SECRET" not in printed
    assert report["gpus"]["facts"]["seen"][0] == {
        "kind": "cuda",
        "name": "Test Card",
        "memory_bytes": 8 << 30,
    }
    engine = report["engine"]
    assert (
        engine["facts"]["gpus"]
        or read_stamp().asked == "off"
        or "--gpu auto" in engine["problems"][0]
    )
    assert "EDITOR" in report["editor"]["problems"][0]
    assert "Leave keys out" in report["servers"]["problems"][0]
    assert not report["model"]["facts"]["here"]
    desk.config.write_text("a = = 1")
    assert "line 1" in desk.run("doctor", env=env).stdout
    assert not hub.fetched


@pytest.mark.parametrize(
    ("own", "files", "quota"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 2.5),
        ("0::/", {"cpu.max": "50000 100000"}, 0.5),
        ("4:cpu,cpuacct:/docker/x", {"cpu,cpuacct/cpu.cfs_quota_us": "300000"}, 3),
        ("4:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "-1"}, None),
    ],
)
def test_threads_follow_a_containers_quota(tmp_path, monkeypatch, own, files, quota):
    for name, text in (files | {"own": own, "cpu,cpuacct/cpu.cfs_period_us": "100000"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "physical_cores", lambda: 64)
    assert machine.cpu_quota() == quota
    assert machine.usable_cores() == {2.5: 2, 0.5: 1, 3: 3, None: 64}[quota]


def test_the_config_file_is_where_the_manual_says_or_where_macos_had_it(tmp_path, monkeypatch):

    monkeypatch.delenv("XDG_CONFIG_HOME")
    monkeypatch.setenv("USERPROFILE" if WINDOWS else "HOME", str(tmp_path))
    monkeypatch.setattr(config_file, "user_config_path", lambda *_, **__: tmp_path)
    assert config_file.config_path() == tmp_path / ".config/reaiterator/config.toml"
    (tmp_path / "config.toml").touch()
    assert config_file.config_path() == tmp_path / "config.toml"
