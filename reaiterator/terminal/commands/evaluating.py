"""The command that tests prompts on a table of cases."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reaiterator.errors import InputError
from reaiterator.manuscript.tables.endings import NEVER_A_PROMPT
from reaiterator.terminal.commands.reporting import check_path, report_option, write_report
from reaiterator.terminal.display import screen
from reaiterator.terminal.options import (
    CASE_FLAGS,
    ROUND_FLAGS,
    FileCommand,
    Invocation,
    as_json,
    number_option,
    source_options,
)

if TYPE_CHECKING:
    from reaiterator.evaluation.findings import Findings
    from reaiterator.evaluation.runs import Run, Runs
    from reaiterator.evaluation.suite import Suite
    from reaiterator.rounds.session import Session


@dataclass(frozen=True)
class _Wishes:
    """The flags of `eval` alone."""

    others: Sequence[str]
    limit: int | None
    failed: bool
    against: str | None
    min_pass: float | None
    no_worse: bool
    recorded: str | None
    listing: bool
    whole: bool
    csv: Path | None
    report: Path | None
    as_json: bool


_BRIEFS = {
    "n_gens": "Samples for each case.  [1]",
    "temperature": "0 takes the likeliest token.  [0, or 0.9 with -g or another sampler]",
}


@click.command(
    "eval", cls=FileCommand, shown=(*ROUND_FLAGS, *CASE_FLAGS, "encoding"), briefs=_BRIEFS
)
@click.argument("file", required=False, type=click.Path(readable=False))
@click.argument("others", nargs=-1, type=click.Path(readable=False), metavar="[OTHER]...")
@source_options
@number_option("--limit", type=click.IntRange(1), help="Run only the first N cases.")
@click.option("--failed", is_flag=True, help="Run only the cases that failed last time.")
@click.option("--against", metavar="RUN", help="Compare with an earlier run: its number, or last.")
@number_option(
    "--min-pass", type=click.FloatRange(0, 1), metavar="RATE", help="Exit with 4 below this."
)
@click.option("--no-worse", is_flag=True, help="Exit with 4 if it is worse by more than chance.")
@click.option("--run", "recorded", metavar="RUN", help="Show an earlier run, and sample nothing.")
@click.option("--runs", "listing", is_flag=True, help="List the earlier runs.")
@click.option("--all", "whole", is_flag=True, help="Show every case, and not just a screenful.")
@click.option(
    "--csv",
    type=click.Path(path_type=Path),
    callback=check_path,
    metavar="OUT",
    help="Also write the results beside the table's own columns.",
)
@report_option
@as_json
def eval_(
    invocation: Invocation,
    sources: Sequence[str],
    sweeps: Sequence[str],
    keep_loaded: bool,
    **flags: Any,
) -> None:
    """Run a prompt on its table of cases.

    OTHER wordings of it stand beside it. --sweep varies a setting, or a variable.
    """
    from reaiterator.evaluation.findings import Findings
    from reaiterator.evaluation.runner import Ran, run_suite
    from reaiterator.evaluation.suite import read_suite
    from reaiterator.evaluation.variations import split_sweeps
    from reaiterator.terminal.interactive.cases import runs_of

    wishes = _Wishes(**flags)
    for name in (invocation.file, *wishes.others):
        if Path(name).suffix.lower() in NEVER_A_PROMPT:
            raise InputError(f"{name} is a table. Name the prompt, and then --cases {name}.")
    sweeps, variations = split_sweeps(sweeps)
    with invocation.session(sources=sources, sweeps=sweeps, keep_loaded=keep_loaded) as session:
        suite = None
        if not wishes.listing and not wishes.recorded:
            suite = read_suite(session, session.workspace.snapshot(), wishes.others, variations)
        _check_wishes(wishes, suite)
        with runs_of(session) as runs:
            if wishes.listing:
                _list_runs(runs, wishes.as_json)
                return
            shown = runs.named(wishes.recorded) if wishes.recorded else None
            earlier = _find_earlier(session, runs, wishes, shown)
            if shown:
                ran = Ran(shown)
            elif suite and (suite := _choose_cases(suite, runs, earlier, wishes)).cases:
                ran = run_suite(suite, session.sources, runs, session.ui)
            else:
                screen.say("No case failed, so there is nothing to run.")
                if wishes.as_json:
                    nothing: dict[str, Any] = {"results": [], "totals": [], "changes": []}
                    screen.emit_json(
                        nothing | {"run": None, "complete": True, "answers_from": None}
                    )
                return
            findings = Findings.of(runs, ran.run, earlier, session.ui.warn)
            if wishes.as_json:
                _emit_json(findings)
            if not ran.errors or any(total.answered for total in findings.totals):
                _show(findings, wishes)
                _write_files(session, findings, suite, wishes)
    ran.check()
    if wishes.min_pass is not None:
        findings.check_rates(wishes.min_pass)
    if wishes.no_worse:
        findings.check_no_worse(findings.since if wishes.against else findings.between)


def _check_wishes(wishes: _Wishes, suite: "Suite | None") -> None:
    """Before the work, so that it is not wasted."""
    if not suite:
        if wishes.others or wishes.limit or wishes.failed:
            raise InputError("--run and --runs show what was run, so they take no choice of cases.")
        return
    is_gated = wishes.min_pass is not None or wishes.no_worse
    if is_gated and not all(side.setup.expectations for side in suite.sides):
        flag = "--no-worse" if wishes.no_worse else "--min-pass"
        raise InputError(f"{flag} needs something to pass. Add a ;;;@expect line.")
    if wishes.no_worse and not wishes.against and len(suite.sides) == 1:
        raise InputError("--no-worse needs something to compare with, such as --against last.")
    if wishes.no_worse and wishes.failed:
        raise InputError("Cases that failed cannot get worse. Give --no-worse or --failed.")


def _find_earlier(
    session: "Session", runs: "Runs", wishes: _Wishes, shown: "Run | None"
) -> "Run | None":
    """A record that cannot be used has been named by now, and stops no run."""
    if not wishes.against or (not runs.path and session.settings.history):
        return None
    is_part = shown.is_part if shown else wishes.limit or wishes.failed
    return runs.named(wishes.against, shown, finished=True, whole=not is_part)


def _choose_cases(suite: "Suite", runs: "Runs", earlier: "Run | None", wishes: _Wishes) -> "Suite":
    from reaiterator.evaluation.findings import only_failures

    if wishes.failed:
        run = earlier or runs.named("last", finished=True)
        part = ", which had only some of the cases" * run.is_part
        screen.say(f"Taking the failures of run {run.id}{part}.")
        suite = only_failures(suite, runs, run)
    return suite.narrowed(suite.cases[: wishes.limit])


def _show(findings: "Findings", wishes: _Wishes) -> None:
    from reaiterator.terminal.display.results import run_lines

    rows = screen.size()[1] if sys.stdout.isatty() and not wishes.whole else None
    for line in () if wishes.as_json else run_lines(findings, rows, "--all lists them."):
        screen.emit(f"{line}\n")


def _write_files(
    session: "Session", findings: "Findings", suite: "Suite | None", wishes: _Wishes
) -> None:
    if wishes.csv:
        from reaiterator.reports.spreadsheet import write_results

        write_results(wishes.csv, findings, suite.table if suite else None)
        part = ", with only the cases that were finished" * (not findings.run.complete)
        screen.say(f"Wrote {wishes.csv}{part}.")
    if wishes.report:
        from reaiterator.reports.of_runs import of_run

        names = [Path(each).name for each in (session.workspace.buffer.name, *wishes.others)]
        write_report(wishes.report, of_run(", ".join(names), findings))


def _emit_json(findings: "Findings") -> None:
    """A result at a time, since all of them may not fit in memory."""
    import json

    runs, run, totals = findings.runs, findings.run, findings.totals
    screen.emit('{"results": [')
    for count, result in enumerate(findings.list_results()):
        screen.emit((", " if count else "") + json.dumps(result))
    rest: dict[str, Any] = {
        "totals": [total.as_json() for total in totals],
        "changes": [each.as_json() for each in findings.between],
        "run": run.id if runs.path else None,
        "complete": run.complete,
        "answers_from": run.answers_from,
    }
    if findings.earlier:
        changes = [each.as_json() for each in findings.since]
        rest["against"] = {"run": findings.earlier.id, "changes": changes}
    screen.emit(f"], {json.dumps(rest)[1:]}\n")


def _list_runs(runs: "Runs", as_json: bool) -> None:
    from datetime import datetime

    from reaiterator.evaluation.wording import describe_total

    entries = []
    for run in runs.all():
        when, totals = datetime.fromtimestamp(run.time).astimezone(), runs.totals(run)
        entry = {"run": run.id, "time": when.isoformat(), "complete": run.complete}
        entries.append(entry | {"totals": [total.as_json() for total in totals]})
        for total in () if as_json else totals:
            words = screen.one_line(f"{total.facts.source}: {describe_total(total)}")
            cut = "" if run.complete else " (cut short)"
            screen.emit(f"{run.id:>4} {when:%m-%d %H:%M} {words}{cut}\n")
    if as_json:
        screen.emit_json(entries)
    elif not entries:
        screen.say("No run is on record for this file.")
