"""The output folder: what is in it while training runs, and what is left at the end."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from reaiterator.errors import InputError
from reaiterator.models.adapters import CONFIG, RECORD, WEIGHTS
from reaiterator.models.files import read_json
from reaiterator.system import files


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = path / "checkpoints"
        self.best = self.work / WEIGHTS
        """The step with the lowest held-out loss so far."""

    def check(self) -> None:
        """Nothing is ever written over, but for the checkpoints of an unfinished run."""
        if (self.path / CONFIG).exists():
            raise InputError(f"{self.path} holds an adapter already. Give another --out.")
        is_used = self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir()))
        if is_used and not (self.path / RECORD).exists():
            raise InputError(f"{self.path} holds other things. Give another --out.")

    def begin(self, recipe: Mapping[str, Any]) -> bool:
        """Whether it had checkpoints of another text or recipe, which are then removed."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        files.keep_private(self.path)
        record = self.path / RECORD
        is_stale = record.exists() and read_json(record).get("recipe") != recipe
        if is_stale:
            shutil.rmtree(self.work, ignore_errors=True)
        self.write_json(RECORD, {"recipe": recipe})
        self.work.mkdir(exist_ok=True)
        return is_stale

    def latest_checkpoint(self) -> Path | None:
        """The trainer writes its state last, so one that was cut short has no readable one."""
        whole = {}
        for path in self.work.glob("checkpoint-*/trainer_state.json"):
            with suppress(InputError, KeyError):
                whole[read_json(path)["global_step"]] = path.parent
        return whole[max(whole)] if whole else None

    def write_json(self, name: str, facts: Mapping[str, Any]) -> None:
        text = json.dumps(facts, indent=2, default=sorted) + "\n"
        files.replace(self.path / name, text.encode(), private=True)

    def finish(self, config: Mapping[str, Any], results: Mapping[str, Any]) -> None:
        """The config comes last, since that is what makes it an adapter."""
        files.replace(self.path / WEIGHTS, self.best.read_bytes(), private=True)
        self.write_json(RECORD, read_json(self.path / RECORD) | dict(results))
        self.write_json(CONFIG, config)
        shutil.rmtree(self.work)

    def abandon(self) -> None:
        shutil.rmtree(self.work)
        (self.path / RECORD).unlink()
        with suppress(OSError):
            self.path.rmdir()
