"""Undo, redo and restore."""

import re
from collections.abc import Sequence
from dataclasses import replace

from reaiterator.document import Document, shared_ends
from reaiterator.errors import InputError
from reaiterator.history.blindness import Concealment
from reaiterator.history.store import History, State
from reaiterator.manuscript.parse import parse
from reaiterator.system.files import MissingFileError
from reaiterator.writing.offers import Loss
from reaiterator.writing.plans import Plan, Step, plan_block
from reaiterator.writing.workspace import Workspace


def undo(workspace: Workspace) -> State:
    """Takes back our latest change, and returns it. What the writer typed since then stays."""
    seen, history = workspace.read(), workspace.recorder.history
    head = history.head
    change = _latest_change(history, head)
    before = history.state(change.before) if change else None
    if not head or not change or not before:
        raise InputError("There is nothing to undo.")
    target, data = before, history.content(before)
    after = seen if head.id == change.id else workspace.decode(history.content(change))
    if after is not seen and not _only_chose(after.text, seen.text):
        merged = _revert(seen, after.text, workspace.decode(data).text)
        if not merged:
            problem = f"Undoing the last {change.kind} would drop what you have edited since."
            if workspace.recorder.durable:
                command = workspace.advise("restore", before.id)
                problem += f" {command} goes back anyway, with your edit kept in the history."
            raise InputError(problem)
        state = State("undo", f"of {change.id}", before.offers, undoes=change.id)
        with history.transaction():
            target = history.add_state(replace(state, parent=head.id, before=head.id), merged.data)
        data = merged.data
    _move(workspace, seen.data, target, data, [*history.redo, head.id])
    return change


def redo(workspace: Workspace) -> State:
    seen, history = workspace.read(), workspace.recorder.history
    undone = history.redo
    target = history.state(undone.pop()) if undone else None
    if not target:
        problem = "There is nothing to redo. An edit or a round after an undo starts a new branch."
        if workspace.recorder.durable:
            problem += f" {workspace.advise('log')} shows the old one."
        raise InputError(problem)
    _move(workspace, seen.data, target, history.content(target), undone)
    return target


def restore(workspace: Workspace, name: str) -> None:
    """`name` is a state, such as 12, or a round, such as r3."""
    history = workspace.recorder.history
    match = re.fullmatch(r"(r?)([0-9]{1,18})", name)
    if match and match[1] and history.round(int(match[2])):
        restore_rounds(
            workspace, Concealment(history, history.states()).standing_for(int(match[2]))
        )
    elif match and not match[1] and (state := history.state(int(match[2]))):
        restore_state(workspace, state)
    else:
        raise InputError(f"The history has no {name}. {workspace.advise('log')} lists it.")


def restore_state(workspace: Workspace, state: State) -> None:
    """Makes the whole text what it was, even if its file has been deleted."""
    data = workspace.recorder.history.content(state)
    losses: tuple[Loss, ...] = ()
    try:
        seen = workspace.read()
        prefix, suffix = shared_ends(workspace.decode(data).text, seen.text)
        if removed := _whole_lines(seen.text, prefix, len(seen.text) - suffix):
            losses = (Loss("what was written since", removed),)
    except MissingFileError:
        _move(workspace, None, state, data, [])
        return
    except InputError:
        seen = Document(workspace.buffer.read(), "")  # No longer text, but recorded all the same.
    restored = State("restore", f"of {state.id}", state.offers, parent=state.id)
    workspace.commit(seen, Plan((Step(Document(data, ""), restored),), losses), agreed=True)


def restore_rounds(workspace: Workspace, numbers: Sequence[int], *, blind: bool = False) -> None:
    """Offers earlier candidates again, after the text as it is now, or as it was last seen."""
    history = workspace.recorder.history
    rounds = [each for number in numbers if (each := history.round(number))]
    if not any(candidate.text for each in rounds for candidate in each.candidates):
        raise InputError("That round has no text to bring back.")
    if workspace.buffer.version() is None and history.head:
        restore_state(workspace, history.head)
    seen = workspace.snapshot()
    snapshot, head = workspace.interpret(seen), workspace.recorder.history.head
    # A round of one candidate also looks like a pick, but is none until the writer touches it.
    picks = snapshot.choice if head and head.kind == "edit" else ()
    state = State("restore", "of " + " ".join(f"r{number}" for number in numbers), tuple(numbers))
    blind = blind or any(each.blind for each in rounds)
    labelled = len({each.source for each in rounds}) > 1 and not blind
    offers = workspace.offers(snapshot)
    plan = plan_block(snapshot, offers, rounds, state, picks=picks, labelled=labelled)
    workspace.commit(seen.document, plan)


def _move(
    workspace: Workspace, seen: bytes | None, state: State, data: bytes, undone: Sequence[int]
) -> None:
    """Goes to a state that the history has already."""
    history = workspace.recorder.history
    workspace.buffer.write(seen, data)
    with history.transaction():
        history.move_head(state.id, undone)


def _whole_lines(text: str, start: int, end: int) -> str:
    if not text[start:end].strip():
        return ""
    line_end = text.find("\n", end)
    return text[text.rfind("\n", 0, start) + 1 : line_end if line_end >= 0 else len(text)]


def _latest_change(history: History, state: State | None) -> State | None:
    undone: set[int | None] = set()
    while state and (state.kind in ("edit", "undo") or state.id in undone):
        undone.add(state.undoes)
        state = history.state(state.before) if (state.before or 0) < state.id else None
    return state


def _only_chose(ours: str, now: str) -> bool:
    """Whether the writer did no more than star or delete candidates."""
    try:
        offered, current = parse(ours), parse(now)
    except InputError:
        return False
    if not offered.block or offered.base.removesuffix("\n") != current.base.removesuffix("\n"):
        return False
    left = current.block.options if current.block else ()
    bodies = {"", *(option.body for option in offered.block.options)}
    labels = {label for option in offered.block.options for label in option.labels}
    return all(option.body in bodies and labels.issuperset(option.labels) for option in left)


def _revert(seen: Document, after: str, before: str) -> Document | None:
    """`seen` without the change from `before` to `after`, if that can be found in it untouched."""
    prefix, suffix = shared_ends(before, after)
    end = len(after) - suffix
    for left, right in ((40, 40), (40, 0), (0, 40), (0, 0)):
        lead, trail = after[max(0, prefix - left) : prefix], after[end : end + right]
        changed = lead + after[prefix:end] + trail
        if (lead or trail or len(changed) > 20) and seen.text.count(changed) == 1:
            original = lead + before[prefix : len(before) - suffix] + trail
            text = seen.text.replace(changed, original)
            if seen.storable(original) == original and _is_sound(text):
                return seen.with_text(text)
    return None


def _is_sound(text: str) -> bool:
    """Words typed straight after a pick would land on the end line of its block."""
    try:
        parse(text)
    except InputError:
        return False
    return True
