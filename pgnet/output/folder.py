"""Check the folder for a result's files, and find an earlier result's in it."""

import os
from pathlib import Path

from pgnet.errors import InputError

_TABLES: tuple[str, ...] = ("edges", "nodes", "inputs", "shocks", "epochs", "ranking", "unmatched")
_TABLES += ("outliers", "baseline", "drivers")
_FILES = (*(f"{name}.csv" for name in _TABLES), "lifetimes.png")


def check(folder: Path, table: Path) -> None:
    """Raise an `InputError` if `folder` cannot be written, or its files would replace `table`."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Cannot write to {folder}: {existing} is not a folder that can be changed."
        )
    if table.exists() and any(path.samefile(table) for path in earlier_files(folder)):
        raise InputError(f"The results could replace {table}: choose another folder for them.")


def earlier_files(folder: Path) -> list[Path]:
    """The files in `folder` whose names are those that some kind of result writes."""
    return [folder / name for name in _FILES if (folder / name).exists()]
