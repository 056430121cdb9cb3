"""Runs a round on every source, and puts its candidates into the text."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from reaiterator.book.snapshot import Snapshot
from reaiterator.contract.messages import Progress
from reaiterator.contract.round import describe_nothing
from reaiterator.contract.stepper import CancelledError
from reaiterator.editing.splice import Delivery, OldBlock, deliver
from reaiterator.engine.sampling import Figures, Sampling
from reaiterator.errors import Error
from reaiterator.kinds.base import RoundKind
from reaiterator.prompting.budget import Fitted, fit_request
from reaiterator.rounds.outcome import Outcome, Result
from reaiterator.rounds.remarks import list_remarks
from reaiterator.rounds.roles import engine_for, offer_instruct_model
from reaiterator.rounds.session import Session
from reaiterator.settings.schema import STARTER_IS_SMALL, STARTER_MODEL
from reaiterator.settings.sources import Source
from reaiterator.ui import Status

_LONG_READ = 400
"""Tokens."""


def run_round(session: Session, seen: Snapshot, delivery: Delivery) -> Outcome:
    """The buffer is written once, at the end."""
    adds = delivery.old is OldBlock.EXTENDED
    last = max((each.number for each in seen.options), default=0) if adds else 0

    def run() -> Outcome:
        outcome = _sample_all(session, delivery.kind, last + 1)
        if not outcome.rounds:
            return outcome
        full = replace(delivery, rounds=outcome.rounds, labelled=session.sources.labelled)
        return outcome.after(deliver(session.workspace, seen, full))

    outcome = uninterrupted(session, run)
    if outcome.has_text and not session.sources.blind and _is_first_on_starter(session, outcome):
        session.ui.mention(STARTER_IS_SMALL)
    for round_ in outcome.rounds if outcome.has_text else ():
        for remark in list_remarks(round_):
            session.ui.mention(remark)
    return _with_failures_as_notices(session, outcome)


def try_round(session: Session, kind: RoundKind) -> Outcome:
    """Leaves the buffer alone. The candidates are recorded all the same."""

    def run() -> Outcome:
        outcome = _sample_all(session, kind, 1)
        if outcome.rounds:
            session.workspace.past.record_rounds(outcome.rounds)
        return outcome

    return uninterrupted(session, run)


def uninterrupted(session: Session, run: Callable[[], Outcome]) -> Outcome:
    """A signal takes effect only where no text can be lost."""
    outcome = Outcome()
    try:
        with session.ui.working():
            outcome = run()
    except KeyboardInterrupt as interruption:
        return replace(outcome, interruption=interruption)
    ran_through = not any(each.stopped or each.error for each in outcome.results)
    if ran_through and not outcome.has_text:
        session.ui.warn(describe_nothing(outcome.rounds))
    return outcome


def _sample_all(session: Session, kind: RoundKind, first_number: int) -> Outcome:
    sources = session.sources
    numbers = sources.deal_numbers(kind.start, first_number)
    turns = list(zip(sources.all, numbers, strict=True))
    if sources.blind:
        random.SystemRandom().shuffle(turns)
    results = []
    for source, own_numbers in turns:
        results.append(sample_source(session, source, kind, own_numbers))
        if results[-1].stopped:
            break
    outcome = Outcome(results, results[-1].interruption)
    if outcome.rounds:
        sources.seeds.use(max(map(len, numbers)))
    return outcome


def sample_source(
    session: Session, source: Source, kind: RoundKind, numbers: Sequence[int]
) -> Result:
    """Raises nothing, so that what the other sources wrote is not lost."""
    ui, start, blind = session.ui, kind.start, session.sources.blind
    sampling: Sampling | None = None
    interruption: BaseException | None = None
    taken = None
    repeats: list[Figures] = []
    try:
        offer_instruct_model(session.sources, kind, ui)
        fitted = _prepare(session, source, kind, len(numbers))
        hidden = start.manuscript.hidden_lines
        settings = start.configuration.list_notable(start.layer, source)
        status = Status(source.label, fitted.left_out, hidden, settings, blind, bool(start.book))
        with closing(fitted.task.engine.sample(fitted.prepared, numbers, source.label)) as sampling:
            taken = ui.follow(status, sampling, _until_cancelled(session, sampling))
        ui.clear()
        _mention_costly_lore(session, source, fitted, sampling)
        if sampling.done and not sampling.error:
            repeats += _time_again(session, fitted, sampling.source)
    except CancelledError:
        pass
    except BaseException as error:
        if isinstance(error, Error) and not sampling:
            return Result(source.label, error=error)
        interruption = error
    finally:
        ui.clear()
    if not sampling:
        return Result(source.label, stopped=True, interruption=interruption)
    worthwhile = not sampling.error or any(each.text for each in sampling.candidates)
    round_ = replace(sampling.collect(), blind=blind, kind=kind.name) if worthwhile else None
    stopped = bool(interruption) or not sampling.done
    figures = sampling.measure()
    return Result(
        sampling.source, round_, figures, sampling.error, stopped, interruption, taken, repeats
    )


def _time_again(session: Session, fitted: Fitted, label: str) -> Iterator[Figures]:
    timings = session.sources.timings
    for done in range(1, timings):
        fitted.task.engine.warm_up()  # Its prompt takes the place of ours in the cache.
        with closing(fitted.task.engine.sample(fitted.prepared)) as sampling:
            for _ in sampling:
                session.ui.advanced(label, done, timings, "timing")
        if sampling.error:
            return
        yield sampling.measure()


def _prepare(session: Session, source: Source, kind: RoundKind, count: int) -> Fitted:
    workspace, sources, ui = session.workspace, session.sources, session.ui

    def waiting(progress: Progress | None) -> None:
        session.record_saves()
        ui.waiting(replace(progress, label="Loading") if progress and sources.blind else progress)

    engine = engine_for(sources, kind, ui, source).watched(waiting)
    engine = engine.loaded_plainly() if sources.timings else engine
    sources.pool.cancel_ahead(but=engine.scheduler)
    fitted = fit_request(kind.task(engine), sources.seeds.peek(engine.settings)[:count])
    prepared = fitted.prepared
    if sources.timings:
        engine.warm_up()
        prepared = replace(prepared, request=replace(prepared.request, repeatable=True))
    if kind.start.configuration.keeps_act(engine.settings, workspace.buffer.path):
        workspace.buffer.keep_prompt(prepared.request.prompt.text, private=fitted.from_other_files)
    ui.clear()
    notices = (prepared.loaded.model.notice, prepared.support.defaults_notice, *fitted.notices)
    for notice in () if sources.blind else notices:
        ui.mention(notice)
    backend = "a source" if sources.blind else prepared.loaded.backend
    ui.report_unsupported(backend, prepared.support.unsupported)
    return replace(fitted, prepared=prepared)


def _with_failures_as_notices(session: Session, outcome: Outcome) -> Outcome:
    """One source of several failing is no reason to stop."""
    if outcome.interruption or len(session.sources.all) == 1 or not outcome.rounds:
        return outcome
    for result in outcome.results:
        if result.error and result.round and result.round.blind:
            session.ui.warn("A source failed part-way. After the pick, log --json says which.")
        elif result.error:
            session.ui.warn(f"{result.label}: {result.error}")
    return replace(outcome, results=[replace(each, error=None) for each in outcome.results])


def _is_first_on_starter(session: Session, outcome: Outcome) -> bool:
    """A manuscript's first round, and not where the writer chose that model."""
    first = outcome.rounds[0]
    if first.settings["model"] or not first.candidates[0].model.startswith(STARTER_MODEL):
        return False
    return not session.workspace.past.recall(lambda history: history.round(2))


def _mention_costly_lore(
    session: Session, source: Source, fitted: Fitted, sampling: Sampling
) -> None:
    sources = session.sources
    if fitted.task.engine.settings.lore != "place" or fitted.task.gap or sources.blind:
        return
    cut, before = sources.latest_lore.get(source.label, (None, []))
    lore = fitted.lore
    sources.latest_lore[source.label] = fitted.cut, lore
    unread = fitted.prepared.tokens - sampling.reading.cached if sampling.reading else 0
    changed = sorted(set(before) ^ set(lore))
    if cut == fitted.cut and changed and unread > max(_LONG_READ, fitted.prepared.tokens // 2):
        session.ui.mention(
            f"The lore for {changed[0]} came or went, so {unread:,} tokens were read again. "
            "lore=mention avoids that."
        )


def _until_cancelled(session: Session, sampling: Sampling) -> Iterator[object]:
    for update in sampling:
        session.record_saves()
        for notice in sampling.take_notices():
            session.ui.mention(notice)
        if session.ui.is_cancelled():
            return
        yield update
