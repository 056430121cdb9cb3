"""The keys that are pressed in Vim while `watch` runs. They arrive beside the manuscript's lock."""

from collections import deque
from contextlib import suppress
from pathlib import Path

from reaiterator.errors import Error
from reaiterator.rounds.session import Session
from reaiterator.system.lock import FOLDER, BusyError, make_folder, remove_folder_if_empty
from reaiterator.terminal.interactive.chapters import Chapters
from reaiterator.terminal.interactive.mailbox import Reply, Request, send_reply, take_requests


class Inbox:
    def __init__(self, session: Session, chapters: Chapters) -> None:
        self._session = session
        self._chapters = chapters
        self._folders: set[Path] = set()
        self._requests: deque[Request] = deque()
        self._replies: list[Path] = []

    def open(self) -> None:
        """A request from before now is not carried out, since it may be days old."""
        workspace = self._session.workspace
        book = workspace.book()
        for path in (workspace.buffer.path, *((*book.chapters, *book.bible) if book else ())):
            self._folders.add(path.parent / FOLDER)
        for folder in self._folders:
            with suppress(OSError):
                make_folder(folder)
        for request in take_requests(self._folders, self._is_in_the_sitting):
            notices = ["The watch has only just started. Press that key again."]
            self.reply(request, Reply(notices, has_failed=True))

    def close(self) -> None:
        for file in self._replies:
            with suppress(OSError):
                file.unlink()
        for folder in self._folders:
            remove_folder_if_empty(folder)

    def has_request(self) -> bool:
        """Also takes them in, by which Vim knows that they have been heard."""
        self._requests += take_requests(self._folders, self._can_claim)
        return bool(self._requests)

    def take(self) -> Request | None:
        return self._requests.popleft() if self.has_request() else None

    def reply(self, request: Request, reply: Reply) -> None:
        with suppress(OSError):
            send_reply(request.file, reply)
            self._replies.append(request.file.with_suffix(".reply"))

    def _is_in_the_sitting(self, path: Path) -> bool:
        is_visited = any(each.buffer.path == path for each in self._session.visited)
        return is_visited or self._chapters.includes(path)

    def _can_claim(self, path: Path) -> bool:
        """A chapter that has a watch of its own is left to that one."""
        if not self._is_in_the_sitting(path):
            return False
        try:
            self._session.visit(path)
        except Error as error:
            return not isinstance(error, BusyError)  # Any other is told in the reply.
        return True
