"""What `doctor` looks at. Nothing here downloads, loads a model, or sends a writer's text."""

import importlib.metadata
import importlib.util
import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from reaiterator.building.install import read_stamp
from reaiterator.building.probe import probe
from reaiterator.building.toolkits import advise_a_compiler, has_compiler
from reaiterator.building.wheels import builds_folder
from reaiterator.engine.engine import Engine
from reaiterator.engine.pool import Pool
from reaiterator.errors import Error, without_secrets
from reaiterator.models import hub
from reaiterator.models.catalogue import list_models, usable_memory
from reaiterator.models.names import parse_name
from reaiterator.settings.config_file import Config, cache_folder, config_path, load_config
from reaiterator.settings.resolve import Configuration
from reaiterator.settings.schema import STARTER_MODEL, Settings
from reaiterator.settings.sources import Source
from reaiterator.settings.values import read_options
from reaiterator.system import machine
from reaiterator.system.gpus import Gpu, find_gpus
from reaiterator.system.processes import describe_exit
from reaiterator.terminal.interactive.editor import find_editor

_PACKAGES = ("reaiterator", "llama-cpp-python", "numpy", "huggingface_hub", "torch", "transformers")
_BUILDS = {"cuda": "cuda", "hip": "rocm", "vulkan": "vulkan", "metal": "metal"}
_FEATURES = {
    "avx2": "AVX2",
    "avx512f": "AVX512",
    "avx_vnni": "AVX_VNNI",
    "asimddp": "DOTPROD",
    "i8mm": "MATMUL_INT8",
}
"""As llama.cpp names them."""
_KERNELS = "reaiterator_backends.llama.kernels"
_BUILD = "reaiterator doctor --build"
_LITTLE_DISK = 2 * 10**9
_SECONDS_FOR_A_SERVER = 3.0


@dataclass(frozen=True)
class Finding:
    summary: str
    facts: dict[str, Any] = field(default_factory=dict)
    problems: Sequence[str] = ()
    """Each says what to do about it."""


def run_checks() -> dict[str, Finding]:
    config, config_finding = _check_config()
    configuration = Configuration(config, ())
    settings, gpus = configuration.as_given(), find_gpus()
    engine = _check_engine(gpus)
    kernels = _check_kernels(engine, settings)
    if (unused := engine.facts.get("unused")) and not kernels.facts["called"]:
        advice = f"It leaves this CPU's {', '.join(unused)} unused. {_advise_compiling()}"
        engine = replace(engine, problems=engine.problems or [advice])
    return {
        "versions": _check_versions(),
        "cpu": _check_cpu(),
        "gpus": _describe_gpus(gpus),
        "engine": engine,
        "kernels": kernels,
        "editor": _check_editor(settings),
        "config": config_finding,
        "model": _check_model(settings),
        "caches": _check_caches(),
        "servers": _check_servers(configuration),
    }


def _check_versions() -> Finding:
    versions = {"Python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    listed = ", ".join(f"{name} {version}" for name, version in versions.items())
    return Finding(
        f"{listed}, on {platform.platform()}", versions | {"system": platform.platform()}
    )


def _check_cpu() -> Finding:
    name, features = machine.describe_cpu()
    cores, quota, threads = machine.physical_cores(), machine.cpu_quota(), machine.usable_cores()
    memory = machine.memory_bytes()
    limit = f"a quota of {quota:g}" if quota else "no quota"
    summary = f"{name} ({' '.join(features)}), {cores} cores, {limit}, {memory / 1e9:.0f} GB"
    facts = {"name": name, "features": features, "cores": cores, "quota": quota, "threads": threads}
    problems = []
    if platform.machine() == "x86_64" and features and "avx2" not in features:
        problems.append("With no AVX2, a model is slow here. Use a small one, or a server (--url).")
    if platform.machine() == "x86_64" and name.startswith("Apple"):
        problems.append("This Python is for Intel Macs, so it is slow here. Install one for arm64.")
    return Finding(summary, facts | {"memory_bytes": memory}, problems)


def _describe_gpus(gpus: Sequence[Gpu]) -> Finding:
    summary = ", ".join(f"{gpu.name} ({gpu.kind})" for gpu in gpus) or "none seen"
    return Finding(summary, {"seen": [asdict(gpu) for gpu in gpus]})


def _check_engine(gpus: Sequence[Gpu]) -> Finding:
    spec = importlib.util.find_spec("llama_cpp")
    if not spec or not spec.origin:
        return Finding("llama.cpp is not installed", problems=[f"Run: {_BUILD}"])
    libraries = Path(os.environ.get("LLAMA_CPP_LIB_PATH") or Path(spec.origin).parent / "lib")
    built = [kind for name, kind in _BUILDS.items() if any(libraries.glob(f"*ggml-{name}*"))]
    found, stamp = probe(libraries), read_stamp()
    has = machine.describe_cpu()[1]
    unused = [each for each in has if each in _FEATURES and _FEATURES[each] not in found.features]
    problems = []
    if found.failure:
        problems.append(f"It does not load ({found.failure}). Run: {_BUILD}")
    elif gpus and not found.gpus and stamp.asked != "off":
        problems.append(f"It cannot use {gpus[0].name}. Run: {_BUILD} --gpu auto")
    if found.gpus or (stamp.built and not stamp.prebuilt):
        unused = []  # Compiling would gain nothing.
    summary = f"llama.cpp, {'prebuilt ' * stamp.prebuilt}for {', '.join(built) or 'the CPU only'}"
    if found.gpus:
        summary += f", on {', '.join(found.gpus)}"
    facts = {"built_for": ["cpu", *built], "loads": not found.failure, "gpus": found.gpus}
    return Finding(summary, facts | {"prebuilt": stamp.prebuilt, "unused": unused}, problems)


def _advise_compiling() -> str:
    if has_compiler():
        return f"To compile a faster one: {_BUILD}"
    return f"A C++ compiler would make it faster. {advise_a_compiler()}. Then run: {_BUILD}"


def _check_kernels(engine: Finding, settings: Settings) -> Finding:
    """By a real call, in a process that starts as a worker does."""
    if not engine.facts.get("loads"):
        return Finding("not tried", {"called": False})
    asked = str(read_options(settings.engine_option).get("kernels", "auto"))
    if asked == "off":
        return Finding("off, as the config file asks", {"called": False})
    command = [sys.executable, "-P", "-m", _KERNELS, str(cache_folder() / "kernels"), asked]
    tried = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if tried.returncode:
        cause = tried.stderr.strip().rpartition("\n")[2] or describe_exit(tried.returncode)
        advice = "To do without them, give --engine-option kernels=off."
        return Finding("they fail", {"called": False}, [f"They crash ({cause}). {advice}"])
    build, obstacle = json.loads(tried.stdout)
    facts = {"build": build, "called": bool(build and not obstacle)}
    if not build:
        return Finding("none: they are for the pinned llama.cpp, on Linux with AVX2", facts)
    if obstacle:
        return Finding("not called", facts, [] if engine.facts["gpus"] else [obstacle])
    return Finding(f"ours for {build.upper()}, and llama.cpp calls them", facts)


def _check_editor(settings: Settings) -> Finding:
    try:
        editor = find_editor(settings)
    except Error as error:
        return Finding("none", problems=[str(error)])
    return Finding(
        f"{editor.words[0]}, taken for {editor.kind}",
        {"program": editor.words[0], "kind": editor.kind},
    )


def _check_config() -> tuple[Config, Finding]:
    path = config_path()
    facts: dict[str, Any] = {"path": str(path), "exists": path.exists()}
    try:
        config = load_config()
        Configuration(config, ()).as_given()
    except Error as error:
        return Config(), Finding(f"{path}, unusable", facts, [f"Correct it. {error}"])
    # Only the names: a value may be a secret.
    facts["sets"] = sorted({each.name for each in config.defaults})
    facts["profiles"] = list(config.profiles)
    said = [f"{key}: {', '.join(facts[key])}" for key in ("sets", "profiles") if facts[key]]
    summary = "; ".join([str(path), *said]) if path.exists() else f"none at {path}"
    return config, Finding(summary, facts)


def _check_model(settings: Settings) -> Finding:
    name = without_secrets(settings.model)
    if settings.url:
        return Finding(f"{name or 'that of the server'}", {"name": name})
    name = name or STARTER_MODEL
    try:
        Pool().check_names(settings)
        is_a_path = not settings.backend and parse_name(name).path
    except Error as error:
        return Finding(name, {"name": name}, [str(error)])
    known = next((model for model in list_models() if model.name == name), None)
    here = bool(is_a_path or (known and known.where))
    problems = []
    if known and known.memory_bytes > usable_memory():
        problems.append("It is unlikely to fit in memory. `reaiterator models` shows which do.")
    state = "on this machine" if here else "to be fetched at the first round"
    return Finding(
        name if settings.backend else f"{name}, {state}", {"name": name, "here": here}, problems
    )


def _check_caches() -> Finding:
    folders = {name: cache_folder() / name for name in ("prompts", "models")}
    folders |= {"engines": builds_folder(), "downloads": hub.cache_folder()}
    facts, said, problems = {}, [], []
    for name, folder in folders.items():
        size = sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())
        existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        free = shutil.disk_usage(existing).free
        facts[name] = {"path": str(folder), "bytes": size, "free_bytes": free}
        said.append(f"{name} {size / 1e9:.1f} GB")
        variable = "HF_HOME" if name == "downloads" else "XDG_CACHE_HOME"
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            problems.append(f"{existing} cannot be written to. Allow that, or set {variable}.")
        elif free < _LITTLE_DISK:
            problems.append(
                f"{existing} has {free / 1e9:.1f} GB free. Make room, or set {variable}."
            )
    places = f"in {cache_folder()} and {hub.cache_folder()}"
    return Finding(f"{', '.join(said)}, {places}", facts, list(dict.fromkeys(problems)))


def _check_servers(configuration: Configuration) -> Finding:
    facts: dict[str, Any] = {}
    problems = []
    for profile in ("", *configuration.config.profiles):
        settings = configuration.as_given((), Source(profile=profile))
        url = without_secrets(settings.url)
        if not url or url in facts:
            continue
        with closing(Pool()) as pool:
            try:
                loaded = Engine(pool, replace(settings, timeout=_SECONDS_FOR_A_SERVER)).loaded
                facts[url] = {"answers": True, "model": loaded.model.name}
            except Error as error:
                facts[url] = {"answers": False}
                problems.append(f"{error} Start the server, or correct its url in the config file.")
    said = (f"{url} {'answers' if each['answers'] else 'fails'}" for url, each in facts.items())
    return Finding(", ".join(said) or "none is configured", facts, problems)
