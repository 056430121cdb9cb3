"""Commands that weigh models against each other."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reaiterator.errors import InputError
from reaiterator.terminal.commands.books import for_each_chapter
from reaiterator.terminal.commands.reporting import report_option, write_report
from reaiterator.terminal.display import screen
from reaiterator.terminal.options import (
    MODEL_FLAGS,
    FileCommand,
    Invocation,
    as_json,
    number_option,
    source_options,
)

if TYPE_CHECKING:
    from reaiterator.rounds.outcome import Result
    from reaiterator.rounds.session import Session


def _title(session: "Session") -> str:
    return Path(session.workspace.buffer.name).name


@click.command(cls=FileCommand, shown=(*MODEL_FLAGS, "max_len"), pipes=True)
@source_options
@report_option
@as_json
def score(invocation: Invocation, report: Path | None, as_json: bool, **how: Any) -> None:
    """Measure how well each source predicts your text.

    Later sources are compared with the first, so put the best model there.
    """
    from reaiterator.evaluation.scoring import Scorer
    from reaiterator.terminal.display.scores import score_lines

    interruption = None
    with invocation.session(**how) as session:
        snapshot = session.workspace.next_round().start
        texts = [snapshot.clean_text(hidden=False)]
        if invocation.book():
            texts = for_each_chapter(
                invocation, lambda each, sent: each.snapshot().clean_text(hidden=False, sent=sent)
            )
        text = "\n".join(texts)
        if snapshot.settings.final_newline == "drop":
            text = text.removesuffix("\n")
        scorer = Scorer(text, snapshot, session.sources)
        try:
            with session.ui.working():
                scorer.score_all(session.ui)
        except KeyboardInterrupt as error:
            interruption = error
        if as_json:
            screen.emit_json([asdict(each) for each in scorer.scores])
        elif scorer.scores:
            screen.emit("\n".join(score_lines(scorer.scores)))
        if report and scorer.scores:
            from reaiterator.reports.of_sources import of_scores

            write_report(report, of_scores(_title(session), scorer.scores))
    if interruption:
        raise interruption
    if scorer.errors:
        raise scorer.errors[0]


@click.command(cls=FileCommand, shown=("n_gens", "n_tokens", "url", "seed"))
@source_options
@number_option("--repeats", type=click.IntRange(1, 100), default=3, help="Timings of each.  [3]")
@report_option
@as_json
def compare(
    invocation: Invocation, repeats: int, report: Path | None, as_json: bool, **how: Any
) -> None:
    """Run one round on several sources, side by side.

    FILE is left alone. The exit code is 0 only if every source worked.
    """
    from reaiterator.rounds.round import try_round
    from reaiterator.terminal.display.listing import side_by_side

    if not how["sources"] and not how["sweeps"]:
        raise InputError("Say what to compare: --with A --with B, or --sweep KEY=A,B.")
    with invocation.session(**how) as session:
        session.sources.timings = repeats
        kind = session.workspace.next_round()
        outcome = try_round(session, kind)
        if as_json:
            screen.emit_json([_result_json(result) for result in outcome.results])
        else:
            screen.emit(side_by_side(outcome.results))
        if report and outcome.rounds and not outcome.interruption:
            from reaiterator.reports.of_sources import of_comparison

            start = kind.start
            given = (start.configuration.as_given(start.layer, e) for e in session.sources.all)
            settings = [each.shareable() for each in given][: len(outcome.results)]
            write_report(report, of_comparison(_title(session), outcome.results, settings))
        outcome.check()


def _result_json(result: "Result") -> dict[str, Any]:
    from reaiterator.evaluation.timing import TIMED, spread_of

    timings: dict[str, Any] = {}
    for name in TIMED if result.figures else ():
        spread = spread_of(result, name)
        timings |= {name: spread and spread.median, f"{name}_range": spread and spread.range}
    return {
        "source": result.label,
        "error": str(result.error) if result.error else None,
        **(result.round.as_json() if result.round else {"candidates": []}),
        **(asdict(result.figures) if result.figures else {}),
        **timings,
    }
