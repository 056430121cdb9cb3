"""Imports the product once, and forks for each program that `forking` asks for.

A request is some descriptors and a line of JSON. The answer is a line with the process's id, and
later one with its exit code. It ends when its standard input does.
"""

import gc
import json
import os
import pkgutil
import select
import socket
import sys
from contextlib import suppress
from importlib import import_module

import reaiterator
from reaiterator.engine import process
from reaiterator_backends.servers import connection as http
from support import forking

_OTHERS = ("anyio._backends._asyncio", "encodings.idna", "httpcore2", "scripted")
_BACKENDS = ("catalog", "servers.ollama", "servers.openai")
_LEFT_OUT = ("__main__", "boot", "langchain", "training", "windows")


def import_all():
    for each in pkgutil.walk_packages(reaiterator.__path__, "reaiterator.", lambda name: None):
        if not set(_LEFT_OUT) & set(each.name.split(".")):
            import_module(each.name)
    for name in (*_OTHERS, *(f"reaiterator_backends.{each}" for each in _BACKENDS)):
        import_module(name)
    assert "huggingface_hub" not in sys.modules, "it would keep this process's environment"


def serve(listener):
    """Returns only in a fork, with its request and its descriptors."""
    clients = {}
    while True:
        ready = select.select([listener, sys.stdin], [], [], 0.004 if clients else None)[0]
        if sys.stdin in ready:
            os._exit(0)
        if ready:
            client = listener.accept()[0]
            descriptors = socket.recv_fds(client, 1, 4)[1]
            with client.makefile() as lines:
                request = json.loads(lines.readline())
            pid = os.fork()
            if not pid:
                for each in (listener, client, *clients.values()):
                    each.close()
                return request, descriptors
            for descriptor in descriptors:
                os.close(descriptor)
            clients[pid] = client
            client.sendall(b"%d\n" % pid)
        while clients and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with clients.pop(ended[0]) as client, suppress(OSError):
                client.sendall(b"%d\n" % os.waitstatus_to_exitcode(ended[1]))


def become(request, descriptors):
    """The first three descriptors are its standard streams. A fourth is its last argument."""
    os.setsid()
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    for stream, descriptor in enumerate(descriptors[:3]):
        os.dup2(descriptor, stream)
        os.close(descriptor)
    sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace")  # Ours was a file, and could seek.
    sys.path[:0] = os.environ["PYTHONPATH"].split(os.pathsep)
    sys.argv = ["reaiterator", *request["arguments"], *map(str, descriptors[3:])]
    exec(request["script"], {"__name__": "__main__"})


if __name__ == "__main__":
    import_all()
    process.launch = forking.launch
    http.RETRY_WAITS = [0.01 for _ in http.RETRY_WAITS]  # Tests count the tries, not the seconds.
    gc.freeze()
    become(*serve(socket.socket(fileno=int(sys.argv[1]))))
