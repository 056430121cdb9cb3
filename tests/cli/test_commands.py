"""Flags, settings, exit codes and messages, through the real command."""

import json
import socket
import subprocess
import sys

import pytest

from reaiterator.building.wheels import programs_of
from reaiterator.settings.layers import given
from reaiterator.settings.schema import SPECS
from support.desk import COMMAND, SMALL

# The history holds only the settings that took effect, so these tests need a backend that has them.
CAPABLE = ("-b", "capable")


def last_settings(desk):
    return [entry for entry in desk.json("log") if "settings" in entry][-1]["settings"]


def test_a_round_as_json_then_a_pick(desk):
    round_ = desk.json("generate", *desk.scripted, "--act")
    assert (round_["prompt"], round_["prompt_tokens"]) == ("Mara opened the", 3)
    assert round_.keys() >= {"cached_tokens", "seconds"}
    assert round_["candidates"][1] == {
        "number": 2,
        "text": " seed 2.",
        "tokens": 2,
        "finish": "eos",
        "seed": 2,
        "backend": "scripted",
        "model": "script",
    }
    assert (desk.folder / "story.txt.act").read_text() == desk.do("show").stdout == round_["prompt"]
    assert "has 1, 2, 3, 4" in desk.refuses("pick", "story.txt", "9")
    desk.do("pick", 3, 1)
    assert desk.text == "Mara opened the seed 3. seed 1.\n"
    assert desk.do("count", *desk.scripted).stdout == "7\n"


def test_generate_applies_a_pending_pick_and_replaces_an_undecided_block(desk):
    desk.generate()
    desk.generate("--seed", 11)
    assert "seed 1." not in desk.text
    desk.text = desk.text.replace("~~~v~~~ 2", "*~~~v~~~ 2")
    starred = desk.text
    assert desk.json("generate", *desk.scripted, "--no-write")["prompt"].endswith("seed 12.")
    assert desk.text == starred
    desk.generate()
    assert desk.text.startswith("Mara opened the seed 12.\n~~~v~~~ 1")


def test_a_pick_made_by_deleting_every_separator(desk):
    desk.generate()
    desk.text = "Mara opened the\n seed 3.\n"
    assert desk.do("show").stdout == "Mara opened the seed 3."


def test_seeds_are_fresh_at_each_launch(desk):
    seeds = [desk.json("generate", *desk.scripted[:4])["candidates"][0]["seed"] for _ in range(2)]
    assert seeds[0] != seeds[1]


def test_identical_candidates_are_tried_again_a_bounded_number_of_times(desk):
    desk.script(texts=[" same"])
    desk.generate()
    assert [len(event["seeds"]) for event in desk.events("stream")] == [4, 3, 3]


def test_every_flag_of_the_original(desk):
    desk.run(
        *("generate", "-p", "story.txt", "--backend", "capable", "--model", desk.model),
        *("--n_gens=2", "--n_tokens", 9, "--max_len", 99, "--g_temperature", 0, "--g_top_p", 0.5),
        *("--g_top_k", 0, "--g_repetition_penalty", 1.2),
    )
    wanted = {"n_gens": 2, "n_tokens": 9, "max_len": 99, "temperature": 0, "top_p": 0.5}
    assert last_settings(desk).items() >= (wanted | {"repetition_penalty": 1.2}).items()


def test_later_places_win(desk):
    desk.config.write_text(
        'top_k = 1\ntop_p = 0.1\nmin_p = 0.1\nn_tokens = 1\nstop = ["a"]\n'
        "[profiles.p]\ntop_p = 0.2\nmin_p = 0.2\nn_tokens = 2\n"
    )
    desk.text = ';;;@set n_tokens=9 stop="\\n\\n"\n;;;@set n_tokens=4 profile=p\nText'
    desk.generate(*CAPABLE, "--min-p", 0.3, "-t3", "--set", "stop=\\tb", "--preset", "steady")
    wanted = {"top_k": 1, "top_p": 0.2, "min_p": 0.3, "n_tokens": 4, "temperature": 0.7}
    assert last_settings(desk).items() >= (wanted | {"stop": ["a", "\tb", "\n\n"]}).items()


def test_final_newline_keep(desk):
    assert desk.do("show", "--set", "final_newline=keep").stdout == "Mara opened the\n"


def test_an_unsupported_setting_is_reported_and_an_essential_one_refused(desk):
    result = desk.generate("--top-k", 5, "--json")
    assert "top_k" in result.stderr
    assert json.loads(result.stdout)["unsupported"] == ["top_k"]
    assert "ban" in desk.refuses("generate", "story.txt", *desk.scripted, "--ban", "x")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-m", "missing.gguf"], "no model at missing.gguf"),
        (["-m", "story.txt"], "not a GGUF"),
        (["-m", "."], "not a model"),
        (["-b", "lama"], "Did you mean"),
        (["-b", "absent"], "pip install absent"),
        (["-b", "openai"], "--url"),
        (["--temperature", "nan"], "temperature must be"),
        (["--set", "tempature=1"], "Did you mean temperature"),
        (["--set", "n_gens"], "KEY=VALUE"),
        (["--profile", "nope"], "no profile nope"),
        (["--python", "/nowhere/python"], "Cannot run the Python"),
        (["--lora", "nope"], "no adapter"),
        (["--nope"], "--nope"),
    ],
)
def test_bad_input(desk, arguments, words):
    assert words in desk.refuses("generate", "story.txt", *arguments)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "The prompt is empty"),
        ("\n;;;- a note\nThe whole story", "The prompt is empty: the marker on line 2"),
        ("a\n;;;@set trim=wrod", "line 2: trim must be none, word or sentence"),
        ("a\n;;;@set n_gens=1000", "line 2: n_gens must be"),
        ("a\n;;;@set n_tokens=1000000", "line 2: n_tokens must be"),
        ("a\n;;;@set beams=1000", "line 2: beams must be"),
        ("a\n;;;@set profile=x", "line 2: There is no profile"),
        ("a\n;;;@set regex=(a", "line 2: bad regex"),
        ("a\n;;;@set json_schema={x", "line 2: bad json_schema"),
        ("a\n;;;@set grammar='start: nope'", "line 2: bad grammar"),
        ("a\n;;;@set regex=a choice=b", "line 2: only one of"),
    ],
)
def test_mistakes_in_the_manuscript(desk, text, words):
    desk.text = text
    assert words in desk.refuses("generate", "story.txt", *desk.scripted)


def test_a_bad_engine_option(desk, small_gguf):
    flags = ("-m", SMALL, "--engine-option", "flash_atn=on")
    assert "Did you mean flash_attn" in desk.refuses("generate", "story.txt", *flags)


def test_a_truncated_model(desk, small_gguf):
    with small_gguf.open("rb") as file:
        (desk.folder / "cut.gguf").write_bytes(file.read(5_000_000))
    assert "truncated" in desk.refuses("generate", "story.txt", "-m", "cut.gguf")


def test_without_a_network_a_downloaded_model_still_works(desk, small_gguf):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{unanswered.getsockname()[1]}"}
        assert desk.do("count", "-m", SMALL, env=env).stdout == "4\n"
        message = desk.refuses("generate", "story.txt", "-m", "no/where", code=1, env=env)
    assert "out of reach" in message


@pytest.mark.parametrize(("words", "code"), [(48, 0), (49, 3), (200, 3)])
def test_room_for_the_answer(desk, words, code):
    desk.script(window=64)
    desk.text = "word " * words
    message = desk.generate("-t", 16, code=code).stderr
    assert f"{words} tokens; the budget is 48" in message if code else "48/48" in message


@pytest.mark.parametrize(
    ("then", "words"),
    [
        ("abort", "engine died"),
        pytest.param("fork and abort", "engine died", marks=pytest.mark.posix("fork")),
        ("fail", "script failed"),
        ("babble", "cannot be read"),
    ],
)
def test_an_engine_that_fails_part_way_loses_nothing(desk, then, words):
    desk.script(then=then)
    assert words in desk.generate(code=1).stderr
    assert "~~~v~~~ 4 [space] [error]\n seed 4." in desk.text


def test_help_and_listing_import_no_engine(desk):
    for arguments in (["--help"], ["backends"], ["show", "story.txt"]):
        result = desk.run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
        imported = {line.split("|")[-1].strip() for line in result.stderr.split("\n")}
        assert "click" in imported
        assert not imported & {"llama_cpp", "torch", "numpy", "huggingface_hub", "httpx2"}
    listed = {row["name"]: row for row in json.loads(desk.run("backends", "--json").stdout)}
    assert listed["llama_cpp"]["installed"]
    assert not listed["absent"]["installed"]


def test_help_gives_the_defaults_that_the_command_has(desk):
    assert "Candidates in a round.  [4]" in desk.run("generate", "--help").stdout
    page = desk.run("eval", "--help").stdout
    assert "Samples for each case.  [1]" in page
    assert "x>=" not in page


def test_a_hint_names_all_that_there_is_if_nothing_is_close(desk):
    desk.config.write_text("[profiles.hot]\n[profiles.base]\n")
    assert "You have: hot, base." in desk.refuses("show", "story.txt", "--profile", "Qwen")
    assert "Did you mean base?" in desk.refuses("show", "story.txt", "--profile", "bass")


def test_a_schema_may_be_given_as_a_mapping():
    assert given("json_schema", {"type": "boolean"})[0].value == '{"type": "boolean"}'


def test_every_setting_is_listed(desk):
    listing = desk.run("settings").stdout
    assert all(f"\n  {name}" in listing for name in SPECS)


@pytest.mark.parametrize(
    ("words", "wanted"),
    [("gen", "generate"), ("st", "story.txt"), ("--n-g", "--n-gens"), ("show -b ll", "llama_cpp"),
     ("story.txt --ahead a", "all"), ("log --gr", "--grep")],
)  # fmt: skip
@pytest.mark.posix("bash")
def test_completion_in_bash(desk, words, wanted):
    script = f"""eval "$({COMMAND} completion bash)"; COMP_WORDS=(reaiterator {words})
        COMP_CWORD={len(words.split())}
        _reaiterator_completion {COMMAND}; echo "${{COMPREPLY[@]}}" """
    result = subprocess.run(["bash", "-c", script], cwd=desk.folder, capture_output=True, text=True)
    assert wanted in result.stdout.split()


def test_compare_keeps_the_others_when_one_fails(desk):
    desk.config.write_text(
        f'[profiles.good]\nbackend = "scripted"\nmodel = "{desk.model.as_posix()}"\n'
    )
    sources = ["--with", "llama_cpp:story.txt", "--with", "good", "-g", 2]
    bad, good = desk.json("compare", *sources, code=2)
    assert "not a GGUF" in bad["error"]
    assert (good["source"], len(good["candidates"]), good["prompt_tokens"]) == ("good", 2, 3)
    assert good["peak_memory_bytes"] > 0 < good["first_token_seconds"]
    assert desk.do("compare", *sources, code=2).stdout.split("\n")[0].split() == [
        sources[1],
        "│",
        "good",
    ]
    assert desk.text == "Mara opened the\n"


def test_a_sweep_loads_once_and_outranks_the_manuscript(desk):
    desk.text = ";;;@set temperature=2\nText"
    found = desk.json("compare", *desk.scripted, "--sweep", "temperature=0.7,1.3")
    assert [each["source"] for each in found] == ["temperature=0.7", "temperature=1.3"]
    assert last_settings(desk)["temperature"] == 1.3
    assert len(desk.events("load")) == 1


def test_a_profile_can_name_another_python(desk, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    python = programs_of(tmp_path / "bare") / "python"
    desk.config.write_text(f'[profiles.bare]\npython = "{python.as_posix()}"\n')
    desk.generate("--profile", "bare")
    assert "seed 4" in desk.text
    message = desk.refuses("generate", "story.txt", "--profile", "bare", "-b", "llama_cpp")
    assert "not installed" in message


def test_defaults_that_a_backend_lacks_are_reported_once_and_not_recorded(desk):
    result = desk.do("compare", *desk.scripted, "--sweep", "temperature=0.7,1.3", "--top-k", 5)
    assert result.stderr.count("not applied: min_p, repetition_penalty") == 1
    recorded = desk.json("log")[-1]
    wanted = {"min_p": 0, "repetition_penalty": 1, "top_k": 0, "temperature": 1.3}
    assert recorded["settings"].items() >= wanted.items()
    assert recorded["unsupported"] == ["top_k"]
    assert "not applied" not in desk.generate(*CAPABLE).stderr


def test_equal_candidates_stand_when_redraw_is_off_as_it_is_in_comparisons(desk):
    desk.script(texts=[" same"])
    desk.generate("--no-redraw")
    desk.do("compare", *desk.scripted, "--sweep", "temperature=0.5", "--repeats", 1)
    assert [len(event["seeds"]) for event in desk.events("stream")] == [4, 4, 4]  # With a warm-up.
    desk.do("compare", *desk.scripted, "--sweep", "temperature=0.5", "--redraw", "--repeats", 1)
    assert len(desk.events("stream")) == 7


def test_a_sweep_of_profiles_applies_each(desk):
    desk.config.write_text("[profiles.a]\nn_gens = 1\n[profiles.b]\nn_gens = 3\n")
    found = desk.json("compare", *desk.scripted, "--sweep", "profile=a,b")
    assert [(e["source"], len(e["candidates"])) for e in found] == [
        ("profile=a", 1),
        ("profile=b", 3),
    ]
    assert "cannot be swept" in desk.refuses("compare", "--sweep", "final_newline=drop,keep")
    assert "one profile" in desk.refuses(
        "compare", "story.txt", "--with", "a", "--sweep", "profile=b"
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["-"], "standard input"), (["watch", "-"], "standard input"), (["-p", "-"], "standard input"),
     (["genrate"], "Did you mean generate"), (["-g", 1, "show"], "Did you mean show"),
     (["Undo", "story.txt"], "Did you mean undo"),
     (["paraphrase", "a.md"], "no command paraphrase. Did you mean"),
     (["compose", "-g", 2, "story.txt"], "no command compose. Did you mean compare?"),
     (["-g", 2, "histories", "story.txt", "--grep", "x"], "no command histories"),
     (["story.txt", "log"], "comes first: reaiterator log"),
     (["-g", 1, "show", "story.txt"], "comes first: reaiterator show"),
     (["story.txt", "other.txt"], "extra argument (other.txt)")],
)  # fmt: skip
def test_a_dash_or_a_mistyped_command_makes_no_file(desk, arguments, words):
    assert words in desk.refuses(*arguments, *desk.scripted, "--editor", "true")
    assert list(desk.folder.iterdir()) == [desk.file]


@pytest.mark.parametrize("name", ["./genrate", "story", "notes", "log.txt"])
def test_other_new_names_are_manuscripts(desk, name):
    desk.run(name, *desk.scripted, "--editor", "false")
    assert "clockmaker" in (desk.folder / name).read_text()


def test_blind_candidates_are_shuffled(desk):
    sweep = ("--sweep", "temperature=0.5,1.5", "-g", 16, "--blind")
    desk.run("story.txt", *desk.scripted, *sweep, "--editor", "true")
    desk.do("pick", 1)
    (cool,) = (entry for entry in desk.json("log") if entry.get("source") == "temperature=0.5")
    assert [each["number"] for each in cool["candidates"]] != list(range(1, 17))


def test_a_candidate_that_would_lengthen_a_whole_word_is_named(desk):
    desk.script(texts=[" door", "atre door", ", or a", "灯台"])
    named = [line for line in desk.generate().stderr.split("\n") if "would turn" in line]
    assert named == ['Candidate 2 would turn your "the" into "theatre".']
    desk.script(texts=["atre", "ory", "me", "sis"])
    assert "would turn" not in desk.generate().stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["generate", "--blind"], "--blind is for the loop, watch and lsp, and not for generate."),
        (["story.txt", "--no-write"], "--no-write is for generate, and not for the loop."),
    ],
)
def test_another_commands_option_names_that_command(desk, arguments, words):
    assert words in desk.refuses(*arguments)
