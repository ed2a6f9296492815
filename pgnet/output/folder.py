"""Keep what is in a folder whole, through an interruption, a full disk or a clash of names."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pgnet.errors import InputError

_TABLES = ("edges", "nodes", "inputs", "shocks", "epochs", "ranking", "unmatched")
_FILES = (*(f"{name}.csv" for name in _TABLES), "lifetimes.png")


def check(folder: Path, table: Path) -> None:
    """Refuse, before any long work, a place where the files could not go, or would do harm."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Cannot write to {folder}: {existing} is not a folder that can be changed."
        )
    if table.exists() and any(path.samefile(table) for path in earlier_files(folder)):
        raise InputError(f"The results could replace {table}: choose another folder for them.")


def earlier_files(folder: Path) -> list[Path]:
    """The files there that have the names of some result's."""
    return [folder / name for name in _FILES if (folder / name).exists()]


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """A place for drafts, which are moved into `folder` once all are complete."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished-") as name:
        yield Path(name)
        for draft in list(Path(name).iterdir()):
            draft.replace(folder / draft.name)
