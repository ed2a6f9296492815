"""Replace files in a folder, all of them or none."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

_PREFIX = ".unfinished-"


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Give an empty folder for drafts, and move them into `folder` once all are complete.

    After an error or an interrupt, `folder` holds what it held before. A run holds a lock on its
    drafts, which ends with its process: drafts without one are a killed run's, and are cleared.
    """
    for stale in list(folder.glob(f"{_PREFIX}*/drafts")):
        with contextlib.suppress(OSError):  # includes the lock's being held
            with FileLock(stale.parent / "lock", blocking=False):
                shutil.rmtree(stale)
            shutil.rmtree(stale.parent)
    with (
        tempfile.TemporaryDirectory(dir=folder, prefix=_PREFIX, ignore_cleanup_errors=True) as own,
        FileLock(Path(own, "lock")),
    ):
        drafts, earlier = Path(own, "drafts"), Path(own, "earlier")
        drafts.mkdir()  # only under the lock, or another run could take it for a killed run's
        earlier.mkdir()
        yield drafts
        _move_all(drafts, folder, earlier)


def _move_all(drafts: Path, folder: Path, earlier: Path) -> None:
    """Move the drafts into `folder`, or put back the copies in `earlier` of what they replaced."""
    names = sorted(os.listdir(drafts))
    for name in names[:-1]:  # the last move is never undone
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(folder / name, earlier / name, follow_symlinks=False)
    try:
        for name in names:
            (drafts / name).replace(folder / name)
    finally:
        if left := os.listdir(drafts):
            for name in set(names).difference(left):
                if os.path.lexists(earlier / name):
                    (earlier / name).replace(folder / name)
                else:
                    (folder / name).unlink()
