"""Works while the writer does. It only ever asks the engine: no buffer or history is touched."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from threading import Event, Thread

from reaiterator.contract.stepper import CancelledError
from reaiterator.engine.job import Waiting
from reaiterator.engine.messages import Run
from reaiterator.engine.scheduler import Scheduler
from reaiterator.errors import Error
from reaiterator.writing.prompts import fit_request
from reaiterator.writing.snapshot import Snapshot
from reaiterator.writing.sources import Sources

_MOST_CANDIDATES = 8
Future = Callable[[], Snapshot]
"""Makes a text that the next round may start from."""


class Ahead:
    """A prepared round is found again by its request, so it can only serve exactly that one."""

    def __init__(self, sources: Sources, setting: str | None) -> None:
        self._sources = sources
        self._setting = setting
        self._thread: Thread | None = None
        self._stale = Event()
        # Sources take turns in memory, so none can be kept busy.
        self.enabled = setting != "off" and len(sources.all) == 1
        sources.pool.polite = self.enabled

    def expect(self, snapshot: Snapshot, *, asked: bool) -> None:
        """Replaces the plan. `asked` means that closing the editor would run a round on this."""
        self.pause()
        if not self.enabled:
            return
        asked = asked and not snapshot.runs_cases
        everything = self._setting == "all" and not snapshot.runs_cases
        futures: list[Future] = []
        if everything and not asked:
            options = snapshot.options[:_MOST_CANDIDATES]
            futures += [partial(snapshot.with_picks, [option]) for option in options]
        futures.append(lambda: snapshot)
        self._stale = Event()
        arguments = (futures, asked or everything, self._stale)
        self._thread = Thread(target=self._work, args=arguments, daemon=True)
        self._thread.start()

    def load_model(self, snapshot: Snapshot) -> None:
        """All that is done ahead where it is not `enabled`."""
        settings = snapshot.configuration.outline(snapshot.layer, self._sources.all[0])
        self._sources.pool.start(settings)

    def pause(self) -> None:
        """Starts nothing further. The job under way goes on, in case it is the one wanted next."""
        self._stale.set()
        if self._thread:
            self._thread.join()

    def drop(self) -> None:
        self.pause()
        self._sources.pool.cancel_ahead()

    def _work(self, futures: Sequence[Future], sample: bool, stale: Event) -> None:
        def waiting(progress: object) -> None:
            if stale.is_set():
                raise CancelledError

        with suppress(CancelledError):
            scheduler, runs = self._list_runs(futures, sample, waiting)
            if not scheduler:
                self._sources.pool.cancel_ahead()
                return
            scheduler.cancel_ahead(but=runs)
            # A job that is half done goes first, or starting another would cancel it.
            for run in sorted(runs, key=lambda run: not scheduler.is_running_ahead(run)):
                waiting(None)
                with suppress(Error):
                    scheduler.submit_ahead(run).result(waiting)

    def _list_runs(
        self, futures: Sequence[Future], sample: bool, waiting: Waiting
    ) -> tuple[Scheduler | None, list[Run]]:
        scheduler, runs = None, []
        for future in futures:
            waiting(None)
            with suppress(Error):  # A mistake is reported when the round is really asked for.
                snapshot = future()
                if snapshot.to_lengthen:
                    continue
                engine = self._sources.engine(snapshot, waiting=waiting)
                # Even counting tokens would send the text to a server.
                if engine.settings.ahead == "off" or (engine.loaded.remote and not self._setting):
                    break
                fitted = fit_request(engine, snapshot, self._sources.seeds.peek(engine.settings))
                runs.append(Run("stream" if sample else "warm", fitted.prepared.request))
                scheduler = engine.scheduler
        return scheduler, runs
