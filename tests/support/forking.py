"""Starts programs as forks of one process that has imported the product, in a tenth of the time.

It serves the tests that need no model. Their workers are always forks, unless a test names another
Python. Their commands are too, except with THOROUGH=1. All else starts as a user's does.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from reaiterator.engine.process import launch as launch_afresh
from support.effort import IS_THOROUGH

ADDRESS = "FORK_SERVER"
"""The environment variable that is set while a test may fork."""
MAIN = "from reaiterator.terminal.cli import main; main()"
_WORKER = "import sys; from reaiterator.worker.main import serve; serve(int(sys.argv[1]))"


@contextmanager
def fork_server():
    """Gives its address."""
    path = os.pathsep.join([os.environ["PYTHONPATH"], str(Path(__file__).parents[1])])
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        listener.listen()
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "support.fork_server", str(listener.fileno())],
            env=os.environ | {"PYTHONPATH": path},
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ):
            listener.close()
            yield f"{folder}/socket"


def launch(python, theirs, folder, output):
    """In place of the product's own, which starts a worker."""
    if python != sys.executable:
        return launch_afresh(python, theirs, folder, output)
    with Path(os.devnull).open() as nothing:
        descriptors = [nothing.fileno(), output, output, theirs.fileno()]
        return Fork(_WORKER, [], folder if folder.is_dir() else "/", os.environ, descriptors)


def may_fork(env):
    """Not where `env` would change how Python itself starts."""
    is_plain = not any(name.startswith(("PYTHON", "LC_")) for name in env)
    return is_plain and ADDRESS in os.environ and not IS_THOROUGH


class Fork:
    """As much of `Popen` as a `Worker` uses."""

    def __init__(self, script, arguments, folder, env, descriptors):
        request = {"script": script, "arguments": list(map(str, arguments))}
        request |= {"folder": str(folder), "environment": dict(env)}
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(os.environ[ADDRESS])
            socket.send_fds(server, [b" "], descriptors)
            server.sendall(json.dumps(request).encode() + b"\n")
            self._answers = server.makefile()
        self.pid, self.returncode = int(self._answers.readline()), None

    def wait(self, timeout=None):
        if self.returncode is None:
            with self._answers:
                self.returncode = int(self._answers.readline() or -signal.SIGKILL)
        return self.returncode


class PipedFork(Fork):
    """As much of `Popen` as the tests use. `stdin` is a file, PIPE or DEVNULL."""

    def __init__(self, script, arguments, folder, env, stdin):
        self._pipes = ExitStack()
        with ExitStack() as theirs:
            if stdin == subprocess.PIPE:
                stdin, self.stdin = _pipe(theirs, self._pipes)
            elif stdin == subprocess.DEVNULL:
                stdin = theirs.enter_context(Path(os.devnull).open())
            self.stdout, stdout = _pipe(self._pipes, theirs)
            self.stderr, stderr = _pipe(self._pipes, theirs)
            descriptors = [each.fileno() for each in (stdin, stdout, stderr)]
            super().__init__(script, arguments, folder, env, descriptors)

    def communicate(self, timeout=None):
        with ThreadPoolExecutor() as threads:
            reading = [threads.submit(each.read) for each in (self.stdout, self.stderr)]
            try:
                out, err = (each.result(timeout).decode() for each in reading)
            except TimeoutError:
                self.kill()
                raise
        self.__exit__(None)
        return out, err

    def send_signal(self, number):
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, failure, *rest):
        if failure and self.returncode is None:
            self.kill()
        self._pipes.close()
        self.wait()


def _pipe(readers, writers):
    read, write = os.pipe()
    return readers.enter_context(os.fdopen(read, "rb")), writers.enter_context(
        os.fdopen(write, "wb")
    )
