"""What a front end holds during a sitting."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from reaiterator.book.config import Book
from reaiterator.buffers.base import Buffer
from reaiterator.buffers.file import FileBuffer
from reaiterator.editing.tally import Tally
from reaiterator.editing.workspace import Workspace
from reaiterator.engine.pool import Pool
from reaiterator.errors import Error, InputError, ManuscriptError
from reaiterator.kinds.base import RoundKind
from reaiterator.prompting.sources import Sources
from reaiterator.prompting.tasks import Task
from reaiterator.rounds.other_files import OtherFiles
from reaiterator.rounds.roles import engine_for
from reaiterator.settings.layers import Layer
from reaiterator.settings.resolve import Configuration
from reaiterator.settings.sources import list_sources
from reaiterator.ui import Ui


class Session:
    """The models, and each file that the writer has worked on. `workspace` is the current one."""

    def __init__(self, workspace: Workspace, sources: Sources) -> None:
        self.workspace = workspace
        self.visited = [workspace]
        self.sources = sources
        self.ui = workspace.ui
        self.settings = workspace.configuration.as_given()
        """Without the manuscript's say."""
        self.tally: Tally | None = None
        self._other_files: OtherFiles | None = None

    @classmethod
    def open(
        cls,
        buffer: Buffer,
        configuration: Configuration,
        ui: Ui,
        *,
        book: Book | None = None,
        sources: Sequence[str] = (),
        sweeps: Sequence[str] = (),
        blind: bool = False,
        keep_loaded: bool = False,
        debug: bool = False,
    ) -> Self:
        listed = list_sources(configuration.config, sources, sweeps)
        pool = Pool(keep_loaded=keep_loaded, debug=debug)
        return cls(Workspace(buffer, configuration, ui, book), Sources(listed, pool, blind))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """A mistake that ends the sitting is read away from its text, so it names the file."""
        self.close()
        if isinstance(error, ManuscriptError):
            raise InputError(f"{self.workspace.buffer.name}, {error}") from error

    def stay(self) -> None:
        """For a front end that stays for a whole sitting, in which any chapter may be typed in."""
        self.tally = Tally(self.workspace)
        if self.settings.history:
            self._other_files = OtherFiles(self.workspace, self.workspace_for)
        self.ui.stays_open = True

    def record_saves(self) -> None:
        """Call it often during a wait, so that one save cannot hide the one before."""
        for workspace in self.visited:
            workspace.record_saves()
        if self._other_files:
            self._other_files.record_saves()

    def workspace_for(self, path: Path) -> Workspace:
        """That of another file. It is not claimed, unless it has been visited."""
        for workspace in self.visited:
            if workspace.buffer.path == path.resolve():
                return workspace
        name = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        buffer = FileBuffer(name, self.ui.warn, self.settings.encoding)
        return Workspace(buffer, self.workspace.configuration, self.ui)

    def visit(self, path: Path) -> Workspace:
        """Claims another file for the rest of the sitting."""
        workspace = self.workspace_for(path)
        if workspace not in self.visited:
            workspace.claim()
            self.visited.append(workspace)
            if self._other_files:
                self._other_files.hand_over(workspace)
        return workspace

    def turn_to(self, path: Path) -> None:
        """Makes another file the current one. The model stays loaded."""
        self.workspace = self.visit(path)

    def agree(self, settings: Layer) -> None:
        """For the rest of the sitting, these outrank all others."""
        for workspace in self.visited:
            workspace.configuration = replace(workspace.configuration, agreed=settings)

    def task(self, kind: RoundKind) -> Task:
        """What that round would ask of the first source."""
        return kind.task(engine_for(self.sources, kind, self.ui))

    def close(self) -> None:
        with ExitStack() as stack:
            for workspace in self.visited:
                stack.callback(workspace.close)
            stack.callback(lambda: self.ui.report_usage(self.sources.pool.describe_usage()))
            stack.callback(self.sources.pool.close)
            self.ui.clear()
            if self._other_files:
                for workspace in self.visited:
                    with suppress(Error):
                        workspace.read()
                self._other_files.record_last_saves()
