"""Runs every case on every side, in batches, and records each result as it comes."""

import random
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from reaiterator.contract.backend import DECLINED
from reaiterator.contract.candidates import Candidate
from reaiterator.engine.engine import Engine
from reaiterator.engine.sampling import Prepared
from reaiterator.engine.support import check_support
from reaiterator.errors import EngineError, Error, InputError, OverBudgetError
from reaiterator.evaluation.keeping import Kept, find_kept
from reaiterator.evaluation.results import Case, Facts, Trial
from reaiterator.evaluation.runs import RecordError, Run, Runs
from reaiterator.evaluation.suite import Side, Suite
from reaiterator.kinds.continuation import continuing
from reaiterator.manuscript.variables import fill_parts
from reaiterator.prompting.budget import fit_request
from reaiterator.prompting.sources import Sources
from reaiterator.settings.schema import MAX_SEED
from reaiterator.ui import Ui

_MOST_FAILURES = 5
"""In a row, after which the fault is taken to be the source's and not the cases'."""


@dataclass(frozen=True)
class Ran:
    run: Run
    errors: Sequence[Error] = ()
    """Those that stopped a whole side, or that all of its cases had."""
    interruption: KeyboardInterrupt | None = None

    def check(self) -> None:
        """Raises what cut it short."""
        if self.interruption or self.errors:
            raise self.interruption or self.errors[0]


@dataclass(frozen=True)
class _Ready:
    case: Case
    prepared: Prepared


def run_suite(suite: Suite, sources: Sources, runs: Runs, ui: Ui) -> Ran:
    """Results so far are always kept. A model is asked only for answers that are not kept."""
    for notice in suite.table.notices:
        ui.mention(notice)
    kept, setups = find_kept(suite, runs), [side.setup for side in suite.sides]
    if kept and _has_other_server_model(kept, sources, ui):
        kept = None
    answers_from = kept.run.id if kept else None
    run = runs.begin(
        suite.template, suite.cases, setups, suite.only_failures, answers_from, suite.is_part
    )
    if kept:
        suite = replace(suite, cases=[e for e in suite.cases if e.number not in kept.earlier])
    errors = []
    try:
        with ui.working():
            for place, side in enumerate(suite.sides):
                if error := _Runner(suite, side, sources, runs, run, place, ui).run_all(kept):
                    errors.append(error)
    except KeyboardInterrupt as interruption:
        return Ran(run, errors, interruption)
    return Ran(run if errors else runs.finish(run), errors)


def _has_other_server_model(kept: Kept, sources: Sources, ui: Ui) -> bool:
    """Only a server can say what it serves today. If it is down, old answers are still judged."""
    for place, side in enumerate(kept.suite.sides):
        with suppress(Error), ui.working():
            engine = sources.engine(side.snapshot, ui, side.source)
            if engine.settings.url and _name_model(engine) != kept.describe(place).model:
                return True
    return False


def _name_model(engine: Engine) -> str:
    return f"{engine.loaded.backend}:{engine.loaded.model.name}"


def _is_answer(candidate: Candidate) -> bool:
    """A refusal is one too, since it says nothing against the source."""
    return candidate.finish not in (None, "error") or candidate.note.startswith(DECLINED)


@dataclass
class _Runner:
    """For one side."""

    suite: Suite
    side: Side
    sources: Sources
    runs: Runs
    run: Run
    place: int
    ui: Ui

    def __post_init__(self) -> None:
        self._facts = Facts(self.side.name or "default")
        self._done = self._answered = self._failures = 0
        self._first_error: Error | None = None
        self._trimmed: list[int] = []

    def run_all(self, kept: Kept | None) -> Error | None:
        """Returns what stopped it, or the first error if no case got past one."""
        stopped_by = None
        try:
            if kept:
                self._take_over(kept)
            if self.suite.cases:
                self._start()
                self._run_cases()
            stopped_by = None if self._answered else self._first_error
        except RecordError:
            raise
        except Error as error:
            stopped_by = error
        finally:
            trimmed = sorted([*self._facts.trimmed, *self._trimmed])
            self._describe(error=stopped_by and str(stopped_by), trimmed=trimmed)
        return stopped_by

    def _take_over(self, kept: Kept) -> None:
        self._facts, trials = kept.describe(self.place), kept.judge(self.place)
        self._count(trials)
        self._record(trials)

    def _start(self) -> None:
        snapshot, source = self.side.snapshot, self.side.source
        self._engine = self.sources.engine(snapshot, self.ui, source).loaded_plainly()
        loaded, name = self._engine.loaded, _name_model(self._engine)
        self._describe(source=self.side.name or name, model=name)
        self._engine.check()
        support = check_support(self._engine.settings, loaded)
        told = self.side.list_settings()
        self._describe(settings={k: v for k, v in told.items() if k not in support.lacking})
        asked = replace(snapshot.configuration, defaults=()).values(snapshot.layer, source)
        unsupported = [n for n in support.unsupported if any(each.name == n for each in asked)]
        self.ui.report_unsupported(loaded.backend, unsupported)
        self.ui.mention(support.choices_notice)

    def _run_cases(self) -> None:
        cases = self.suite.cases
        size = self._engine.prompts_at_once
        started = time.monotonic()
        try:
            for first in range(0, len(cases), size):
                ready = filter(None, map(self._prepare, cases[first : first + size]))
                for _, alike in groupby(list(ready), lambda each: each.prepared.request.settings):
                    self._sample_or_retry(list(alike))
        finally:
            self._facts = replace(self._facts, seconds=time.monotonic() - started)

    def _prepare(self, case: Case) -> _Ready | None:
        """A case has the same seeds in every run, so that a change in its text is the prompt's."""
        self._show_progress()
        side, settings = self.side, self._engine.settings
        chance = random.Random(f"{settings.seed or 0} {self.suite.seeds[case.number]}")
        seeds = [chance.randint(0, MAX_SEED) for _ in range(settings.candidates)]
        parts = fill_parts(side.parts, side.setup.values_for(case))
        try:
            engine = self._engine
            if side.fills_settings:
                engine = Engine(self.sources.pool, side.settings_for(case), self.ui.waiting)
            fitted = fit_request(continuing(engine, parts), seeds)
        except (InputError, OverBudgetError) as error:
            self._fail(case, "", error)
            return None
        if fitted.left_out:
            self._trimmed.append(case.number)
        return _Ready(case, fitted.prepared)

    def _sample_or_retry(self, batch: Sequence[_Ready]) -> None:
        """One at a time after a failure, so that only the case at fault is lost."""
        left, error = self._sample(batch)
        for each in left:
            self._engine = self._engine.adjusted()  # The worker may have died.
            if len(batch) > 1:
                _, error = self._sample([each])
            if not error:
                continue
            self._fail(each.case, each.prepared.request.prompt.text, error)
            self._failures += isinstance(error, EngineError)
            if self._failures >= min(_MOST_FAILURES, len(self.suite.cases)):
                raise error

    def _sample(self, batch: Sequence[_Ready]) -> tuple[list[_Ready], Error | None]:
        """Returns the cases that were not finished, and why."""
        each = len(batch[0].prepared.request.seeds)
        left = dict(enumerate(batch))
        finished: list[Trial] = []
        try:
            with closing(self._engine.sample_batch([one.prepared for one in batch])) as sampling:
                for chunk in sampling:
                    for notice in sampling.take_notices():
                        self.ui.mention(notice)
                    if chunk is None:
                        self._record(finished)
                        self._show_progress()
                        continue
                    at = chunk.index // each
                    own = sampling.candidates[at * each : (at + 1) * each]
                    if at in left and all(map(_is_answer, own)):
                        finished += self._judge(left.pop(at), own)
        finally:
            self._record(finished)
        if peak := sampling.measure().peak_memory_bytes:
            self._facts = replace(self._facts, peak_memory_bytes=peak)
        return list(left.values()), sampling.error

    def _judge(self, ready: _Ready, candidates: Sequence[Candidate]) -> list[Trial]:
        case, prompt = ready.case, ready.prepared.request.prompt.text
        self._done, self._failures = self._done + 1, 0
        trials = []
        for sample, each in enumerate(candidates, 1):
            trial = Trial(case.number, case.key, case.label, sample, prompt, each.text)
            trial = replace(trial, finish=str(each.finish), tokens=each.tokens, seed=each.seed)
            trial = replace(trial, probabilities=each.choices or None)
            if each.finish == "error":
                trials.append(replace(trial, problem=each.note))
            else:
                trials.append(self.suite.judge(self.side, trial, case))
        self._count(trials)
        return trials

    def _count(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            self._answered += not trial.is_error
            if trial.is_error:
                self._first_error = self._first_error or InputError(trial.problem)

    def _fail(self, case: Case, prompt: str, error: Error) -> None:
        self._done += 1
        self._first_error = self._first_error or error
        samples = range(1, self._engine.settings.candidates + 1)
        self._record(
            [
                Trial(case.number, case.key, case.label, n, prompt, problem=str(error))
                for n in samples
            ]
        )

    def _describe(self, **facts: Any) -> None:
        self._facts = replace(self._facts, **facts)
        self.runs.describe_source(self.run, self.place, self._facts)

    def _record(self, trials: list[Trial]) -> None:
        """Empties the list."""
        taken, trials[:] = trials[:], []
        if taken:
            self.runs.add(self.run, self.place, taken)

    def _show_progress(self) -> None:
        self.ui.advanced(self._facts.source, self._done, len(self.suite.cases), "case")
