"""Values that stand for a missing reading, such as -99, whether they are given or only show."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgnet.arrays import Flags, Floats, Ints
from pgnet.data import cells
from pgnet.data.kinds import MOST_LEVELS
from pgnet.data.names import as_list, find, quoted, some
from pgnet.errors import InputError

# As surveys and instruments write them: -1, 9, 98, -77, 999, -99.9.
_USUAL = re.compile(r"-\d|[89]|-?(9+[6-9]|55+|66+|77+|88+|9+\.9+)")
_PILE = 2.5  # readings of a code in each column that has it, unless it is plainly one
_MOST_CODES = 4  # at one end of a scale, as in 96, 97, 98, 99
_COLUMNS_TO_TELL, _ROWS_TO_TELL = 200, 20_000
_FEWEST_NODES, _FEWEST_CELLS = 3, 12  # of rows that are filled with one value


def emptied(columns: pd.DataFrame, missing: Any, decimal: str) -> pd.DataFrame:
    """The columns without the values under `missing`, or in a dict under their own names."""
    if isinstance(missing, Mapping):
        columns = columns.copy(deep=False)
        names = find(list(map(str, missing)), list(columns.columns))
        for name, own in zip(names, missing.values(), strict=True):
            columns[name] = emptied(columns[[name]], own, decimal)[name]
        return columns
    given = pd.Series(as_list(missing), dtype=object)
    words, worded = cells.text(given).str.casefold(), ~cells.are_numeric(columns)
    numbers = cells.try_numbers(given, ".")[~words.str.isalpha().to_numpy(bool)]

    def is_given(column: pd.Series) -> Flags:
        return np.asarray(cells.text(column).str.casefold().isin(words))

    coded = np.isin(cells.try_matrix(columns, decimal), numbers)
    coded[:, worded] |= cells.all_at_once(columns.loc[:, worded], is_given)
    return columns.mask(coded) if coded.any() else columns


def without_codes(
    values: Floats, columns: pd.DataFrame, series: Ints, order: Ints
) -> tuple[Floats, tuple[str, ...]]:
    """The `values` (N, P) of the `columns` without rows that one code fills, and a note on those.

    Other codes are refused, as they might be readings. `order` sorts the rows by series and time.
    """
    filled = _filled_rows(values, series, order)
    codes = np.unique(np.fmax.reduce(values[filled], axis=1))
    values = np.where(filled[:, None], np.nan, values) if len(codes) else values
    _refuse_codes(values, columns.columns.tolist(), codes)
    shown, rows = " or ".join(f"{code:g}" for code in codes), some(columns.index[filled])
    note = (
        f"Left out as missing, because every node is {shown} there and nowhere else: row {rows}. "
        "To keep them, set `missing` to none."
    )
    return values, (note,) * bool(len(codes))


def _filled_rows(values: Floats, series: Ints, order: Ints) -> Flags:
    """(N,) the rows that one value fills, where it lies beyond all other readings of each node.

    That is how skipped prompts and scrubbed scans are marked. Rows that only begin their series
    are left alone: readings relative to the start are all 0 or all 1 there.
    """
    found = np.zeros(len(values), bool)
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)  # unlike a region out of view
    values = values if varies.all() else values[:, varies]
    if values.shape[1] < _FEWEST_NODES:
        return found
    level = np.fmax.reduce(values, axis=1)
    even = level == np.fmin.reduce(values, axis=1)
    even[even] = np.isfinite(values[even]).sum(axis=1) >= _FEWEST_NODES
    if even.mean() in (0, 1):
        return found
    others = values[~even]
    low, high = np.fmin.reduce(others, axis=None), np.fmax.reduce(others, axis=None)
    measured = (others[:_ROWS_TO_TELL] > np.floor(others[:_ROWS_TO_TELL])).mean() > 0.5
    for value in np.unique(level[even]):
        rows = even & (level == value)
        # Measurements of either sign are seldom exactly 0, and never all at once.
        beyond = not low <= value <= high or (
            measured and value == 0 and (others == 0).mean() < 0.01
        )
        if beyond and (measured or np.isfinite(values[rows]).sum() >= _FEWEST_CELLS):
            later = rows[order][1:] & ~rows[order][:-1] & (np.diff(series[order]) == 0)
            found |= rows & later.any()
    return found


def _refuse_codes(values: Floats, nodes: list[str], found: Floats) -> None:
    """Raise if whole numbers sit apart at one end of several columns, and name them all.

    `found` are codes that are known already. They are named too, as `missing` must list all.
    """
    codes: list[float] = []
    values = values[:: len(values) // _ROWS_TO_TELL + 1]
    holders = np.zeros(len(nodes), bool)
    while new := _outermost_codes(values, 1.0) or _outermost_codes(values, -1.0):
        coded = np.isin(values, new)
        codes += new
        holders |= coded.any(axis=0)
        values = np.where(coded, np.nan, values)
    if codes:
        listed = ",".join(f"{code:g}" for code in sorted({*codes, *found}))
        shown = " or ".join(f"{code:g}" for code in sorted(codes))
        raise InputError(
            f"The value {shown} sits apart from the others in "
            f"{quoted(np.array(nodes)[holders].tolist(), 4)}, as a code for a missing reading "
            f"does: set `missing` to {listed}, or to none if these are readings."
        )


def _outermost_codes(values: Floats, side: float) -> list[float]:
    """Codes at the upper end of the columns, or with a `side` of -1 at the lower."""
    ends = (np.fmax if side > 0 else np.fmin).reduce(values, axis=0)
    distinct, counts = np.unique(ends, return_counts=True, equal_nan=False)
    needed = 1 if len(ends) <= _COLUMNS_TO_TELL else 0.02 * len(ends)
    for end, count in zip(distinct[counts >= needed], counts[counts >= needed], strict=True):
        # In one column alone, only what is a code beyond doubt.
        if (_is_usual(end) and (count > 1 or not -9 <= end <= 100)) or (count > 1 and end % 1 == 0):
            readings = values[:, np.flatnonzero(ends == end)[:_COLUMNS_TO_TELL]]
            levels, sizes = np.unique(side * readings[~np.isnan(readings)], return_counts=True)
            apart = _count_apart(side * levels, sizes / readings.shape[1])
            if apart and (sizes[-apart:].sum() > 1 or end < 0):
                return (side * levels[-apart:]).tolist()
    return []


def _is_usual(value: float) -> bool:
    return bool(_USUAL.fullmatch(f"{value:g}"))


def _count_apart(levels: Floats, sizes: Floats) -> int:
    """How many of the last `levels` sit apart from the rest. Each column has `sizes` of each."""
    gaps = abs(np.diff(levels))
    if len(gaps) < 2:
        return 0
    run = len(list(itertools.takewhile(_is_usual, levels[:1:-1][:_MOST_CODES])))
    count = int(gaps[::-1][: max(run, 1)].argmax()) + 1
    near = levels[:-count][(len(levels) - count - 1) // 2 :]  # the nearer half of the readings
    gap, piles = gaps[-count], sizes[-count:].sum() >= _PILE
    far = gap >= 2 * np.ptp(near)
    if not run:
        ends_a_scale = 0 <= levels[-1] <= MOST_LEVELS or levels[-1] == 100
        return int(far and piles and len(near) > 2 and not ends_a_scale)
    if gap >= 2 * abs(np.diff(near)).max() and (piles or (far and abs(levels[-1]) > 9)):
        return count
    # -1 beside a slider from 0 to 100 is next to its readings, but alone in its sign.
    lone = levels[-1] < 0 <= levels[-2] and len(levels) > MOST_LEVELS + 1
    return int(lone and piles and sizes[-1] > 3 * np.median(sizes[-6:-1]))
