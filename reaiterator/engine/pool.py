"""The workers that are running: one for each way of loading a model."""

import os
from pathlib import Path
from threading import RLock

from reaiterator.contract.backend import Usage
from reaiterator.engine.scheduler import Scheduler
from reaiterator.errors import Error, InputError
from reaiterator.models.names import date_files, parse_name
from reaiterator.settings.schema import Settings


class Pool:
    def __init__(self, *, keep_loaded: bool = False, debug: bool = False) -> None:
        self.polite = False
        """Start workers at a low priority, because they will run beside the editor."""
        self.usage = Usage()
        """That of the workers that have ended."""
        self._pair: set[Settings] = set()
        self._folder = Path.cwd()
        self._keep_loaded = keep_loaded
        self._debug = debug
        self._running: dict[Settings, Scheduler] = {}
        self._dates: dict[Settings, list[int]] = {}
        """Of each model's files, when its worker started."""
        self._lock = RLock()
        self._process = os.getpid()

    def start(self, settings: Settings) -> Scheduler:
        """Starts a worker if none is running, or it has died. Does not wait for it to load."""
        from reaiterator.engine.process import Worker  # `show` starts faster without it.

        self._leave_the_parents()
        key = settings.for_loading()
        with self._lock:
            for other, scheduler in list(self._running.items()):
                stays = other == key or self._keep_loaded or {other, key} == self._pair
                if not scheduler.worker.usable or not stays:
                    self._end(self._running.pop(other))
            if key not in self._running:
                self.check_names(key)
                self._dates[key] = self._date(key)
                worker = Worker(key, self._folder, polite=self.polite, debug=self._debug)
                self._running[key] = Scheduler(worker)
            return self._running[key]

    def stop(self, settings: Settings) -> None:
        with self._lock:
            if scheduler := self._running.pop(settings.for_loading(), None):
                self._end(scheduler)

    def stop_outdated(self) -> None:
        """Those whose files have changed, and those of servers, which may have another model."""
        with self._lock:
            for key in list(self._running):
                if key.url or self._date(key) != self._dates[key]:
                    self.stop(key)

    def keep_both(self, first: Settings, second: Settings) -> None:
        """Lets two models stay loaded side by side, if they fit. Otherwise they take turns."""
        from reaiterator.models.catalogue import fit_together

        pair = {first.for_loading(), second.for_loading()}
        if pair != self._pair:
            self._pair = pair if fit_together(*pair) else set()

    def check_names(self, settings: Settings) -> None:
        """Raises for the mistakes that can be found without starting anything."""
        from reaiterator.models.registry import discover, plugin_named, require_installed

        if settings.backend:
            plugin = plugin_named(settings.backend, discover())
            if not settings.python:
                require_installed(plugin)
        elif settings.model and not settings.url:
            parse_name(settings.model, self._folder)
        if settings.lora and not (self._folder / settings.lora).exists():
            raise InputError(f"There is no adapter at {settings.lora}.")
        if settings.lora:
            from reaiterator.models.adapters import check_adapter

            check_adapter(self._folder / settings.lora, settings.model)

    def refused(self, error: Error) -> bool:
        """Whether `error` is an engine's verdict on its model, which no edit will change."""
        ends = [scheduler.worker.loading.done for scheduler in self._schedulers()]
        return isinstance(error, InputError) and any(end and end.error is error for end in ends)

    def cancel_ahead(self, but: Scheduler | None = None) -> None:
        for scheduler in self._schedulers():
            if scheduler is not but:
                scheduler.cancel_ahead()

    def close(self) -> None:
        self._leave_the_parents()
        with self._lock:
            while self._running:
                self._end(self._running.popitem()[1])

    def describe_usage(self) -> str:
        """Empty unless a server was used."""
        used, about = self.usage, "about " if self.usage.estimated else ""
        requests = "1 request" if used.requests == 1 else f"{used.requests:,} requests"
        tokens = f"{about}{used.read:,} tokens read, and {about}{used.written:,} written"
        return f"Used on servers: {tokens}, in {requests}." if used.requests else ""

    def _date(self, settings: Settings) -> list[int]:
        return date_files([settings.model, settings.lora], self._folder)

    def _end(self, scheduler: Scheduler) -> None:
        scheduler.worker.close()
        self.usage += scheduler.worker.usage

    def _leave_the_parents(self) -> None:
        """A forked child starts workers of its own."""
        if self._process != os.getpid():
            self._process, self._running, self._lock = os.getpid(), {}, RLock()

    def _schedulers(self) -> list[Scheduler]:
        with self._lock:
            return list(self._running.values())
