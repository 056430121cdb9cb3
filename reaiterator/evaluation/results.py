"""What a run of cases is made of, and what it comes to."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from reaiterator.errors import InputError
from reaiterator.evaluation.expectations import Expectation
from reaiterator.manuscript.variables import Values
from reaiterator.stats import CHANCE, Difference, Interval


@dataclass(frozen=True)
class Case:
    number: int
    """Its row, from 1."""
    key: int
    """Made from its whole row, so that it is known again when the table is sorted or added to."""
    label: str
    values: Values
    """The cells that any prompt or check of the run uses."""


@dataclass(frozen=True)
class Trial:
    """One sample of one case on one side."""

    case: int
    key: int
    label: str
    sample: int
    prompt: str
    text: str = ""
    passed: bool | None = None
    """None where nothing is expected, and after an error."""
    problem: str = ""
    finish: str = "error"
    tokens: int = 0
    seed: int = 0
    checks: Mapping[str, float] = field(default_factory=dict)
    """By name: 1 for a pass, and 0 for a failure. A program's own scorer may give any between."""
    probabilities: Mapping[str, float] | None = None
    """Of each choice, where they were weighed."""
    answer_finish: str = ""
    """How its answer ended, if the error is only that its row could not judge that answer."""

    @property
    def is_error(self) -> bool:
        return self.finish == "error"

    def set_aside(self, problem: str) -> "Trial":
        """As an error, until its row is mended."""
        unjudged = replace(self, passed=None, problem=problem, checks={})
        return replace(unjudged, finish="error", answer_finish=self.finish)

    def taken_up(self) -> "Trial":
        """As it was before it was set aside, if it was."""
        if not self.answer_finish:
            return self
        return replace(self, problem="", finish=self.answer_finish, answer_finish="")

    def as_json(self, source: str) -> dict[str, Any]:
        names = ("prompt", "text", "passed", "problem", "sample", "seed", "tokens", "finish")
        own = {name: getattr(self, name) for name in (*names, "checks")}
        weighed = {"probabilities": self.probabilities} if self.probabilities else {}
        return {"case": self.case, "source": source} | own | weighed


@dataclass(frozen=True)
class Setup:
    """What one side of a run was asked, and how it was judged. It is known without the model."""

    prompt: str = ""
    """For reading: not filled in, and with its roles and other directives."""
    inputs: Sequence[str] = ()
    """The columns that it and its settings use."""
    variables: Values = field(default_factory=dict)
    expectations: Sequence[Expectation] = ()
    digest: str = ""
    """Of all that decides the answers, but for the cases. Empty in a record of format 1."""
    dates: Sequence[int] = ()
    """When the files of its model and adapter were written."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Where those files are, by setting. A path has many spellings, and this is one for all."""

    def values_for(self, case: Case) -> Values:
        return {**case.values, **self.variables}

    def checks_for(self, case: Case) -> object:
        """Where these are equal, a text gets the same verdict."""
        values = self.values_for(case)
        return [(each, {key: values[key] for key in each.keys}) for each in self.expectations]

    def judge(self, trial: Trial, case: Case) -> Trial:
        trial = trial.taken_up()
        if trial.is_error:
            return trial
        values, cut_short = self.values_for(case), trial.finish == "length"
        try:
            misses = {
                each.name: each.describe_miss(trial.text, values, cut_short=cut_short)
                for each in self.expectations
            }
        except InputError as error:
            return trial.set_aside(str(error))
        problem = "; ".join(dict.fromkeys(filter(None, misses.values())))
        checks = {name: int(not miss) for name, miss in misses.items()}
        return replace(
            trial, passed=not problem if misses else None, problem=problem, checks=checks
        )


@dataclass(frozen=True)
class Facts:
    """About one side of one run."""

    source: str
    """The side's name."""
    model: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those that differ from the defaults, and those that say how it sampled."""
    seconds: float = 0
    peak_memory_bytes: int | None = None
    error: str | None = None
    trimmed: Sequence[int] = ()
    """The cases whose prompts were cut to fit the budget."""


@dataclass(frozen=True)
class Rate:
    """Of one check."""

    passed: int
    samples: int
    rate: float
    interval: Interval


@dataclass(frozen=True)
class Confusion:
    """How often each choice was given where each was the right one."""

    choices: Sequence[str]
    counts: Sequence[Sequence[int]]
    """A row for each right choice, and a column for each given one."""

    def list_mistakes(self) -> list[tuple[str, str, int]]:
        """The right choice, the given one and how often. The commonest first."""
        cells = (
            (right, given, count)
            for right, row in zip(self.choices, self.counts, strict=True)
            for given, count in zip(self.choices, row, strict=True)
            if count and right != given
        )
        return sorted(cells, key=lambda cell: -cell[2])


@dataclass(frozen=True)
class Total:
    facts: Facts
    cases: int
    samples: int
    passed: int
    errors: int
    rate: float | None
    """Among the samples with no error. None where nothing is expected, or nothing ran."""
    interval: Interval | None
    cut_short: int = 0
    """How many failures ran into `n_tokens`."""
    checks: Mapping[str, Rate] = field(default_factory=dict)
    confusion: Confusion | None = None

    @property
    def answered(self) -> int:
        return self.samples - self.errors

    def as_json(self) -> dict[str, Any]:
        figures = asdict(self)
        return {**figures.pop("facts"), **figures}


@dataclass(frozen=True)
class Pair:
    """One case on two sides."""

    number: int
    old: Sequence[Trial]
    new: Sequence[Trial]


@dataclass(frozen=True)
class Change:
    """From one side to another, over the cases that both have answered."""

    source: str
    base: str
    """The name of the side that it is weighed against."""
    places: tuple[int, int]
    """Those of the base and the source, each in its run."""
    common: int
    cases: int
    """How many the source has in all."""
    errors: int
    """Cases that both have, and that are left out since one had only errors."""
    better: Sequence[int]
    worse: Sequence[int]
    reworded: Sequence[int]
    """Cases with other text, which are neither better nor worse."""
    difference: Difference | None
    """None where nothing is expected, or the cases were chosen for having failed."""
    rejudged: int = 0
    """How many of the base's answers got another verdict from the source's checks."""
    examples: Sequence[Pair] = ()
    """The first cases that changed, the worse ones first."""
    shift: Difference | None = None
    """In the probability of the right choice, where both sides were weighed and it has moved."""

    @property
    def verdict(self) -> Difference | None:
        """Probabilities settle with fewer cases what the passes only lean towards.

        They cannot overrule the passes, since a model may grow surer and no better. Two tests
        give chance two tries, so the p is doubled.
        """
        passes, shift = self.difference, self.shift
        if not passes or not shift:
            return passes
        agrees = all(passes.mean * end > 0 for end in shift.interval)
        chance = min(passes.chance, shift.chance if agrees else 1)
        return replace(passes, chance=min(1.0, 2 * chance))

    @property
    def is_real(self) -> bool:
        return bool(self.verdict and self.verdict.chance < CHANCE)

    @property
    def rests_on_shift(self) -> bool:
        """Whether it is real only by the probabilities."""
        passes = self.difference
        return bool(self.is_real and self.shift and passes and 2 * passes.chance >= CHANCE)

    @property
    def is_regression(self) -> bool:
        return bool(self.is_real and self.difference and self.difference.mean < 0)

    def as_json(self) -> dict[str, Any]:
        names = ("source", "base", "common", "errors", "better", "worse", "reworded", "rejudged")
        found = self.verdict
        return {name: getattr(self, name) for name in names} | {
            "difference": found and found.mean,
            "interval": found and found.interval,
            "shift": self.shift and self.shift.mean,
            "shift_interval": self.shift and self.shift.interval,
            "p": found.chance if found else 1.0,
            "significant": self.is_real,
        }
