"""The command that searches a story."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reaiterator.errors import InputError, ManuscriptError
from reaiterator.system import files
from reaiterator.terminal.display import screen
from reaiterator.terminal.options import FileCommand, Invocation, as_json, number_option

if TYPE_CHECKING:
    from reaiterator.book.passages import Passage


@click.command(cls=FileCommand)
@click.argument("file", type=click.Path(readable=False))
@click.argument("words", nargs=-1)
@number_option("-n", "--limit", type=click.IntRange(1), default=10, help="At most.  [10]")
@click.option("--visible", is_flag=True, help="Leave out text that is hidden from the model.")
@as_json
def find(
    invocation: Invocation, words: tuple[str, ...], limit: int, visible: bool, as_json: bool
) -> None:
    """Print the passages that best match some words.

    FILE is a book's folder, or one file.
    """
    from reaiterator.book.search import index_for, list_terms

    query = " ".join(words)
    if not list_terms(query):
        raise InputError("Give a book or a file, then some words: reaiterator find . silver clock")
    folder, passages = _read(invocation, hidden=not visible)
    hits = index_for(query, passages).search(query, limit, prefixes=True)
    hits = [hit for hit in hits if hit.score >= hits[0].score / 2]
    rows = [hit.passage._replace(file=str(folder / hit.passage.file)) for hit in hits]
    if as_json:
        screen.emit_json(
            [row._asdict() | {"score": hit.score} for row, hit in zip(rows, hits, strict=True)]
        )
        return
    for row, hit in zip(rows, hits, strict=True):
        place, text = f"{screen.one_line(row.file)}:{row.line}:", row.unwrapped
        if screen.has_colour(sys.stdout):
            place = screen.styled(place, "cyan", sys.stdout)
            print(place, _with_bold(screen.harmless(text), hit.words))
        else:
            screen.emit(f"{place} {text}\n")
    if not hits:
        screen.say(f"No passage has {query}.")


def _read(invocation: Invocation, *, hidden: bool) -> tuple[Path, list["Passage"]]:
    """With the folder that their names are in. A chapter that is named is searched alone."""
    from reaiterator.book.config import find_book
    from reaiterator.book.passages import read_own_passages, read_passages
    from reaiterator.book.snapshot import Snapshot

    book, configuration = invocation.book(), invocation.configuration()
    typed = Path(invocation.file)
    file = typed / book.name_of(book.last_changed()) if book else typed
    try:
        snapshot = Snapshot.read(file, configuration, book or find_book(file.resolve(), screen.say))
        if book:
            return typed, read_passages(snapshot, later=True, hidden=hidden)
        folder = snapshot.root if typed.is_absolute() else files.relative(snapshot.root)
        return folder, list(read_own_passages(snapshot, hidden=hidden))
    except ManuscriptError as error:
        raise InputError(f"{file}, {error}") from error


def _with_bold(text: str, words: Sequence[str]) -> str:
    """By their starts, since the text may have them with other endings."""
    starts = (
        rf"\b{re.escape(word[: max(4, len(word) - 3)])}\w*" if word.isascii() else re.escape(word)
        for word in words
    )
    pattern = re.compile("|".join(starts), re.IGNORECASE)
    return pattern.sub(lambda word: screen.styled(word[0], "bold", sys.stdout), text)
