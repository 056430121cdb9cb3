"""The `reaiterator` command. Anything that does not start with a subcommand is the loop."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import click
from click.shell_completion import CompletionItem

from reaiterator.errors import Error, nearest, without_secrets
from reaiterator.system.processes import distrust_this_folder
from reaiterator.system.signals import raise_on_termination
from reaiterator.system.tty import prepare_output
from reaiterator.terminal.commands import (
    books,
    checking,
    comparing,
    doctor,
    evaluating,
    finding,
    history,
    log,
    looking,
    lsp,
    models,
    setup,
    summarize,
    train,
    tune,
    writing,
)
from reaiterator.terminal.display import screen
from reaiterator.terminal.interactive.misspelling import is_bare_word

INTERRUPTED = 130

_COMPARING = "Comparing models and backends"
_SECTIONS = {
    "Beside the loop": (looking.show, history.undo, history.redo, log.log, models.models),
    "Writing": (
        books.new,
        writing.watch,
        checking.check,
        finding.find,
        summarize.summarize,
        looking.count,
        history.export,
        history.restore,
        books.clean,
        books.blame,
        books.import_,
        train.train,
    ),
    "Testing prompts": (
        evaluating.eval_,
        tune.tune,
        writing.generate,
        writing.pick,
        looking.inspect,
    ),
    _COMPARING: (comparing.compare, comparing.score, history.stats, setup.backends),
    "Set-up": (
        doctor.doctor,
        setup.settings,
        setup.cache,
        lsp.lsp,
        setup.vim_runtime,
        setup.completion,
    ),
}
_FOR_COMPARING = ("--backend", "--with", "--sweep", "--keep-loaded", "--blind")
"""Options of the loop that are listed under that job."""
_HELP = ("-h", "--help")


class _Root(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        if args and args[0] in self.commands:
            return super().parse_args(ctx, args)
        if {*args} & {*_HELP, "--version"} and "--" not in args:
            return super().parse_args(ctx, ["--version" if "--version" in args else "--help"])
        if len(args) > 1 and not ctx.resilient_parsing:
            self._refuse_second_word(args)
        return super().parse_args(ctx, ["", *args])

    def _refuse_second_word(self, args: list[str]) -> None:
        """The loop takes one file, so of two words, one was meant for a command."""
        parsed = writing.loop.make_context("", list(args), resilient_parsing=True)
        words = [word for word in (parsed.params.get("file"), *parsed.args) if word]
        if len(words) < 2:
            return
        if command := next((word for word in words if word in self.commands), None):
            raise click.UsageError(f"A command comes first: reaiterator {command} FILE [OPTIONS].")
        if is_bare_word(words[0]):
            hint = nearest(words[0].lower(), self.commands)
            raise click.UsageError(f"There is no command {words[0]}. {hint}")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name) if cmd_name else writing.loop

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        if incomplete.startswith("-"):
            return writing.loop.shell_complete(ctx, incomplete)
        commands = super().shell_complete(ctx, incomplete)
        # Shells cannot be handed words and files at once, and a file is the likelier wish.
        names = os.listdir() if "/" not in incomplete else []  # noqa: PTH208
        files = [
            CompletionItem(name) for name in names if name.startswith(incomplete) and name[0] != "."
        ]
        return commands + files if commands else [CompletionItem(incomplete, type="file")]

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage("reaiterator", "[FILE] [OPTIONS]")
        formatter.write_usage("reaiterator", "COMMAND [FILE] [OPTIONS]", prefix="   or: ")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[str, list[tuple[str, str]]] = {"Options": []}
        for title, commands in _SECTIONS.items():
            rows[title] = [(each.name or "", each.get_short_help_str(60)) for each in commands]
        for option in writing.loop.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                is_for_comparing = any(flag in _FOR_COMPARING for flag in option.opts)
                rows[_COMPARING if is_for_comparing else "Options"].append(record)
        for title, own in rows.items():
            with formatter.section(title):
                formatter.write_dl(own)


@click.group(
    cls=_Root,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": list(_HELP)},
)
@click.version_option(package_name="reaiterator")
def root() -> None:
    """Write with a local language model from your own editor.

    FILE opens in your editor. Save and quit, and continuations are added to
    it. That loop needs none of the commands below.
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    arguments = sys.argv[1:] if arguments is None else arguments
    prepare_output()
    distrust_this_folder()
    raise_on_termination()
    debug = "--debug" in arguments
    if debug:
        import logging

        logging.getLogger("reaiterator").setLevel(logging.DEBUG)
        logging.basicConfig(format="%(relativeCreated)6d ms %(name)s: %(message)s")
    code = _exit_code(lambda: root.main(arguments, "reaiterator", standalone_mode=False), debug)
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        os._exit(code or 1)  # Or the interpreter would try again, and complain.
    sys.exit(code)


def _exit_code(command: Callable[[], Any], debug: bool) -> int:
    try:
        command()
    except click.ClickException as error:
        screen.say(f"reaiterator: {without_secrets(_describe_misuse(error))} See --help.", "red")
        return 2
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except Exception as error:
        if debug:
            import traceback

            traceback.print_exc()
        if isinstance(error, Error | OSError):
            screen.say(f"reaiterator: {error}", "red")
        else:
            screen.say(f"reaiterator: {type(error).__name__}: {error}. --debug shows where.", "red")
        return error.exit_code if isinstance(error, Error) else 1
    return 0


def _describe_misuse(error: click.ClickException) -> str:
    """An option that other commands take is no misspelling."""
    if not isinstance(error, click.NoSuchOption) or not error.ctx:
        return error.format_message()
    names = {writing.loop: "the loop"} | {each: name for name, each in root.commands.items()}
    takers = [
        name
        for command, name in names.items()
        if any(error.option_name in each.opts for each in command.params)
    ]
    if not takers or error.ctx.command not in names:
        return error.format_message()
    listed = " and ".join(filter(None, [", ".join(takers[:-1]), takers[-1]]))
    return f"{error.option_name} is for {listed}, and not for {names[error.ctx.command]}."
