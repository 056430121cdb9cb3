"""What is on offer at a place. Code actions carry every feature, since every editor shows them."""

from collections.abc import Iterator

from lsprotocol import types

from reaiterator.lsp.client import as_text
from reaiterator.lsp.documents import OpenDocument
from reaiterator.manuscript.marking import Mark, word_at


def list_actions(document: OpenDocument, where: types.Range) -> list[types.CodeAction]:
    actions = list(_fixes(document, where))
    for title, name in _offers(document, where):
        actions.append(types.CodeAction(title, command=_command(title, name, document, where)))
    return actions


def list_lenses(document: OpenDocument) -> Iterator[types.CodeLens]:
    state = document.state
    if not any(mark in state.raw.text for mark in ("v~~", "v===")):
        return  # Editors ask at every change, and this is far quicker than a parse.
    for place, placed in enumerate(state.placed):
        where = state.lines.range(placed.start, placed.start)
        offers = [("Keep", "keep"), ("Keep and continue", "keepAndContinue"), ("Longer", "longer")]
        if placed.option.span_label:
            offers = offers[:1]
        if not place:
            offers += [("Again", "again"), ("More", "more"), ("Drop all", "drop")]
        for title, name in offers:
            yield types.CodeLens(where, _command(title, name, document, where))


def _offers(document: OpenDocument, where: types.Range) -> Iterator[tuple[str, str]]:
    state = document.state
    if document.is_busy:
        yield "Cancel the round", "cancel"
        return
    if not state.sound:
        return
    start, end = map(state.lines.offset, (where.start, where.end))
    if placed := state.candidate_at(start):
        number = placed.option.number
        yield f"Keep candidate {number}", "keep"
        if not placed.option.span_label:
            yield f"Keep candidate {number} and continue", "keepAndContinue"
        if placed.body <= start < placed.end:
            yield "Keep it up to the cursor", "keepToCursor"
        yield f"Lengthen candidate {number}", "longer"
    elif not state.sound.undecided:
        yield "Continue here", "continue"
        if state.lines.text[end : state.sound.manuscript.end].strip():
            yield "Continue at the end", "continueAtEnd"
    if state.sound.manuscript.block:
        yield "Again: other candidates", "again"
        yield "More candidates", "more"
        yield "Drop the candidates", "drop"
    elif start < end:
        yield "Revise the selection", "revise"
    elif word_at(state.lines.text, start)[1] > start:
        yield "Other words for this one", "revise"
    yield "Show the prompt", "showPrompt"


def _command(title: str, name: str, document: OpenDocument, where: types.Range) -> types.Command:
    return types.Command(
        title,
        command=f"reaiterator.{name}",
        arguments=[{"uri": document.buffer.uri, "range": where}],
    )


def _fixes(document: OpenDocument, where: types.Range) -> Iterator[types.CodeAction]:
    state, buffer = document.state, document.buffer
    for problem in document.problems:
        fix = problem.fix
        if not fix or not where.start.line <= problem.line - 1 <= where.end.line:
            continue
        if state.lines.line(fix.line - 1) != fix.was:  # It has been edited since the check.
            continue
        start = state.lines.offset(types.Position(fix.line - 1, 0))
        mark = state.for_editor(Mark(start, start + len(fix.was), fix.text))
        change = types.TextEdit(state.raw.range(mark.start, mark.end), mark.text)
        version = types.OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.revision)
        edit = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(version, [change])])
        yield types.CodeAction(as_text(fix.title), types.CodeActionKind.QuickFix, edit=edit)
