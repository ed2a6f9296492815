"""Whatever holds compiled copies of the filters must be compiled again when they change."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pgnet import jit

SOURCE_HASH = jit.source_hash(Path(__file__).parent)


def entry[F: Callable[..., Any]](function: F) -> F:
    """`jit.entry`, for a function that may call the filters."""
    return jit.entry(function, Path(__file__).parent)
