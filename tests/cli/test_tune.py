"""`tune`, and `eval` on weighed choices."""

import csv

import pytest

HEAD = ';;;@cases days.csv\n;;;@set choice=" good" choice=" bad"\n;;;@expect equals={{label}}\n'
BODY = "How was each day?\n\nDay: {{day}}\nIt was:\n"


def write_table(desk, rows):
    with (desk.folder / "days.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("day", "label"), *rows])


def days(count):
    return [
        (f"{'sun' if n % 2 else 'rain'} on {n}", "good" if n % 2 else "bad") for n in range(count)
    ]


@pytest.fixture
def desk(desk):
    desk.config.write_text(f'backend = "sorter"\nmodel = "{desk.model.as_posix()}"\n')
    desk.text = HEAD + BODY
    write_table(desk, days(80))
    return desk


def asked(desk):
    return [prompt for event in desk.events("weigh") for prompt in event["prompts"]]


def test_examples_are_written_as_judged_never_counted_and_undone(desk):
    desk.script(taught=3, lean=4)
    found = desk.json("tune", "--examples", 4)
    assert found["changed"]
    assert found["after"] >= 38 > 25 >= found["before"]
    assert found["biases"][" good"] - found["biases"][" bad"] == pytest.approx(4, abs=1)
    rows, held_out = days(80), found["held_out"]
    shown = "".join("Day: {}\nIt was: {}\n\n".format(*rows[n - 1]) for n in found["examples"])
    lines = desk.text.split("\n")
    assert lines.pop(2).startswith(";;;@set bias=good:")
    assert "\n".join(lines) == HEAD + BODY.replace("Day:", f"{shown}Day:")

    # Only the last two passes, one for each prompt, have seen a case that was held out.
    prompts = asked(desk)
    assert len(held_out) == 40
    assert not any(f"{rows[n - 1][0]}\n" in each for n in held_out for each in prompts[:-80])

    write_table(desk, rows[::-1])
    desk.text = desk.text.replace("How was each day?", "Judge the days.")
    ran = desk.do("eval", "--json")
    assert "stand in the prompt as examples" in ran.stderr
    assert f'"samples": {80 - len(found["examples"])},' in ran.stdout
    desk.text = desk.text.replace("Judge the days.", "How was each day?")
    assert "the tuning" in desk.do("undo").stderr
    assert desk.text == HEAD + BODY
    assert "Tuned, with" in desk.do("log").stdout


def test_with_no_real_gain_nothing_changes_and_losers_are_dropped_early(desk):
    write_table(desk, days(200))
    desk.script(skill=1.5, taught=0)
    ran = desk.do("tune")
    assert "could be chance" in ran.stdout
    assert "left as it is" in ran.stderr
    assert desk.text == HEAD + BODY
    assert "as examples" not in ran.stderr
    assert ran.stderr.count("behind after 24 cases") == 10


def test_its_own_biases_are_replaced_and_eval_agrees_with_it(desk):
    desk.script(skill=2, lean=6)
    desk.text = f"{HEAD};;;@set bias=bad:2\n{BODY}"
    found = desk.json("tune", "--examples", 0)
    assert desk.text.count("bias=bad") == 1
    passed = {each["case"] for each in desk.json("eval")["results"] if each["passed"]}
    assert len(passed.intersection(found["held_out"])) == found["after"] > 35


def test_free_answers_get_examples_and_a_stop(desk):
    desk.script(taught=5)
    desk.text = f";;;@cases days.csv\n;;;@expect equals={{{{label}}}}\n{BODY}"
    assert "a bias for each would be tried" in desk.do("tune").stderr
    assert desk.text.startswith(';;;@set stop="\\n"\n;;;@cases')
    assert desk.json("eval")["totals"][0]["rate"] == 1


def test_cases_with_choices_of_their_own_get_examples_and_no_biases(desk):
    desk.script(taught=5)
    rows = "".join(f"{day},{label},bad {day[-1]}\n" for day, label in days(40))
    (desk.folder / "days.csv").write_text(f"day,label,other\n{rows}")
    desk.text = HEAD.replace(" bad", " {{other}}").replace("equals", "contains") + BODY
    found = desk.json("tune")
    assert (found["changed"], found["after"], found["biases"]) == (True, 20, {})


def test_a_chat_gets_its_examples_as_turns(desk):
    desk.script(taught=5)
    desk.text = f"{HEAD};;;@system\nJudge.\n;;;@user\n{{{{day}}}}\n"
    found = desk.json("tune", "--chat-template", "chatml")
    turns = (
        ";;;@user\n{}\n;;;@assistant\n {}\n\n".format(*days(80)[n - 1]) for n in found["examples"]
    )
    assert desk.text.endswith(f"Judge.\n{''.join(turns)};;;@user\n{{{{day}}}}\n")


def test_a_cell_stays_text_or_is_not_shown(desk):
    desk.script(taught=5)
    odd = [";;;---", "\n;;;@set seed=1\n", "<|end|>", "{{label}}", "<!-- a -->", "%%"]
    rows = [(f"{day} {odd[n // 2 % 6]} x", label) for n, (day, label) in enumerate(days(120))]
    write_table(desk, rows)
    found = desk.json("tune", "--markdown")
    sent = desk.do("show", "--markdown").stdout
    assert {(n - 1) // 2 % 6 for n in found["examples"]} <= {0, 1}
    assert found["examples"]
    assert all("Day: {}\nIt was: {}\n\n".format(*rows[n - 1]) in sent for n in found["examples"])


def test_examples_leave_room_for_the_longest_case(desk):
    desk.script(taught=5)
    write_table(desk, [*days(200), *(("sun " + "and " * n, "good") for n in (100, 200))])
    assert 0 < len(desk.json("tune", "--max-len", 160)["examples"]) <= 3
    assert desk.json("eval", "--max-len", 160)["totals"][0]["errors"] == 1


def test_a_save_meanwhile_is_kept_and_the_result_is_printed(desk, monkeypatch):
    from reaiterator.tuning import tuner

    def slowly(*arguments, tune_prompt=tuner.tune_prompt):
        desk.text += "More.\n"
        return tune_prompt(*arguments)

    monkeypatch.setattr(tuner, "tune_prompt", slowly)
    desk.script(taught=5)
    message = desk.do("tune", code=1).stderr
    assert "would have added:\n;;;@set bias=" in message
    assert "paste those lines in" in " ".join(message.split())
    assert desk.text == f"{HEAD}{BODY}More.\n"


@pytest.mark.parametrize(
    ("text", "rows", "message"),
    [
        ("It was\n", days(80), "needs a table"),
        (f";;;@cases days.csv\n{BODY}", days(80), "what is right"),
        (HEAD + BODY, days(10) * 3, "there are 10"),
        (HEAD + BODY, [*days(4), *((f"fog on {n}", "") for n in range(30))], "are 4 with a label"),
        (HEAD + BODY, [(day, "1") for day, _ in days(80)], "No choice passes"),
        (f";;;@cases days.csv\n;;;@expect max_words=1\n{BODY}", days(80), "names a passing answer"),
    ],
)
def test_what_cannot_be_tuned(desk, text, rows, message):
    desk.text = text
    write_table(desk, rows)
    assert message in desk.refuses("tune", "story.txt")


def test_eval_gives_probabilities_and_a_table_of_mistakes(desk):
    desk.script(skill=9, lean=30)
    write_table(desk, days(5))
    shown = desk.do("eval", "--csv", "out.csv", "--report", "out.md").stdout
    table = [line.split() for line in shown.split("right \\ given")[1].split("\n")[:3]]
    assert table == [["good", "bad"], ["good", "0", "2"], ["bad", "0", "3"]]
    assert "| good | 0 | 2 |" in (desk.folder / "out.md").read_text()
    with (desk.folder / "out.csv").open() as file:
        assert {row["probability of bad"] for row in csv.DictReader(file)} == {"1.000000"}
    found = desk.json("eval", "--run", "last")
    assert found["totals"][0]["confusion"]["counts"] == [[0, 2], [0, 3]]
    assert sum(found["results"][0]["probabilities"].values()) == pytest.approx(1)


def test_probabilities_settle_what_too_few_passes_cannot(desk):
    write_table(desk, days(16))
    desk.script(skill=4)
    desk.do("eval")
    desk.script(skill=0.8)
    (change,) = desk.json("eval", "--against", "last", "--no-worse", code=4)["against"]["changes"]
    assert 0 < len(change["worse"]) < 6
    assert change["significant"]
    assert change["shift"] < -0.2


def test_rows_with_no_label_are_counted_aloud(desk):
    write_table(desk, [*days(78), ("fog", ""), ("mist", "")])
    assert "no label are left out: 2 of 80" in desk.do("tune", "--examples", 2).stderr
