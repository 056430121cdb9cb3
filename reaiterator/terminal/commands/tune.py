"""`reaiterator tune`."""

from typing import TYPE_CHECKING

import click

from reaiterator.terminal.display import screen
from reaiterator.terminal.options import (
    CASE_FLAGS,
    MODEL_FLAGS,
    FileCommand,
    Invocation,
    as_json,
    number_option,
)

if TYPE_CHECKING:
    from reaiterator.document import Document
    from reaiterator.editing.workspace import Workspace
    from reaiterator.tuning.results import Tuning


@click.command(cls=FileCommand, shown=(*MODEL_FLAGS, "max_len", "seed", *CASE_FLAGS))
@number_option(
    "--examples",
    type=click.IntRange(0, 200),
    default=32,
    help="The most examples to show. 0 tries only biases.  [32]",
)
@number_option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    default=6,
    help="Start no new try after this long.  [6]",
)
@as_json
def tune(invocation: Invocation, examples: int, minutes: float, as_json: bool) -> None:
    """Improve a prompt with examples from its own table.

    It tries examples, their order and a bias for each choice. FILE is changed only if the winner
    does better, by more than chance, on cases that were held out.
    """
    from reaiterator.tuning.tuner import tune_prompt
    from reaiterator.tuning.wording import describe_gain, describe_winner

    with invocation.session() as session:
        workspace = session.workspace
        workspace.claim()
        seen = workspace.snapshot()
        tuning = tune_prompt(seen, session.sources, session.ui, examples, 60 * minutes)
        if not as_json:
            screen.emit(f"{describe_gain(tuning)}\n")
        if tuning.is_gain:
            _commit(workspace, seen.document, tuning)
            winner = describe_winner(tuning.examples, tuning.biases)
            undo = f" {workspace.advise('undo')} takes that back." * workspace.past.durable
            screen.say(f"Wrote {winner} into {workspace.buffer.name}.{undo}")
        else:
            hint = " More cases may show one." * (tuning.gain.mean > 0)
            screen.say(f"No gain is proven, so {workspace.buffer.name} is left as it is.{hint}")
        if as_json:
            screen.emit_json(tuning.as_json())


def _commit(workspace: "Workspace", seen: "Document", tuning: "Tuning") -> None:
    """Minutes of work are not lost to a save that came meanwhile."""
    from reaiterator.buffers.base import ChangedError
    from reaiterator.errors import Error, StorageError

    try:
        workspace.commit(seen, tuning.plan)
    except Error as error:
        screen.say(f"This is what tune would have added:\n{tuning.added}")
        if isinstance(error, ChangedError):
            raise StorageError(
                f"{workspace.buffer.name} was saved meanwhile, so it is left as it is. "
                "You can paste those lines in, above the case."
            ) from error
        raise
