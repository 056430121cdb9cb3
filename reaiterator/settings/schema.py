"""Every setting, declared once for the flags, the config file, `;;;@set` and the reference."""

from dataclasses import dataclass, field, fields
from typing import Any

from reaiterator.diagnostics import FindingKind
from reaiterator.errors import without_secrets
from reaiterator.settings import frames
from reaiterator.settings.values import (
    ASSIGNMENT,
    BIAS,
    ENCODING,
    FRAME,
    NAME,
    PATH,
    PHRASE,
    SCHEMA,
    SHARES,
    SPAN,
    SWITCH,
    WIDTH,
    ValueType,
    number,
    one_of,
    several,
    text,
    whole,
)

STARTER_MODEL = "HuggingFaceTB/SmolLM2-360M"
STARTER_IS_SMALL = (
    "This starter model is small. `reaiterator models` lists better ones that fit here."
)
STARTER_INSTRUCT = "HuggingFaceTB/SmolLM2-1.7B-Instruct:Q4_K_M"
STARTER_WINDOW = 8192
MAX_SEED = 2**31 - 1
DEFAULT_BUDGET = 4096
CHARACTERS_A_TOKEN = 16
"""More than any prose has, so this much text for each token of a budget overflows it."""
_MARK_TOKENS = 40
BUILT_IN_TEMPLATES = ("chatml", "llama3", "alpaca")

ROUND, SAMPLING, PENALTIES, VARIETY = "Round", "Sampling", "Penalties", "Variety"
CONSTRAINTS, PROMPT, MODEL, PROGRAM = "Bans and constraints", "Prompt", "Model", "Program"
FRAMES, PROOFREADING = "Frames", "Proofreading"

SOURCE_NAMES = ("backend", "model", "url")
"""The settings that say where the text goes."""

PRESETS: dict[str, dict[str, object]] = {
    "steady": {"temperature": 0.7, "min_p": 0.1},
    "fresh": {"temperature": 1.0, "min_p": 0.05, "dry_multiplier": 0.8},
    "wild": {"temperature": 1.15, "min_p": 0.04, "dry_multiplier": 0.8, "xtc_probability": 0.5},
    "plain": {"temperature": 1.0, "min_p": 0, "repetition_penalty": 1},
}


@dataclass(frozen=True)
class Spec:
    group: str
    kind: ValueType
    help: str
    ours: bool
    """We honour it ourselves, whatever the backend."""
    essential: bool
    """A round without it would be wrong, so a backend that lacks it is refused."""

    @property
    def user_only(self) -> bool:
        """A manuscript, which may come from a stranger, cannot set it."""
        return self.group in (MODEL, PROGRAM)


def _is(
    default: object,
    group: str,
    kind: ValueType,
    help: str,
    ours: bool = False,
    essential: bool = False,
) -> Any:
    return field(default=default, metadata={"spec": Spec(group, kind, help, ours, essential)})


_SHARE = number(0, 1)
_COUNT = whole(0, 10_000_000)


@dataclass(frozen=True)
class Settings:
    """The values in force for a round. `None` leaves the choice to the model or the engine."""

    # fmt: off
    n_gens: int = _is(4, ROUND, whole(1, 32), "Candidates in a round.", ours=True)
    n_tokens: int = _is(128, ROUND, whole(1, 8192), "Most tokens in a candidate.", ours=True)
    sentences: int = _is(0, ROUND, whole(0, 1000),
        "Ends a candidate after this many sentences. 0 is off.", ours=True)
    paragraphs: int = _is(0, ROUND, whole(0, 1000),
        "Ends a candidate after this many paragraphs. 0 is off.", ours=True)
    seed: int | None = _is(None, ROUND, whole(0, MAX_SEED),
        "Makes rounds repeatable. Candidates count up from it.")
    stop: tuple[str, ...] = _is((), ROUND, several(PHRASE), "Ends a candidate before this text.")
    ignore_eos: bool = _is(False, ROUND, SWITCH, "Never sample the end-of-text token.")
    trim: str = _is("word", ROUND, one_of("none", "word", "sentence"),
        "Cuts a candidate that hit `n_tokens` back to a whole word or sentence.", ours=True)
    batch: int | None = _is(None, ROUND, whole(1, 32),
        "Most candidates made at once. 1 needs the least memory.")
    profile: str = _is("", ROUND, NAME, "A profile from your config file.", ours=True)

    preset: str = _is("", SAMPLING, one_of(*PRESETS),
        "A set of sampling values. Settings given beside it win.", ours=True)
    temperature: float = _is(0.9, SAMPLING, number(0, 10), "Higher is more random. 0 is greedy.")
    top_k: int = _is(0, SAMPLING, _COUNT, "Keeps this many of the likeliest tokens. 0 is off.")
    top_p: float = _is(1.0, SAMPLING, _SHARE,
        "Keeps the likeliest tokens up to this total. 1 is off; 0 keeps one.")
    min_p: float = _is(0.08, SAMPLING, _SHARE,
        "Drops tokens less likely than this share of the best. 0 is off.")
    typical_p: float = _is(1.0, SAMPLING, _SHARE,
        "Keeps the tokens of most typical surprise up to this total. 1 is off.")
    xtc_probability: float = _is(0.0, SAMPLING, _SHARE,
        "Chance at each token of excluding the top choices (XTC). 0 is off.")
    xtc_threshold: float = _is(0.1, SAMPLING, _SHARE,
        "XTC drops all but the least likely of the tokens above this probability.")
    bias: tuple[tuple[str, float], ...] = _is((), SAMPLING, several(BIAS),
        "Adds to the logit of a token or a whole `choice`, as in `rain:2`. By id, `#198:-5`.")

    repetition_penalty: float = _is(1.05, PENALTIES, number(0.1, 10),
        "Discourages tokens seen before. 1 is off.")
    repetition_window: int = _is(0, PENALTIES, _COUNT,
        "How many recent tokens get the full repetition penalty. 0 is all.")
    repetition_decay: int = _is(0, PENALTIES, _COUNT,
        "Tokens beyond the window over which that penalty fades to nothing.")
    frequency_penalty: float = _is(0.0, PENALTIES, number(-2, 2),
        "Subtracted for each time a token is already in the candidate.")
    presence_penalty: float = _is(0.0, PENALTIES, number(-2, 2),
        "Subtracted once if a token is already in the candidate.")
    dry_multiplier: float = _is(0.0, PENALTIES, number(0, 100),
        "Discourages continuing a passage that is being repeated (DRY). 0 is off.")
    dry_base: float = _is(1.75, PENALTIES, number(1, 4),
        "DRY's penalty grows by this factor with each further token repeated.")
    dry_allowed_length: int = _is(2, PENALTIES, whole(1, 100),
        "Repeats of up to this many tokens are free.")

    redraw: bool = _is(True, VARIETY, SWITCH,
        "Samples a candidate again when it equals another. Off in comparisons unless set.",
        ours=True)
    distinct: bool = _is(False, VARIETY, SWITCH, "Candidates open with different words.")
    jitter: float = _is(0.0, VARIETY, _SHARE,
        "Varies each candidate's sampling values by up to this share.", ours=True)
    jitter_every: tuple[int, int] | None = _is(None, VARIETY, SPAN,
        "Draws the jittered values again after this many tokens.")
    beams: int = _is(0, VARIETY, whole(0, 16),
        "Searches for the likeliest continuations with this many beams. 0 samples.", essential=True)

    ban: tuple[str, ...] = _is((), CONSTRAINTS, several(PHRASE),
        "A phrase that never appears, in any letter case.", essential=True)
    ban_file: tuple[str, ...] = _is((), CONSTRAINTS, several(PATH),
        "A file of banned phrases, one a line. `#` starts a comment line.", ours=True)
    ban_token: tuple[str, ...] = _is((), CONSTRAINTS, several(PHRASE),
        "A token that is never sampled: its text, or `#` and its id.", essential=True)
    regex: str = _is("", CONSTRAINTS, text(), "Each candidate matches this.", essential=True)
    choice: tuple[str, ...] = _is((), CONSTRAINTS, several(PHRASE),
        "Each candidate is one of these.", essential=True)
    json_schema: str = _is("", CONSTRAINTS, SCHEMA,
        "Each candidate is JSON that fits this schema.", essential=True)
    grammar: str = _is("", CONSTRAINTS, text("a path, or the grammar itself", "GRAMMAR"),
        "Each candidate follows this Lark or GBNF grammar.", essential=True)

    max_len: int | None = _is(None, PROMPT, whole(1, 10_000_000),
        "Token budget for the prompt: 4096 unless set, and never more than the window less "
        "`n_tokens`.", ours=True)
    overflow: str = _is("ask", PROMPT, one_of("ask", "trim"),
        "Over budget: stop and say so, or leave out the oldest text.", ours=True)
    lore: str = _is("place", PROMPT, one_of("place", "mention"),
        "Where lore is sent: in its own place, or above the paragraph that first mentions it, "
        "which spares the cache. `mention` in a book unless set.", ours=True)
    recall: bool = _is(False, PROMPT, SWITCH,
        "Sends the earlier passage about something rare that the last lines or a direction speak "
        "of, once that is left out. On in a book unless set.", ours=True)
    final_newline: str = _is("drop", PROMPT, one_of("drop", "keep"),
        "Whether the file's last newline is part of the prompt.", ours=True)
    markdown: bool | None = _is(None, PROMPT, SWITCH,
        "Leaves out front matter and comments, and writes separators that formatters keep. Unless "
        "set, on for `.md` and `.markdown` files.", ours=True)
    wrap: int | str = _is("off", PROMPT, WIDTH,
        "The width of hard-wrapped prose, which is sent unwrapped. A pick is wrapped to it.",
        ours=True)
    act: bool | None = _is(None, PROMPT, SWITCH,
        "Keeps the prompt last sent in `FILE.act`. Unless set, on only for a `.ptxt` file or with "
        "`-p`, and not in a book or with `history=off`.", ours=True)
    heal: bool = _is(True, PROMPT, SWITCH, "Lets the model finish the prompt's last token.")
    special_tokens: bool = _is(True, PROMPT, SWITCH,
        "Reads `<s>` and the like in prose as control tokens. Off reads them as text.",
        essential=True)
    chat_template: str = _is("", PROMPT, text("chatml, llama3, alpaca or a path", "NAME"),
        "Replaces the model's own chat template.", ours=True)
    template_option: tuple[str, ...] = _is((), PROMPT, several(ASSIGNMENT),
        "A variable for the chat template, as in `reasoning_effort=low`.", ours=True)
    think: bool = _is(False, PROMPT, SWITCH,
        "Lets a reasoning model think before it answers.", ours=True)
    think_tokens: int = _is(1024, PROMPT, whole(1, 65_536),
        "Most tokens of thought, beyond `n_tokens`.", ours=True)

    check_for: tuple[str, ...] = _is((), PROOFREADING, several(one_of(*FindingKind)),
        "A kind of finding that `check` looks for. All of them unless set.", ours=True)
    proofread: bool = _is(False, PROOFREADING, SWITCH,
        "The language server marks findings without being asked.", ours=True)

    framing: str = _is("auto", FRAMES, one_of("auto", "base", "chat"),
        "How spans and directions are put to the model. `auto` is `chat` for a model with a chat "
        "template or a chat endpoint, unless its name says base.", ours=True)
    direct_frame: str = _is("[The passage below tells how {direction}.]", FRAMES, FRAME,
        "A direction, for a base model.", ours=True)
    direct_strength: float = _is(4.5, FRAMES, number(1, 10),
        "How many times a direction's effect on a base model counts. 1 leaves it a hint.")
    style_frame: str = _is("[Style: {style}]", FRAMES, FRAME,
        "An author's note, for a base model.", ours=True)
    continue_frame: str = _is(frames.CONTINUE, FRAMES, FRAME,
        "The user's turn for going on under a direction or a style.", ours=True)
    prose_frame: str = _is(frames.PROSE, FRAMES, FRAME,
        "The user's turn for going on, on a server that speaks only chat.", ours=True)
    prefill_frame: str = _is(frames.PREFILL, FRAMES, FRAME,
        "Asks for a reply's first words, `{span}`, where a server takes no prefill.", ours=True)
    rewrite_frame: str = _is(frames.REWRITE, FRAMES, FRAME,
        "The user's turn for a span.", ours=True)
    word_frame: str = _is(frames.WORD, FRAMES, FRAME,
        "The user's turn for a span or a gap of one word.", ours=True)
    gap_frame: str = _is(frames.GAP, FRAMES, FRAME, "The user's turn for a gap.", ours=True)
    summary_frame: str = _is(frames.SUMMARY, FRAMES, FRAME, "The request for a summary.", ours=True)
    lore_frame: str = _is(frames.LORE, FRAMES, FRAME,
        "The request for a gap in lore. `{span}` is the entry's first keyword.", ours=True)

    model: str = _is("", MODEL, NAME,
        f"A GGUF file, a folder, or a Hugging Face name. {STARTER_MODEL} unless set.", ours=True)
    backend: str = _is("", MODEL, NAME, "The engine. Inferred from the model.", ours=True)
    url: str = _is("", MODEL, text("an http or https URL", "URL", r"(https?://\S+)?"),
        "The address of a server.")
    api_key_env: str = _is("REAITERATOR_API_KEY", MODEL, text("a variable's name", "NAME", r"\w+"),
        "The environment variable that holds the server's key.")
    timeout: float = _is(300.0, MODEL, number(0.1, 86_400), "Seconds that a server may be silent.")
    python: str = _is("", MODEL, PATH, "Another Python to run the engine in.", ours=True)
    window: int | None = _is(None, MODEL, whole(8, 10_000_000),
        "The context length, in place of the model's own.", ours=True)
    threads: int | None = _is(None, MODEL, whole(1, 512),
        "CPU threads. Unless set, one for each core, within any quota.")
    gpu_layers: int | None = _is(None, MODEL, whole(0, 10_000),
        "Layers on the GPU. Unless set, as many as fit.")
    gpu_split: tuple[float, ...] = _is((), MODEL, SHARES,
        "Gigabytes of the model on each GPU; proportions for a GGUF.")
    device: str = _is("", MODEL, NAME, "`cpu`, `mps`, `cuda` or `cuda:N`. The best unless set.")
    dtype: str = _is("auto", MODEL, one_of("auto", "float32", "float16", "bfloat16"),
        "The type of the weights.")
    quantize: str = _is("none", MODEL, one_of("none", "8bit", "4bit"),
        "Quantises the weights while loading.")
    lora: str = _is("", MODEL, PATH, "A LoRA adapter.", essential=True)
    rope_scale: float = _is(1.0, MODEL, number(0.1, 1024),
        "Linear RoPE scaling. 2 doubles the window.")
    rope_base: float | None = _is(None, MODEL, number(1, 10**12), "RoPE's base (theta).")
    tensor_parallel: int = _is(1, MODEL, whole(1, 1024), "GPUs that share each layer.")
    pipeline_parallel: int = _is(1, MODEL, whole(1, 1024), "Stages that share the layers.")
    trust_remote_code: bool = _is(False, MODEL, SWITCH, "Runs code that comes with the model.")
    engine_option: tuple[str, ...] = _is((), MODEL, several(ASSIGNMENT),
        "One of the engine's own switches.", essential=True)
    cache_size: int = _is(2048, MODEL, _COUNT,
        "Megabytes of prompt caches kept on disk. 0 keeps none.", ours=True)

    ahead: str | None = _is(None, PROGRAM, one_of("off", "saves", "likely", "all"),
        "Work done before it is asked for. Unless set, `likely`, but `saves` on battery and `off` "
        "for servers.", ours=True)
    instruct_model: str = _is("", PROGRAM, NAME,
        "A second model, which rewrites and summarises: a name as for `model`, a server's URL, or "
        "a profile. Unless set, one is offered. `none` stops the offer.", ours=True)
    history: bool = _is(True, PROGRAM, SWITCH,
        "Records every state and candidate. Off also keeps no prompt cache on disk.", ours=True)
    encoding: str = _is("", PROGRAM, ENCODING,
        "The encoding of the manuscript and the texts and tables that it reads, where they have no "
        "byte-order mark. UTF-8 unless set.", ours=True)
    editor: str = _is("", PROGRAM, text("a command", "COMMAND"),
        "The editor, in place of `$VISUAL` and `$EDITOR`.", ours=True)
    vim_runtime: bool = _is(True, PROGRAM, SWITCH,
        "Loads highlighting and mappings into Vim and Neovim.", ours=True)
    # fmt: on

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        values = ((name, getattr(self, name)) for name in SPECS)
        return {name: value for name, value in values if value != getattr(Settings, name)}

    def shareable(self) -> dict[str, Any]:
        """Those that differ from their defaults and bear on a result, without any secret."""
        changed, idle = self.changed().items(), (PROGRAM, PROOFREADING)
        shown = {name: value for name, value in changed if SPECS[name].group not in idle}
        if self.url:
            shown["url"] = without_secrets(self.url)
        return shown

    def for_loading(self) -> "Settings":
        """Only what it takes a new start of the engine to change."""
        loading = {k: v for k, v in self.changed().items() if SPECS[k].group == MODEL}
        if not self.history:  # The text can be read back from a prompt cache.
            loading["cache_size"] = 0
        return Settings(**loading)

    @property
    def constrained(self) -> bool:
        return bool(self.regex or self.choice or self.json_schema or self.grammar)

    @property
    def may_redraw(self) -> bool:
        if self.temperature == 0 or self.top_k == 1 or self.beams:
            return False  # Another seed would give the same text.
        # With `distinct`, a second try would not know which first words are taken.
        return self.redraw and not self.distinct

    @property
    def new_tokens(self) -> int:
        """The most that a candidate adds to the prompt, thoughts and their marks included."""
        return self.n_tokens + (self.think_tokens + _MARK_TOKENS if self.think else 0)

    @property
    def candidates(self) -> int:
        return min(self.n_gens, self.beams or self.n_gens)


SPECS: dict[str, Spec] = {each.name: each.metadata["spec"] for each in fields(Settings)}
