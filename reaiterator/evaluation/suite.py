"""Prompts with their cases and expectations, read once for a whole run."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from reaiterator.book.cases import keys_of_setting
from reaiterator.book.snapshot import Snapshot
from reaiterator.errors import InputError, ManuscriptError, nearest
from reaiterator.evaluation.choices import describe_hopeless
from reaiterator.evaluation.examples import describe_examples, find_examples
from reaiterator.evaluation.expectations import read_expectations
from reaiterator.evaluation.results import Case, Setup, Trial
from reaiterator.evaluation.scorers import Scorer, with_scores
from reaiterator.evaluation.wording import ALWAYS_TOLD
from reaiterator.manuscript.parts import SECTIONS, Part, PartKind, text_of
from reaiterator.manuscript.tables.table import Row, Table
from reaiterator.manuscript.variables import Values, fill_text, find_misses, used_keys
from reaiterator.models.names import date_files, locate
from reaiterator.rounds.session import Session
from reaiterator.settings.layers import layer_of
from reaiterator.settings.schema import SAMPLING, SPECS, Settings
from reaiterator.settings.sources import Source

DEFAULTS = {"n_gens": 1, "trim": "none", "repetition_penalty": 1}
"""A penalty would count against the very labels that a prompt lists."""
GREEDY = {"temperature": 0}
_FORCED = {"redraw": False}
"""A sample that is drawn again for being equal to another would bias the pass rate."""
_LABEL_CHARACTERS = 200
_MOST_SIDES = 32
_NOT_SENT = (PartKind.EXPECT, PartKind.CASES, PartKind.VAR, PartKind.CHAPTER, PartKind.FAR)
_ONE_CASE = Table({}, [Row({}, {})])


@dataclass(frozen=True)
class Side:
    """One prompt on one source, with one value for each variable."""

    name: str
    """Empty where it is the only one, and is known by its model."""
    snapshot: Snapshot
    source: Source
    parts: Sequence[Part]
    """Not yet filled in."""
    setup: Setup

    @cached_property
    def fills_settings(self) -> bool:
        given = self.snapshot.configuration.values(self.snapshot.layer, self.source)
        return any(map(keys_of_setting, given))

    @cached_property
    def has_choices(self) -> bool:
        given = self.snapshot.configuration.values(self.snapshot.layer, self.source)
        return any(each.name == "choice" and each.value for each in given)

    def settings_for(self, case: Case) -> Settings:
        return self.snapshot.settings_for(self.source, self.setup.values_for(case))

    def find_missing_label(self, case: Case) -> str:
        """The column of a row that is not labelled yet. Without choices, it may want no answer."""
        values = self.setup.values_for(case)
        for check in self.setup.expectations if self.has_choices else ():
            if check.kind == "equals" and not fill_text(check.wanted, values).strip():
                return min(check.keys & case.values.keys(), default="")
        return ""

    def list_labelled(self, cases: Sequence[Case]) -> list[Case]:
        return [case for case in cases if not self.find_missing_label(case)]

    def list_settings(self) -> dict[str, Any]:
        """As a run records them."""
        given = self.snapshot.configuration.as_given(self.snapshot.layer, self.source)
        return {each: getattr(given, each) for each in ALWAYS_TOLD} | given.shareable()


@dataclass(frozen=True)
class Suite:
    sides: Sequence[Side]
    """Those of one source stand together, so that each model loads once."""
    table: Table
    cases: Sequence[Case]
    """Those that are to be run."""
    seeds: Mapping[int, str]
    """By case. Made from what the prompts use of it, so no other column changes its samples."""
    only_failures: bool = False
    scorer: Scorer | None = None
    is_part: bool = False

    @classmethod
    def of(
        cls,
        prompts: Mapping[str, Snapshot],
        sources: Sequence[Source],
        variations: Sequence[Values] = ({},),
    ) -> "Suite":
        """`prompts` are by name. Each variation gives variables other values."""
        if len(prompts) * len(sources) * len(variations) > _MOST_SIDES:
            raise InputError(f"At most {_MOST_SIDES} prompts and sources can be compared at once.")
        sides = []
        for source, (name, snapshot), varied in product(sources, prompts.items(), variations):
            words = [name if len(prompts) > 1 else "", source.label]
            words += (f"{key}={value}" for key, value in varied.items())
            with _naming(name) if len(prompts) > 1 else nullcontext():
                sides.append(_read_side(" ".join(filter(None, words)), snapshot, source, varied))
        table = _shared_table(prompts)
        _refuse_unused(sides, sides[0].snapshot.configuration.variables)
        cases, seeds = zip(*_list_cases(table, [side.setup for side in sides]), strict=True)
        shown = {e.number for side in sides for e in find_examples(side.parts, side.setup, cases)}
        if shown:
            table = replace(table, notices=[*table.notices, describe_examples(shown, len(cases))])
        unseen = [case for case in cases if case.number not in shown]
        hopeless = dict.fromkeys(filter(None, (_name_hopeless(side, unseen) for side in sides)))
        table = replace(table, notices=[*table.notices, *hopeless])
        return cls(sides, table, unseen, dict(enumerate(seeds, 1)))

    def narrowed(self, cases: Sequence[Case]) -> "Suite":
        return replace(self, cases=cases, is_part=self.is_part or len(cases) < len(self.cases))

    @property
    def template(self) -> str:
        return text_of(self.sides[0].parts)

    def judge(self, side: Side, trial: Trial, case: Case) -> Trial:
        trial = trial.taken_up()
        if not trial.is_error and (key := side.find_missing_label(case)):
            return trial.set_aside(
                f"{self.table.columns[key]} is empty, so no choice can be right."
            )
        trial = side.setup.judge(trial, case)
        if self.scorer and not trial.is_error:
            return with_scores(self.scorer, trial, self.table.rows[case.number - 1])
        return trial


def read_suite(
    session: Session,
    snapshot: Snapshot,
    others: Sequence[str] = (),
    variations: Sequence[Values] = ({},),
) -> Suite:
    """`others` name files with other wordings."""
    prompts = {session.workspace.buffer.name: session.workspace.next_round(snapshot).start}
    for name in others:
        if any(each.path == Path(name).resolve() for each in prompts.values()):
            raise InputError(f"{name} is named twice.")
        with _naming(name), closing(session.workspace_for(Path(name))) as workspace:
            prompts[name] = workspace.next_round().start
    return Suite.of(prompts, session.sources.all, variations)


@contextmanager
def _naming(file: str) -> Iterator[None]:
    """Among several prompts, a mistake says which it is in."""
    try:
        yield
    except ManuscriptError as error:
        raise InputError(f"{file}, {error}") from error


def _keys_sent(snapshot: Snapshot, source: Source) -> set[str]:
    """Of every `{{name}}` in a prompt and its settings."""
    sent = [part for part in snapshot.unfilled_parts if part.kind not in _NOT_SENT]
    given = snapshot.configuration.values(snapshot.layer, source)
    return used_keys(sent).union(*map(keys_of_setting, given))


def _read_side(name: str, snapshot: Snapshot, source: Source, varied: Values) -> Side:
    if snapshot.manuscript.spans:
        raise InputError("Cases go on from the end of the prompt. Take out its ;;;{ spans.")
    snapshot.manuscript.check_comments()
    snapshot = _for_cases(snapshot, source, varied)
    parts, variables = snapshot.unfilled_parts, snapshot.variables
    sent = _keys_sent(snapshot, source)
    columns = [key for key in (snapshot.table or _ONE_CASE).columns if key not in variables]
    known = {*columns, *variables}
    expectations = [
        expectation
        for part in parts
        if part.kind is PartKind.EXPECT
        for expectation in read_expectations(part, known, snapshot.read_beside)
    ]
    used = sent.union(*(each.keys for each in expectations))
    _refuse_unfilled(snapshot, source, known, [key for key in columns if key not in used], sent)
    prompt = "".join(_spelled(parts))
    sent_variables = {key: value for key, value in variables.items() if key in sent}
    settings = snapshot.settings_for(source, dict.fromkeys(known, "1"))
    given = snapshot.configuration.as_given(snapshot.layer, source)
    # Weights that were made anew under the same name are another model.
    dates = date_files([settings.model, settings.lora])
    files: dict[str, Any] = {
        key: path for key in ("model", "lora") if (path := locate(getattr(settings, key)))
    }
    located = [replace(each, **files) for each in (settings, given)]
    setup = Setup(
        prompt,
        [key for key in columns if key in sent],
        {key: value for key, value in variables.items() if key in used},
        expectations,
        _digest([prompt, sent_variables, *map(repr, located), dates]).hex(),
        dates,
        files,
    )
    return Side(name, snapshot, source, parts, setup)


def _for_cases(snapshot: Snapshot, source: Source, varied: Values) -> Snapshot:
    """Greedy, unless something asks for sampling."""
    old = snapshot.configuration
    new = replace(old, defaults=layer_of(DEFAULTS), agreed=old.agreed + layer_of(_FORCED))
    new = replace(new, variables={**old.variables, **varied})
    given = {each.name for each in new.values(snapshot.layer, source)} - {"bias"}
    shapes_sampling = any(SPECS[name].group == SAMPLING or name == "jitter" for name in given)
    if not shapes_sampling and new.as_given(snapshot.layer, source).n_gens == 1:
        new = replace(new, defaults=new.defaults + layer_of(GREEDY))
    return snapshot.under(new)


def _refuse_unfilled(
    snapshot: Snapshot,
    source: Source,
    known: Collection[str],
    unused: Sequence[str],
    sent: set[str],
) -> None:
    """A prompt may hold braces of its own. They are a mistake if a column seems to be meant."""
    for each in snapshot.configuration.values(snapshot.layer, source):
        if unknown := sorted(keys_of_setting(each).difference(known)):
            hint = nearest(unknown[0], known)
            raise each.mistake(f"{{{{{unknown[0]}}}}} is no column or variable. {hint}")
    if not snapshot.table:
        return
    is_alike = not any(key in sent for key in snapshot.table.columns)
    for key in sorted(sent.difference(known)):
        meant = get_close_matches(key, unused, n=1, cutoff=0 if is_alike else 0.7)
        if meant:
            raise InputError(
                f"{snapshot.path.name} has {{{{{key}}}}}, which is no column or variable. Did you "
                f"mean {{{{{meant[0]}}}}}? To send it as it is, add ;;;@var {key}={{{{{key}}}}}"
            )
    miss = next(find_misses(snapshot.unfilled_parts, known), None)
    if is_alike and miss:
        raise InputError(f"Every case would get the same prompt: {miss}")


def _name_hopeless(side: Side, cases: Sequence[Case]) -> str:
    if side.fills_settings or not side.setup.expectations:
        return ""
    labelled = side.list_labelled(cases)
    return describe_hopeless(side.setup, labelled, side.settings_for(cases[0]).choice)


def _refuse_unused(sides: Sequence[Side], given: Collection[str]) -> None:
    used = {key for side in sides for key in (*side.setup.variables, *side.setup.inputs)}
    for key in sorted(set(given) - used):
        hint = nearest(key, [*used, *SPECS])
        raise InputError(f"{key} is no setting, and no prompt or check has {{{{{key}}}}}. {hint}")


def _shared_table(prompts: Mapping[str, Snapshot]) -> Table:
    (first, table), *others = ((name, each.table or _ONE_CASE) for name, each in prompts.items())
    for name, other in others:
        if [row.filled for row in other.rows] != [row.filled for row in table.rows]:
            raise InputError(
                f"{first} and {name} have different cases. Name one table for both with --cases."
            )
    return table


def _list_cases(table: Table, setups: Sequence[Setup]) -> Iterator[tuple[Case, str]]:
    sent = {key for setup in setups for key in setup.inputs}
    checked = {key for setup in setups for each in setup.expectations for key in each.keys}
    inputs = [key for key in table.columns if key in sent]
    used = [key for key in table.columns if key in sent or key in checked]
    seen: Counter[bytes | str] = Counter()
    for number, row in enumerate(table.rows, 1):
        whole, own = _digest(row.filled), _digest({key: row[key] for key in inputs}).hex()
        seen.update([whole, own])
        label = " · ".join(row[key] for key in inputs)[:_LABEL_CHARACTERS]
        key = int.from_bytes(whole[:7]) + seen[whole]
        yield Case(number, key, label, {key: row[key] for key in used}), f"{own} {seen[own]}"


def _spelled(parts: Sequence[Part]) -> Iterator[str]:
    """Much as they are typed."""
    is_at_start = True
    for part in parts:
        if part.kind is PartKind.TEXT and part.text:
            is_at_start = part.text.endswith("\n")
            yield part.text
        elif part.kind not in (PartKind.TEXT, *_NOT_SENT):
            line = f";;;@{part.kind} {part.argument}".strip()
            section = f"{part.text.rstrip()}\n;;;@end\n" if part.kind in SECTIONS else ""
            yield f"{line}\n{section}" if is_at_start else f"\n{line}\n{section}"
            is_at_start = True


def _digest(value: object) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()
