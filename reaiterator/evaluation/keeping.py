"""Keeps the last run's answers when only the table or the checks have changed.

That saves the wait. It also keeps a new row from changing the others' answers: an engine rounds
otherwise in another batch, which can change a word and all after it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from reaiterator.evaluation.comparing import match_cases
from reaiterator.evaluation.results import Case, Facts, Trial
from reaiterator.evaluation.runs import RecordError, Run, Runs
from reaiterator.evaluation.suite import Suite


@dataclass(frozen=True)
class Kept:
    suite: Suite
    runs: Runs
    run: Run
    """The one that has the answers."""
    earlier: Mapping[int, Case]
    """Its case for each of the suite's that it has, by the suite's number."""

    def judge(self, place: int) -> list[Trial]:
        """The answers of one side, under today's numbers and checks."""
        suite, trials = self.suite, []
        for case in suite.cases:
            if earlier := self.earlier.get(case.number):
                for old in self.runs.samples(self.run, earlier.number, place):
                    moved = replace(old, case=case.number, key=case.key, label=case.label)
                    trials.append(suite.judge(suite.sides[place], moved, case))
        return trials

    def describe(self, place: int) -> Facts:
        facts = self.runs.facts(self.run)[place]
        was_trimmed = set(facts.trimmed)
        trimmed = [number for number, old in self.earlier.items() if old.number in was_trimmed]
        name = self.suite.sides[place].name or facts.model
        return replace(facts, source=name, trimmed=sorted(trimmed))


def find_kept(suite: Suite, runs: Runs) -> Kept | None:
    """None if nothing at all has changed, since whoever runs it again wants it run."""
    try:
        last = runs.latest()
        if not last or not last.complete or runs.lacks_answers(last):
            return None
        olds = [runs.setup(last, place) for place in range(len(runs.facts(last)))]
        news = [side.setup for side in suite.sides]
        if [each.digest for each in olds] != [each.digest for each in news]:
            return None
        cases = runs.cases(last)
    except RecordError:
        return None
    matched = match_cases(cases, suite.cases, (olds[0], news[0]))
    inputs = {key for setup in news for key in setup.inputs}
    pairs = [
        (earlier, case)
        for case in suite.cases
        if (earlier := matched.get(case.number))
        and all(earlier.values.get(key) == case.values[key] for key in inputs)
    ]
    has_new_checks = any(
        old.checks_for(earlier) != new.checks_for(case)
        for earlier, case in pairs
        for old, new in zip(olds, news, strict=True)
    )
    has_same_rows = len(cases) == len(suite.cases) and [earlier for earlier, _ in pairs] == cases
    has_new_rows = not has_same_rows and not last.is_part and not suite.is_part
    if not pairs or not (has_new_checks or has_new_rows):
        return None
    return Kept(suite, runs, last, {case.number: earlier for earlier, case in pairs})
