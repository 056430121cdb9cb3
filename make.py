"""Installs reaiterator into .venv, then runs or tests it. It needs nothing but Python.

python make.py run [ARGUMENTS]   opens a starter story, or does as `reaiterator ARGUMENTS`
python make.py test              lints, and runs the tests
python make.py check             the same, without the tests that need a model or an editor
python make.py lint              only lints
python make.py install           only installs
python make.py install-dev       installs the test tools too
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("reaiterator needs Python 3.11 or newer, and this is " + sys.version.split()[0] + ".")

from reaiterator.building.install import KINDS
from reaiterator.building.progress import last_lines, run_logged
from reaiterator.building.wheels import programs_of

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = programs_of(VENV)


def install() -> None:
    if not any(BIN.glob("pip*")):
        print(f"Making {VENV}.", flush=True)
        call(sys.executable, "-m", "venv", VENV)
    call(BIN / "python", "scripts/install-engine.py")
    if is_older(VENV / "installed", ROOT / "pyproject.toml"):
        print("Installing reaiterator.", flush=True)
        pip_install("--editable", ".[cards,sheets]")
        (VENV / "installed").touch()
    call(BIN / "python", "-m", "compileall", "-q", "reaiterator", "backends")


def install_dev() -> None:
    install()
    if is_older(VENV / "installed-dev", VENV / "installed"):
        print("Installing the test tools, torch and transformers.", flush=True)
        pip_install("pip>=25.1")  # For --group.
        pip_install("--group", "dev", "--editable", ".[transformers]")
        (VENV / "installed-dev").touch()


def run(*arguments: str) -> None:
    install()
    command = [str(BIN / "reaiterator"), *arguments]
    if sys.platform != "win32":
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the program's to interpret.
    sys.exit(subprocess.call(command))


def lint() -> None:
    install_dev()
    call(BIN / "ruff", "check")
    call(BIN / "ruff", "format", "--check")
    call(BIN / "mypy")
    call(BIN / "lint-imports")


def check() -> None:
    lint()
    pytest("not model and not editor and not heavy", "-n", "3", "--ignore", "tests/engines")


def test() -> None:
    lint()
    # Tests in editors often wait, so they gain from more workers than cores.
    pytest("not model and not heavy", "-n", "4", "--ignore", "tests/engines")
    own_targets = "engines or gpu or heavy or modern"
    pytest(f"model and not ({own_targets})", "-n", "2", "--ignore", "tests/cli/test_train.py")


def pytest(marks: str, *options: str) -> None:
    os.environ["PYTHONUTF8"] = "1"  # The tests' own files, on Windows.
    call(BIN / "pytest", "-q", "--dist", "worksteal", "-m", marks, *options)


def is_older(mark: Path, source: Path) -> bool:
    return not mark.exists() or mark.stat().st_mtime < source.stat().st_mtime


def pip_install(*arguments: str) -> None:
    log = VENV / "install.log"
    log.unlink(missing_ok=True)
    with contextlib.chdir(ROOT):
        worked = run_logged(log, [BIN / "python", "-m", "pip", "install", *arguments])
    if not worked:
        sys.exit(f"{last_lines(log)}\nThe install failed. Its whole output is in {log}.")


def call(*command: str | Path) -> None:
    if code := subprocess.call(command, cwd=ROOT):
        sys.exit(code)


def main() -> None:
    tasks = {
        task.__name__.replace("_", "-"): task
        for task in (run, test, check, lint, install, install_dev)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--gpu", choices=KINDS, help="as $GPU; the last choice stands until you give another"
    )
    parser.add_argument(
        "--compile",
        action="store_true",
        help="as $COMPILE=1; take a prebuilt llama.cpp only if that fails",
    )
    parser.add_argument("task", choices=tasks)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for run")
    given = parser.parse_args()
    if given.arguments and given.task != "run":
        parser.error(f"{given.task} takes no arguments. Options go before it.")
    if given.gpu:
        os.environ["GPU"] = given.gpu
    if given.compile:
        os.environ["COMPILE"] = "1"
    try:
        tasks[given.task](*given.arguments)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
