"""`pgnet.read`: from a file or a DataFrame to `Data`."""

import difflib
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pgnet.data import cells
from pgnet.data.codes import recode
from pgnet.data.container import Data
from pgnet.data.covariates import read_covariates
from pgnet.data.depth import read_depth
from pgnet.data.identifiers import refuse_row_numbers, refuse_unnamed_series
from pgnet.data.kinds import Readings, check_kinds, stated_kinds, with_positions
from pgnet.data.layouts import NAME_HEADERS, from_long, from_rows, long_columns
from pgnet.data.sheet import plain_name, read_sheet, same_name, spelling_of
from pgnet.errors import InputError, check_choice

type Source = Data | pd.DataFrame | str | os.PathLike[str]
type Names = str | Iterable[Hashable] | None


def read(
    source: str | os.PathLike[str] | pd.DataFrame,
    time: str = "time",
    series: str | None = None,
    nodes: Names = None,
    inputs: Names = None,
    ignore: Names = None,
    *,
    layout: str = "wide",
    codes: Mapping[Any, Any] | None = None,
    in_order: bool = False,
    covariates: Names = None,
    readings: Readings = None,
    depth: str | None = None,
) -> Data:
    """Read a table with one row for each time and one column for each node.

    Rows may come in any order, times may be uneven or repeat, and cells may be missing.

    Args:
        source: A DataFrame, or the path of a delimited text file, a workbook or a Parquet file.
        time: The column of times: numbers, dates or durations.
        series: The column that tells separate systems apart, such as people or experiments.
        nodes: The columns to use as nodes, in this order. By default, all that have no other role.
        inputs: Columns that hold what was done to the system.
        ignore: Columns to leave out.
        layout: "wide"; "long" for one row a reading, which is noticed where it is plain; or
            "rows" for one row a node.
        codes: What each value of the nodes means, as in `{1: 1, 6: 0, 9: None}`.
        in_order: Whether `time` holds mere labels, which first appear in the order of time.
        covariates: Columns that shift the readings of their own row, such as a batch. Text,
            booleans and categories become one indicator for each level.
        readings: "measurements", "counts", "ratings" or "binary", or a dict of these by node.
            By default, and for a node that the dict leaves out, the data decide.
        depth: For counts, the column of each row's total or library size.

    Raises:
        InputError: If the table cannot be used. The message names the column and the row.
    """
    time, series = str(time), None if series is None else str(series)
    check_choice("The layout", layout, "wide", "long", "rows")
    frame, decimal = _table(source, time, series, layout)
    if layout == "rows":
        frame, ignore = from_rows(frame, time, _listed(ignore))
    frame = _without_padding(frame, decimal)
    headers = list(map(plain_name, frame.columns))
    if layout == "wide" and plain_name(time) not in headers and set(headers[:1]) & {*NAME_HEADERS}:
        raise InputError(
            f"There is no column {time!r}, and the first is {frame.columns[0]!r}: set `time`, or "
            "if each node has one row, set `layout` to rows."
        )
    keys = _find(frame, [time] if series is None else [time, series])
    nodes = None if nodes is None else _listed(nodes)
    inputs, ignore = _listed(inputs), _listed(ignore)
    covariates, depths = _listed(covariates), [] if depth is None else [str(depth)]
    named = nodes and set(map(plain_name, nodes)) <= set(headers)
    if layout == "long" or (layout == "wide" and not named):
        carried = [*inputs, *covariates, *depths]
        pair = long_columns(frame, [*keys, *carried, *ignore], decimal, layout == "long")
        if pair:
            frame = from_long(frame, keys, pair, carried)
            ignore = [name for name in ignore if plain_name(name) not in headers]  # nodes are left

    given = {"time": time, "series": series, "nodes": nodes, "inputs": inputs, "ignore": ignore}
    given |= {"covariates": covariates, "depth": depths}
    roles = {role: _find(frame, names) for role, names in given.items()}
    uses = Counter(name for names in roles.values() for name in names)
    for name, count in uses.items():
        if count > 1:
            both = " and ".join(f"`{r}`" for r in roles for other in roles[r] if other == name)
            raise InputError(f"Column {name!r} is given twice: under {both}.")
    others = [name for name in frame.columns if name not in uses]
    names = others if nodes is None else roles["nodes"]
    if not names:
        raise InputError("The table has no columns left to use as nodes.")

    clock = _columns(frame, roles["time"]).iloc[:, 0]
    if len(frame) < 2:
        raise InputError(f"Too few rows: column {clock.name!r} has {len(frame)}, and needs 2.")
    times = cells.steps(clock) if in_order else cells.times(clock, decimal)
    if series is None:
        refuse_unnamed_series([c for n, c in frame.items() if n not in uses], times.values, decimal)
        labels = pd.Series("all", frame.index)
    else:
        labels = _columns(frame, roles["series"]).iloc[:, 0]
    if nodes is None:
        refuse_row_numbers(frame[list(dict.fromkeys(names))], decimal)
    members, series_names = cells.labels(labels)
    order = np.lexsort((times.values, members))
    columns, kinds = _columns(frame, names), stated_kinds(readings, names)
    if codes is None:
        values = cells.matrix(with_positions(columns, kinds), decimal)
    else:
        values = recode(columns, codes, decimal)
    check_kinds(columns, values, kinds)
    totals = None
    if depth is not None:
        column = _columns(frame, roles["depth"]).iloc[:, 0]
        totals, values = read_depth(column, values, names, kinds, decimal)
    shifts, shift_names = read_covariates(_columns(frame, roles["covariates"]), decimal)
    return Data(
        times=times.values[order],
        values=values[order],
        nodes=tuple(names),
        series=members[order],
        series_names=series_names,
        inputs=cells.matrix(_columns(frame, roles["inputs"]), decimal)[order],
        input_names=tuple(roles["inputs"]),
        rows=frame.index[order],
        time_unit=times.unit,
        origin=times.origin,
        time_labels=times.labels,
        covariates=None if shifts is None else shifts[order],
        covariate_names=shift_names,
        kinds=kinds,
        depth=None if totals is None else totals[order],
    )


def as_data(source: Source) -> Data:
    """`Data` as it is; anything else read with the default settings."""
    return source if isinstance(source, Data) else read(source)


def _table(source: object, time: str, series: str | None, layout: str) -> tuple[pd.DataFrame, str]:
    """The cells under their header, and the decimal mark."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.suffix.lower() not in (".parquet", ".pq"):
            if layout == "wide":
                return read_sheet(path, [time], [*NAME_HEADERS, *_listed(series)])
            return read_sheet(path, [time] if layout == "long" else [])
        try:
            source = pd.read_parquet(path)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {path} as Parquet: {error}") from error
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"Data must be a path or a DataFrame, not {type(source).__name__}.")
    return _from_frame(source, [time, series]), "."


def _from_frame(frame: pd.DataFrame, wanted: list[str | None]) -> pd.DataFrame:
    """Columns named by text, with those levels of the index that were asked for."""
    frame = frame.set_axis([str(name).strip() for name in frame.columns], axis="columns")
    for name in filter(None, wanted):
        if not any(same_name(name, column) for column in frame.columns):
            for level in frame.index.names:
                if level is not None and same_name(name, str(level)):
                    frame[str(level)] = frame.index.get_level_values(level)
    return frame


def _without_padding(frame: pd.DataFrame, decimal: str) -> pd.DataFrame:
    """Drop empty rows, empty columns without a name, and the row numbers that R and pandas save."""
    blank = cells.blanks(frame)
    filled, keep = ~blank.all(axis=1), np.asarray(frame.columns != "")
    for at in np.flatnonzero(~keep & ~blank.all(axis=0)).tolist():
        values = cells.try_numbers(frame.iloc[filled, at], decimal)
        if at > 0 or (values % 1 != 0).any() or len(np.unique(values)) < len(values):
            row = frame.index[np.argmin(blank[:, at])]
            raise InputError(f"Column {at + 1} has a value in row {row}, but no name.")
    return frame.loc[filled, keep]


def _find(frame: pd.DataFrame, wanted: Names) -> list[str]:
    """The table's own spelling of each name."""
    columns, found = list(frame.columns), []
    for name in _listed(wanted):
        if (column := spelling_of(name, columns)) is None:
            close = difflib.get_close_matches(name, columns)
            shown = ", ".join(map(repr, list(dict.fromkeys(close + columns))[:8]))
            more = f" and {len(columns) - 8} more" if len(columns) > 8 else ""
            raise InputError(f"There is no column {name!r}: the table has {shown or 'none'}{more}.")
        found.append(column)
    return found


def _listed(names: Names) -> list[str]:
    return list(map(str, [] if names is None else [names] if isinstance(names, str) else names))


def _columns(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    columns = frame[list(dict.fromkeys(names))]
    for name, count in Counter(columns.columns).items():
        if count > 1:
            raise InputError(f"The header row has {count} columns named {name!r}.")
    return columns
