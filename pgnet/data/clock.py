"""Each row's time as a number: from a column of times, from labels, or from a step."""

import graphlib
import itertools
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgnet.arrays import Floats, Ints
from pgnet.data import cells, dates
from pgnet.data.names import natural_order, quoted, words_of
from pgnet.errors import InputError

UNITS = ("day", "hour", "minute", "second")
# By the number of digits, the dates that are written as whole numbers.
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_DATE_NAME = re.compile(r"\b(date|datum|month)\b")
_OR_LABELS = (
    ": if each label is a time of its own, and they come in order, set `in_order`. Replicates need "
    "names like larva_rep1"
)


class Times(NamedTuple):
    """Times as numbers."""

    values: Floats
    unit: str
    origin: pd.Timestamp | None = None
    labels: tuple[str, ...] = ()
    of_day: bool = False  # whether they are times of day without a date
    notes: tuple[str, ...] = ()


def from_column(column: pd.Series, decimal: str) -> Times:
    """The times (N,) that one column of numbers, dates or durations gives."""
    times = as_numbers(found := moments(column, decimal))
    clocks = found.dtype.kind == "m" and column.dtype.kind == "O" and ":" in str(column.iloc[0])
    return times._replace(of_day=clocks and found.max().days == 0)


def from_step(step: Any, series: Ints) -> Times:
    """Times that rise by `step` from each row to the next of its series."""
    length = amount(step, "`step`")
    if not length > 0 * length:
        raise InputError(f"`step` must be positive, not {step!r}.")
    count = pd.Series(series).groupby(series).cumcount()
    return as_numbers((count * length).rename("time"))


def amount(given: Any, what: str) -> float | pd.Timedelta:
    """An argument that is a number, or a duration such as "2s". `what` begins the message."""
    moment = arguments([given], what, ": give a number, or a duration such as '24h'").iloc[0]
    if isinstance(moment, pd.Timestamp):
        raise InputError(f"{what} is a number, or a duration such as '24h', not {given!r}.")
    return moment


def arguments(given: Any, what: str, otherwise: str = "") -> pd.Series:
    """One time or several, as numbers, durations or dates. They are read as a table's would be."""
    column = pd.Series(given if pd.api.types.is_list_like(given) else [given]).infer_objects()
    column = column.reset_index(drop=True).rename(what)
    if not len(column) or cells.is_blank(column).any():
        raise InputError(f"{what} must hold at least one time, and no missing one.")
    if column.dtype.kind in "iuf" and np.isfinite(column).all():
        return column.astype(float)
    try:
        return moments(column, ".", otherwise)
    except InputError as error:
        cause = re.sub(r"^Column .*? has (.*) in row \d+,", r"has \1,", str(error))
        cause = re.sub(r"(, or set `in_order`.*|: correct or delete that row)?\.$", "", cause)
        raise InputError(f"{what} {cause}.") from None


def moments(column: pd.Series, decimal: str, otherwise: str = _OR_LABELS) -> pd.Series:
    """A column as floats, durations or dates. `otherwise` ends the message if it has none."""
    cells.require(column, cells.is_blank(column), "time")
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if column.dtype.kind in "mM":
        return dates.parse(column) if isinstance(column.dtype, pd.ArrowDtype) else column
    if np.isnan(cells.try_numbers(cells.sample(column), decimal)).mean() > 0.5:
        return dates.parse(column, otherwise)
    values = pd.Series(cells.try_numbers(column, decimal), column.index, name=column.name)
    cells.refuse(column, ~np.isfinite(values), "which is not a number: correct or delete that row")
    digits, whole = f"{values.min():.0f}", (values % 1 == 0).all()
    if len(digits) in _COMPACT and digits[:2] in ("19", "20") and whole:
        form = _COMPACT[len(digits)]
        days = pd.to_datetime(values.astype(int).astype(str), format=form, errors="coerce")
        if days.notna().all():
            return days
    if _DATE_NAME.search(words_of(column.name)):
        # 240331 or 28.03 would be a number whose gaps are wrong at the end of each month.
        hundredths = (100 * values).round(6) % 100
        if (len(digits) == 6 and whole) or hundredths.isin(range(1, 13)).all():
            problem = "which may be a date without its full year: write YYYY-MM-DD"
            cells.refuse(column, np.ones(len(column), bool), problem)
    return values


def as_numbers(given: pd.Series) -> Times:
    """Numbers as they are. Dates and durations in the largest unit that a usual gap fills."""
    if given.dtype.kind not in "mM":
        return Times(given.to_numpy(float), f"unit of {given.name}")
    origin = given.min() if given.dtype.kind == "M" else None
    seconds = (given if origin is None else given - origin).dt.total_seconds().to_numpy()
    gaps = np.diff(np.sort(seconds))
    usual = np.median(gaps[gaps > 0]) if gaps.any() else 0.0
    unit = next((name for name in UNITS if usual >= dates.SECONDS[name]), "second")
    return Times(seconds / dates.SECONDS[unit], unit, origin)


def from_labels(column: pd.Series, *groups: Any) -> Times:
    """Labels as the times 0, 1, 2 and so on, in the one order that agrees with each series."""
    text = cells.text(column)
    cells.require(column, text == "", "time")
    keys = pd.Series(0, column.index).groupby(list(map(np.asarray, groups))).ngroup().to_numpy()
    firsts = pd.DataFrame({"key": keys, "label": text.to_numpy()}).drop_duplicates()
    firsts["before"] = firsts.groupby("key")["label"].shift()
    sorter = graphlib.TopologicalSorter[str](dict.fromkeys(firsts["label"], ()))
    for label, before in firsts[["label", "before"]].dropna().drop_duplicates().to_numpy():
        sorter.add(label, before)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise InputError(
            f"The series disagree on the order of {quoted(error.args[1][1:])} in column "
            f"{column.name!r}: sort each series' rows by time."
        ) from None
    labels, ready = list[str](), list[str]()
    while ready := sorted([*ready, *sorter.get_ready()], key=natural_order):
        for one, other in itertools.pairwise(ready):
            if re.sub(r"\d+", "", one) != re.sub(r"\d+", "", other):
                raise InputError(
                    f"No series shows whether {one!r} or {other!r} comes first in column "
                    f"{column.name!r}: give a series a row for each, or write times as numbers."
                )
        labels.append(ready.pop(0))
        sorter.done(labels[-1])
    return Times(pd.Index(labels).get_indexer(text).astype(float), "step", None, tuple(labels))
