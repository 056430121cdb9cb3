import gc
import os
import random
import shutil
import signal
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from reaiterator.plugin import Host
from reaiterator.system.processes import with_short_spins
from reaiterator.system.signals import SIGNALS
from support import forking
from support.desk import SMALL, USERS_CACHE, WINDOWS, Desk
from support.effort import take_a_share_of_the_cores
from support.keeping import kept
from support.terminal import Terminal

PLUGINS = str(Path(__file__).with_name("plugins"))
sys.path.append(PLUGINS)
os.environ["PYTHONPATH"] = PLUGINS
# Downloads are shared with the user's own. Everything else is kept apart from their files.
os.environ.setdefault("HF_HOME", str(USERS_CACHE / "huggingface"))
for name in ("VISUAL", "EDITOR", "NO_COLOR", "TMUX", "COLUMNS", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(name, None)
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.pop("PYTHONUTF8", None)  # The tests need it on Windows. Our commands must not.
if WINDOWS:
    os.environ["PATH"] += f";{Path(__file__).with_name('windows') / 'programs'}"
    os.environ["HF_HUB_DISABLE_SYMLINKS"] = "1"  # Wine says that it has made one, and has not.
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "60"  # A machine's own may be more than Windows can count.
os.environ.update(with_short_spins(os.environ))  # Some tests run an engine in this process.
take_a_share_of_the_cores()
# A run in the background ignores these, and so would the programs that tests send them to.
# Unlike ignoring, a handler is not inherited.
for number in SIGNALS:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Hypothesis also draws the constants in whichever of our modules are loaded, which no seed holds.
providers.is_local_module_file = lambda path: False
collect_ignore = ["editors", "engines"] if WINDOWS else ["windows"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "engines" or "small_gguf" in item.fixturenames:
            item.add_marker(pytest.mark.model)
        if {"terminal", "launch"} & {*item.fixturenames} and "the API" not in item.name:
            item.add_marker(pytest.mark.editor)
        if WINDOWS and (posix := item.get_closest_marker("posix")):
            item.add_marker(pytest.mark.skip(f"Windows has no {posix.args[0]}"))


@pytest.fixture(scope="session", autouse=True)
def _entry_points_read_once():
    """Every command would read those of every package again, unless the path has changed."""
    read = metadata.entry_points
    recall = cache(lambda path, **wanted: read(**wanted))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metadata, "entry_points", lambda **wanted: recall((*sys.path,), **wanted))
        yield


def pytest_collection_finish():
    gc.freeze()  # Or each collection of garbage would go through all that the tests import.


@pytest.fixture(scope="session", autouse=True)
def host(tmp_path_factory, pytestconfig):
    home = tmp_path_factory.mktemp("home")
    os.environ.update(XDG_CACHE_HOME=str(home / "cache"), XDG_CONFIG_HOME=str(home / "config"))
    with kept(pytestconfig, home / "cache/reaiterator/kernels", "*.so"):
        yield Host(home / "cache/reaiterator", lambda *progress: None)
    shutil.rmtree(home)


@pytest.fixture(scope="session")
def _converted_models(host, pytestconfig):
    with kept(pytestconfig, host.cache / "models", "SmolLM2-135M*.gguf"):
        yield


@pytest.fixture(scope="session")
def fork_server():
    with forking.fork_server() as address:
        yield address


@pytest.fixture(autouse=True)
def _quick_starts(request, monkeypatch):
    if request.node.get_closest_marker("model"):
        request.getfixturevalue("_converted_models")
    elif not WINDOWS:
        monkeypatch.setenv(forking.ADDRESS, request.getfixturevalue("fork_server"))
        monkeypatch.setattr("reaiterator.engine.process.launch", forking.launch)


@pytest.fixture(autouse=True)
def _same_draws_at_every_run(request, monkeypatch):
    """For a real model with no `seed`. A command in a process of its own needs `--seed`."""
    if request.node.get_closest_marker("model"):
        chance = random.Random(request.node.name)
        monkeypatch.setattr("reaiterator.engine.seeds.SystemRandom", lambda: chance)


@pytest.fixture(autouse=WINDOWS)
def _links_or_skip(monkeypatch):
    """Windows lets few users make one. Wine says that it has, and has not."""

    def link(path, target):
        with suppress(OSError):
            os.symlink(target, path)  # noqa: PTH211
        if not path.is_symlink() and not path.name.endswith("current"):  # Those are pytest's own.
            pytest.skip("no symbolic link can be made here")

    monkeypatch.setattr(Path, "symlink_to", link)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return Desk(tmp_path)


@pytest.fixture
def terminal(desk):
    opened = []

    def start(*command, needs="tmux", **how):
        if WINDOWS:
            pytest.skip("Windows has no tmux")
        if missing := [name for name in dict.fromkeys(["tmux", needs]) if not shutil.which(name)]:
            packages = " ".join(missing).replace("nvim", "neovim")
            pytest.skip(f"editor tests need: apt install {packages}")
        opened.append(Terminal(desk.folder, command, **how))
        return opened[-1]

    yield start
    for each in opened:
        each.close()


@pytest.fixture(scope="session")
def small_folder(host):
    from reaiterator.models.files import ModelFiles

    return ModelFiles(SMALL, host).folder()


@pytest.fixture(scope="session")
def small_gguf(host, _converted_models):
    from reaiterator.models.files import ModelFiles
    from reaiterator_backends.llama.native import Log
    from reaiterator_backends.llama.weights import gguf_for

    return gguf_for(ModelFiles(SMALL, host), Log())


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    """For models that tests make, which are too large to leave behind."""
    folder = tmp_path_factory.mktemp("scratch")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def gptq(small_folder, scratch):
    from support.models import make_gptq

    make_gptq(small_folder, scratch / "gptq", scratch / "rounded")
    return scratch / "gptq", scratch / "rounded"


@pytest.fixture(scope="session")
def adapter(scratch):
    from support.models import make_adapter

    make_adapter(scratch / "adapter")
    return scratch / "adapter"
