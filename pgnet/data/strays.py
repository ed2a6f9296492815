"""Notice columns that are no readings, before they are taken for nodes."""

import re

import numpy as np
import pandas as pd

from pgnet.arrays import Flags, Floats, Ints
from pgnet.data import cells, dates
from pgnet.data.identifiers import USUAL_NAME
from pgnet.data.names import words_of
from pgnet.data.two_clocks import NUMBERED

_LEAST_ROWS, _LEAST_COUNT = 8, 30  # to tell a counter by its name, and by its values alone
_ROWS_TO_TELL, _CELLS_TO_TELL = 3000, 300_000
_ROW_NUMBER = re.compile(r"index|row|obs|no|nr|num(ber)?|#|unnamed: 0")
_COUNTER = re.compile(
    r"(day|week|trial|scan|volume|frame|wave|visit|occasion|counter|timestamp)" + NUMBERED
)
_PROMPT = re.compile(f"(beep|prompt|ping){NUMBERED}")
_UNASSIGNED = re.compile(r"__[a-z_]+|N_(unmapped|multimapping|noFeature|ambiguous)")  # HTSeq, STAR
_OUTER = 50
_UNIX_TIME = 1e9  # seconds; reached in 2001
_COUNTS, _NUMBERS_ROWS = "looks like a counter", "looks like an identifier of rows"


def outer(columns: int) -> Ints:
    """The places near both ends of so many `columns`, where identifiers and counters stand."""
    places = np.arange(columns)
    return places[(places < _OUTER) | (places >= columns - _OUTER)]


def without_numbers(columns: pd.DataFrame, values: Floats) -> dict[str, str]:
    """The columns that hold words or dates where `values` (N, P) should be, each with which."""
    found = {}
    for at in np.flatnonzero(~cells.are_numeric(columns)):
        column = columns.iloc[:, at]
        unread = ~np.isfinite(values[:, at]) & ~cells.is_blank(column)
        if unread.any() and dates.are_dates(column):
            found[column.name] = "holds dates"
        elif unread.sum() > 4 * np.isfinite(values[:, at]).sum():
            first = np.argmax(unread)
            cell = str(column.iloc[first]).strip()
            found[column.name] = f"has {cell!r} in row {column.index[first]}"
    return found


def counters(
    names: list[str], values: Floats, times: Floats, series: Ints, order: Ints
) -> dict[str, str]:
    """The columns of `values` (N, P) that count rows or tell the time, each with which.

    `order` sorts the rows by series, and in each by time.
    """
    if len(values) < _LEAST_ROWS:
        return {}
    rows = order[: np.clip(_CELLS_TO_TELL // len(names), 2 * _LEAST_COUNT, _ROWS_TO_TELL)]
    values, times, series = values[rows], times[rows], series[rows]
    values[np.isinf(values)] = np.nan
    found = {names[at]: _by_its_name(names[at], values[:, at]) for at in outer(len(names))}

    follows = np.diff(series) == 0
    if follows.sum() >= _LEAST_COUNT - 1:
        rows = np.flatnonzero(follows)[:_LEAST_COUNT]
        steps = values[rows + 1] - values[rows]
        rising = ((steps == 1).mean(axis=0) > 0.4) | ~(steps < 0).any(axis=0) & (steps > 0).any(0)
        for at in np.flatnonzero(rising):
            found[names[at]] = _by_its_values(values[:, at], times, follows) or found.get(names[at])
    return {name: what for name, what in found.items() if what}


def _by_its_name(name: str, column: Floats) -> str | None:
    """What a column of whole numbers is, if it has the name of a counter or of an identifier."""
    if _UNASSIGNED.fullmatch(name):
        return "counts reads that belong to no gene"
    if (column % 1 > 0).any() or np.isnan(column).all():
        return None
    seldom_falls = (np.diff(column) < 0).mean() < 0.35  # unlike a volume of trade
    if _PROMPT.fullmatch(words_of(name)) or (_COUNTER.fullmatch(words_of(name)) and seldom_falls):
        return _COUNTS
    named = _ROW_NUMBER.fullmatch(words_of(name)) or USUAL_NAME.fullmatch(name)
    return _NUMBERS_ROWS if named and len(np.unique(column)) == len(column) else None


def _by_its_values(column: Floats, times: Floats, follows: Flags) -> str | None:
    """What a column is, if it rises as no reading does."""
    known = follows & ~np.isnan(np.diff(column))
    steps, gaps = np.diff(column)[known], np.diff(times)[known]
    if len(steps) < _LEAST_COUNT - 1 or not steps.any():
        return None
    if not (steps % 1).any():
        levels, falls = np.unique(column[~np.isnan(column)]), steps[steps < 0]
        if len(levels) == len(column) == np.ptp(levels) + 1:
            return _NUMBERS_ROWS
        # A counter skips what was missed, and may begin anew, as each day's prompts do.
        by_ones = (steps == 1).mean() > 0.6 and (steps == 0).mean() < 0.02
        if by_ones and (falls == -1).sum() <= 0.2 * len(falls):
            return _COUNTS
    if (steps >= 0).all() and gaps.any():
        # A second clock keeps pace with the first, but for a delay that does not add up.
        ahead = np.ptp(np.cumsum(steps - gaps * steps.sum() / gaps.sum()))
        counts_days = np.isin(steps, (0, 1)).all() and steps.sum() > 3 and ahead < 2.5
        slack = 1e-2 if np.nanmin(column) > _UNIX_TIME else 1e-3
        if counts_days or ahead < slack * steps.sum():
            return "looks like a second clock"
    return None
