"""What the product makes slowly is kept in pytest's cache, for the next run of the tests."""

import hashlib
import shutil
from contextlib import contextmanager

from support.desk import ROOT

_MAKERS = ROOT / "backends/reaiterator_backends/llama"


@contextmanager
def kept(config, folder, pattern):
    """Fills `folder` with what was there at the end of the last run, if the same code made that."""
    sources = sorted(each for each in _MAKERS.rglob("*.*") if each.suffix != ".pyc")
    code = b"".join(each.read_bytes() for each in [*sources, ROOT / "pyproject.toml"])
    shelves = config.cache.mkdir(folder.name)
    shelf = shelves / hashlib.sha256(code).hexdigest()[:12]
    for other in set(shelves.iterdir()) - {shelf}:
        shutil.rmtree(other, ignore_errors=True)
    _copy_new(shelf, folder, pattern)
    yield
    _copy_new(folder, shelf, pattern)


def _copy_new(source, target, pattern):
    for path in source.glob(pattern):
        if not (target / path.name).exists():
            target.mkdir(parents=True, exist_ok=True)
            partial = target / f"{hash(source)}.partial"  # Another process may be doing the same.
            shutil.copy2(path, partial)
            partial.replace(target / path.name)
