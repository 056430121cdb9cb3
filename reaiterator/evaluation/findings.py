"""All that there is to say of a run, whoever says it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from reaiterator.errors import BelowMinimumError, Error, InputError
from reaiterator.evaluation.choices import count_confusion
from reaiterator.evaluation.comparing import (
    find_nearest_sides,
    match_cases,
    weigh_runs,
    weigh_sides,
)
from reaiterator.evaluation.results import Change, Facts, Setup, Total
from reaiterator.evaluation.runs import RecordError, Run, Runs
from reaiterator.evaluation.suite import Suite
from reaiterator.evaluation.wording import describe_change, format_setting
from reaiterator.settings.schema import SPECS, Settings


@dataclass(frozen=True)
class Findings:
    runs: Runs
    run: Run
    totals: Sequence[Total]
    between: Sequence[Change]
    """Each later side against the first."""
    earlier: Run | None = None
    since: Sequence[Change] = ()
    """Each side against the earlier run."""

    @classmethod
    def of(
        cls, runs: Runs, run: Run, earlier: Run | None, warn: Callable[[str], None]
    ) -> "Findings":
        totals = [
            replace(total, confusion=count_confusion(runs, run, place))
            for place, total in enumerate(runs.totals(run))
        ]
        alone = cls(runs, run, totals, weigh_sides(runs, run))
        try:
            since = weigh_runs(runs, earlier, run) if earlier else []
        except RecordError as error:
            warn(f"{error} So this run is not compared.")
            return alone
        return replace(alone, earlier=earlier, since=since)

    def list_results(self) -> Iterator[dict[str, Any]]:
        for place, trial in self.runs.trials(self.run):
            yield trial.as_json(self.totals[place].facts.source)

    def list_notes(self) -> Iterator[str]:
        run, earlier = self.run, self.earlier
        if run.answers_from:
            yield (
                f"The prompt and settings are as in run {run.answers_from}, so its answers were "
                "judged again. Only a new case goes to the model."
            )
        if run.only_failures and (self.since or self.between):
            yield "Only cases that had failed were run, so nothing is said of chance."
        first, *others = (self.runs.setup(run, at) for at in range(len(self.totals) or 1))
        if any(each.expectations != first.expectations for each in others):
            yield "The prompts have different checks, and each is judged by its own."
        if not earlier:
            return
        if any(self._differs_by_itself(earlier, change) for change in self.since):
            yield (
                "The prompt and settings are the same. Answers can still differ, since an engine "
                "rounds otherwise in another batch."
            )
        if not earlier.complete:
            yield f"Run {earlier.id} was cut short, so only what it finished is compared."
        passed_over = [
            e.id for e in self.runs.all() if earlier.id < e.id < run.id and not e.complete
        ]
        if passed_over:
            yield f"Left out, as cut short: run {', '.join(map(str, passed_over[-5:]))}."

    def changed_prompts(self) -> list[tuple[str, str]]:
        """Each as it was in the earlier run, and as it is."""
        if not (earlier := self.earlier):
            return []
        pairs = []
        for before, after in (change.places for change in self.since):
            old, new = self.runs.setup(earlier, before), self.runs.setup(self.run, after)
            pairs.append((old.prompt, new.prompt if old.digest else self.run.template))
        return [(old, new) for old, new in dict.fromkeys(pairs) if old != new]

    def changed_settings(self) -> list[str]:
        """Since the earlier run, with the model and the variables."""
        if not (earlier := self.earlier):
            return []
        found = (each for change in self.since for each in self._name_differences(earlier, change))
        return list(dict.fromkeys(found))

    def name_base(self, change: Change) -> str:
        """What one of `since` is weighed against. The side is named where it has another name."""
        assert self.earlier
        return f"run {self.earlier.id}" + f" ({change.base})" * (change.base != change.source)

    def check_rates(self, least: float) -> None:
        """A sample with an error has not passed."""
        self._check_whole()
        for total in self.totals:
            if not total.passed / max(1, total.samples) >= least:
                errors = f", as {total.errors:,} had errors" if total.errors else ""
                raise BelowMinimumError(
                    f"{total.facts.source} passed {total.passed:,} of {total.samples:,}, "
                    f"under {100 * least:g}%{errors}."
                )

    def check_no_worse(self, changes: Sequence[Change]) -> None:
        """What could not be weighed does not pass."""
        self._check_whole()
        for change in changes:
            if change.is_regression:
                base = self.name_base(change) if change in self.since else change.base
                raise BelowMinimumError(
                    f"{change.source} got worse than {base}: {describe_change(change)}"
                )
        earlier = self.earlier
        if (
            earlier
            and earlier.is_part
            and (earlier.only_failures or earlier.cases < self.run.cases)
        ):
            raise InputError(
                f"Run {earlier.id} had only some of the cases, so it cannot show that none got "
                "worse. Name a run of them all with --against."
            )
        if not changes or not all(each.difference for each in changes):
            raise InputError("--no-worse found no case that was judged on both sides.")
        for change in changes:
            if errors := self.totals[change.places[1]].errors:
                raise Error(f"{change.source} had {errors:,} errors, so it may have got worse.")

    def _name_differences(self, earlier: Run, change: Change) -> Iterator[str]:
        before, after = change.places
        old, new = self._list_settings(earlier, before), self._list_settings(self.run, after)
        old_setup, new_setup = self.runs.setup(earlier, before), self.runs.setup(self.run, after)
        backends = {str(each["model"]).partition(":")[0] for each in (old, new)}
        for name, _ in old_setup.files.items() & new_setup.files.items():
            if name != "model" or len(backends) == 1:
                old[name] = new[name] = ""  # However it was spelled.
        for name in (each for each in old | new if each in SPECS or each in old.keys() & new):
            usual = getattr(Settings, name, None)
            was, now = (format_setting(each.get(name, usual)) for each in (old, new))
            if was != now:
                yield f"{name} from {was} to {now}"
        is_named_alike = all(old.get(each) == new.get(each) for each in ("model", "lora"))
        are_dated = old_setup.dates and new_setup.dates
        if is_named_alike and are_dated and old_setup.dates != new_setup.dates:
            yield "the model's files"

    def _differs_by_itself(self, earlier: Run, change: Change) -> bool:
        before, after = change.places
        old, new = self.runs.setup(earlier, before), self.runs.setup(self.run, after)
        models = self.runs.facts(earlier)[before].model, self.totals[after].facts.model
        is_same_model = "model" in new.files or models[0] == models[1]
        return old.digest == new.digest and is_same_model and bool(change.examples)

    def _check_whole(self) -> None:
        if not self.run.complete:
            raise BelowMinimumError(f"Run {self.run.id} was cut short, so it cannot pass.")

    def _list_settings(self, run: Run, place: int) -> dict[str, object]:
        facts, variables = self.runs.facts(run)[place], self.runs.setup(run, place).variables
        named = {f"{{{{{key}}}}}": value for key, value in variables.items()}
        return {**facts.settings, "model": facts.model, "backend": "", **named}


def only_failures(suite: Suite, runs: Runs, run: Run) -> Suite:
    """With the cases whose answers in `run` fail today's checks, or had an error."""
    failed: set[int] = set()
    for side in suite.sides:
        facts = Facts(side.name, settings=side.list_settings())
        for place in find_nearest_sides(runs, run, side.setup, facts):
            failed.update(_list_failures(suite, side.setup, runs, run, place))
    cases = [case for case in suite.cases if case.number in failed]
    return replace(suite, cases=cases, only_failures=True, is_part=True)


def _list_failures(suite: Suite, new: Setup, runs: Runs, run: Run, place: int) -> Iterator[int]:
    old = runs.setup(run, place)
    matched = match_cases(runs.cases(run), suite.cases, (old, new))
    for case in suite.cases:
        if earlier := matched.get(case.number):
            trials = runs.samples(run, earlier.number, place)
            if old.checks_for(earlier) != new.checks_for(case):
                trials = [new.judge(trial, case) for trial in trials]
            if any(trial.is_error or trial.passed is False for trial in trials):
                yield case.number
