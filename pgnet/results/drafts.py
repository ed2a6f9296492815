"""Write files so that an interruption or a full disk leaves the earlier ones whole."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """A place for drafts, which are moved into `folder` once all are complete."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished-") as name:
        yield Path(name)
        for draft in list(Path(name).iterdir()):
            draft.replace(folder / draft.name)
