"""What the report on a run of cases says."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reaiterator.evaluation.findings import Findings
from reaiterator.evaluation.results import Case, Change, Setup, Trial
from reaiterator.evaluation.wording import (
    Table,
    confusion_table,
    describe_change,
    describe_mistakes,
    describe_rate,
    describe_total,
    format_figure,
    format_share,
    list_caveats,
    mark,
    megabytes,
)
from reaiterator.manuscript.variables import fill_text
from reaiterator.reports.content import Report, Row, Side, Text, clip_prompt

_MOST_CASES = 500
_MOST_CHOICES = 30


def of_run(name: str, findings: Findings) -> Report:
    runs, run, totals = findings.runs, findings.run, findings.totals
    setups = [runs.setup(run, place) for place in range(len(totals))]
    sides = [Side(each.facts.source, each.facts.model, each.facts.settings) for each in totals]
    report = Report(f"Cases of {name}", list(_conclude(findings)), _tabulate(findings), sides)
    report.notes += ["Ranges are 95% intervals.", *findings.list_notes()]
    for place, total in enumerate(totals):
        caveats = list_caveats(total, runs.errors(run, place))
        report.notes += (f"{total.facts.source}: {each}" for each in caveats)
        if total.confusion and len(total.confusion.choices) <= _MOST_CHOICES:
            report.tables[f"Choices of {total.facts.source}"] = confusion_table(total.confusion)
        elif total.confusion and total.confusion.list_mistakes():
            report.notes.append(f"{total.facts.source} {describe_mistakes(total.confusion)}.")
    if changed := findings.changed_settings():
        report.notes.append(f"Changed since the earlier run: {', '.join(changed)}.")
    _add_prompts(report, findings, setups)
    if findings.earlier:
        title = f"Cases that changed since run {findings.earlier.id}"
        report.sections[title] = list(_list_changed(_since(findings)))
    cases, numbers = {each.number: each for each in runs.cases(run)}, runs.worst_first(run)
    if len(numbers) > _MOST_CASES:
        report.notes.append(f"The first {_MOST_CASES} of {len(numbers):,} cases are shown.")
    order = "disagreements and failures" if len(totals) > 1 else "failures"
    rows = report.sections[f"Cases, {order} first"] = []
    for number in numbers[:_MOST_CASES]:
        texts = [_text(sides[place].name, each) for place, each in runs.trials(run, number)]
        expected = _describe_expected(setups[0], cases[number])
        texts = [Text("expected", expected), *texts] if expected else texts
        rows.append(Row(f"{number}. {cases[number].label}", texts))
    return report


def _conclude(findings: Findings) -> Iterator[str]:
    if not findings.run.complete:
        yield "This run was cut short."
    if len(findings.totals) == 1:
        yield f"{describe_total(findings.totals[0])}."
    yield from map(_describe_verdict, [*findings.between, *_since(findings)])


def _since(findings: Findings) -> Sequence[Change]:
    """A side that is alone is better known by its run than by its model."""
    since = [replace(each, base=findings.name_base(each)) for each in findings.since]
    return since if len(findings.totals) > 1 else [replace(e, source="This run") for e in since]


def _describe_verdict(change: Change) -> str:
    verdict = "does worse than" if change.is_regression else "does better than"
    if not change.is_real:
        verdict = "is not shown to differ from" if change.difference else "against"
    figures = describe_change(change)
    return f"{change.source} {verdict} {change.base}. {figures[0].upper()}{figures[1:]}"


def _tabulate(findings: Findings) -> Table:
    """A column for each side."""
    totals = findings.totals
    table = [["", *(each.facts.source for each in totals)]]
    table.append(["result", *map(describe_total, totals)])
    for name in dict.fromkeys(name for total in totals for name in total.checks):
        rates = (total.checks.get(name) for total in totals)
        table.append([name, *(describe_rate(each) if each else "" for each in rates)])
    memory = (megabytes(each.facts.peak_memory_bytes) for each in totals)
    table.append(["seconds", *(format_figure(each.facts.seconds, ",.1f") for each in totals)])
    table.append(["peak memory MB", *(format_figure(each, ",.0f") for each in memory)])
    return [row for row in table if any(row[1:])]


def _add_prompts(report: Report, findings: Findings, setups: Sequence[Setup]) -> None:
    """Each once, with its variables and expectations."""
    users: dict[str, list[str]] = {}
    for side, setup in zip(report.sides, setups, strict=True):
        lines = [f";;;@var {key}={value}\n" for key, value in setup.variables.items()]
        lines += (f";;;@expect {each.name}\n" for each in setup.expectations)
        users.setdefault("".join(lines) + setup.prompt, []).append(side.name)
    for prompt, names in users.items():
        heading = f"Prompt of {', '.join(names)}" if len(users) > 1 else "Prompt"
        report.prompts[heading] = clip_prompt(prompt)
    for count, (old, _) in enumerate(findings.changed_prompts(), 1):
        heading = "Prompt of the earlier run" + (f" ({count})" if count > 1 else "")
        report.prompts[heading] = clip_prompt(old)


def _list_changed(changes: Sequence[Change]) -> Iterator[Row]:
    for change in changes:
        for pair in change.examples:
            texts = [_text(change.base, each) for each in pair.old]
            texts += (_text(change.source, each) for each in pair.new)
            yield Row(f"{pair.number}. {pair.new[0].label}", texts)


def _describe_expected(setup: Setup, case: Case) -> str:
    """The checks that differ from case to case."""
    own = (each for each in setup.expectations if each.keys & case.values.keys())
    return "\n".join(fill_text(each.name, setup.values_for(case)) for each in own)


def _text(source: str, trial: Trial) -> Text:
    share = (trial.probabilities or {}).get(trial.text)
    sureness = "" if share is None else f"({format_share(share)} sure)"
    remark = " ".join(filter(None, [mark([trial]), trial.problem, sureness]))
    return Text(source, trial.text, remark, bool(trial.problem))
