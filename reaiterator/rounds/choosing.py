"""Picks, and what the history knows about the candidates in the file."""

from collections.abc import Sequence

from reaiterator.errors import InputError
from reaiterator.generation.candidates import Candidate
from reaiterator.manuscript import edits
from reaiterator.manuscript.block import Option
from reaiterator.rounds.notebook import Notebook, Step, first_words
from reaiterator.rounds.page import Page
from reaiterator.store.history import History, Pick, State


def offers(notebook: Notebook) -> tuple[int, ...]:
    head = notebook.recall(lambda history: history.head)
    return head.offers if head else ()


def offered(history: History, rounds: Sequence[int]) -> dict[int, tuple[int, Candidate]]:
    """The candidates of those rounds by their numbers, each with its round."""
    found = ((number, history.round(number)) for number in rounds)
    return {c.number: (number, c) for number, round_ in found if round_ for c in round_.candidates}


def on_offer(notebook: Notebook) -> dict[int, tuple[int, Candidate]]:
    rounds = offers(notebook)
    return notebook.recall(lambda history: offered(history, rounds))


def with_bare_candidate_restored(notebook: Notebook, page: Page) -> Page:
    """A writer may pick by deleting everything but one candidate, separators included."""

    def as_offered(history: History) -> bytes | None:
        ours = next((state for state in history.lineage() if state.kind != "edit"), None)
        return history.content(ours) if ours and ours.offers else None

    if page.options or not offers(notebook) or not (data := notebook.recall(as_offered)):
        return page
    try:
        before = page.manuscript.rewritten(notebook.decoded(data).text)
    except InputError:
        return page
    return page.with_text(
        edits.with_separators_restored(page.manuscript, before) or page.document.text
    )


def picked(page: Page, picks: Sequence[Option]) -> Page:
    return page.with_text(edits.with_picks(page.manuscript, picks))


def pending(page: Page) -> tuple[Option, ...]:
    """What the writer has chosen in the file, if anything."""
    return (page.manuscript.block and page.manuscript.block.choice) or ()


def settled(page: Page) -> Page:
    """The page that the next round starts from."""
    return picked(page, picks) if (picks := pending(page)) else page


def pick_step(notebook: Notebook, result: Page, picks: Sequence[Option]) -> Step:
    known = on_offer(notebook)
    records = []
    for option in picks:
        round_, candidate = known.get(option.number, (None, None))
        text = edits.as_picked(option.body)
        if candidate and candidate.text[:1] == " " and text[:1].strip() and option.join:
            text = f" {text}"
        records.append(
            Pick(round_, option.number, None if candidate and candidate.text == text else text)
        )
    summary = first_words("".join(option.body for option in picks))
    return Step(result.document, State("pick", summary, picks=tuple(records)))


def edited_but_dropped(notebook: Notebook, page: Page, kept: Sequence[Option]) -> list[Option]:
    """Candidates about to go that hold words of the writer's. Whitespace does not count."""
    dropped = [option for option in page.options if option not in kept and option.body.strip()]
    known = on_offer(notebook) if dropped else {}
    originals = {
        "".join(Option.offering(0, page.document.storable(candidate.text), "").body.split())
        for _, candidate in known.values()
    }
    return [option for option in dropped if known and "".join(option.body.split()) not in originals]


def report_dropped(notebook: Notebook, dropped: Sequence[Option]) -> None:
    for option in dropped:
        where = (
            "`reaiterator undo` brings it back." if notebook.durable else f"It read: {option.body}"
        )
        notebook.notify(f"Dropped candidate {option.number}, which you had edited. {where}")


def commit_pick(
    notebook: Notebook, page: Page, picks: Sequence[Option], asked: bool = True
) -> None:
    """`asked` says that the writer has had the chance to keep the candidates they edited."""
    dropped = [] if asked else edited_but_dropped(notebook, page, picks)
    notebook.commit(page.document, [pick_step(notebook, picked(page, picks), picks)])
    report_dropped(notebook, dropped)
