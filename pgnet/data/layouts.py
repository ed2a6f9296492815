"""Turn a table of another layout into one with a column for each node."""

import numpy as np
import pandas as pd

from pgnet.data import cells, node_rows
from pgnet.data.names import find, plain_name
from pgnet.data.roles import Roles
from pgnet.data.table import Table, without_label_rows, without_padding
from pgnet.errors import InputError

_VALUES = ("value", "reading", "expression", "score", "vote", "y")


def to_wide(table: Table, roles: Roles) -> Table:
    """The table with one row for each time and one column for each node, and without padding."""
    if roles.layout == "rows":
        return without_padding(node_rows.turned(table, roles), roles)
    roles = roles.with_split_keys(table.frame.columns.tolist())
    table = without_label_rows(without_padding(table, roles))
    frame, headers = table.frame, list(map(plain_name, table.frame.columns.tolist()))
    lacks_time = not {*map(plain_name, roles.time)} <= {*headers}
    if roles.layout == "wide" and lacks_time and any(map(node_rows.names_nodes, headers[:1])):
        raise InputError(
            f"There is no column {roles.time[0]!r}, and the first is {frame.columns[0]!r}: set "
            "`time`, or if each node has one row, set `layout` to rows."
        )
    named = roles.nodes and set(map(plain_name, roles.nodes)) <= set(headers)
    if lacks_time or (roles.layout == "wide" and (named or table.annotations)):
        return table
    used = [*roles.keys, *roles.carried, *roles.ignore]
    keys = find(roles.keys, frame.columns.tolist())
    if pair := _long_columns(frame, keys, used, table.decimal, roles.layout == "long"):
        wide = _from_long(frame, keys, pair, roles.carried)
        dropped = dict.fromkeys(n for n in roles.ignore if plain_name(n) in headers)
        return table._replace(frame=wide.assign(**dropped))  # so that `ignore` still finds them
    return table


def _long_columns(
    frame: pd.DataFrame, keys: list[str], used: list[str], decimal: str, told: bool
) -> tuple[str, str] | None:
    """A long table's columns of names and of readings, or None if the table is not long.

    It is long if the user `told` so, or if the headers and cells beyond those `used` show it.
    """
    taken = set(map(plain_name, used))
    left = [name for name in frame.columns.tolist() if plain_name(name) not in taken]
    called = [name for name in left if plain_name(name) in node_rows.NAME_HEADERS]
    valued = [name for name in left if plain_name(name) in _VALUES]
    if not (told or called or (valued and len(left) == 2)):
        return None
    frame = frame.loc[:, ~frame.columns.duplicated()]
    asked = left if len(left) == 2 else called
    worded = [
        name
        for name in asked
        if frame[name].nunique() > 1 and np.isnan(cells.try_numbers(frame[name], decimal)).all()
    ]
    if len(worded) == 2 and len(called) == len(valued) == 1:
        worded = called  # the readings are words too, such as ratings
    plain = len(worded) == 1 and (worded[0] in called or {*worded, *valued} == {*left})
    if len(left) == 2 and (told or plain):
        # Among numbers alone, readings repeat within a time where names do not.
        by_repeats = sorted(left, key=lambda name: frame.duplicated([*keys, name]).mean() > 0.2)
        name = (worded or called or [name for name in by_repeats if name not in valued] or left)[0]
        return name, left[1 - left.index(name)]
    if told or (valued and set(called) & set(worded)):
        raise InputError(
            f"A long table has one column of names and one of readings, but {left} are left: "
            "give the others as `series`, as a second column of `time`, or under `ignore`."
        )
    return None


def _from_long(
    frame: pd.DataFrame, keys: list[str], pair: tuple[str, str], carried: list[str]
) -> pd.DataFrame:
    """From one row for each reading, whose node and value are in the columns `pair`.

    A node's second reading at one time starts a second row. Each row keeps its first one's number.
    The columns `carried` (inputs, covariates, depth) stay columns, and readings share a row only
    where they agree in these.
    """
    wanted = set(map(plain_name, carried))
    beside = [name for name in frame.columns if plain_name(name) in wanted]
    cells.labels(frame[pair[0]], "node")  # it refuses empty names, and two spellings of one
    column, names = pd.factorize(cells.text(frame[pair[0]]).str.normalize("NFC"))
    parts = [cells.text(frame[name]).to_numpy() for name in keys]
    parts += [cells.text(frame[name]).str.casefold().to_numpy() for name in beside]
    repeat = frame.groupby([*parts, column]).cumcount().to_numpy()
    row = frame.groupby([*parts, repeat], sort=False).ngroup().to_numpy()
    wide = np.full((row.max() + 1, len(names)), np.nan, object)
    wide[row, column] = frame[pair[1]].to_numpy(object)
    first = frame.iloc[np.unique(row, return_index=True)[1]]
    readings = pd.DataFrame(wide, first.index, names).infer_objects()
    if isinstance(scale := frame[pair[1]].dtype, pd.CategoricalDtype):
        readings = readings.astype(scale)  # ratings keep the order of their levels
    return pd.concat([first[[*keys, *beside]], readings], axis="columns")
