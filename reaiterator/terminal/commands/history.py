"""Commands about the history."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from reaiterator.errors import InputError
from reaiterator.terminal.commands.books import for_each_chapter
from reaiterator.terminal.display import screen
from reaiterator.terminal.options import FileCommand, Invocation, as_json, number_option

if TYPE_CHECKING:
    from reaiterator.editing.workspace import Workspace
    from reaiterator.rounds.session import Session


@contextmanager
def _claimed_with_history(invocation: Invocation) -> Iterator["Session"]:
    with invocation.session() as session:
        session.workspace.claim()
        session.workspace.past.stored()
        yield session


@click.command(cls=FileCommand)
def undo(invocation: Invocation) -> None:
    """Take back our last change to the file."""
    _perform(invocation, "undo")


@click.command(cls=FileCommand)
def redo(invocation: Invocation) -> None:
    """Bring back what undo took."""
    _perform(invocation, "redo")


def _perform(invocation: Invocation, name: str) -> None:
    from reaiterator.rounds.door import ACTIONS, perform

    with _claimed_with_history(invocation) as session:
        screen.say(perform(session, ACTIONS[name]()).message)


@click.command(cls=FileCommand)
@click.argument("file", type=click.Path(readable=False))
@click.argument("name", metavar="ID")
def restore(invocation: Invocation, name: str) -> None:
    """Bring back a state or a round's candidates.

    A state, such as 12, replaces the whole file. A round, such as r3, is offered again at the end
    of the text as it is now.
    """
    from reaiterator.editing.restore import restore

    with _claimed_with_history(invocation) as session:
        workspace = session.workspace
        buffer = workspace.buffer
        before = None if buffer.version() is None else buffer.read_undecoded()
        restore(workspace, name)
        has_changed = buffer.read_undecoded() != before
    what = "the candidates of round" if name.rpartition(":")[2][0] == "r" else "the text of state"
    if not has_changed:
        screen.say(f"{buffer.name} has {what} {name} already.")
        return
    way_back = "" if before is None else f" {workspace.advise('undo')} takes that back."
    screen.say(f"Brought back {what} {name}.{way_back}")


@click.command(cls=FileCommand, shown=("model",))
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "sft", "dpo"]),
    default="text",
    help="Clean text; prompt and completion; or prompt, chosen and rejected.",
)
@click.option("--visible", is_flag=True, help="Leave out text in skips and after a quit.")
@number_option(
    "--max-length",
    type=click.IntRange(2),
    default=1024,
    help="Cut prompts from their start, to fit rows in this many tokens.  [1024]",
)
@number_option(
    "--max-tokens",
    type=click.IntRange(1),
    help="Then cut completions, until a whole row fits in this many.",
)
def export(
    invocation: Invocation, form: str, visible: bool, max_length: int, max_tokens: int | None
) -> None:
    """Print the clean text of a file or a book, or training data.

    With a model, rows of training data also carry their tokens.
    """
    if form != "text":
        _export_rows(invocation, form == "dpo", max_length, max_tokens)
        return
    from reaiterator.book.config import list_joints
    from reaiterator.manuscript.labels import with_own_labels

    chapters = for_each_chapter(invocation, lambda each, sent: _clean_text(each, visible, sent))
    texts = with_own_labels(chapters)
    for joint, text in zip(list_joints(chapters), texts, strict=True):
        if text.strip() or len(texts) == 1:
            screen.emit(joint + text)


def _clean_text(workspace: "Workspace", visible: bool, sent: set[str] | None) -> tuple[str, bool]:
    """And whether it is Markdown. Says what it leaves out."""
    from reaiterator.editing.offers import find_losses
    from reaiterator.kinds import next_round

    snapshot = workspace.interpret(workspace.snapshot())
    start = next_round(snapshot, snapshot.choice).start
    for each in start.manuscript.diagnostics:
        screen.say(f"{workspace.buffer.name}, {each}" if sent else str(each), "yellow")
    if start.manuscript.hidden_lines and not visible:
        screen.say("Text that is hidden from the model is included. --visible omits it.")
    losses = find_losses(snapshot, workspace.offers(snapshot), snapshot.choice)
    for loss in losses:
        screen.say(f"Left out {loss.what}. It reads: {loss.text}", "yellow")
    if losses:
        screen.say("To keep such text, pick it, or put \\ before the separators.", "yellow")
    return start.clean_text(hidden=not visible, sent=sent), start.manuscript.markdown


def _export_rows(
    invocation: Invocation, pairs: bool, max_length: int, max_tokens: int | None
) -> None:
    from reaiterator.engine.engine import Engine
    from reaiterator.training.rows import Rows

    with invocation.session() as session:
        settings = session.settings
        has_model = bool(settings.model or settings.url)
        if max_tokens and not has_model:
            raise InputError("--max-tokens needs a model to count with. Give one with -m.")
        engine = Engine(session.sources.pool, settings, session.ui.waiting) if has_model else None
        rows = Rows(engine, max_length, max_tokens)

        def export(workspace: "Workspace", sent: set[str] | None) -> list[dict[str, Any]]:
            is_new_chapter = sent is not None and not workspace.past.stored_if_any()
            return [] if is_new_chapter else list(rows.of(workspace, pairs=pairs))

        found = [row for chapter in for_each_chapter(invocation, export) for row in chapter]
    for row in found:
        screen.emit_json(row)
    if rows.left_out:
        wanted = len(found) + rows.left_out
        screen.say(f"Left out {rows.left_out} of {wanted} rows, in which no sentence fits.")
    if rows.lacks_ids:
        screen.say(
            "Some texts were only cut off, and TRL would teach that they end there. With -m and "
            "the model to be trained, rows carry tokens that do not.",
            "yellow",
        )


@click.command(cls=FileCommand)
@as_json
def stats(invocation: Invocation, as_json: bool) -> None:
    """Show how often each source was picked."""
    from dataclasses import asdict

    from reaiterator.history.choices import Fate, find_favourite, list_fates, records

    def read(workspace: "Workspace", sent: set[str] | None) -> list[Fate]:
        history = workspace.past.stored() if sent is None else workspace.past.stored_if_any()
        return list_fates(history) if history else []

    found = records([fate for each in for_each_chapter(invocation, read) for fate in each])
    favourite = find_favourite(found)
    if as_json:
        screen.emit_json(
            [
                asdict(each)
                | {"rate": each.rate, "interval": each.interval, "favourite": each is favourite}
                for each in found
            ]
        )
        return
    if not found:
        screen.say("No candidates have been offered here yet.")
    for each in found:
        rate = f"{each.rate:>4.0%} {screen.percent_range(each.interval):<10}"
        screen.emit(f"{each.picked:>4} of {each.offered:<5}{rate} {screen.one_line(each.source)}\n")
    if favourite:
        screen.emit(f"{screen.one_line(favourite.source)} leads by more than chance.\n")
    elif len(found) > 1:
        picks = screen.plural(sum(each.picked for each in found), "pick")
        screen.emit(f"Too few picks to tell which is better ({picks}).\n")
