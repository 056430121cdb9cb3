"""How to get each real engine running on the small model, and a handle to run rounds on it."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import httpx2
import pytest

from reaiterator.engine.seeds import Seeds
from reaiterator.rounds.round import try_round
from reaiterator.rounds.session import Session
from reaiterator.ui import Ui
from support.blocks import configured
from support.buffer import MemoryBuffer
from support.desk import until

WINDOW = 256
THREADS = 1
"""For each server. Two that have to share a core spin on each other, for minutes."""
VLLM_ON_CPU = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_NUM_THREADS": "1",
}
_MODULES = {"autogptq": "auto_gptq", "exllama2": "exllamav2"}


def names(*, default=(), engines=(), modern=(), gpu=()):
    return [
        *default,
        *(pytest.param(name, marks=pytest.mark.engines) for name in engines),
        *(pytest.param(name, marks=pytest.mark.modern) for name in modern),
        *(pytest.param(f"{name} on a GPU", marks=pytest.mark.gpu) for name in gpu),
    ]


# What a test may be skipped for. It is our list, so a backend that stops declaring a setting fails.
_OWN_LOOP = {"ban", "distinct"}
LACKS = {
    "vllm": _OWN_LOOP,
    "vllm served": _OWN_LOOP | {"special_tokens"},
    "llama-server": _OWN_LOOP | {"regex"},
    "ollama": _OWN_LOOP
    | {"special_tokens", "ignore_eos", "choice", "regex", "grammar", "bias", "ban_token"},
}


class Running:
    """One session, so that the engine loads once. Settings go in through `;;;@set`."""

    is_random = False
    """Then what it writes makes no sense."""
    lead, lead_tokens = "", 0
    """What goes before every story."""
    in_words = ""
    """Settings under which it writes whole words."""

    def __init__(self, name, folder, settings, weights):
        self.name, self.weights = name, weights
        self.lacks = LACKS.get(name.removesuffix(" on a GPU"), set())
        self.buffer = MemoryBuffer(folder=folder)
        flags = {"history": "off", "window": WINDOW, "cache_size": 0, "n_tokens": 8, "n_gens": 2}
        self.session = Session.open(self.buffer, configured(**flags | settings), Ui())

    def snapshot(self, text, settings=""):
        lead = "" if text.startswith(";;;") else self.lead
        self.buffer.text = f";;;@set trim=none {settings}\n{lead}{text}\n"
        return self.session.workspace.snapshot()

    def engine(self, settings=""):
        return self.session.sources.engine(self.snapshot("x", settings), Ui())

    def round(self, text, settings="", ui=None):
        session = self.session
        session.sources.seeds, session.ui = Seeds(), ui or Ui()
        outcome = try_round(session, session.workspace.next_round(self.snapshot(text, settings)))
        outcome.check()
        return outcome.rounds[0]

    def texts(self, text, settings=""):
        return [candidate.text for candidate in self.round(text, settings).candidates]

    def needs(self, setting):
        assert (setting in self.engine().loaded.honours) == (setting not in self.lacks)
        if setting in self.lacks:
            pytest.skip(f"{self.name} has no {setting}")


def environment(name):
    folder = Path(os.environ.get("REAITERATOR_TEST_ENGINES", "/nowhere"), name)
    if not (folder / "recipe").exists():
        failed = folder.with_suffix(".failed")
        pytest.skip(
            f"{name}: {failed.read_text() if failed.exists() else 'run `make test-engines`'}"
        )
    return folder / "bin"


@contextmanager
def served(command, ready, folder, env):
    """Starts a server of our own on a free loopback port, which replaces PORT."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    env = os.environ | {key: value.replace("PORT", port) for key, value in env.items()}
    words = [port if word == "PORT" else str(word) for word in command]

    def answers():
        assert server.poll() is None, log.read_text()[-2000:]
        with suppress(httpx2.HTTPError):
            return httpx2.get(url + ready, trust_env=False).is_success

    with log.open("w") as output:
        server = subprocess.Popen(
            words, env=env, stdout=output, stderr=output, start_new_session=True
        )
    try:
        until(answers, log.read_text, seconds=600)
        yield url, env
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, 9)
        server.wait()


@contextmanager
def started(name, fixture, folder, **extra):
    with pytest.MonkeyPatch.context() as patch, _source(name, fixture, folder, patch) as source:
        running = Running(name, folder, source[0] | extra, source[1])
        with running.session:
            yield running


@contextmanager
def _source(name, fixture, folder, patch):
    """The settings, and the folder from which transformers gets the same weights."""
    small = fixture("small_folder")
    local = ["--host", "127.0.0.1", "--port", "PORT"]
    if name in ("llama_cpp", "transformers"):
        yield {"backend": name, "model": str(small)}, small
    elif name.endswith(" on a GPU"):
        yield _on_gpu(name.split()[0], fixture)
    elif name in ("autogptq", "exllama", "exllama2"):
        python = environment("exllama" if name == "exllama" else "gptq") / "python"
        quantised, plain = fixture("gptq")
        model = plain if name == "exllama2" else quantised / "gptq-4bit.safetensors"
        backend = name if name == "autogptq" else f"{name}_on_cpu"
        yield {"backend": backend, "model": str(model), "python": str(python)}, plain
    elif name == "vllm":
        for key, value in VLLM_ON_CPU.items():
            patch.setenv(key, value)
        options = ["enforce_eager=true", "kv_cache_memory_bytes=268435456"]
        how = {"python": str(environment("vllm") / "python"), "engine_option": options}
        yield {"backend": "vllm", "model": str(small), "dtype": "float32", **how}, small
    elif name == "vllm served":
        command = [environment("vllm") / "vllm", "serve", small, *local, "--enforce-eager"]
        command += [
            "--max-model-len",
            WINDOW,
            "--kv-cache-memory-bytes",
            1 << 28,
            "--dtype",
            "float32",
        ]
        with served(command, "/health", folder, VLLM_ON_CPU) as (url, _):
            yield {"url": f"{url}/v1"}, small
    else:
        with serving_gguf(name, fixture("small_gguf"), folder) as settings:
            yield settings, small


@contextmanager
def serving_gguf(name, gguf, folder, window=WINDOW, template=""):
    """The settings that reach it on llama-server or Ollama. The template is for Ollama."""
    if name == "llama-server":
        command = [environment("llama_server") / name, "-m", gguf, "-c", window, "-t", THREADS]
        command += ["--host", "127.0.0.1", "--port", "PORT"]
        with served(command, "/health", folder, {}) as (url, _):
            yield {"url": url}
        return
    ollama = environment("ollama") / "ollama"
    env = {"HOME": str(folder), "OLLAMA_HOST": "127.0.0.1:PORT", "OLLAMA_NO_CLOUD": "1"}
    with served([ollama, "serve"], "/", folder, env) as (url, env):
        (folder / "Modelfile").write_text(
            f"FROM {gguf}\n"
            + (template and f'TEMPLATE """{template}"""\nPARAMETER stop <|im_end|>')
        )
        subprocess.run([ollama, "create", "small"], cwd=folder, env=env, check=True)
        yield {"backend": "ollama", "url": url, "model": "small", "threads": THREADS}


def _on_gpu(backend, fixture):
    """Each engine runs in this Python, or in the one that REAITERATOR_PYTHON_<BACKEND> names."""
    python = os.environ.get(f"REAITERATOR_PYTHON_{backend.upper()}")
    if not python and not find_spec(_MODULES.get(backend, backend)):
        pytest.skip(f"{backend} is not installed; REAITERATOR_PYTHON_{backend.upper()} can name it")
    check = "import torch; assert torch.cuda.is_available() or torch.backends.mps.is_available()"
    if backend == "llama_cpp":
        check = "import llama_cpp; assert llama_cpp.llama_supports_gpu_offload()"
    if subprocess.run([python or sys.executable, "-c", check], capture_output=True).returncode:
        pytest.skip(f"{backend} sees no GPU")
    small = fixture("small_folder")
    model, weights = (
        fixture("gptq") if backend.startswith(("exllama", "autogptq")) else (small, small)
    )
    return {"backend": backend, "model": str(model), "python": python or ""}, weights
