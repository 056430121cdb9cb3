"""A whole sitting, as a seeded state machine. A new action or kind of round adds its rule here."""

import re
import tempfile
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from reaiterator.buffers.file import FileBuffer
from reaiterator.engine.pool import Pool
from reaiterator.errors import RefusalError
from reaiterator.history.descent import find_tree
from reaiterator.rounds.actions import Go
from reaiterator.rounds.cursor import Cursor
from reaiterator.rounds.door import ACTIONS, perform
from reaiterator.rounds.session import Session
from support import shuffling
from support.blocks import configured
from support.effort import examples
from support.ui import Listener

SCRIPTS = {
    "Latin": ("word{}x", " ", ". "),
    "Cyrillic": ("слово{}я", " ", ". "),
    "Chinese": ("字{}门", "", "。"),
    "Arabic": ("كلمة{}ب", " ", "؟ "),
}
TYPED = re.compile("|".join(form.format(r"\d+") for form, _, _ in SCRIPTS.values()))
HIDING = ["\n;;;# secret\n", "\n;;;-\nsecret one\n\nsecret two\n;;;\n", " ;;;-secret;;; "]
DIRECTING = ["\n;;;@direct rain\n;;;@direct dawn\n", "\n;;;@direct snow\n", "\n;;;@direct fog\n\n"]
BLOCK = re.compile(r"(?s)[~=]{3}v[~=]{3} .*[~=]{3}\^[~=]{3}[^\n]*")
SEPARATOR = re.compile(r"[~=]{3}v[~=]{3} \d")
PLACES = st.integers(0, 999)


def prose(text):
    """Without the block, a span's braces, a beat's marker, or white space."""
    return re.sub(r";;;(?:[{}]|@direct|#(?: done:)?)|\s", "", BLOCK.sub("", text))


def without_own_direction(before, after):
    """`before`, less the one that is gone from `after`, if a span follows it soon."""
    for run in re.finditer(r";;;@direct .*\n", before):
        less = before[: run.start()] + before[run.end() :]
        paragraph = (
            re.sub(r"(?s);;;-\n.*?\n;;;\n", "", before[run.end() :]).lstrip().split("\n\n")[0]
        )
        if ";;;{" in paragraph and prose(less) == prose(after):
            return less
    return before


class Sitting(RuleBasedStateMachine):
    def __init__(self, desk, pool):
        super().__init__()
        self.desk, self.pool = desk, pool
        self.folder = Path(tempfile.mkdtemp(dir=desk.folder))
        self.numbers, self.session = count(), None
        self.typed_spans = {}
        self.before_round = {}
        """Each chapter's bytes before its block came, until something else changes them."""
        self.branches = shuffling.Branches(self.folder, "[0-9].*")
        self.recorded = {}
        """The bytes of each state, by its chapter and its number."""
        self.pasts = {}
        """For bytes that an action left, the marks of the states that may have led to them."""

    @initialize(
        script=st.sampled_from(list(SCRIPTS)),
        is_book=st.booleans(),
        markdown=st.booleans(),
        wraps=st.booleans(),
        newline=st.sampled_from(["\n", "\r\n"]),
    )
    def sit_down(self, script, is_book, markdown, wraps, newline):
        self.script, self.newline, self.markdown = SCRIPTS[script], newline, markdown
        self.chapters = [self.folder / f"{n}.{'md' if markdown else 'txt'}" for n in (1, 2, 3)]
        for chapter in self.chapters:
            paragraphs = (self.sentence() + self.sentence().strip() for _ in range(3))
            chapter.write_text("\n\n".join(paragraphs) + "\n", newline=newline)
        if is_book:
            names = [chapter.name for chapter in self.chapters]
            (self.folder / "reaiterator.toml").write_text(f"chapters = {names}\n")
        flags = {"backend": "scripted", "model": str(self.desk.model), "n_gens": 2}
        flags = configured(**flags, markdown=markdown, wrap=30 if wraps else "off")
        self.session = Session.open(FileBuffer(self.chapters[0], print), flags, Listener())
        self.session.sources.pool = self.pool
        self.session.workspace.claim()

    def teardown(self):
        for workspace in self.session.visited if self.session else ():
            workspace.close()

    @property
    def file(self):
        return self.session.workspace.buffer.path

    @property
    def text(self):
        return self.file.read_text()

    def has_block(self):
        return BLOCK.search(self.text)

    def word(self):
        return self.script[0].format(next(self.numbers))

    def sentence(self):
        return self.script[1].join(self.word() for _ in range(3)) + self.script[2]

    def words_outside_the_block(self):
        block = self.has_block()
        words = re.finditer(rf"{TYPED.pattern}|secret", self.text)
        return [word for word in words if not block or not block.start() < word.end() < block.end()]

    def choose_word(self, place):
        words = self.words_outside_the_block()
        return words[place % len(words)].span() if words else (0, 0)

    def choose_candidate(self, place):
        separators = list(SEPARATOR.finditer(self.text))
        return (separators[place % len(separators)].start(),) * 2

    def save(self, text):
        self.file.write_text(text, newline=self.newline)
        self.before_round.pop(self.file, None)

    def is_open_prose(self, at):
        """Not in a span, nor in what is hidden."""
        head = self.text[:at]
        return head.count(";;;{") == head.count(";;;}") and not head.endswith("secret")

    def ask(self, name, where=None, direction=""):
        """Checks that undo gives back the text before, and redo the text after."""
        before = self.file.read_bytes()
        cursor = where and Cursor(self.text, *where)
        action = ACTIONS.get(name, Go)(cursor, direction=direction)
        with suppress(RefusalError):
            while action:
                outcome = perform(self.session, action)
                outcome.check()
                action = outcome.next
        after = self.file.read_bytes()
        if after != before:
            for way, expected in (("undo", before), ("redo", after)):
                perform(self.session, ACTIONS[way]())
                assert self.file.read_bytes() == expected, way
        for workspace in self.session.visited:
            history = workspace.past.history
            if (head := history.head) and head.kind != "edit":
                data = self.recorded[workspace.buffer.path, head.id] = history.content(head)
                self.pasts.setdefault(data, set()).add(history.marks().states[head.id])

    def ask_without_a_pick(self, name, where=None, direction=""):
        before, data = self.text, self.file.read_bytes()
        self.ask(name, where, direction)
        if name == "keepMine":  # A span uses up a direction in its paragraph, or right above.
            before = without_own_direction(before, self.text)
        assert prose(self.text) == prose(before), "no word changes without a pick"
        if not BLOCK.search(before):
            self.before_round[self.file] = data

    def pick(self, name, place):
        before = self.text
        self.ask(name, self.choose_candidate(place))
        spans = "".join(re.findall(r"(?s);;;\{(.*?);;;\}", before))
        kept = iter(TYPED.findall(prose(self.text)))
        for word in TYPED.findall(prose(before)):
            assert word in spans or word in kept, f"{word} is lost:\n{before}\n{self.text}"
        self.before_round.pop(self.file, None)

    @rule(place=PLACES, what=st.sampled_from(["word", "paragraph", "hidden"]))
    def type(self, place, what):
        at = self.choose_word(place)[1]
        hiding = [*HIDING, " <!-- secret --> "] if self.markdown else HIDING
        typed = {
            "word": self.script[1] + self.word(),
            "paragraph": f"{self.script[2].strip()}\n\n{self.word()}",
            "hidden": hiding[place % len(hiding)] + self.word(),
        }
        if self.is_open_prose(at):
            self.save(self.text[:at] + typed[what] + self.text[at:])

    @rule(place=PLACES)
    def mark_a_span(self, place):
        (start, end), text = self.choose_word(place), self.text
        if self.is_open_prose(end):
            self.save(f"{text[:start]};;;{{{text[start:end]};;;}}{text[end:]}")
            self.typed_spans[self.file] = self.typed_spans.get(self.file, 0) + 1

    @precondition(lambda self: ";;;---" not in self.text)
    @rule()
    def keep_notes_at_the_end(self):
        self.save(f"{self.text};;;---\nsecret plans\n")

    @rule(place=PLACES, lines=st.sampled_from(DIRECTING))
    def plan_beats(self, place, lines):
        at = self.choose_word(place)[1]
        if self.is_open_prose(at):
            self.save(self.text[:at] + lines + self.word() + self.text[at:])

    @precondition(lambda self: ";;;@direct" in self.text)
    @rule(place=st.none() | PLACES)
    def next_beat(self, place):
        lines = list(re.finditer(";;;@direct", self.text))
        where = None if place is None else (lines[place % len(lines)].end(),) * 2
        self.ask_without_a_pick("nextBeat", where)
        self.before_round.pop(self.file, None)

    @rule(place=PLACES)
    def continue_(self, place):
        self.ask_without_a_pick("continue", (max(0, self.choose_word(place)[1] - 1),) * 2)

    @precondition(lambda self: ";;;@direct" in self.text)
    @rule(place=PLACES)
    def continue_on_a_direction(self, place):
        lines = list(re.finditer(";;;@direct", self.text))
        self.ask_without_a_pick("continue", (lines[place % len(lines)].end(),) * 2)

    @rule(place=PLACES, words=st.integers(0, 4), direction=st.sampled_from(["", "darker"]))
    def revise(self, place, words, direction):
        first, last = sorted([self.choose_word(place), self.choose_word(place + words)])
        self.ask_without_a_pick("revise", (first[0], last[1]), direction)

    @rule(name=st.sampled_from(["again", "more", "continueAtEnd", "go", "summarize"]))
    def sample(self, name):
        self.ask_without_a_pick(name)

    @precondition(lambda self: self.script[1])
    @rule(place=PLACES, name=st.sampled_from(["fix", "dismiss", "check"]))
    def proofread(self, place, name):
        at = self.choose_word(place)[1]
        if at and self.is_open_prose(at):
            mended = f"{self.text[:at]} {self.word()} oak {self.word()}{self.text[at:]}"
            start = mended.index(" oak ", at) + 1
            self.save(doubled := f"{mended[:start]}the the {mended[start:]}")
            self.ask(name, (start, start))
            assert self.text == (
                f"{mended[:start]}the {mended[start:]}" if name == "fix" else doubled
            )

    @precondition(has_block)
    @rule(place=PLACES)
    def lengthen(self, place):
        self.ask_without_a_pick("longer", self.choose_candidate(place))

    @precondition(has_block)
    @rule(name=st.sampled_from(["keep", "keepAndContinue"]), place=PLACES)
    def keep(self, name, place):
        self.pick(name, place)

    @precondition(has_block)
    @rule()
    def keep_mine(self):
        self.ask_without_a_pick("keepMine")
        self.before_round.pop(self.file, None)

    @precondition(has_block)
    @rule()
    def drop(self):
        self.ask_without_a_pick("drop")
        assert not self.has_block()
        assert self.before_round.get(self.file) in (None, self.file.read_bytes())

    @rule(place=PLACES)
    def stop(self, place):
        if self.has_block() and place % 2:
            self.pick("stop", place)
        else:
            self.ask_without_a_pick("stop")
        for chapter in (workspace.buffer.path for workspace in self.session.visited):
            text = chapter.read_text()
            assert not re.search(
                r"[~=]{3}|;;;@(?!direct|summary|end)|;;;!|darker|;;;---(?!\^?\nsecret plans)", text
            )
            assert text.count(";;;{") <= self.typed_spans.get(chapter, 0)

    @rule(place=PLACES)
    def change_chapter(self, place):
        self.session.turn_to(self.chapters[place % len(self.chapters)])

    @rule(place=PLACES, how=st.sampled_from(["rename", "copy", "swap", "main", "draft"]))
    def shuffle_files(self, place, how):
        source, target = (self.chapters[(place + step) % 3] for step in (0, 1 + place % 2))
        if how in ("main", "draft"):
            self.branches.switch(how)
        else:
            getattr(shuffling, how)(source, target)
        if not source.exists():
            source.write_text(f"{self.sentence().strip()}\n", newline=self.newline)
        self.before_round.clear()
        self.typed_spans = dict.fromkeys(self.chapters, max(self.typed_spans.values(), default=0))
        for chapter in self.chapters:
            self.check_past(chapter)

    def check_past(self, chapter):
        """It has every state that it ever had, and the past of the text that it holds now."""
        workspace = self.session.workspace_for(chapter)
        data, history = workspace.read().data, workspace.past.stored_if_any()
        for (path, number), recorded in self.recorded.items():
            assert path != chapter or history.content(history.state(number)) == recorded
        if data in self.pasts:
            marks = history.marks().states
            tree = {marks[state.id] for state in find_tree(history.states(), history.head)}
            assert tree & self.pasts[data]
        if workspace not in self.session.visited:
            workspace.close()

    @invariant()
    def nothing_hidden_was_sent(self):
        log = self.desk.model.with_suffix(".log")
        if log.exists():
            sent = log.read_text()
            log.write_text("")
            assert not re.search(r"secret|;;;|[~=]{3}", sent)

    @invariant()
    def line_ends_stay(self):
        assert set(re.findall(b"\r?\n", self.file.read_bytes())) == {self.newline.encode()}


@pytest.mark.parametrize(
    "sittings", [pytest.param(examples(60), id="quick"), pytest.param(600, marks=pytest.mark.heavy)]
)
def test_a_whole_sitting(desk, sittings):
    desk.script(
        texts=[" Rain fell on the roofs all that night.", " Day came.\n\nIt was cold."],
        replies={"Summarise": "It rained."},
    )
    with closing(Pool()) as pool:
        # Shrinking would take minutes, and a sitting is short enough to read.
        how = settings(max_examples=sittings, stateful_step_count=20, phases=[Phase.generate])
        run_state_machine_as_test(lambda: Sitting(desk, pool), settings=how)
