"""What `-m` can say: a path or a Hugging Face repository, either with a quantisation."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from reaiterator.errors import InputError, without_secrets

_REPO = r"(?P<repo>\w[\w.-]*/\w[\w.-]*)"
_HUB_NAME = re.compile(rf"{_REPO}(?::(?P<wanted>[\w.+/-]+))?")
_HUB_ADDRESS = re.compile(
    rf"(?:(?:https?://)?(?:www\.)?(?:hf|huggingface)\.co/|hf://){_REPO}"
    r"(?::(?P<wanted>[\w.-]+)|/(?:blob|resolve|tree)/main(?:/(?P<file>[^?#]*))?)?/?(?:[?#].*)?",
    re.IGNORECASE,
)
_FILE_ENDINGS = (".gguf", ".safetensors", ".bin")


@dataclass(frozen=True)
class ModelName:
    path: Path | None = None
    repo: str = ""
    wanted: str = ""
    """A quantisation, such as Q4_K_M, or the name of one GGUF."""


def is_named_base(name: str) -> bool:
    """Many base models come with a chat template all the same."""
    return bool(re.search(r"(?i)[-.](base|pt)\b", name.rpartition("/")[2].replace("_", "-")))


def parse_name(name: str, folder: Path = Path()) -> ModelName:
    """Touches no network. A relative path starts from `folder`."""
    start, _, wanted = name.rpartition(":")
    try:
        if (path := folder / Path(name).expanduser()).exists():
            return ModelName(path)
        if start and (path := folder / Path(start).expanduser()).is_dir():
            return ModelName(path, wanted=wanted)
    except OSError as error:
        raise InputError(
            f"Cannot read the model {without_secrets(name)}: {error.strerror}."
        ) from error
    if address := _HUB_ADDRESS.fullmatch(name.strip()):
        file = unquote(address["file"] or "")
        return ModelName(
            None, address["repo"], file if file.endswith(".gguf") else address["wanted"] or ""
        )
    hub = _HUB_NAME.fullmatch(name)
    if hub and not hub["repo"].endswith(_FILE_ENDINGS):
        return ModelName(None, hub["repo"], hub["wanted"] or "")
    raise InputError(
        f"There is no model at {without_secrets(name)}. Give a GGUF file, a folder, or a Hugging "
        "Face name such as owner/repo or owner/repo:Q4_K_M. `reaiterator models` lists some."
    )


def date_files(names: Iterable[str], folder: Path = Path()) -> list[int]:
    """When the files of those models or adapters were last written. Other names count for none."""
    dates = []
    for name in filter(None, names):
        with suppress(InputError, OSError):
            if path := parse_name(name, folder).path:
                files = sorted(path.glob("*")) or [path]
                dates += [each.stat().st_mtime_ns for each in files if each.is_file()]
    return dates


def locate(name: str) -> str:
    """The one spelling of a model or adapter on disk, with any quantisation. Otherwise empty."""
    with suppress(InputError, OSError):
        if name and (parsed := parse_name(name)).path:
            return f"{parsed.path.resolve()}:{parsed.wanted}".removesuffix(":")
    return ""
