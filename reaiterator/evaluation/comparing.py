"""Weighs one side of a run against another, or against an earlier run, case by case."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from reaiterator.evaluation.choices import chance_of_passing, weigh_shift
from reaiterator.evaluation.results import Case, Change, Facts, Pair, Setup, Trial
from reaiterator.evaluation.runs import Run, Runs
from reaiterator.stats import Tally, weigh_pairs

MOST_EXAMPLES = 500


def match_cases(
    old: Sequence[Case], new: Sequence[Case], setups: tuple[Setup, Setup]
) -> dict[int, Case]:
    """The old case for each new one's number: the same row, or else one with the same inputs.

    Only the inputs that both prompts use count, so a prompt may take up a column or drop one.
    """
    shared = [key for key in setups[1].inputs if key in setups[0].inputs]
    if not shared and new and new[0].values.keys() >= set(setups[0].inputs):
        shared = list(setups[0].inputs)  # Another prompt of the new run still uses those.
    ways: list[Callable[[Case], Hashable]] = [lambda case: case.key]
    if not setups[0].digest or not setups[1].digest:  # Format 1 has them only in the label.
        ways.append(lambda case: case.label)
    elif shared or not (setups[0].inputs or setups[1].inputs):
        ways.append(lambda case: tuple(case.values[key] for key in shared))
    matched: dict[int, Case] = {}
    for identify in ways:
        taken = {case.number for case in matched.values()}
        waiting: dict[Hashable, deque[Case]] = defaultdict(deque)
        for case in old:
            if case.number not in taken:
                waiting[identify(case)].append(case)
        for case in new:
            if case.number not in matched and (alike := waiting[identify(case)]):
                matched[case.number] = alike.popleft()
    return matched


def weigh_sides(runs: Runs, run: Run) -> list[Change]:
    """Each later side against the first. Each is judged by its own checks."""
    return [_Weighing(runs, run, run, (0, at)).change() for at in range(1, len(runs.facts(run)))]


def weigh_runs(runs: Runs, old: Run, new: Run) -> list[Change]:
    """Sides are matched by name. If no name is in both runs, they are matched by likeness."""
    olds, news = [facts.source for facts in runs.facts(old)], runs.facts(new)
    places = [(olds.index(e.source), at) for at, e in enumerate(news) if e.source in olds]
    if not places:
        for at, facts in enumerate(news):
            nearest = find_nearest_sides(runs, old, runs.setup(new, at), facts)
            # Among equals, a side that is alone meets them all. For many, that would be too much.
            places += [(place, at) for place in (nearest if len(news) == 1 else nearest[:1])]
    return [_Weighing(runs, old, new, each).change() for each in places]


def find_nearest_sides(runs: Runs, run: Run, setup: Setup, facts: Facts) -> list[int]:
    """The places in `run` of the side with that name, or else of those that differ least."""
    own = _list_traits(setup, facts)
    distances = []
    for place, other in enumerate(runs.facts(run)):
        if other.source == facts.source:
            return [place]
        theirs = _list_traits(runs.setup(run, place), other)
        distances.append(sum(own.get(key) != theirs.get(key) for key in own | theirs))
    return [place for place, distance in enumerate(distances) if distance == min(distances)]


def _list_traits(setup: Setup, facts: Facts) -> dict[str, str]:
    """As JSON, which is how a record keeps them."""
    variables = {f"{{{{{key}}}}}": value for key, value in setup.variables.items()}
    traits = {**facts.settings, **setup.files, **variables, "prompt": setup.prompt}
    return {name: json.dumps(value) for name, value in traits.items()}


@dataclass
class _Weighing:
    runs: Runs
    old: Run
    new: Run
    places: tuple[int, int]

    def __post_init__(self) -> None:
        runs, (before, after) = self.runs, self.places
        self._setups = runs.setup(self.old, before), runs.setup(self.new, after)
        self._cases = {case.number: case for case in runs.cases(self.new)}
        self._matched: Mapping[int, Case] = match_cases(
            runs.cases(self.old), list(self._cases.values()), self._setups
        )

    def change(self) -> Change:
        common, errors, rejudged = 0, 0, 0
        # By input, since rows that repeat one are no new evidence.
        tallies: dict[int, list[tuple[Tally, Tally]]] = defaultdict(list)
        chances: dict[int, tuple[float | None, float | None]] = {}
        better: list[int] = []
        worse: list[int] = []
        reworded: list[int] = []
        for number in sorted(self._matched):
            pair, changed_verdicts = self._pair(number)
            old, new = ([t for t in side if not t.is_error] for side in (pair.old, pair.new))
            if not old or not new:
                errors += bool(pair.old and pair.new)
                continue
            common, rejudged, gain = common + 1, rejudged + changed_verdicts, 0.0
            if (before := _tally(old)) and (after := _tally(new)):
                asked = hash((new[0].label, old[0].prompt, new[0].prompt))
                tallies[asked].append((before, after))
                chances[asked] = self._find_chances(number, old, new)
                gain = after[0] / after[1] - before[0] / before[1]
            if gain:
                (better if gain > 0 else worse).append(number)
            elif {each.text for each in old} != {each.text for each in new}:
                reworded.append(number)
        shown = [*worse, *better, *reworded][:MOST_EXAMPLES]
        pairs = [
            (_add_up(old for old, _ in own), _add_up(new for _, new in own))
            for own in tallies.values()
        ]
        return Change(
            source=self.runs.facts(self.new)[self.places[1]].source,
            base=self.runs.facts(self.old)[self.places[0]].source,
            places=self.places,
            common=common,
            cases=len(self._cases),
            errors=errors,
            better=better,
            worse=worse,
            reworded=reworded,
            # Of cases that were chosen for failing, some do better by chance alone.
            difference=weigh_pairs(pairs) if pairs and not self.new.only_failures else None,
            rejudged=rejudged,
            examples=[self._pair(number)[0] for number in shown],
            shift=None if self.new.only_failures else weigh_shift(list(chances.values())),
        )

    def _find_chances(
        self, number: int, old: Sequence[Trial], new: Sequence[Trial]
    ) -> tuple[float | None, float | None]:
        (before, after), case = self._setups, self._cases[number]
        judge = before if self.old.id == self.new.id else after
        return chance_of_passing(judge, case, old), chance_of_passing(after, case, new)

    def _pair(self, number: int) -> tuple[Pair, int]:
        """An earlier run's answers are judged by the new checks. Counts the verdicts that moved."""
        (before, after), case, earlier = self._setups, self._cases[number], self._matched[number]
        stored = old = self.runs.samples(self.old, earlier.number, self.places[0])
        is_judged_alike = before.checks_for(earlier) == after.checks_for(case)
        if self.old.id != self.new.id and after.expectations and not is_judged_alike:
            old = [after.judge(each, case) for each in stored]
        moved = sum(a.passed != b.passed for a, b in zip(stored, old, strict=True))
        return Pair(number, old, self.runs.samples(self.new, number, self.places[1])), moved


def _add_up(tallies: Iterable[Tally]) -> Tally:
    passes, samples = zip(*tallies, strict=True)
    return sum(passes), sum(samples)


def _tally(trials: Sequence[Trial]) -> Tally | None:
    if any(each.passed is None for each in trials):
        return None
    return sum(bool(each.passed) for each in trials), len(trials)
