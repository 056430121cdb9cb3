"""Commands that look at the prompt."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import click

from reaiterator.terminal.display import screen
from reaiterator.terminal.options import (
    MODEL_FLAGS,
    FileCommand,
    Invocation,
    as_json,
    case,
    number_option,
)

if TYPE_CHECKING:
    from reaiterator.book.snapshot import Snapshot
    from reaiterator.editing.workspace import Workspace
    from reaiterator.prompting.tasks import Task

_MOST_NAMES = 12


@contextmanager
def _next_round(invocation: Invocation, case: int) -> Iterator[tuple["Task", "Snapshot"]]:
    with invocation.session() as session:
        kind = session.workspace.next_round()
        kind = replace(kind, start=replace(kind.start, case=case))
        yield session.task(kind), kind.start


@click.command(cls=FileCommand, shown=MODEL_FLAGS, pipes=True)
@click.option("--explain", is_flag=True, help="List its parts instead, and what was left out.")
@case
@as_json
def show(invocation: Invocation, explain: bool, case: int, as_json: bool) -> None:
    """Print the prompt, exactly as the model gets it."""
    from reaiterator.prompting.budget import build_prompt

    if explain or as_json:
        _explain(invocation, case, as_json)
        return
    with _next_round(invocation, case) as (task, _):
        text = build_prompt(task).text
    screen.emit(text)


def _explain(invocation: Invocation, case: int, as_json: bool) -> None:
    from reaiterator.prompting.explain import explain

    with _next_round(invocation, case) as (task, start):
        found = explain(task, start)
    if as_json:
        screen.emit_json(asdict(found))
        return
    for sent, title in (
        (True, f"Sent, {found.tokens:,} of {found.budget:,} tokens"),
        (False, "Left out"),
    ):
        sections = [section for section in found.parts if section.sent == sent]
        screen.emit(f"{title}:\n" if sections else "")
        for each in sections:
            tokens = "" if each.tokens is None else f"{each.tokens:,}"
            place = f"{each.file}:{each.lines[0]}-{each.lines[1]}" if each.lines else each.file
            reason = f", for {each.keyword}" if each.keyword else ""
            screen.emit(f"{tokens:>7}  {each.kind:8} {screen.one_line(place + reason)}\n")


def _count_book(invocation: Invocation) -> None:
    from reaiterator.book.names import list_names_without_lore
    from reaiterator.book.summaries import describe_need
    from reaiterator.contract.backend import Prompt
    from reaiterator.manuscript.counting import count_words
    from reaiterator.manuscript.parts import PartKind
    from reaiterator.terminal.commands.books import for_each_chapter

    texts: list[str] = []
    needs: dict[str, list[str]] = {"missing": [], "stale": [], "": []}
    with invocation.chapters()[-1].session() as session:
        last = session.workspace.snapshot()
        engine = session.sources.engine(last, session.ui)

        def measure(workspace: "Workspace", sent: set[str] | None) -> tuple[int, int, str]:
            start = workspace.next_round().start
            text = start.clean_text(hidden=True, sent=sent)
            texts.append(text)
            needs[describe_need(start)].append(start.path.name)
            tokens = engine.count(Prompt(text, add_bos=False))
            return count_words(text, start.manuscript.markdown), tokens, workspace.buffer.name

        rows = for_each_chapter(invocation, measure)
    rows.append((sum(row[0] for row in rows), sum(row[1] for row in rows), "in all"))
    screen.emit(f"{'words':>9} {'tokens':>9}\n")
    for words, tokens, name in rows:
        screen.emit(f"{words:>9,} {tokens:>9,}  {screen.one_line(name)}\n")
    for need in ("missing", "stale"):
        if needs[need]:
            screen.say(f"Summary {need}: {', '.join(needs[need])}")
    lore = [part for part in last.unfilled_parts if part.kind is PartKind.LORE]
    if names := list_names_without_lore("\n\n".join(texts), lore)[:_MOST_NAMES]:
        screen.say(f"No lore: {', '.join(f'{name} ({count})' for name, count in names)}")


@click.command(cls=FileCommand, shown=MODEL_FLAGS, pipes=True)
@case
def count(invocation: Invocation, case: int) -> None:
    """Print the prompt's tokens, or a book's by chapter."""
    from reaiterator.prompting.budget import build_prompt

    if invocation.book():
        _count_book(invocation)
        return
    with _next_round(invocation, case) as (task, _):
        tokens = task.engine.count(build_prompt(task))
        exact = task.engine.loaded.model.exact_counts
    if not exact:
        screen.say("This is an estimate: the server has no tokenizer.")
    screen.emit(f"{tokens}\n")


@click.command(cls=FileCommand, shown=MODEL_FLAGS)
@click.argument("file", required=False, type=click.Path(readable=False))
@click.argument("number", required=False, type=int, metavar="[N]")
@number_option(
    "--last", type=click.IntRange(1), default=400, help="Characters of the prompt to show.  [400]"
)
@as_json
def inspect(invocation: Invocation, number: int | None, last: int, as_json: bool) -> None:
    """Show how likely the model finds each token.

    It shows the end of the prompt, or else candidate N.
    """
    from reaiterator.rounds.inspection import inspect_candidate, inspect_prompt
    from reaiterator.terminal.display.shading import LEGEND, odds, shaded

    with invocation.session() as session:
        if number is None:
            found = inspect_prompt(session, last)
        else:
            found = inspect_candidate(session, number)
    if as_json:
        screen.emit_json(found.as_json())
        return
    columns = screen.size()[0]
    lines = [
        *shaded(found.tokens, None, sys.stdout, found.opening)[0],
        "",
        *screen.packed([f"perplexity {found.perplexity:.1f}", *LEGEND], columns),
        *screen.packed(["next:", *odds(found.following)] if found.following else [], columns),
    ]
    print("\n".join(lines))
