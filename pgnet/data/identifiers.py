"""Notice a column that tells series apart, before they are pooled as readings of one system."""

import re

import numpy as np
import pandas as pd

from pgnet.arrays import Floats, Ints
from pgnet.data.cells import text, try_numbers

USUAL_NAME = re.compile(
    r"(id|series|subj(ect)?|participant|person|patient|rep(licate)?|experiment|trial|run|session"
    r"|animal|mouse|country|unit|sample)[ _.-]?(id|no|nr|num(ber)?)?|.*[ _.-]id"
    r"|alias|user|sub|pid|ppt|vpn?|(?-i:.*[a-z]I[dD])",
    re.IGNORECASE,
)


def find_identifier(columns: pd.DataFrame, times: Floats, mark: str) -> tuple[str, str] | None:
    """A sentence on the one of `columns` that looks like the identifier of series, and its name.

    Pooling several systems as readings of one would give a wrong network without any sign.
    """
    moments = np.unique(times, return_inverse=True)[1]
    clashes = _pairs(moments)
    for name in sorted(columns.columns, key=lambda name: not USUAL_NAME.fullmatch(name)):
        named = bool(USUAL_NAME.fullmatch(name))
        if (clashes or named) and _identifies(columns[name], moments, clashes, named, mark):
            start = "Times repeat, and column" if clashes else "Column"
            return (
                f"{start} {name!r} looks like an identifier: give it as `series` if it names "
                "separate systems, or else list it under `ignore` or `nodes`."
            ), name
    return None


def _pairs(keys: Ints) -> int:
    """The number of pairs of rows with the same key."""
    counts = np.unique(keys, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())


def _identifies(column: pd.Series, moments: Ints, clashes: int, named: bool, mark: str) -> bool:
    values = try_numbers(column, mark)
    worded = bool(np.isnan(values).any() and (text(column) != "").all())
    if not worded and not (values % 1 == 0).all():
        return False
    levels = pd.factorize(text(column) if worded else values)[0]
    sizes = np.bincount(levels)
    if not 2 <= len(sizes) <= len(levels) / 2:
        return False
    if named:
        return True
    # Rows at one time seldom share an identifier. Rows of a count or a rating do so by chance.
    expected = clashes * float(((sizes / len(levels)) ** 2).sum())
    if _pairs(moments * len(sizes) + levels) > 0.1 * expected:
        return False
    in_blocks = np.count_nonzero(np.diff(levels)) == len(sizes) - 1 and sizes.min() >= 3
    return bool(np.isnan(values).mean() > 0.5 or in_blocks or expected >= 8)
