"""Turn one column into numbers, labels or times, or say which cell prevents it."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgnet.arrays import Flags, Floats, Ints
from pgnet.errors import InputError

_MISSING = ["", ".", "-", "?", "na", "n/a", "#n/a", "#na", "<na>", "nan", "null", "none"]
_MISSING += ["missing", "absent", "abstain", "abstained", "not voting"]
_ANSWERS = dict.fromkeys(["true", "yes", "y", "yea", "aye"], "1")
_ANSWERS |= dict.fromkeys(["false", "no", "n", "nay"], "0")
_UNITS = {"day": 86400.0, "hour": 3600.0, "minute": 60.0, "second": 1.0}
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(\d{1,2})([./-]) ?(\d{1,2})\2 ?\d{2,4}\b"
# By the decimal mark, numbers whose thousands are marked beyond doubt. 1,234 alone is not one.
_GROUPED = {
    ".": r"-?[1-9]\d{0,2}(?:(?:[ ',]\d{3})+\.\d+|[ ']\d{3}|(?:[ ',]\d{3}){2,})",
    ",": r"-?[1-9]\d{0,2}(?:(?:[ '.]\d{3})+,\d+|[ ']\d{3}|(?:[ '.]\d{3}){2,})",
}
_DURATION = r"\d+:\d\d(?::[\d.]+)?|-?[\d.]+ ?[A-Za-z]+|\d+ days? [\d:.]+"


class Times(NamedTuple):
    """Times as numbers."""

    values: Floats
    unit: str
    origin: pd.Timestamp | None
    labels: tuple[str, ...] = ()


def refuse(column: pd.Series, bad: Flags | pd.Series, problem: str) -> None:
    """If any cell is marked as `bad`, raise an `InputError` that names the first."""
    if bad.any():
        at = int(np.argmax(np.asarray(bad)))
        cell, row = str(column.iloc[at]).strip(), column.index[at]
        raise InputError(f"Column {column.name!r} has {cell!r} in row {row}, {problem}.")


def text(column: pd.Series) -> pd.Series:
    """Each cell as trimmed text; empty where it is missing."""
    return column.astype(str).fillna("").str.strip()


def is_blank(column: pd.Series) -> Flags:
    """Which cells are empty, or hold a usual word for a missing value."""
    if column.dtype.kind in "biufmM":
        return np.asarray(column.isna())
    return np.asarray(text(column).str.lower().isin(_MISSING))


def try_numbers(column: pd.Series, decimal: str) -> Floats:
    """The column as floats, with NaN for whatever is not a number."""
    if column.dtype.kind not in "biuf":
        cells = text(column).str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
        ungrouped = cells.str.replace(f"[^-0-9{decimal}]", "", regex=True)
        cells = cells.mask(cells.str.fullmatch(_GROUPED[decimal]), ungrouped)
        if decimal == ",":  # beside decimal commas, a point could be anything
            cells = cells.where(~cells.str.contains(".", regex=False), "").str.replace(",", ".")
        column = pd.to_numeric(cells.str.lower().replace(_ANSWERS), "coerce")
    return np.asarray(column.to_numpy(float, na_value=np.nan))


def numbers(column: pd.Series, decimal: str) -> Floats:
    """The column as finite floats, with NaN for missing cells."""
    values = try_numbers(column, decimal)
    wrong = np.isnan(values) & ~is_blank(column)
    if wrong.any():
        problem = "which is not a number"
        if np.isnan(values).all():
            problem += ": list the column under `ignore` if it is not a node, or else give `codes`"
        elif decimal == ",":
            problem += " in a table with decimal commas"
        elif np.isin(values[~np.isnan(values)], (0, 1)).all():
            problem += ": say what each value means with `codes`"
        refuse(column, wrong, problem)
    refuse(column, np.isinf(values), "which is infinite")
    return values


def matrix(columns: pd.DataFrame, decimal: str) -> Floats:
    """`numbers` of each column. Thousands of them are converted in one go."""
    values, plain = np.empty(columns.shape), _are_numeric(columns)
    values[:, plain] = columns.loc[:, plain].to_numpy(float, na_value=np.nan)
    values[:, ~plain] = all_at_once(columns.loc[:, ~plain], lambda c: try_numbers(c, decimal))
    for at in np.flatnonzero((~np.isfinite(values) & ~blanks(columns)).any(axis=0)):
        numbers(columns.iloc[:, at], decimal)  # it names the cell
    return values


def blanks(columns: pd.DataFrame) -> Flags:
    """`is_blank` of each column."""
    blank, plain = columns.isna().to_numpy(bool, copy=True), _are_numeric(columns)
    blank[:, ~plain] = all_at_once(columns.loc[:, ~plain], is_blank)
    return blank


def _are_numeric(columns: pd.DataFrame) -> Flags:
    return np.array([dtype.kind in "biuf" for dtype in columns.dtypes], bool)


def all_at_once(columns: pd.DataFrame, convert: Callable[[pd.Series], Any]) -> Any:
    """Apply a function of a column to each distinct cell of a table."""
    places, distinct = pd.factorize(columns.to_numpy(object).ravel(), use_na_sentinel=False)
    return convert(pd.Series(distinct, dtype=object))[places].reshape(columns.shape)


def require(column: pd.Series, absent: Flags | pd.Series, what: str) -> None:
    """Refuse a column that has no `what` in some row."""
    if absent.any():
        row = column.index[np.argmax(np.asarray(absent))]
        raise InputError(f"Column {column.name!r} gives no {what} in row {row}.")


def labels(column: pd.Series, what: str = "series") -> tuple[Ints, tuple[str, ...]]:
    """Each row's position among the distinct labels, and those labels, with s2 before s10."""
    cells = text(column).str.normalize("NFC")
    require(column, cells == "", what)
    names = sorted(
        cells.unique(), key=lambda name: (re.sub(r"\d+", lambda m: m[0].zfill(30), name), name)
    )
    spellings: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"[\x00-\x1f]|[.,;]+$", "", unicodedata.normalize("NFKC", name).casefold())
        other = spellings.setdefault(plain, name)
        if other != name:
            problem = f"and {other!r} elsewhere: spell them alike, or rename one"
            refuse(column, cells == name, problem)
    return pd.Index(names).get_indexer(cells).astype(np.int64), tuple(names)


def times(column: pd.Series, decimal: str) -> Times:
    """Numbers as they are. Dates and durations in the largest unit that a usual gap fills."""
    require(column, is_blank(column), "time")
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind not in "mM":
        if np.isnan(try_numbers(column, decimal)).mean() > 0.5:
            column = _parse(column)
        else:
            values = numbers(column, decimal)
            dates = _compact_dates(values)
            if dates is None:
                return Times(values, f"unit of {column.name}", None)
            column = dates
    origin = column.min() if column.dtype.kind == "M" else None
    seconds = (column if origin is None else column - origin) / pd.Timedelta(seconds=1)
    gaps = np.diff(np.unique(seconds))
    usual = np.median(gaps) if len(gaps) else 0.0
    unit = next((name for name, length in _UNITS.items() if usual >= length), "second")
    return Times(seconds.to_numpy(float) / _UNITS[unit], unit, origin)


def steps(column: pd.Series) -> Times:
    """Labels as the times 0, 1, 2 and so on, in the order in which they first appear."""
    require(column, text(column) == "", "time")
    places, names = pd.factorize(text(column))
    return Times(places.astype(float), "step", None, tuple(names))


def _compact_dates(values: Floats) -> pd.Series | None:
    """Numbers such as 20240131 as dates, if all of them are."""
    if not ((values > 19000000) & (values < 21000000) & (values % 1 == 0)).all():
        return None
    digits = pd.Series(values.astype(int).astype(str))
    dates = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
    return dates if dates.notna().all() else None


def _parse(column: pd.Series) -> pd.Series:
    """Text as dates or as durations."""
    cells = text(column)
    durations = cells.str.fullmatch(_DURATION)
    if durations.mean() > 0.5:
        cells = cells.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        parsed = pd.to_timedelta(cells.where(durations | (cells == "0")), errors="coerce")
    else:
        parsed = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        # Text without a year would silently be given one.
        rest = parsed.isna() & cells.str.contains(r"\d{4}|\d+\W+\w+\W+\d\d")
        if rest.any():
            day_first = _day_first(column[rest], cells[rest])
            others = pd.to_datetime(
                cells[rest], format="mixed", dayfirst=day_first, errors="coerce", utc=True
            )
            parsed = parsed.dt.as_unit("us")
            parsed[rest.to_numpy()] = others.dt.as_unit("us").array
    hint = ": for labels in the order of time, set `in_order`" if parsed.isna().all() else ""
    refuse(column, parsed.isna(), "which is neither a number nor a date" + hint)
    return parsed


def _day_first(column: pd.Series, cells: pd.Series) -> bool:
    """Whether dates such as 03/04/2024 start with the day, as the whole column shows it."""
    parts = cells.str.extract(_DAY_AND_MONTH)
    first, second = parts[0].astype(float), parts[2].astype(float)
    if (first > 12).any():
        refuse(column, second > 12, "where the month comes first, unlike in other rows")
        return True
    if (second > 12).any():
        return False
    unclear = first.notna() & (first != second) & (parts[1] != ".")
    refuse(column, unclear, "where day and month could be either way: write YYYY-MM-DD")
    return True
