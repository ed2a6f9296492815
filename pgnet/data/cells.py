"""Turn one column into numbers or labels, or say which cell prevents it."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pgnet.arrays import Flags, Floats, Ints
from pgnet.data.names import natural_order
from pgnet.errors import InputError

_MISSING = ["", ".", "-", "?", "na", "n/a", "#n/a", "#na", "<na>", "nan", "null", "none"]
_MISSING += ["missing", "absent", "abstain", "abstained", "not voting"]
_ANSWERS = dict.fromkeys(["true", "yes", "y", "yea", "aye"], "1")
_ANSWERS |= dict.fromkeys(["false", "no", "n", "nay"], "0")
# By the decimal mark, numbers whose thousands are marked beyond doubt. 1,234 alone is not one.
_GROUPED = {
    ".": r"-?[1-9]\d{0,2}(?:(?:[ ',]\d{3})+\.\d+|[ ']\d{3}|(?:[ ',]\d{3}){2,})",
    ",": r"-?[1-9]\d{0,2}(?:(?:[ '.]\d{3})+,\d+|[ ']\d{3}|(?:[ '.]\d{3}){2,})",
}
_SAMPLE = 200  # cells, from which the kind of a column is told


def refuse(column: pd.Series, bad: Flags | pd.Series, problem: str) -> None:
    """If any cell is marked as `bad`, raise an `InputError` that names the first."""
    if bad.any():
        at = int(np.argmax(np.asarray(bad)))
        cell, row = str(column.iloc[at]).strip(), column.index[at]
        raise InputError(f"Column {column.name!r} has {cell!r} in row {row}, {problem}.")


def text(column: pd.Series) -> pd.Series:
    """Each cell as trimmed text; empty where it is missing."""
    return column.astype(str).fillna("").str.strip()


def sample(column: pd.Series) -> pd.Series:
    """A few of the cells that are not blank, spread over the whole column."""
    some = column.iloc[:: len(column) // _SAMPLE + 1]
    if (blank := is_blank(some)).all():
        return column[~is_blank(column)].iloc[:_SAMPLE]
    return some[~blank]


def is_blank(column: pd.Series) -> Flags:
    """Which cells are empty, or hold a usual word for a missing value."""
    if column.dtype.kind in "biufmM":
        return np.asarray(column.isna())
    return np.asarray(text(column).str.lower().isin(_MISSING))


def try_numbers(column: pd.Series, decimal: str) -> Floats:
    """The column as floats, with NaN for whatever is not a number."""
    if column.dtype.kind not in "biuf":
        if decimal == "," and column.dtype == object:  # cells that are numbers already stay so
            column = column.map(lambda c: str(c).replace(".", ",") if isinstance(c, float) else c)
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
        else:
            problem += ": correct the cell, or list its text under `missing`"
        refuse(column, wrong, problem)
    refuse(column, np.isinf(values), "which is infinite")
    return values


def matrix(columns: pd.DataFrame, decimal: str) -> Floats:
    """`numbers` of each column. Thousands of them are converted in one go."""
    values = try_matrix(columns, decimal)
    refuse_unread(columns, values, decimal)
    return values


def try_matrix(columns: pd.DataFrame, decimal: str) -> Floats:
    """`try_numbers` of each column."""
    if (plain := are_numeric(columns)).all():
        return np.asarray(columns.to_numpy(float, copy=True, na_value=np.nan))
    values = np.empty(columns.shape)
    values[:, plain] = columns.loc[:, plain].to_numpy(float, na_value=np.nan)
    values[:, ~plain] = all_at_once(columns.loc[:, ~plain], lambda c: try_numbers(c, decimal))
    return values


def refuse_unread(columns: pd.DataFrame, values: Floats, decimal: str) -> None:
    """Name the first cell that is not blank, though its entry of `values` is no finite number."""
    gaps = ~np.isfinite(values)
    for at in np.flatnonzero((gaps & ~blanks(columns)).any(axis=0)) if gaps.any() else ():
        numbers(columns.iloc[:, at], decimal)


def blanks(columns: pd.DataFrame) -> Flags:
    """`is_blank` of each column."""
    blank, plain = columns.isna().to_numpy(bool, copy=True), are_numeric(columns)
    if not plain.all():
        blank[:, ~plain] = all_at_once(columns.loc[:, ~plain], is_blank)
    return blank


def are_numeric(columns: pd.DataFrame) -> Flags:
    """Which columns have a type of numbers."""
    places, types = pd.factorize(columns.dtypes.to_numpy())
    return np.array([dtype.kind in "biuf" for dtype in types], bool)[places]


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
    places, distinct = pd.factorize(column, use_na_sentinel=False)
    cells = text(pd.Series(distinct)).str.normalize("NFC")
    require(column, (cells == "").to_numpy()[places], what)
    names = sorted(cells.unique(), key=natural_order)
    spellings: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"[\x00-\x1f]|[.,;]+$", "", unicodedata.normalize("NFKC", name).casefold())
        other = spellings.setdefault(plain, name)
        if other != name:
            problem = f"and {other!r} elsewhere: spell them alike, or rename one"
            refuse(column, (cells == name).to_numpy()[places], problem)
    return pd.Index(names).get_indexer(cells).astype(np.int64)[places], tuple(names)


def joint_labels(columns: list[pd.Series], rows: int) -> tuple[Ints, tuple[str, ...]]:
    """`labels` of the series that several columns name together, joined like "p01/pre"."""
    if len(columns) < 2:
        return labels(columns[0]) if columns else (np.zeros(rows, np.int64), ("all",))
    parts = [np.array(names, object)[places] for places, names in map(labels, columns)]
    joined = pd.Series(parts[0], columns[0].index).str.cat(parts[1:], "/")
    return labels(joined.rename(columns[-1].name))
