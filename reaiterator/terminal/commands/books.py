"""Commands that take a whole book as well as one file, and that start one or bring notes in."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from reaiterator.errors import Error, InputError, ManuscriptError, StorageError
from reaiterator.system import commands
from reaiterator.terminal.display import screen
from reaiterator.terminal.display.ui import TerminalUi
from reaiterator.terminal.options import FileCommand, Invocation, as_json

if TYPE_CHECKING:
    from reaiterator.book.config import Book
    from reaiterator.book.snapshot import Snapshot
    from reaiterator.editing.workspace import Workspace
    from reaiterator.history.authorship import Stretch
    from reaiterator.history.shelf import Shelf

T = TypeVar("T")
_SHADES = ("yellow", "green", "cyan", "magenta")
_MOST_FAILURES = 10
_NO_HISTORY = "Some text has no history, so its author is unknown."
_BEFORE_THE_HISTORY = "Text that was there when the history began counts as the writer's."


def for_each_chapter(
    invocation: Invocation, action: Callable[["Workspace", set[str] | None], T]
) -> list[T]:
    """`action` also gets the files that a chapter is not to include, since the book has them.

    A chapter that fails does not keep it from the others. The failures are raised at the end.
    """
    book = invocation.book()
    sent = book.names() if book else None
    for notice in book.describe_copies() if book else ():
        screen.say(notice, "yellow")
    shelf = shelf_of(book) if book else None
    results = []
    failures: list[Error] = []
    for chapter in invocation.chapters():
        with chapter.session(book=book) as session:
            session.workspace.past.known_shelf = shelf
            try:
                results.append(action(session.workspace, sent))
            except (InputError, StorageError) as error:
                if not book:
                    raise
                failures.append(_naming(chapter.file, error))
    if failures:
        lines = list(dict.fromkeys(map(str, failures)))
        more = [f"And {len(lines) - _MOST_FAILURES:,} more."] if lines[_MOST_FAILURES:] else []
        kind = InputError if isinstance(failures[0], InputError) else StorageError
        raise kind("\n".join([*lines[:_MOST_FAILURES], *more])) from failures[0]
    return results


def shelf_of(book: "Book") -> "Shelf":
    from reaiterator.history.shelf import Shelf

    return Shelf(book.folders_with_histories)


def _naming(chapter: str, error: Error) -> Error:
    from reaiterator.history.database import HistoryError

    if isinstance(error, ManuscriptError):
        return InputError(f"{chapter}, {error}")
    return StorageError(f"{chapter}: {error}") if isinstance(error, HistoryError) else error


@click.command(cls=FileCommand)
def clean(invocation: Invocation) -> None:
    """Take undecided candidates out of the file.

    They stay in the history. A pick that is marked is kept.
    """
    for_each_chapter(invocation, lambda workspace, _: _clean(workspace))


def _clean(workspace: "Workspace") -> None:
    from reaiterator.rounds.actions import clean

    seen = workspace.snapshot()
    if seen.manuscript.block or seen.triggered or seen.stop:
        workspace.claim()
        clean(workspace, workspace.snapshot())
        screen.say(f"{workspace.buffer.name} is clean.")


@click.command(cls=FileCommand)
@as_json
def blame(invocation: Invocation, as_json: bool) -> None:
    """Show which words a model wrote, and their share."""
    from reaiterator.book.config import list_joints
    from reaiterator.editing.blame import blame
    from reaiterator.history.authorship import UNKNOWN, WRITER, Stretch

    spans: list[Stretch] = []
    words: Counter[str] = Counter()
    chapters = for_each_chapter(
        invocation, lambda each, sent: (blame(each, sent), each.snapshot().manuscript.markdown)
    )
    texts = [("".join(span.text for span in own), markdown) for own, markdown in chapters]
    for joint, (own, markdown) in zip(list_joints(texts), chapters, strict=True):
        words += _count_words(own, markdown)
        if any(span.text.strip() for span in own) or len(chapters) == 1:
            spans += [Stretch(joint, WRITER)] if joint else []
            spans += own
    shares = {author: count / words.total() for author, count in words.most_common()}
    models = [author for author in shares if author not in (WRITER, UNKNOWN)]
    model_share = None if list(shares) == [UNKNOWN] else sum(shares[each] for each in models)
    notes = {WRITER: _BEFORE_THE_HISTORY, UNKNOWN: _NO_HISTORY}
    note = " ".join(notes[each] for each in notes if each in shares)
    if as_json:
        facts = {"model_share": model_share, "shares": shares, "words": words.total()}
        screen.emit_json({"spans": [asdict(span) for span in spans], **facts, "note": note})
        return
    shades = {model: _SHADES[place % len(_SHADES)] for place, model in enumerate(models)}
    for span in spans:
        is_models = span.author in shades and span.text.strip()
        screen.emit_shaded(span.text, shades[span.author] if is_models else "")
    screen.emit("\n")
    for author, share in shares.items():
        screen.emit(f"{share:>4.0%} {screen.plural(words[author], 'word'):>14}  ")
        screen.emit_shaded(screen.one_line(author), shades.get(author, ""))
        screen.emit("\n")
    screen.emit(f"{note}\n" if note else "")


def _count_words(spans: list["Stretch"], markdown: bool) -> Counter[str]:
    """A word that one began and another finished is the beginner's."""
    from reaiterator.manuscript.counting import find_word_starts

    words: Counter[str] = Counter()
    remaining, end, author = iter(spans), 0, ""
    for start in find_word_starts("".join(span.text for span in spans), markdown):
        while end <= start:
            span = next(remaining)
            end, author = end + len(span.text), span.author
        words[author] += 1
    return words


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--from",
    "file",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Split this manuscript at its chapter headings. It is left as it is.",
)
@click.option("--encoding", metavar="NAME", help="That of FILE, if it is not UTF-8.")
def new(folder: Path, file: Path | None, encoding: str | None) -> None:
    """Start a book in a folder."""
    from reaiterator.book import creating

    original = _read_original(file, encoding) if file else None
    texts = creating.plan_split(original) if original else creating.plan_empty_book()
    creating.write_book(folder, texts, original)
    if original and original.path.parent != folder.resolve():
        _copy_past(original, folder)
    chapters = {name: text for name, text in texts.items() if creating.is_chapter(name)}
    for name, text in chapters.items():
        opening = screen.clipped(" ".join(text[:400].split()), 50)
        screen.emit(screen.one_line(f"{folder / name}  {opening}") + "\n")
    if file and len(chapters) == 1:
        screen.say(
            f"{file} is one chapter, since it has no two headings such as `Chapter 2`, `II` or "
            "`# The ferry`, each on a line of its own.",
            "yellow",
        )
    typed = str(folder) if folder.is_absolute() else f"./{folder}".removesuffix("/.")
    screen.say(f"To write: reaiterator {commands.join([typed])}")


def _read_original(file: Path, encoding: str | None) -> "Snapshot":
    from reaiterator.book.snapshot import Snapshot
    from reaiterator.settings.config_file import load_config
    from reaiterator.settings.layers import given
    from reaiterator.settings.resolve import Configuration

    flags = given("encoding", encoding) if encoding else ()
    return Snapshot.read(file, Configuration(load_config(), flags))


def _copy_past(original: "Snapshot", folder: Path) -> None:
    """So that `blame` knows the chapters' words."""
    from reaiterator.buffers.file import FileBuffer
    from reaiterator.editing.workspace import Workspace

    ui = TerminalUi()
    buffer = FileBuffer(original.path, ui.warn)
    with closing(Workspace(buffer, original.configuration, ui)) as workspace:
        workspace.past.copy_to(folder / original.path.name)


@click.command("import")
@click.argument("file", type=click.Path(readable=False, path_type=Path))
def import_(file: Path) -> None:
    """Print another program's notes as lore.

    FILE is world info or a character card from SillyTavern or TavernAI, or a NovelAI lorebook,
    scenario or story.
    """
    from reaiterator.book.lorebooks import read_notes

    notes = read_notes(file)
    # After `>>`, the file's last line may lack its newline, and a directive must start a line.
    screen.emit(("\n" if screen.is_adding_to_a_file() else "") + notes.render())
    counts = f"{len(notes.lore)} as lore, {len(notes.pinned)} pinned"
    screen.say(f"Entries: {counts}, {notes.disabled} disabled and left out.")
    if notes.lacking:
        screen.say(f"These have no equivalent here: {'; '.join(notes.lacking)}.", "yellow")
