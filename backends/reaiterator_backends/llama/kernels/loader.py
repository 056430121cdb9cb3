"""Compiles the kernels, once, and puts them in the way of llama.cpp's own.

That needs no change to llama.cpp, so every way of installing gets the same speed. Where it cannot
be done, llama.cpp runs as it is, and the writer is told why, once.
"""

import ctypes
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from reaiterator.plugin import Host, InputError, Settings, Stepper, pinned_engine, read_options
from reaiterator_backends.common.fingerprint import fingerprint
from reaiterator_backends.llama.kernels.library import Kernels

_SOURCES = Path(__file__).parent
_MOVE = "Set XDG_CACHE_HOME to another place."
_AVX2 = ("avx2", "fma", "f16c")
FEATURES = {"avx512": (*_AVX2, "avx512f", "avx512bw", "avx512vl", "avx512_vnni"), "avx2": _AVX2}
"""What each build needs of the CPU. The fastest is first."""


class NoKernelsError(Exception):
    """Says why, and what to do. Its notes are for the log."""


@dataclass(frozen=True)
class Engaged:
    kernels: Kernels | None = None
    obstacle: str = ""
    """What keeps llama.cpp from calling them."""
    is_news: bool = False


def start(settings: Settings, host: Host) -> Stepper:
    """The backend's entry. Its imports wait, since the kernels must be loaded first."""
    options, usable = read_options(settings.engine_option), usable_builds()
    asked = options.get("kernels", "auto")
    if asked not in ("auto", "off", *usable):
        choices = ", ".join(["auto", *usable])
        raise InputError(f"Here the engine option kernels is {choices} or off, not {asked}.")
    build = next(iter(usable), "off") if asked == "auto" else str(asked)
    engaged = Engaged() if build == "off" else engage(build, host.cache / "kernels")

    from reaiterator_backends.llama.parameters import uses_gpu
    from reaiterator_backends.llama.stepper import LlamaStepper

    stepper = LlamaStepper(settings, host, engaged.kernels)
    if engaged.is_news and not uses_gpu(settings):
        stepper.info = replace(stepper.info, notice=engaged.obstacle)
    return stepper


def usable_builds() -> list[str]:
    """None but for the pinned llama.cpp, as pip installed it: engine.h repeats private names."""
    version = pinned_engine().partition("==")[2]
    is_ours = (_site_packages() / f"llama_cpp_python-{version}.dist-info").exists()
    if not is_ours or "LLAMA_CPP_LIB_PATH" in os.environ:
        return []
    return [build for build, needed in FEATURES.items() if _cpu_features().issuperset(needed)]


def engage(build: str, folder: Path) -> Engaged:
    log = folder / "failure.log"
    try:
        kernels = Kernels(load(build, folder))
        _check_called(kernels)
    except NoKernelsError as error:
        obstacle = f"Rounds on the CPU are slower without our kernels. {error}"
        with suppress(OSError):
            is_news = not log.exists() or not log.read_text("utf-8").startswith(obstacle)
            log.write_text("\n".join([obstacle, *getattr(error, "__notes__", ())]), "utf-8")
            return Engaged(None, obstacle, is_news)
        return Engaged(None, obstacle)
    with suppress(OSError):
        log.unlink()
    return Engaged(kernels)


def load(build: str, folder: Path) -> ctypes.CDLL:
    """Raises NoKernelsError."""
    sources = sorted([*_SOURCES.glob("*.cpp"), *_SOURCES.glob("*.h")])
    key = b"".join(source.read_bytes() for source in sources)
    key += fingerprint([_site_packages() / "llama_cpp/lib"]).encode()
    stem = f"{build}-{_digest(key)}"
    try:
        library = _find_whole(folder, stem) or _compile(build, folder, stem)
    except OSError as error:
        raise NoKernelsError(f"{folder} cannot be used: {error.strerror}. {_MOVE}") from error
    try:
        return ctypes.CDLL(str(library))
    except OSError as error:
        if sys.platform == "linux" and os.statvfs(folder).f_flag & os.ST_NOEXEC:
            raise NoKernelsError(f"{folder} is on a disk that runs no programs. {_MOVE}") from error
        raise NoKernelsError(f"They do not load: {error}.") from error


def compiler_flags(build: str) -> list[str]:
    features = (f"-m{feature.replace('_', '')}" for feature in FEATURES[build])
    return ["-std=c++17", "-O2", "-ffp-contract=fast", *features]


def _find_whole(folder: Path, stem: str) -> Path | None:
    """Loading half a library is a crash, and not an error. So its name holds its digest."""
    for library in folder.glob(f"{stem}-*.so"):
        if library.stem == f"{stem}-{_digest(library.read_bytes())}":
            return library
        library.unlink(missing_ok=True)
    return None


def _compile(build: str, folder: Path, stem: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    headers, libraries = _site_packages() / "include", _site_packages() / "llama_cpp/lib"
    flags = [*compiler_flags(build), "-shared", "-fPIC", f"-I{headers}"]
    # A prebuilt wheel can hold two copies of the CPU's library. ggml leads to the one in use.
    linking = [f"-L{libraries}", "-Xlinker", f"-rpath={libraries}", "-Wl,--no-as-needed", "-lggml"]
    with tempfile.TemporaryDirectory(dir=folder) as work:
        made = Path(work, "made.so")
        try:
            compiler = shlex.split(os.environ.get("CXX") or "c++")
            command = [*compiler, *flags, str(_SOURCES / "hook.cpp"), *linking, "-ldl", f"-o{made}"]
            subprocess.run(command, capture_output=True, errors="replace", check=True)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            failure = NoKernelsError(f"They did not compile. The log is {folder / 'failure.log'}.")
            if isinstance(error, FileNotFoundError):
                advice = "On Debian: apt install g++"
                failure = NoKernelsError(f"They need a C++ compiler. {advice}")
            failure.add_note(f"{error}\n{getattr(error, 'stderr', '')}")
            raise failure from error
        return made.replace(folder / f"{stem}-{_digest(made.read_bytes())}.so")


def _check_called(kernels: Kernels) -> None:
    from reaiterator_backends.llama.kernels.trial import multiply_once

    multiply_once()
    if not kernels.count("products_offered"):
        raise NoKernelsError("llama.cpp does not call them, as when it is loaded before them.")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _site_packages() -> Path:
    spec = find_spec("llama_cpp")
    return Path(spec.origin).parents[1] if spec and spec.origin else Path()


def _cpu_features() -> set[str]:
    """None but on Linux, whose way of linking lets our function stand in for llama.cpp's."""
    facts = Path("/proc/cpuinfo")
    return set(facts.read_text().split()) if facts.exists() else set()
