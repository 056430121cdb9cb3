"""The flags that commands share. Every setting is one; `--help` shows only the common ones."""

import functools
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from reaiterator.errors import InputError, without_secrets
from reaiterator.settings.layers import Layer, given, layer_of
from reaiterator.settings.schema import SPECS, Settings
from reaiterator.settings.values import PATH, SWITCH
from reaiterator.terminal.display.ui import TerminalUi

if TYPE_CHECKING:
    from reaiterator.book.config import Book
    from reaiterator.buffers.base import Buffer
    from reaiterator.rounds.session import Session
    from reaiterator.settings.resolve import Configuration

DEFAULT_FILE = "prompt.ptxt"
MODEL_FLAGS = ("model", "backend", "url", "profile")
ROUND_FLAGS = (*MODEL_FLAGS, "n_gens", "n_tokens", "max_len", "temperature", "seed")
CASE_FLAGS = ("var", "cases")
"""These are no settings, and every command that reads a prompt takes them."""

_SHORT = {"model": "-m", "backend": "-b", "n_gens": "-g", "n_tokens": "-t", "max_len": "-x"}
_OF_THE_ORIGINAL = {
    "n_gens": "--n_gens",
    "n_tokens": "--n_tokens",
    "max_len": "--max_len",
    "temperature": "--g_temperature",
    "top_p": "--g_top_p",
    "top_k": "--g_top_k",
    "repetition_penalty": "--g_repetition_penalty",
}
_WITH_ESCAPES = ("stop", "ban", "ban_token", "choice", "bias")
_BRIEF = {
    "model": "A GGUF file, a folder, or a Hugging Face name.",
    "max_len": "Token budget for the prompt.  [4096]",
    "seed": "Makes rounds repeatable.",
    "ahead": "How much to do before it is asked for.",
}


class _Setting(click.Option):
    """Has the original's spellings too, but shows only the conventional ones."""

    def __init__(self, name: str, shown: bool, brief: str | None) -> None:
        spec = SPECS[name]
        flag = f"--{name.replace('_', '-')}"
        self._spellings = [*filter(None, [_SHORT.get(name)]), flag]
        aliases = [_OF_THE_ORIGINAL[name]] if name in _OF_THE_ORIGINAL else []
        default = getattr(Settings, name)
        text = brief or _BRIEF.get(name) or spec.help + (f"  [{default}]" if default else "")
        how: dict[str, Any]
        if spec.kind is SWITCH:
            names = [f"{flag}/--no-{flag[2:]}"]
            how = {"default": None}
        else:
            names = self._spellings
            how = {"multiple": spec.kind.repeats, "metavar": spec.kind.metavar}
        super().__init__([*names, *aliases, name], help=text, hidden=not shown, **how)

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        if self.hidden:
            return None
        return f"{', '.join(self._spellings)} {self.metavar}", self.help or ""

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        kind = SPECS[self.name or ""].kind
        words: Sequence[str] = kind.words
        if self.name == "backend":
            from reaiterator.models.registry import discover

            words = list(discover())
        elif self.name == "profile":
            from reaiterator.settings.config_file import load_config

            words = list(load_config().profiles)
        elif self.name == "model" or kind.read is PATH.read:
            return [CompletionItem(incomplete, type="file")]
        return [CompletionItem(word) for word in words if word.startswith(incomplete)]


class _Number(click.Option):
    """Its help leaves out the range. An error gives that, to whoever goes past it."""

    def get_help_extra(self, ctx: click.Context) -> click.types.OptionHelpExtra:
        return {}


@dataclass(frozen=True)
class Invocation:
    file: str
    """As it was typed."""
    flags: Layer
    debug: bool
    ui: TerminalUi
    raw: bool = False
    """No marker in it counts."""
    named_with_p: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    cases: Path | None = None
    system: str | None = None
    """If it is not None, FILE is a user's turn, after this as the system's unless it is empty."""

    @property
    def is_read_only(self) -> bool:
        return self.raw or self.file == "-"

    def configuration(self) -> "Configuration":
        from reaiterator.settings.config_file import load_config
        from reaiterator.settings.resolve import Configuration

        return Configuration(
            load_config(),
            self.flags,
            named_with_p=self.named_with_p,
            variables=self.variables,
            cases=self.cases,
        )

    def book(self) -> "Book | None":
        """The book whose folder FILE is, if it is one."""
        if self.is_read_only or not Path(self.file).is_dir():
            return None
        from reaiterator.book.config import open_book

        return open_book(Path(self.file))

    def chapters(self) -> list["Invocation"]:
        """One for each chapter of a book, or else just this."""
        book = self.book()
        return [self._for(book, path) for path in book.chapters] if book else [self]

    def session(self, **how: Any) -> "Session":
        """For a book, on the chapter that was changed last."""
        from reaiterator.rounds.session import Session

        flags = self.flags + (layer_of({"markdown": False, "wrap": "off"}) if self.raw else ())
        configuration = replace(self, flags=flags).configuration()
        buffer = self._buffer(configuration.as_given().encoding)
        session = Session.open(buffer, configuration, self.ui, debug=self.debug, **how)
        if _names_model(self.flags) and all(_names_model(e.model) for e in session.sources.all):
            self.ui.warn("-m is not used here. To compare that model too, name it with --with.")
        return session

    def _buffer(self, encoding: str) -> "Buffer":
        from reaiterator.buffers.file import FileBuffer
        from reaiterator.buffers.memory import TextBuffer
        from reaiterator.document import decode, document_of
        from reaiterator.manuscript.tokens import escape
        from reaiterator.system.files import MAX_BYTES, read_bytes

        if not self.is_read_only:
            book = self.book()
            file = self._for(book, book.last_changed()).file if book else self.file
            return FileBuffer(Path(file), self.ui.warn, encoding)
        if self.file == "-":
            name, data = "standard input", sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            name, data = self.file, read_bytes(Path(self.file))
        if len(data) > MAX_BYTES:
            raise InputError(f"{name} is over the limit of {MAX_BYTES >> 20} MB.")
        document = decode(data, name, encoding)
        if not self.raw:
            return TextBuffer(name, document)
        if self.system is not None and not document.text.strip():
            raise InputError(f"{name} is empty, so there is no user's turn.")
        if self.system is not None and self.file != "-" and re.search("(?m)^;;;", document.text):
            raise InputError(
                f"--chat and --system would send the ;;; lines of {name} as they are, and all that "
                "they hide. Use ;;;@system and ;;;@user in the file, or pipe it in."
            )
        roles = f";;;@system\n{escape(self.system)}\n" if self.system else ""
        roles += "" if self.system is None else ";;;@user\n"
        return TextBuffer(name, document_of(roles + escape(document.text)))

    def _for(self, book: "Book", chapter: Path) -> "Invocation":
        return replace(self, file=str(Path(self.file, book.name_of(chapter))))


class FileCommand(click.Command):
    """Takes FILE and every setting. Its function gets an `Invocation`, then its own options."""

    def __init__(
        self,
        *arguments: Any,
        shown: Sequence[str] = (),
        briefs: Mapping[str, str] | None = None,
        pipes: bool = False,
        takes_file: bool = True,
        **options: Any,
    ) -> None:
        """`briefs` has the help of any setting whose default differs in this command.

        With `pipes`, FILE may be `-`, and there are `--raw`, `--chat` and `--system`.
        """
        super().__init__(*arguments, **options)
        self._briefs = tuple((briefs or {}).items())
        self._shown, self._pipes, self._takes_file = shown, pipes, takes_file
        if pipes:
            self.params += [
                click.Option(["--raw"], is_flag=True, help="Read no markers."),
                click.Option(["--chat"], is_flag=True, help="As --raw, and as a user's turn."),
                click.Option(["--system"], metavar="TEXT", help="As --chat, after a system turn."),
            ]
            self.epilog = "With - for FILE, it reads standard input and writes no file."

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        has_own = any(each.name == "file" for each in self.params)
        file = [_FILE] if self._takes_file and not has_own else []
        return [*file, *_shared(tuple(self._shown), self._briefs), *super().get_params(ctx)]

    def invoke(self, ctx: click.Context) -> Any:
        values = dict(ctx.params)
        file, prompt = values.pop("file", None), values.pop("prompt")
        if file and prompt and file != prompt:
            raise InputError(f"Both {file} and -p {prompt} name the manuscript. Give one.")
        pairs = []
        for name in SPECS:
            value = values.pop(name)
            if isinstance(value, tuple):
                pairs += [(name, item) for item in value]
            elif value is not None:
                pairs.append((name, value))
        pairs += map(_assignment, values.pop("assignments"))
        flags = tuple(each for key, value in pairs for each in given(key, _unescaped(key, value)))
        if "-" in (file, prompt) and not self._pipes:
            raise InputError(
                "A manuscript is a file, not standard input. For one named -, write ./-"
            )
        name = file or prompt or DEFAULT_FILE
        if name == "-":
            flags += given("history", False)
        debug, raw = values.pop("debug"), values.pop("raw", False)
        system, is_chat = values.pop("system", None), values.pop("chat", False)
        system = "" if is_chat and system is None else system
        invocation = Invocation(
            name,
            flags,
            debug,
            TerminalUi(),
            raw=raw or system is not None,
            named_with_p=bool(prompt),
            variables=dict(map(_variable, values.pop("variables"))),
            cases=values.pop("cases"),
            system=system and _checked_text("--system", system),
        )
        assert self.callback
        return self.callback(invocation, **values)


_FILE = click.Argument(["file"], required=False, type=click.Path(readable=False))


@functools.cache
def _shared(shown: tuple[str, ...], briefs: tuple[tuple[str, str], ...]) -> list[click.Parameter]:
    hint = "Any setting; `reaiterator settings` lists them."
    return [
        *(
            _Setting(name, name in shown, dict(briefs).get(name))
            for name in dict.fromkeys((*shown, *SPECS))
            if name in SPECS
        ),
        click.Option(
            ["--var", "variables"],
            multiple=True,
            metavar="NAME=VALUE",
            hidden="var" not in shown,
            help="Fill {{NAME}} with this.",
        ),
        click.Option(
            ["--cases"],
            type=click.Path(path_type=Path, readable=False),
            metavar="TABLE",
            hidden="cases" not in shown,
            help="In place of the table that FILE names.",
        ),
        click.Option(["--set", "assignments"], multiple=True, metavar="KEY=VALUE", help=hint),
        click.Option(["-p", "--prompt"], hidden=True),
        click.Option(["--debug"], is_flag=True, help="Show tracebacks and the engine's log."),
    ]


def _names_model(layer: Layer) -> bool:
    return any(each.name == "model" and each.value for each in layer)


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(
            f"--set takes KEY=VALUE, as in temperature=0.7, not {without_secrets(text)!r}."
        )
    quoted = len(value) > 1 and value[0] == value[-1] == '"'
    return key, value[1:-1] if quoted else value


def _variable(text: str) -> tuple[str, str]:
    from reaiterator.manuscript.variables import key_of

    name, equals, value = _checked_text("--var", text).partition("=")
    if not equals or not key_of(name):
        raise InputError(f"--var takes NAME=VALUE, as in tone=plain, not {text[:40]!r}.")
    return key_of(name), value


def _checked_text(flag: str, text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{flag} holds bytes that are not UTF-8.") from None
    return text


def _unescaped(key: str, value: object) -> object:
    """A shell makes it hard to type a newline."""
    name = key.replace("-", "_")
    if name not in _WITH_ESCAPES and not name.endswith("_frame"):
        return value
    from reaiterator.manuscript.assignments import unescape

    return unescape(str(value))


number_option = functools.partial(click.option, cls=_Number, metavar="N")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def source_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--keep-loaded", is_flag=True, help="Hold all sources in memory at once."),
        click.option("--sweep", "sweeps", multiple=True, metavar="KEY=A,B", help="Try each value."),
        click.option(
            "--with",
            "sources",
            multiple=True,
            metavar="SOURCE",
            help="A model, a profile, or BACKEND:MODEL. Repeatable.",
        ),
    ):
        function = option(function)
    return function


blind = click.option("--blind", is_flag=True, help="Shuffle candidates and hide their sources.")
case = number_option("--case", type=click.IntRange(1), default=1, help="Which of its cases.  [1]")
