"""A table of cells under their header, and how it loses its padding and its rows of labels."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgnet.arrays import Flags
from pgnet.data import cells, dates, samples
from pgnet.data.names import some, spelling_of
from pgnet.data.roles import Roles
from pgnet.errors import InputError

_MOST_LABEL_ROWS, _ROWS_TO_TELL, _COLUMNS_TO_TELL = 5, 40, 200
_NUMBER_OR_TIME = re.compile(
    r"[-+.,:/\d\s]*\d[-+.,:/\d\s]*(e[-+]?\d+|t[\d:].*|[ap]m)?|" + "|".join(dates.TIME_IN_A_LABEL),
    re.IGNORECASE,
)


class Table(NamedTuple):
    """Cells as they were saved. Rows keep the numbers that a spreadsheet gives them."""

    frame: pd.DataFrame
    decimal: str = "."
    annotations: tuple[str, ...] = ()  # columns that are no nodes unless they are named as such
    series: pd.Series | None = None  # each row's series, if a file or a sample's name gives it
    notes: tuple[str, ...] = ()  # what was decided in reading

    def columns(self, names: list[str]) -> pd.DataFrame:
        """The columns of these names, each of which the header must have once."""
        header = self.frame.columns.tolist() if names else []
        places = dict(zip(header, range(len(header)), strict=True))
        counts = Counter(header) if len(places) < len(header) else {}
        for name in (name for name in names if counts.get(name, 1) > 1):
            raise InputError(f"The header row has {counts[name]} columns named {name!r}.")
        return self.frame.iloc[:, [places[name] for name in names]]

    def keep_rows(self, keep: Flags) -> "Table":
        """The rows marked in `keep`."""
        if keep.all():
            return self
        series = None if self.series is None else self.series[keep]
        return self._replace(frame=self.frame[keep], series=series)


def without_padding(table: Table, roles: Roles) -> Table:
    """Drop empty rows, empty columns without a name, and the rows' names that R and pandas save.

    Where rows are steps, an empty one ahead of others is a missing reading, and stays.
    """
    frame = table.frame
    empty = cells.is_blank(frame.iloc[:, -1]) if frame.shape[1] else np.ones(len(frame), bool)
    if (empty := empty.copy()).any():
        empty[empty] = cells.blanks(frame[empty]).all(axis=1)
    if frame.shape[1] and frame.dtypes.iloc[0].kind == "O":
        comments = is_comment(frame.iloc[:, 0])
        table, empty = table.keep_rows(~comments), empty[~comments]
    if not roles.time:
        empty = np.minimum.accumulate(empty[::-1])[::-1]
    table = table.keep_rows(~empty)
    frame, names = table.frame, frame.columns.tolist()
    unnamed = [at for at, name in enumerate(names) if not name]
    for at in unnamed:
        column = frame.iloc[:, at]
        if (blank := cells.is_blank(column)).all():
            continue
        lacks_time = len(roles.time) == 1 and spelling_of(roles.time[0], names) is None
        if at == 0 and lacks_time and _tells_the_time(column, table.decimal):
            names[0] = roles.time[0]
        elif at > 0 or blank.any() or not _names_rows(column, table.decimal):
            row = frame.index[np.argmin(blank)]
            raise InputError(f"Column {at + 1} has a value in row {row}, but no name.")
    if not unnamed:
        return table
    return table._replace(frame=frame.set_axis(names, axis="columns").loc[:, [*map(bool, names)]])


def is_comment(first: pd.Series) -> Flags:
    """Which rows are a program's closing remarks, by their `first` cells: AFNI's, or GEO's."""
    return np.asarray(cells.text(first).str.match(r"#( |$)|!series_matrix"))


def _tells_the_time(column: pd.Series, decimal: str) -> bool:
    """Whether a column holds dates, or names such as T0_rep1. Plain numbers may only count rows."""
    some = cells.sample(column)
    worded = bool(np.isnan(cells.try_numbers(some, decimal)).all())
    return dates.are_dates(column) or (worded and all(map(samples.holds_a_time, cells.text(some))))


def _names_rows(column: pd.Series, decimal: str) -> bool:
    """Whether a column holds whole numbers or words that could be the rows' names."""
    values = cells.try_numbers(column, decimal)
    counts_up = np.mean(np.diff(values) == 1) > 0.5 if len(values) > 1 else True  # after a concat
    return not (values % 1 > 0).any() and (column.is_unique or bool(counts_up))


def without_label_rows(table: Table) -> Table:
    """Drop rows under the header that have words wherever the columns have numbers or dates.

    Surveys put their questions there, and instruments their units.
    """
    top = table.frame.iloc[:_ROWS_TO_TELL, :_COLUMNS_TO_TELL]
    numeric = cells.are_numeric(top)
    if numeric.all() or top.iloc[:1, numeric].notna().any(axis=None):
        return table
    blank = cells.blanks(top)
    figures = cells.all_at_once(
        top,
        lambda c: np.array([bool(_NUMBER_OR_TIME.fullmatch(cell)) for cell in cells.text(c)], bool),
    )
    words = ~blank & ~figures
    last = slice(min(_MOST_LABEL_ROWS, len(top) // 2), None)
    of_figures = figures[last].sum(axis=0) > words[last].sum(axis=0)
    labels = (words[:, of_figures].sum(axis=1) > 1) & ~figures[:, of_figures].any(axis=1)
    count = int(np.minimum.accumulate(labels[:_MOST_LABEL_ROWS]).sum())
    if not count:
        return table
    note = f"Taken as labels under the header, and skipped: row {some(top.index[:count])}."
    table = table.keep_rows(np.arange(len(table.frame)) >= count)
    return table._replace(notes=(*table.notes, note))
