"""An editor that speaks the protocol, and does as little else as a real one may."""

import json
import os
import re
import subprocess
from concurrent.futures import Future
from itertools import count
from threading import RLock, Thread

from support import forking
from support.desk import COMMAND, until

UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def _start(arguments, folder, options):
    pipe = subprocess.PIPE
    if forking.may_fork({}) and not options:
        return forking.PipedFork(forking.MAIN, arguments, folder, os.environ, pipe)
    return subprocess.Popen([COMMAND, *arguments], cwd=folder, stdin=pipe, stdout=pipe, **options)


class Editor:
    def __init__(self, folder, flags, encoding="utf-16", **options):
        self.folder, self.encoding = folder, encoding
        self.texts, self.versions, self.received = {}, {}, []
        self.edits = 0
        self.before_edit = self.after_edit = None
        """Typing that happens once, and that the server hears of only after the edit."""
        self._answers, self._numbers, self._lock = {}, count(1), RLock()
        self.process = _start(["lsp", *map(str, flags)], folder, options)
        self._listener = Thread(target=self._listen, daemon=True)
        self._listener.start()
        capabilities = {
            "general": {"positionEncodings": [encoding]},
            "window": {"workDoneProgress": True, "showDocument": {"support": True}},
        }
        self.ask("initialize", capabilities=capabilities, initializationOptions={"status": True})
        self.tell("initialized")

    def quit(self):
        self.ask("shutdown")
        self.tell("exit")
        with self.process:
            self.process.wait(90)
            self._listener.join()
        return self.process.returncode

    def tell(self, method, **params):
        self._send({"method": method, **({"params": params} if method != "exit" else {})})

    def ask(self, method, **params):
        number = next(self._numbers)
        self._answers[number] = Future()
        self._send({"id": number, "method": method, **({"params": params} if params else {})})
        answer = self._answers[number].result(90)
        assert "error" not in answer, answer
        return answer["result"]

    def open(self, text, name="story.txt"):
        self.uri = name if ":" in name else (self.folder / name).as_uri()
        self.texts[self.uri], self.versions[self.uri] = text, 0
        item = {"uri": self.uri, "languageId": "text", "version": 0, "text": text}
        self.tell("textDocument/didOpen", textDocument=item)

    @property
    def text(self):
        return self.texts[self.uri]

    def about(self, method, **params):
        return self.ask(f"textDocument/{method}", textDocument={"uri": self.uri}, **params)

    def position(self, offset, text=None):
        *above, line = re.split("\r\n|\r|\n", (text or self.text)[:offset])
        codec, size = UNITS[self.encoding]
        return {"line": len(above), "character": len(line.encode(codec)) // size}

    def offset(self, position, text):
        lines = re.split("(?<=\n)|(?<=\r)(?!\n)", text)
        codec, size = UNITS[self.encoding]
        head = lines[position["line"]].encode(codec)[: position["character"] * size].decode(codec)
        return sum(map(len, lines[: position["line"]])) + len(head)

    def place(self, where):
        """`where` is text with | for the cursor, or with two around a selection."""
        head, *rest = where.split("|")
        start = self.text.index("".join([head, *rest])) + len(head)
        end = start + (len(rest[0]) if len(rest) > 1 else 0)
        return {"start": self.position(start), "end": self.position(end)}

    def type(self, where, text):
        with self._lock:
            self.apply(self.uri, [{"range": self.place(where), "newText": text}])

    def apply(self, uri, edits, report=True):
        for edit in reversed(edits):
            text = self.texts[uri]
            start, end = (self.offset(edit["range"][key], text) for key in ("start", "end"))
            self.texts[uri] = text[:start] + edit["newText"] + text[end:]
        self.versions[uri] += 1
        if report:
            changes = [
                {"range": each["range"], "text": each["newText"]} for each in reversed(edits)
            ]
            self._report(uri, changes)

    def actions(self, where):
        found = self.about("codeAction", range=self.place(where), context={"diagnostics": []})
        return {action["title"]: action for action in found}

    def start(self, title, where):
        action = until(lambda: self.actions(where).get(title), lambda: self.actions(where))
        if "edit" in action:
            self.apply(self.uri, action["edit"]["documentChanges"][0]["edits"])
        else:
            command = action["command"]
            self.ask(
                "workspace/executeCommand",
                command=command["command"],
                arguments=command["arguments"],
            )

    def command(self, name, where, **more):
        """As a key does, whether or not it is on offer there."""
        place = {"uri": self.uri, "range": self.place(where), **more}
        self.ask("workspace/executeCommand", command=f"reaiterator.{name}", arguments=[place])

    def do(self, title, where):
        self.start(title, where)
        self.wait()

    def wait(self):
        until(lambda: "Cancel the round" not in self.actions("|"))

    def heard(self, method):
        return [each["params"] for each in self.received if each["method"] == method]

    def hear(self, words):
        until(lambda: words in str(self.heard("window/showMessage")), lambda: self.received)

    def diagnostics(self, words):
        def latest():
            found = self.heard("textDocument/publishDiagnostics")
            return found and words in str(found[-1]) and found[-1]

        return until(latest, lambda: self.received)["diagnostics"]

    def _report(self, uri, changes):
        version = {"uri": uri, "version": self.versions[uri]}
        self.tell("textDocument/didChange", textDocument=version, contentChanges=changes)

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        with self._lock:
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            self.process.stdin.flush()

    def _listen(self):
        stream = self.process.stdout
        while line := stream.readline():
            while stream.readline().strip():
                pass
            message = json.loads(stream.read(int(line.split(b":")[1])))
            if "method" not in message:
                self._answers[message["id"]].set_result(message)
                continue
            self.received.append(message)
            if message["method"] == "workspace/applyEdit":
                with self._lock:
                    self._take_edit(message["params"]["edit"]["documentChanges"][0])
                    self._send({"id": message["id"], "result": {"applied": True}})
            elif "id" in message:
                result = {"success": True} if "showDocument" in message["method"] else None
                self._send({"id": message["id"], "result": result})

    def _take_edit(self, change):
        """As Neovim does, it says yes to a stale edit, and drops it."""
        uri, before, after = change["textDocument"]["uri"], self.before_edit, self.after_edit
        self.before_edit = self.after_edit = None
        if before:
            self.type(*before)
        if change["textDocument"]["version"] == self.versions[uri]:
            self.edits += 1
            self.apply(uri, change["edits"], report=not after)
        if after:
            self.apply(uri, [{"range": self.place(after[0]), "newText": after[1]}], report=False)
            self._report(uri, [{"text": self.text}])
