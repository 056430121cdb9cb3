"""Our kernels, alone and in a model."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from reaiterator_backends.llama.kernels.loader import FEATURES, Engaged, engage, usable_builds
from support.desk import SMALL
from support.tiny import make_tiny_gguf

pytestmark = pytest.mark.skipif(not usable_builds(), reason="they are for Linux on AVX2")
TEXT = "It was a dark and stormy night; the rain fell in torrents, except at intervals.\n"


@pytest.mark.parametrize("build", FEATURES)
def test_they_compile_without_warnings_and_match_numpy(build, tmp_path):
    if build not in usable_builds():
        pytest.skip(f"this CPU lacks {build}")
    script = Path(__file__).parents[1] / "support/kernels.py"
    command = [sys.executable, "-P", script, build, tmp_path]
    strictly = os.environ | {"CXX": "c++ -Wall -Wextra -Werror"}
    result = subprocess.run(command, capture_output=True, text=True, env=strictly)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("quantisation", "kl"), [("F16", 1e-3), ("Q8_0", 0.02), ("Q4_K_M", 0.06)])
def test_a_model_differs_only_by_rounding(desk, quantisation, kl):
    desk.text = TEXT
    sweep = "engine_option=kernels=off,kernels=auto"
    theirs, ours = desk.json("score", "-m", f"{SMALL}:{quantisation}", "--sweep", sweep)
    assert ours["perplexity"] != theirs["perplexity"]
    assert ours["kl"] < kl


def test_an_adapter_differs_only_by_rounding(desk, adapter):
    desk.text = TEXT
    how = ("-m", SMALL, "--lora", adapter, "--sweep", "engine_option=kernels=off,kernels=auto")
    assert 0 < desk.json("score", *how)[1]["kl"] < 0.03


@pytest.mark.parametrize("kind", ["qwen35", "lfm2", "gemma2", "gemma3", "qwen3moe"])
def test_each_family_differs_only_by_rounding(desk, kind):
    desk.text = "the door able to do " * 30
    make_tiny_gguf(model := desk.folder / "tiny.gguf", kind, window=24, stored_as="Q8_0")
    how = ("-m", model, "--sweep", "engine_option=kernels=off,kernels=auto")
    theirs, ours = desk.json("score", *how)
    assert ours["perplexity"] != theirs["perplexity"]
    assert ours["kl"] < 0.01


def examine(desk, env):
    return json.loads(desk.run("doctor", "--json", env=env).stdout)["kernels"]


def test_doctor_tries_what_the_config_file_asks_for(desk):
    desk.config.write_text('engine_option = ["kernels=off"]\n')
    assert examine(desk, {})["summary"].startswith("off")
    desk.config.write_text('engine_option = ["kernels=avx2"]\n')
    assert examine(desk, {})["facts"]["build"] == "avx2"


def test_without_a_compiler_a_round_runs_and_says_once_why_it_is_slower(desk, small_gguf):
    cache = {"XDG_CACHE_HOME": str(desk.folder / "cache"), "CXX": "no-such-compiler"}
    said = [desk.do("generate", "-m", small_gguf, "-t", 2, env=cache).stderr for _ in range(2)]
    assert ["need a C++ compiler" in " ".join(each.split()) for each in said] == [True, False]
    (problem,) = examine(desk, cache)["problems"]
    assert "need a C++ compiler" in problem
    assert "no-such-compiler" in (desk.folder / "cache/reaiterator/kernels/failure.log").read_text()


def test_a_library_cut_in_half_is_made_again(desk, small_gguf, host):
    cache, folder = {"XDG_CACHE_HOME": str(desk.folder)}, desk.folder / "reaiterator/kernels"
    assert examine(desk, {})["facts"]["called"]
    (whole,) = host.cache.glob(f"kernels/{usable_builds()[0]}-*.so")
    folder.mkdir(parents=True)
    library = Path(shutil.copy(whole, folder))
    size = library.stat().st_size
    os.truncate(library, size // 2)
    assert desk.do("count", "-m", small_gguf, env=cache).stdout == "4\n"
    assert [each.stat().st_size for each in folder.iterdir()] == [size]


def test_a_library_that_may_not_run_is_kept_and_the_disk_is_blamed_once(host, monkeypatch):
    folder = host.cache / "kernels"

    def refuse(path):
        raise OSError("failed to map segment from shared object")

    monkeypatch.setattr(ctypes, "CDLL", refuse)
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=os.ST_NOEXEC))
    first = engage(usable_builds()[0], folder)
    assert first.is_news and "runs no programs" in first.obstacle
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert engage(usable_builds()[0], folder) == Engaged(None, first.obstacle)


def test_it_is_seen_when_llama_cpp_was_loaded_first(desk, host):
    script = "import llama_cpp, runpy\n"
    script += "runpy.run_module('reaiterator_backends.llama.kernels', run_name='__main__')"
    printed = desk.run(
        "-c", script, host.cache / "kernels", "auto", program=[sys.executable]
    ).stdout
    assert "does not call them" in printed


def test_an_unknown_build_is_refused(desk):
    how = ("-m", SMALL, "--engine-option", "kernels=neon")
    assert "avx2 or off, not neon" in desk.refuses("generate", "story.txt", *how)
