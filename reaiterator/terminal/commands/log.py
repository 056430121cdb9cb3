"""The `log` command, which lists, searches and shows what the histories hold."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reaiterator.errors import Error, InputError
from reaiterator.system import commands, files
from reaiterator.terminal.display import screen
from reaiterator.terminal.options import FileCommand, Invocation, as_json, number_option

if TYPE_CHECKING:
    from reaiterator.editing.workspace import Workspace
    from reaiterator.history.log import Entry

_Listing = tuple[str, list["Entry"]]
"""A file's name, and what its history holds."""


@click.command(cls=FileCommand)
@click.option("--grep", metavar="TEXT", help="Only what contains this, in any letter case.")
@number_option("-n", "last", type=click.IntRange(1), help="Only the last N rounds.")
@click.option("--all", "unfolded", is_flag=True, help="Also other texts that had this name.")
@click.option("--show", metavar="ID", help="Print a state's text, or a round's candidates.")
@click.option("--diff", metavar="ID", help="Print what has changed since a state.")
@as_json
def log(
    invocation: Invocation,
    grep: str | None,
    last: int | None,
    unfolded: bool,
    show: str | None,
    diff: str | None,
    as_json: bool,
) -> None:
    """List what happened, search it, or read an old version."""
    if show is None and diff is None:
        _list(invocation, grep, last, unfolded, as_json)
    elif grep or last or unfolded or as_json or None not in (show, diff):
        raise InputError("--show and --diff each stand alone. Leave out the other options.")
    elif show is not None:
        _show(invocation, show)
    elif diff is not None:
        _show_changes(invocation, diff)


def _show(invocation: Invocation, name: str) -> None:
    from reaiterator.editing.recall import find_recorded, read_recorded

    with invocation.session() as session:
        session.workspace.past.stored()
        screen.emit(read_recorded(session.workspace, find_recorded(session.workspace, name)))


def _show_changes(invocation: Invocation, name: str) -> None:
    from reaiterator.editing.recall import find_recorded, read_recorded
    from reaiterator.terminal.display.changes import changed_passages

    with invocation.session() as session:
        workspace = session.workspace
        workspace.past.stored()
        found = find_recorded(workspace, name)
        if not found.state:
            raise InputError(f"{name} is a round. --diff takes a state, and --show prints a round.")
        old = read_recorded(workspace, found)
        new = "" if workspace.buffer.version() is None else workspace.read().text
    if old == new:
        screen.say(f"The text is as it was in state {name}.")
    for piece, style in changed_passages(old, new):
        if style and screen.has_colour(sys.stdout):
            screen.emit_shaded(piece, style)
        else:
            screen.emit(piece)


def _list(
    invocation: Invocation, grep: str | None, last: int | None, unfolded: bool, as_json: bool
) -> None:
    from reaiterator.history.log import keep_last_rounds
    from reaiterator.terminal.display.log import fold_other_texts, tree

    is_whole_folder = Path(invocation.file).is_dir() and bool(
        grep or unfolded or not invocation.book()
    )
    read = _read_folder if is_whole_folder else _read_file
    everything = []
    for name, found in read(invocation, grep, as_json):
        shown = found if is_whole_folder or grep or unfolded or as_json else fold_other_texts(found)
        entries = keep_last_rounds(shown, last) if last else shown
        everything += [entry | {"file": name} for entry in entries]
        if entries and not as_json:
            heading = [screen.one_line(f"{name}:")] if is_whole_folder else []
            screen.emit("".join(f"{line}\n" for line in (*heading, *tree(entries, grep))))
    if as_json:
        screen.emit_json(everything)


def _read_file(invocation: Invocation, grep: str | None, whole: bool) -> Iterator[_Listing]:
    with invocation.session() as session:
        workspace = session.workspace
        shelf = workspace.past.known_shelf = workspace.past.shelf()
        if invocation.book():
            screen.say(f"{workspace.buffer.name} was changed last. --all lists the whole book.")
        try:
            yield workspace.buffer.name, _list_entries(workspace, grep, whole)
            if workspace.past.has_stranger():
                screen.say(f"{workspace.buffer.name} now holds another text, with no history yet.")
        finally:
            lost = [path for path in shelf.list_lost_names() if path != workspace.buffer.path]
            if lost:
                names = commands.join(str(files.relative(path)) for path in lost)
                screen.say(f"log and restore also take these, which have no file now: {names}")


def _read_folder(invocation: Invocation, grep: str | None, whole: bool) -> Iterator[_Listing]:
    """Every history in a book or a folder. One that cannot be read is named, and passed over."""
    from reaiterator.history.log import without_repeats
    from reaiterator.history.shelf import Shelf

    book, root = invocation.book(), Path(invocation.file).resolve()
    shelf = Shelf(book.folders_with_histories if book else lambda: [root])
    if not shelf.paths:
        raise InputError(f"{invocation.file} has no history yet.")
    chapters = book.chapters if book else ()
    found = {}
    for path in dict.fromkeys([*chapters, *shelf.list_names(), *shelf.list_lost_names()]):
        name = str(Path(invocation.file, path.relative_to(root)))
        with replace(invocation, file=name).session(book=book) as session:
            workspace = session.workspace
            workspace.past.known_shelf = shelf
            try:
                if workspace.past.stored_if_any():
                    found[name] = _list_entries(workspace, grep, whole)
            except Error as error:
                screen.say(f"{name}: {error}", "yellow")
    return zip(found, without_repeats(list(found.values())), strict=True)


def _list_entries(workspace: "Workspace", grep: str | None, whole: bool) -> list["Entry"]:
    from reaiterator.history.log import list_entries

    return list_entries(workspace.past.stored(), workspace.past.decode, grep, whole=whole)
