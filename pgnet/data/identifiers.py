"""Notice a column that tells series or rows apart, before it is taken for a node."""

import re

import numpy as np
import pandas as pd

from pgnet.arrays import Floats, Ints
from pgnet.data.cells import text, try_numbers
from pgnet.errors import InputError

_LEAST_ROWS, _LEAST_COUNT = 8, 30  # to tell by its name, and by its counting up
_COUNTER_NAME = re.compile(r"index|row|obs|no|nr|num(ber)?|#", re.IGNORECASE)
_USUAL_NAME = re.compile(
    r"(id|series|subj(ect)?|participant|person|patient|rep(licate)?|experiment|trial|run|session"
    r"|animal|mouse|country|unit|sample)[ _.-]?(id|no|nr|num(ber)?)?|.*[ _.-]id",
    re.IGNORECASE,
)


def refuse_unnamed_series(columns: list[pd.Series], times: Floats, mark: str) -> None:
    """Raise if one of `columns` looks like the identifier of several series.

    Pooling several systems as readings of one would give a wrong network without any sign.
    """
    moments = np.unique(times, return_inverse=True)[1]
    clashes = _pairs(moments)
    for column in columns:
        named = bool(_USUAL_NAME.fullmatch(str(column.name)))
        if (clashes or named) and _identifies(column, moments, clashes, named, mark):
            start = "Times repeat, and column" if clashes else "Column"
            raise InputError(
                f"{start} {column.name!r} looks like an identifier: give it as `series` if it "
                "names separate systems, or else list it under `ignore` or `nodes`."
            )


def refuse_row_numbers(columns: pd.DataFrame, mark: str) -> None:
    """Raise if a column numbers the rows, or is named as an identifier and differs in each."""
    for name, column in columns.items():
        named = _USUAL_NAME.fullmatch(str(name)) or _COUNTER_NAME.fullmatch(str(name))
        if len(column) >= _LEAST_ROWS and (named or column.dtype.kind in "iu"):
            values = try_numbers(column, mark)
            distinct = (values % 1 == 0).all() and len(np.unique(values)) == len(values)
            if distinct and (named or np.ptp(values) + 1 == len(values) >= _LEAST_COUNT):
                raise InputError(
                    f"Column {name!r} looks like an identifier of rows: list it under `ignore`, "
                    "or under `nodes` if it is a measurement."
                )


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
