"""Turns a task into a prompt that fits the budget."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from reaiterator.contract.backend import Prompt, Request, join_prompts
from reaiterator.engine.sampling import Prepared
from reaiterator.errors import InputError, OverBudgetError
from reaiterator.manuscript.layout import Layout
from reaiterator.manuscript.lore import list_keywords
from reaiterator.manuscript.parts import Part, PartKind
from reaiterator.prompting.recall import count_room, with_recalled
from reaiterator.prompting.spending import describe_excess, spend
from reaiterator.prompting.tasks import Task, without_first_heading, without_own_notes
from reaiterator.settings.schema import DEFAULT_BUDGET, STARTER_WINDOW

_ENOUGH_ABOVE = 1000
"""Characters before a span."""


@dataclass(frozen=True)
class Fitted:
    prepared: Prepared
    left_out: str
    """What trimming took away, in words."""
    from_other_files: bool
    notices: Sequence[str]
    task: Task
    cut: int
    asked: Task
    """Before anything was left out."""

    @property
    def lore(self) -> list[str]:
        """The keywords that brought any."""
        pieces = self.task.layout.choose(self.cut)
        return [piece.keyword for piece in pieces if piece.part.kind is PartKind.LORE]


def build_prompt(task: Task) -> Prompt:
    """What would be sent. Where nothing is trimmed, that is everything, fitting or not."""
    task, cut = plan_prompt(task)
    return join_prompts(task.engine.render(task.frame(task.layout.select(cut))), task.gap)


def plan_prompt(task: Task) -> tuple[Task, int]:
    """The task with only the lore and summaries that fit, and the cut for its layout."""
    if not (_may_trim(task) or task.layout.is_book) or _surely_fits(task):
        return task, 0
    return _fit(task)


def fit_request(task: Task, seeds: Sequence[int]) -> Fitted:
    """Raises unless the round can run."""
    _refuse_empty(task)
    whole, (task, cut) = task, _fit(task)
    engine, layout = task.engine, task.layout
    unsent = list_unsent_lore(layout, cut)
    is_trimmed = cut > layout.own_start or (unsent and not layout.is_book)
    if is_trimmed and not _may_trim(task):
        way = f"from {layout.place(cut)} on" if cut else "with less lore"
        error = OverBudgetError(
            f"{describe_excess(whole)} It would fit {way}. "
            "Hide text with ;;;- and ;;;, raise max_len, or set overflow=trim."
        )
        error.can_trim = True
        raise error
    turns = task.frame(layout.select(cut))
    prepared = without_own_notes(without_first_heading(task), layout.choose(cut)).prepare(
        turns,
        seeds,
        names=layout.keywords,
        gap=task.gap,
        ends_at_heading=task.ends_at_heading,
        undirected=task.undirected(layout.select(cut)) if task.undirected else (),
    )

    left_out = _describe_left_out(layout, cut, len(unsent))
    from_other_files = layout.has_other_files or bool(engine.settings.chat_template)
    notices = [task.notice]
    if unsent:
        names = ", ".join(sorted({list_keywords(each)[0] for each in unsent}))
        notices.append(f"No room for the lore of {names}. Shorten some lore, or raise max_len.")
    would_rank = task.gap and not (task.gap.asked_in_chat or task.gap.is_summary)
    if would_rank and not engine.loaded.ranks:
        name = "A server" if engine.settings.url else engine.loaded.backend
        notices.append(
            f"{name} cannot score text, so candidates are not ranked by how well "
            "they lead into what follows."
        )
    return Fitted(prepared, left_out, from_other_files, notices, task, cut, whole)


def foresee_trim(fitted: Fitted) -> Request | None:
    """The prompt as it will start after the next trim, if that is two picks away or less."""
    engine = fitted.task.engine

    def render(task: Task, cut: int) -> Prompt:
        return engine.render(task.frame(task.layout.with_recalled(()).select(cut)))

    if fitted.task.gap:
        return None
    now, kept = render(fitted.task, fitted.cut), count_room(fitted.task) if fitted.cut else 0
    room = engine.budget - engine.count(now)
    room -= kept if kept <= room else 0
    if room >= 2 * engine.settings.n_tokens:
        return None
    task, cut = spend(fitted.asked, room + 1)
    if render(task, cut) == now or (cut > task.layout.own_start and not _may_trim(task)):
        return None
    return replace(fitted.prepared.request, prompt=render(task, cut))


def list_unsent_lore(layout: Layout, cut: int) -> dict[Part, str]:
    """The entries that are mentioned and found no room, each with its keyword."""
    mentioned = layout.find_mentioned(cut)
    return {part: keyword for part, keyword in mentioned.items() if part not in layout.lore}


def _describe_left_out(layout: Layout, cut: int, entries: int) -> str:
    facts = []
    if cut and layout.is_book:
        file, line = layout.locate(cut - 1)
        facts.append(f"up to {Path(file).name}:{line}" if file else f"up to line {line}")
    elif cut:
        facts.append(f"{layout.place(layout.pin)} to {layout.place(cut - 1)}")
    summaries = len(layout.parts_of_kind(PartKind.SUMMARY)) - len(layout.summaries)
    if cut and summaries:
        facts.append("1 summary" if summaries == 1 else f"{summaries} summaries")
    if entries:
        facts.append(f"{entries} lore")
    return f"left out {', '.join(facts)}" if facts else ""


def _may_trim(task: Task) -> bool:
    """Nobody need be asked before distant text is left out of a revision."""
    return bool(task.gap) or task.engine.settings.overflow == "trim"


def _surely_fits(task: Task) -> bool:
    """Spares `show` the loading of the starter model, whose window is known, for a short text."""
    settings = task.engine.settings
    if settings.model or settings.url or settings.backend or task.frame is not tuple:
        return False
    window = settings.window or STARTER_WINDOW
    budget = min(settings.max_len or DEFAULT_BUDGET, window - settings.new_tokens)
    return not task.layout.is_chat and len(task.layout.select()[0].text.encode()) < budget


def _fit(task: Task) -> tuple[Task, int]:
    task, cut = (_fit_as_the_whole(task, task.whole) if task.whole else None) or spend(task)
    return with_recalled(task, cut), cut


def _fit_as_the_whole(task: Task, whole: Layout) -> tuple[Task, int] | None:
    """A revision near the end starts where an ordinary round does, and so finds its text cached."""
    engine = task.engine
    with suppress(OverBudgetError):
        ordinary, cut = spend(Task(engine, whole))
        dropped = len(whole.summaries) - len(ordinary.layout.summaries)
        layout = task.layout.with_newest_summaries(len(task.layout.summaries) - dropped)
        if cut and len(layout.flow) - cut >= _ENOUGH_ABOVE:
            prompt = engine.render(task.frame(layout.select(cut)))
            if engine.count(prompt) <= engine.budget:
                return replace(task, layout=layout), cut
    return None


def _refuse_empty(task: Task) -> None:
    flow = task.layout.flow
    if (flow and not flow.isspace()) or task.frame is not tuple:
        return
    if not task.hiding_line:
        raise InputError("The prompt is empty. Write something.")
    raise InputError(
        f"The prompt is empty: the marker on line {task.hiding_line} hides "
        "the text after it. End a skip with ;;;"
    )
