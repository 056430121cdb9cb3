"""Which model a round goes to. The first goes on with the story, and a second follows orders."""

from reaiterator.engine.engine import Engine
from reaiterator.errors import Error
from reaiterator.kinds.base import Need, RoundKind
from reaiterator.prompting.sources import NO_MODEL, Sources
from reaiterator.prompting.tasks import asks_in_chat
from reaiterator.settings.config_file import config_path, set_instruct_model
from reaiterator.settings.schema import STARTER_INSTRUCT
from reaiterator.settings.sources import Source
from reaiterator.ui import Ui


def engine_for(sources: Sources, kind: RoundKind, ui: Ui, source: Source | None = None) -> Engine:
    second = None if kind.need is Need.BASE else sources.instruct_engine(kind.start, ui)
    return second or sources.engine(kind.start, ui, source)


def offer_instruct_model(sources: Sources, kind: RoundKind, ui: Ui) -> None:
    """Once in a sitting, before a round that a base model cannot do. A yes is remembered."""
    is_settled = sources.instruct_model or kind.start.settings.instruct_model
    if kind.need is not Need.INSTRUCT or is_settled or sources.all[0].label:
        return
    first = sources.engine(kind.start, ui)
    if asks_in_chat(first):
        return
    model = _describe_starter()
    # Someone whose first model is on a server may have no engine here to run a second.
    answer = ui.offer(f"This takes an instruct model. Use {model}?") if first.loaded.ranks else None
    sources.instruct_model = STARTER_INSTRUCT if answer else NO_MODEL
    if answer is None:
        ui.tell(
            "A base model can only guess at a rewrite or a summary. For better ones, set "
            f"instruct_model, as to {model}."
        )
    elif answer:
        try:
            set_instruct_model(STARTER_INSTRUCT)
            ui.tell(f"It is now the instruct_model in {config_path()}.")
        except Error as error:
            ui.warn(f"It is used for this sitting only: {error}")


def _describe_starter() -> str:
    from reaiterator.models.catalogue import list_models

    repo = STARTER_INSTRUCT.partition(":")[0]
    listed = {each.name: each for each in list_models()}
    model, memory = listed[STARTER_INSTRUCT], listed[STARTER_INSTRUCT].memory_bytes / 1e9
    download = f"{model.download_bytes / 1e9:.1f} GB to download"
    where = "already here" if model.where or repo in listed else download
    return f"{STARTER_INSTRUCT} ({where}; once quantised, it takes {memory:.1f} GB of memory)"
