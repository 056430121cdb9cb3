"""Searches on some of the cases, and then judges the winner, once, on the others."""

import hashlib
import random
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from reaiterator.book.snapshot import Snapshot
from reaiterator.editing.offers import Loss
from reaiterator.editing.plans import Plan, Step
from reaiterator.errors import InputError
from reaiterator.evaluation.choices import list_right
from reaiterator.evaluation.examples import find_examples
from reaiterator.evaluation.results import Case
from reaiterator.evaluation.runner import run_suite
from reaiterator.evaluation.runs import Runs
from reaiterator.evaluation.suite import Side, Suite
from reaiterator.history.store import State
from reaiterator.prompting.sources import Sources
from reaiterator.settings.layers import layer_of
from reaiterator.stats import weigh_differences
from reaiterator.tuning.answers import Answer
from reaiterator.tuning.examples import Stock
from reaiterator.tuning.results import Tuning
from reaiterator.tuning.rewriting import rewrite, spell_settings, without_biases
from reaiterator.tuning.search import Contender, Examples, Search
from reaiterator.tuning.wording import describe_contender, describe_winner, name_examples
from reaiterator.ui import Ui

FEWEST_CASES = 20
_MOST_HELD_OUT, _MOST_SEARCHED, _MOST_IN_STOCK = 200, 120, 1000
_FEW_ANSWERS = 12
_LIKELIEST = {"temperature": 0, "n_gens": 1, "jitter": 0}
_UNKEPT = {"cache_size": 0}
"""No try is read twice, and their caches on disk would push out ones that are of use."""


def tune_prompt(
    seen: Snapshot, sources: Sources, ui: Ui, most_examples: int, seconds: float
) -> Tuning:
    """Changes nothing. The search starts no contender after `seconds`."""
    return _Tuner(seen, sources, ui).run(most_examples, seconds)


class _Tuner:
    def __init__(self, seen: Snapshot, sources: Sources, ui: Ui) -> None:
        self._seen, self._sources, self._ui = seen, sources, ui
        if seen.manuscript.block:
            raise InputError(f"{seen.path.name} has candidates in it. Pick one, or run clean.")
        self._suite = suite = Suite.of({"": seen}, sources.all)
        (side,) = suite.sides
        labelled = side.list_labelled(suite.cases)
        self._cases = {case.number: case for case in _shuffle(suite, labelled)}
        if unlabelled := len(suite.cases) - len(labelled):
            ui.mention(f"Rows with no label are left out: {unlabelled:,} of {len(suite.cases):,}.")
        settings = side.settings_for(next(iter(self._cases.values())))
        if settings.temperature:
            ui.tell("Each case is judged by its likeliest answer, as with temperature=0.")
        self._choices = settings.choice
        text, self._old_biases = without_biases(seen, settings.choice)
        old, row = side.snapshot.configuration, dict(suite.table.rows[0])
        # With one row for its table, a try need not read the whole of that again.
        new = replace(old, agreed=old.agreed + layer_of(_LIKELIEST | _UNKEPT), cases=[row])
        self._side = _with_text(replace(side, snapshot=side.snapshot.under(new)), text)

    def run(self, most_examples: int, seconds: float) -> Tuning:
        numbers = list(self._cases)
        held = min(len(numbers) // 2, _MOST_HELD_OUT)
        held_out, searched = numbers[:held], numbers[held:][:_MOST_SEARCHED]
        most = min(most_examples, (len(numbers) - held) // 3)
        spare = numbers[held + len(searched) :]
        stocked = spare if len(spare) >= 3 * most > 0 else numbers[held:]
        self._stock = self._fill_stock(stocked[:_MOST_IN_STOCK], most)
        self._ui.tell(f"Searching on {len(searched):,} cases, with {held:,} others held out.")

        chance = random.Random(self._side.snapshot.settings.seed or 0)
        search = Search(searched, lambda: self._stock.draw(most, chance), self._try, chance)
        deadline, tried = time.monotonic() + seconds, 0
        for contender in search.run():
            tried += 1
            self._ui.tell(describe_contender(contender))
            if time.monotonic() > deadline:
                self._ui.tell("The time for searching is up.")
                break
        return self._judge(search.best, held_out, tried)

    def _fill_stock(self, numbers: Sequence[int], most: int) -> Stock:
        side, ui = self._side, self._ui
        engine = self._sources.engine(side.snapshot, ui)
        engine.check()
        stock = Stock(side, engine, [self._cases[n] for n in numbers], self._suite.cases)
        can_bias = bool(self._choices) and engine.loaded.weighs
        if self._choices and not stock.answers:
            raise InputError("No choice passes the checks in any case. Spell both alike.")
        if self._choices and not can_bias:
            ui.tell(f"{engine.loaded.backend} cannot weigh choices, so no bias is tried.")
        elif not self._choices and 1 < len(stock.answers) <= min(_FEW_ANSWERS, len(numbers) // 3):
            ui.tell("With a choice=… for each answer, a bias for each would be tried too.")
        if not most or not stock.draw(1, random.Random(0)):
            reason = stock.explain_none() if most else "No examples were asked for."
            if not can_bias:
                raise InputError(f"There is nothing to try. {reason}")
            ui.mention(f"Only biases are tried. {reason}" if most else "")
        return stock

    def _try(self, examples: Examples, numbers: Sequence[int]) -> dict[int, Answer]:
        text, _ = self._write(examples, {})
        return self._measure(text, numbers, name_examples(examples))

    def _judge(self, best: Contender, held_out: Sequence[int], tried: int) -> Tuning:
        biases, old = best.merit.biases, self._seen.document
        text, added = self._write(best.examples, biases)
        before = after = self._measure(text, held_out, "Held out, tuned")
        if text != old.text:
            before = self._measure(old.text, list(after), "Held out, as it is")
        if not before:
            raise InputError("No case that was held out could be run, so nothing can be judged.")
        passes = [(before[n].passed, after[n].passed) for n in before]
        step = Step(old.with_text(text), State("tune", describe_winner(best.examples, biases)))
        losses = [Loss("the earlier biases", self._old_biases.strip(), intended=True)]
        return Tuning(
            Plan((step,), tuple(each for each in losses if each.text)),
            added,
            best.examples,
            biases,
            tried,
            sorted(before),
            sum(was for was, _ in passes),
            sum(new for _, new in passes),
            weigh_differences([new - was for was, new in passes]),
        )

    def _write(self, numbers: Examples, biases: Mapping[str, float]) -> tuple[str, str]:
        """The file's text, and what is new in it."""
        snapshot, question = self._side.snapshot, self._stock.question
        examples = self._stock.take(numbers)
        settings = [("bias", f"{_name(text, self._choices)}:{biases[text]:g}") for text in biases]
        if examples and not self._choices and not snapshot.manuscript.last_role:
            # After its answer, a model would go on to make up another example.
            ends = (end for end in ("\n", "\n\n") if not any(end in a for a in self._stock.answers))
            if (stop := next(ends, None)) and stop not in snapshot.settings.stop:
                settings.append(("stop", stop))
        line, shown = spell_settings(settings), "".join(each.text for each in examples)
        text = rewrite(snapshot.manuscript, line, shown, question.line if question else 1)
        return text, line + shown

    def _measure(self, text: str, numbers: Sequence[int], label: str) -> dict[int, Answer]:
        """As `eval` would, were that the file's text. Nothing is recorded."""
        side = replace(_with_text(self._side, text), name=label)
        cases = [self._cases[number] for number in numbers]
        shown = list(find_examples(side.parts, side.setup, cases))  # One may be part of another.
        if not (cases := [case for case in cases if case not in shown]):
            return {}
        suite = replace(self._suite, sides=[side], cases=cases)
        with closing(Runs(None)) as runs:
            ran = run_suite(suite, self._sources, runs, self._ui)
            ran.check()
            trials = {trial.case: trial for _, trial in runs.trials(ran.run)}
        answers = {}
        for case in cases:
            if (trial := trials[case.number]).is_error:
                self._ui.mention(f"Case {case.number} is left out: {trial.problem}")
                continue
            shares = trial.probabilities or {}
            answers[case.number] = Answer(
                bool(trial.passed), shares, list_right(side.setup, case, shares)
            )
        return answers


def _with_text(side: Side, text: str) -> Side:
    snapshot = side.snapshot.with_text(text)
    return replace(side, snapshot=snapshot, parts=snapshot.unfilled_parts)


def _shuffle(suite: Suite, labelled: Sequence[Case]) -> list[Case]:
    """One labelled case for each input, in an order that sorting the table does not change."""
    (side,) = suite.sides
    if not side.setup.inputs:
        raise InputError("tune needs a table. Name one with ;;;@cases, and a column as {{name}}.")
    if not side.setup.expectations:
        raise InputError("tune needs to know what is right, as in ;;;@expect equals={{label}}")
    seed, cases = side.snapshot.settings.seed or 0, {}
    for case in reversed(labelled):
        inputs = [
            " ".join(case.values[key].casefold().split()) for key in sorted(side.setup.inputs)
        ]
        cases[hashlib.sha256(repr([seed, inputs]).encode()).digest()] = case
    if len(cases) < FEWEST_CASES:
        which = " with a label" * (len(labelled) < len(suite.cases))
        raise InputError(
            f"tune needs {FEWEST_CASES} different cases to tell a gain from chance, and there are "
            f"{len(cases)}{which}. A hundred or more are better."
        )
    return [cases[digest] for digest in sorted(cases)]


def _name(choice: str, choices: Sequence[str]) -> str:
    """Without the space around it, unless only that tells it from another."""
    alike = sum(each.strip() == choice.strip() for each in choices)
    return choice.strip() if alike == 1 and choice.strip() else choice
