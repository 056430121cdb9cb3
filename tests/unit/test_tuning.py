"""The parts of `tune` that need no engine, and the statistics of weighed choices."""

import random
from dataclasses import replace

import numpy as np
import pytest

from reaiterator.evaluation.choices import weigh_shift
from reaiterator.evaluation.examples import find_examples
from reaiterator.evaluation.expectations import Expectation
from reaiterator.evaluation.results import Case, Change, Setup
from reaiterator.evaluation.wording import describe_change
from reaiterator.manuscript.assignments import read_assignments
from reaiterator.manuscript.parse import parse
from reaiterator.stats import Difference, weigh_differences
from reaiterator.tuning.answers import Answer, assess
from reaiterator.tuning.biases import fit_biases
from reaiterator.tuning.rewriting import find_question, rewrite, spell_settings
from reaiterator.tuning.search import Search


@pytest.mark.parametrize("shares", [[0.25] * 4, [0.7, 0.1, 0.1, 0.1]])
def test_biases_undo_a_lean_and_follow_how_common_each_label_is(shares):
    chance, lean = np.random.default_rng(1), np.array([3, -2, 0, -1])
    right = np.eye(4, dtype=bool)[chance.choice(4, 4000, p=shares)]
    fit = fit_biases(right + chance.normal(size=right.shape) + lean, right)
    best = np.log(shares) - lean
    assert fit.biases == pytest.approx(best - best.mean(), abs=0.15)


def test_mere_confidence_earns_nothing_and_a_banned_choice_gets_no_bias():
    chance = np.random.default_rng(1)
    odds = [(1 if n % 2 else -1) + chance.normal() for n in range(100)]

    def merit(sureness):
        shares = (1 / (1 + np.exp(-sureness * each)) for each in odds)
        rows = enumerate({"a": share, "b": 1 - share, "banned": 0} for share in shares)
        return assess([Answer(False, row, "a" if n % 2 else "b") for n, row in rows])

    assert np.mean(merit(5).credits) == pytest.approx(np.mean(merit(1).credits), abs=0.02)
    assert merit(1).biases.keys() == {"a", "b"}


def test_the_search_finds_the_size_and_the_order_that_help():
    chance, asked = random.Random(3), []

    def measure(examples, numbers):
        asked.extend((examples, number) for number in numbers)
        assert not set(examples) & set(numbers)
        skill = 0.2 if len(examples) != 4 else 0.5 + 0.4 * (examples[-1] == max(examples))
        return {n: Answer(n * 37 % 100 < 100 * skill, {}, ()) for n in numbers}

    search = Search(range(100), lambda: tuple(chance.sample(range(100), 16)), measure, chance)
    tried = list(search.run())
    assert len(search.best.examples) == 4
    assert search.best.examples[-1] == max(search.best.examples)
    assert len(search.best.answers) == 96
    assert len(set(asked)) == len(asked) < 90 * len(tried)


@pytest.mark.parametrize(
    ("text", "tuned"),
    [
        ("Q: {{q}}\nA:\n", "SET\nQ: x\nA: y\n\nQ: {{q}}\nA:\n"),
        ("Hi.\nQ: {{q}} A:", "SET\nHi.\nQ: x A: y\n\nHi.\nQ: {{q}} A:"),
        ("Hi.\n\n\n{{v}} {{q}}:\n", "SET\nHi.\n\n\n{{v}} x: y\n\n{{v}} {{q}}:\n"),
        (
            "Hi.\n\n;;;# note\n{{q}}\n;;;# private\n\nA:\n;;;@set seed=1",
            "Hi.\n\n;;;# note\nx\n\nA: y\n\n{{q}}\n;;;# private\n\nA:\n;;;@set seed=1\nSET",
        ),
        (
            ";;;@user\n{{q}}\n;;;@assistant\nIt is\n",
            "SET\n;;;@user\nx\n;;;@assistant\nIt is y\n\n;;;@user\n{{q}}\n;;;@assistant\nIt is\n",
        ),
    ],
)
def test_where_examples_and_settings_go(text, tuned):
    manuscript = parse(text)
    question = find_question(manuscript, ["q"])
    assert rewrite(manuscript, "SET\n", question.answered({"q": "x"}, " y"), question.line) == tuned


def test_a_setting_reads_back_as_it_was_meant():
    values = ["a:-1.5", 'say "no" \\n:2', " x\t\n:1", "'", "是:3"]
    line = spell_settings(("bias", value) for value in values)
    assert [each.value for each in read_assignments(line[8:-1], 1)] == values


@pytest.mark.parametrize(
    ("prompt", "cells", "is_shown"),
    [
        ("Word: dog\nKind: Animal\n\nWord: {{a}}\nKind:", ("dog", "", "animal"), True),
        ("Word: dog\nKind: animal\n\nNoun: {{a}}\nClass:", ("dog", "", "animal"), True),
        ("Word: hotdog\nKind: animal\n\nWord: {{a}}\nKind:", ("dog", "", "animal"), False),
        ("Is the word an animal or a plant?\n{{a}}:", ("plant", "", "noun"), False),
        ("2 + 3 = 5\n4 + 1 = 5\n{{a}} + {{b}} =", ("4", "1", "5"), True),
        ("2 + 3 = 5\n4 + 1 = 5\n{{a}} + {{b}} =", ("3", "2", "5"), False),
        ("12 + 3 = 5\n{{a}} + {{b}} =", ("2", "3", "5"), False),
        ("文本：很好\n情感：正面\n\n文本：{{a}}\n情感：", ("很好", "", "正面"), True),
        (f"{'long ' * 5}\n{'long ' * 5}: old label\n\n{{{{a}}}}:", ("long " * 10, "", "new"), True),
        (
            f"Text: {'long ' * 12}\nKind: x\n\nText: {{{{a}}}}\nKind:",
            ("long " * 10, "", "x"),
            False,
        ),
        ("Send a late parcel to post.\nText: {{a}}\nTeam:", ("late", "", "post"), False),
        ("Say if it is good (yes) or not.\nText: {{a}}\nIs it:", ("good", "", "yes"), False),
        ('For example, "good" is yes.\nText: {{a}}\nIs it:', ("good", "", "yes"), True),
        ("The king of Peru is Al. The king of {{a}} is", ("Peru", "", "Al"), True),
        ("The king of Peru is Al.\nThe king of {{a}} is", ("Peru", "", "Al"), True),
        ("Say yes.\n{{a}}", ("", "", "yes"), False),
    ],
)
def test_an_example_is_known_by_its_words(prompt, cells, is_shown):
    setup = Setup(inputs=["a", "b"], expectations=[Expectation("equals", "{{c}}")])
    case = Case(1, 1, "", dict(zip("abc", cells, strict=True)))
    assert any(find_examples(parse(prompt).parts, setup, [case])) == is_shown


def share_called_real(cases, change):
    """`change` makes each case's new log-odds of the right choice from the old."""
    chance, blank = np.random.default_rng(5), Change("", "", (0, 1), 0, 0, 0, (), (), (), None)
    with_shift = alone = 0
    for _ in range(600):
        common = chance.normal(1, 1.5, cases)
        old, new = (common + chance.normal(0, 0.7, cases) for _ in range(2))
        new = change(new)
        passes = replace(blank, difference=weigh_differences(((new > 0) * 1 - (old > 0)).tolist()))
        pairs = [*zip(*(1 / (1 + np.exp(-each)) for each in (old, new)), strict=True)]
        with_shift += replace(passes, shift=weigh_shift(pairs)).is_real
        alone += passes.is_real
    return with_shift / 600, alone / 600


@pytest.mark.parametrize("cases", [10, 40, 150])
def test_probabilities_raise_no_more_false_alarms_than_they_should(cases):
    assert share_called_real(cases, lambda odds: odds)[0] <= 0.05


def test_a_verdict_stands_beside_the_figure_that_it_rests_on():
    passes = weigh_differences([-1, -1, *[0] * 22])
    change = Change("", "", (0, 1), 24, 24, 0, (), (1, 2), (), passes)
    clear = replace(change, shift=Difference(-0.06, (-0.11, -0.01), 0.01))
    assert "2 worse. Over" in describe_change(clear)
    assert describe_change(clear).endswith("(-11 to -1): more than chance (p = 0.020).")
    assert not replace(change, shift=Difference(-0.06, (-0.11, 0.001), 0.02)).is_real


def test_probabilities_show_a_real_change_in_fewer_cases():
    with_shift, alone = share_called_real(30, lambda odds: odds + 0.8)
    assert with_shift > 0.6 > 0.25 > alone
