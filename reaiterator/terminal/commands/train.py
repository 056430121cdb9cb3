"""`reaiterator train`."""

import math
import os
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reaiterator.errors import InputError
from reaiterator.system import commands
from reaiterator.terminal.commands.books import for_each_chapter
from reaiterator.terminal.display import screen
from reaiterator.terminal.options import FileCommand, Invocation, as_json, number_option
from reaiterator.training.recipe import Recipe, Trained
from reaiterator.ui import Ui

if TYPE_CHECKING:
    from reaiterator.editing.workspace import Workspace
    from reaiterator.history.authorship import Stretch

_POSITIVE = click.FloatRange(0, 1000, min_open=True)


@click.command(cls=FileCommand, shown=("model", "device", "seed"), takes_file=False)
@click.argument("names", nargs=-1, required=True, type=click.Path(), metavar="FILE...")
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="A folder for the adapter."
)
@click.option(
    "--model-text", is_flag=True, help="Also learn from picks that you left as they were."
)
@number_option("--passes", type=_POSITIVE, default=Recipe.passes, help="Over the text.  [1]")
@number_option("--steps", type=click.IntRange(1), help="In place of --passes.")
@number_option(
    "--rank", type=click.IntRange(1, 256), default=Recipe.rank, help="The adapter's size.  [8]"
)
@number_option(
    "--learning-rate",
    type=_POSITIVE,
    default=Recipe.learning_rate,
    metavar="X",
    help="At the first step.  [0.001]",
)
@as_json
def train(
    invocation: Invocation,
    names: tuple[str, ...],
    out: Path,
    model_text: bool,
    as_json: bool,
    **how: Any,
) -> None:
    """Teach a model your voice, as a LoRA adapter.

    FILE is a manuscript, a book's folder or plain text. The same command goes on after a stop.
    """
    from reaiterator.contract.backend import Host
    from reaiterator.contract.messages import Progress
    from reaiterator.models.files import ModelFiles
    from reaiterator.settings.config_file import cache_folder
    from reaiterator.training.folder import Folder
    from reaiterator.training.passages import Corpus

    if not all(map(find_spec, ("torch", "transformers", "peft", "accelerate"))):
        raise InputError("train needs torch and peft. Run: pip install 'reaiterator[train]'")
    settings = invocation.configuration().as_given()
    folder = Folder(out)
    ui = invocation.ui if os.environ.get("RANK", "0") == "0" else Ui()
    folder.check()
    texts = [
        text for name in names for text in for_each_chapter(replace(invocation, file=name), _read)
    ]
    corpus = Corpus(texts, model_text)
    corpus.check_size()
    words, others = corpus.count_words()
    rest = f", and {others:,} of a model's only as context" if others else ""
    ui.tell(f"Learning from {words:,} words{rest}.")

    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from reaiterator.training.voice import train_voice

    host = Host(cache_folder(), lambda *progress: ui.waiting(Progress(*progress)))
    files, recipe = ModelFiles(settings.model, host), Recipe(**how, seed=settings.seed or 0)
    umask = os.umask(0o077)  # An adapter can recite what it was trained on.
    try:
        trained = train_voice(corpus, files, settings, recipe, folder, ui)
    except KeyboardInterrupt:
        ui.tell("Stopped. The same command goes on from the last checkpoint.")
        raise
    finally:
        os.umask(umask)
        ui.clear()
    if trained and as_json:
        screen.emit_json({"words": words, **asdict(trained)})
    elif trained:
        _report(trained, files.name, out)


def _read(workspace: "Workspace", sent: set[str] | None) -> list["Stretch"]:
    from reaiterator.editing.blame import blame

    if hidden := workspace.snapshot().manuscript.hidden_lines:
        lines = screen.plural(hidden, "line")
        screen.say(f"{workspace.buffer.name}: left out {lines} hidden from the model.", "yellow")
    return blame(workspace, sent, hidden=False)


def _report(trained: Trained, model: str, out: Path) -> None:
    before, after = math.exp(trained.base_loss), math.exp(trained.loss)
    copied = screen.plural(len(trained.longest_copy.split()), "word")
    use = [
        "reaiterator",
        "FILE",
        "-m",
        model,
        *([] if trained.has_gguf else ["-b", "transformers"]),
    ]
    lines = [
        f"Held-out perplexity fell from {before:.1f} to {after:.1f}, at step {trained.step}.",
        f"\nPrompt:  {screen.one_line(trained.prompt)}",
        f"\nWithout: {screen.one_line(trained.without)}",
        f"\nWith:    {screen.one_line(trained.with_adapter)}",
        f"\nThe longest run copied from your text is {copied}: {trained.longest_copy}",
        f"Write with it:  {commands.join([*use, '--lora', str(out)])}",
        f"Try it blind:   {commands.join([*use, '--blind', '--sweep', f'lora=,{out}'])}",
    ]
    screen.emit("\n".join(lines) + "\n")
