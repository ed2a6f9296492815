"""`pgnet.read`: from a file, a DataFrame or an array to `Data`."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgnet.arrays import Ints
from pgnet.data import cells, clock, samples, sources, two_clocks
from pgnet.data import missing as missing_codes
from pgnet.data.codes import recode, refuse_unlisted
from pgnet.data.container import Data
from pgnet.data.covariates import read_covariates
from pgnet.data.depth import read_depth
from pgnet.data.kinds import Readings, check_kinds, stated_kinds, with_positions
from pgnet.data.names import Names, as_list, plain_name
from pgnet.data.roles import Roles
from pgnet.data.suspects import refuse_suspects
from pgnet.data.table import Table
from pgnet.errors import InputError, ReadWarning, check_choice

type Source = Data | pd.DataFrame | str | os.PathLike[str]


def read(
    source: Any,
    time: Names = "time",
    series: Names = None,
    nodes: Names = None,
    inputs: Names = None,
    ignore: Names = None,
    *,
    layout: str = "wide",
    step: Any = None,
    in_order: bool = False,
    missing: Any = None,
    codes: Mapping[Any, Any] | None = None,
    covariates: Names = None,
    readings: Readings = None,
    depth: str | None = None,
) -> Data:
    """Read a table with one row for each time and one column for each node.

    Rows may come in any order, times may be uneven or repeat, and cells may be missing. Print the
    result to see what was read.

    Args:
        source: A DataFrame, an array, an AnnData, or the path of a file: delimited text, a
            workbook, Parquet, Feather, SPSS, Stata, `.h5ad` or `.npy`. A list or a dict of these
            gives one series each.
        time: The column of times: numbers, dates or durations. Or two columns, as in
            `["day", "beep"]` or `["date", "clock"]`.
        series: The column that tells separate systems apart, such as people, or several that do.
        nodes: The columns to use as nodes, in this order. By default, all that have no other role.
        inputs: Columns that hold what was done to the system.
        ignore: Columns to leave out.
        layout: "wide"; "long" for one row a reading, which is noticed where it is plain; or
            "rows" for one row a node.
        step: In place of `time`, the gap between evenly spaced rows: a number, or a duration.
        in_order: Whether `time` holds mere labels, which each series has in the order of time.
        missing: The values that mean a missing reading, such as `[-99, 999]`, or a dict of these
            by column. An empty list says that there are none, so that none is looked for.
        codes: What each value of the nodes means, as in `{1: 1, 6: 0, 9: None}`.
        covariates: Columns that shift the readings of their own row, such as a batch. Text,
            booleans and categories become one indicator for each level.
        readings: "measurements", "counts", "ratings" or "binary", or a dict of these by node.
            By default, and for a node that the dict leaves out, the data decide.
        depth: For counts, the column of each row's total or library size.

    Raises:
        InputError: If the table cannot be used. The message names the column and the row.

    Warns:
        ReadWarning: If rows that one code fills were left out.
    """
    check_choice("The layout", layout, "wide", "long", "rows")
    roles = Roles(
        time=_time_columns(time, step, in_order),
        series=as_list(series),
        nodes=None if nodes is None else as_list(nodes),
        inputs=as_list(inputs),
        ignore=as_list(ignore),
        covariates=as_list(covariates),
        depth=as_list(depth),
        layout=layout,
        in_order=in_order,
    )
    table = sources.load(source, roles)
    header = table.frame.columns.tolist()
    roles = roles.with_split_keys(header).spelt_as_in(header)
    names = _node_names(table, roles)
    table, times, (members, series_names) = _times_and_series(table, roles, step)

    decimal, kinds = table.decimal, stated_kinds(readings, names)
    columns, shifts = table.columns(names), table.columns(roles.covariates)
    if missing is not None:
        both = missing_codes.emptied(table.columns(names + roles.covariates), missing, decimal)
        columns, shifts = both.iloc[:, : len(names)], both.iloc[:, len(names) :]
    if codes is None:
        columns = with_positions(columns, kinds)
        values = cells.try_matrix(columns, decimal)
    else:
        values = recode(columns, codes, decimal)
    refuse_suspects(table, roles, times, members, columns, values)
    if codes is None:
        cells.refuse_unread(columns, values, decimal)
    else:
        refuse_unlisted(columns, values)

    order, notes = np.lexsort((times.values, members)), (*table.notes, *times.notes)
    if missing is None and codes is None:
        values, left_out = missing_codes.without_codes(values, columns, members, order)
        notes += left_out
        for note in left_out:
            warnings.warn(note, ReadWarning, stacklevel=2)
    check_kinds(columns, values, kinds)
    totals = None
    if roles.depth:
        column = table.columns(roles.depth).iloc[:, 0]
        totals, values = read_depth(column, values, names, kinds, decimal)
    shift_values, shift_names = read_covariates(shifts, decimal)
    return Data(
        times=times.values[order],
        values=values[order],
        nodes=tuple(names),
        series=members[order],
        series_names=series_names,
        inputs=cells.matrix(table.columns(roles.inputs), decimal)[order],
        input_names=tuple(roles.inputs),
        rows=table.frame.index[order],
        time_unit=times.unit,
        origin=times.origin,
        time_labels=times.labels,
        covariates=None if shift_values is None else shift_values[order],
        covariate_names=shift_names,
        kinds=kinds,
        depth=None if totals is None else totals[order],
        notes=notes,
    )


def as_data(source: Source) -> Data:
    """`Data` as it is; anything else read with the default settings."""
    return source if isinstance(source, Data) else read(source)


def _time_columns(time: Names, step: Any, in_order: bool) -> list[str]:
    """The columns of time that the user named, or none if the rows are steps."""
    if step is None:
        return as_list(time) or ["time"]
    if as_list(time) not in ([], ["time"]) or in_order:
        raise InputError("`step` takes the place of `time` and `in_order`: give only one of them.")
    return []


def _node_names(table: Table, roles: Roles) -> list[str]:
    taken = {*roles.named, *table.annotations}
    others = [name for name in table.frame.columns.tolist() if name not in taken]
    names = others if roles.nodes is None else roles.nodes
    if not names:
        raise InputError("The table has no columns left to use as nodes.")
    if not roles.time and roles.nodes is None and "time" in map(plain_name, others):
        raise InputError(
            "The table has a column 'time': leave out `step`, or list that column under `ignore`."
        )
    if len(table.frame) < 2:
        name = [*roles.time, *names][0]
        raise InputError(f"Too few rows: column {name!r} has {len(table.frame)}, and needs 2.")
    return names


def _times_and_series(
    table: Table, roles: Roles, step: Any
) -> tuple[Table, clock.Times, tuple[Ints, tuple[str, ...]]]:
    """The table, each row's time, and its place among the series with their names."""
    stamps, labels = table.columns(roles.time), [] if table.series is None else [table.series]
    parts = samples.take_apart(stamps.iloc[:, 0], roles.in_order) if stamps.shape[1] == 1 else None
    if parts is not None:
        note = f"Names such as {stamps.iloc[-1, 0]!r} give a time and a series."
        table = table._replace(series=parts["series"], notes=(*table.notes, note))
        stamps, labels = parts[["time"]].set_axis(roles.time, axis=1), [*labels, parts["series"]]
    labels += [column for _, column in table.columns(roles.series).items()]
    members, names = cells.joint_labels(labels, len(stamps))
    if step is not None:
        times = clock.from_step(step, members)
    elif len(roles.time) > 1:
        times = two_clocks.combined(stamps, table.decimal, roles.in_order, members)
    elif roles.in_order:
        times = clock.from_labels(stamps.iloc[:, 0], members)
    else:
        times = clock.from_column(stamps.iloc[:, 0], table.decimal)
    return table, times, (members, names)
