"""Turn a table of another layout into one with a column for each node."""

import numpy as np
import pandas as pd

from pgnet.data import cells
from pgnet.data.sheet import plain_name
from pgnet.errors import InputError

NAME_HEADERS = ("node", "variable", "name", "gene", "item", "region", "channel")
_VALUES = ("value", "reading", "expression", "score", "vote", "y")


def from_rows(frame: pd.DataFrame, time: str, ignore: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """From one row for each node, named in the first column or in the index.

    The header gives the times, unless a row is named `time`. Columns named in `ignore` are dropped
    here; the other names are returned, as they must be rows'.
    """
    if frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(names="", allow_duplicates=True)
    headers, unwanted = frame.columns.map(plain_name), list(map(plain_name, ignore))
    blank = cells.blanks(frame)
    frame = frame.loc[:, ~headers.isin(unwanted) & ~(blank.all(axis=0) & (headers == ""))]
    if frame.shape[1] < 2:
        raise InputError("A table with nodes in rows needs a column of names, and readings.")
    frame = frame[(cells.text(frame.iloc[:, 0]) != "").to_numpy() | ~blank.all(axis=1)]
    names = cells.text(frame.iloc[:, 0])
    cells.require(names, names == "", "name")
    # Arrays often hold several probes of one gene.
    repeat = names.groupby(names.to_numpy()).cumcount().to_numpy() + 1
    unique = [name if k == 1 else f"{name} ({k})" for name, k in zip(names, repeat, strict=True)]

    readings = frame.iloc[:, 1:]
    turned = pd.DataFrame(readings.to_numpy(object).T, readings.columns, unique, dtype=object)
    if plain_name(time) not in map(plain_name, unique):
        turned.insert(0, time, readings.columns)
    return turned, [name for name in ignore if plain_name(name) not in headers]


def long_columns(
    frame: pd.DataFrame, used: list[str], decimal: str, told: bool
) -> tuple[str, str] | None:
    """A long table's columns of names and of readings, or None if the table is not long.

    It is long if the user `told` so, or if the headers and cells beyond those `used` show it.
    """
    taken = set(map(plain_name, used))
    left = [name for name in frame.columns if plain_name(name) not in taken]
    frame = frame.loc[:, ~frame.columns.duplicated()]
    called = [name for name in left if plain_name(name) in NAME_HEADERS]
    valued = [name for name in left if plain_name(name) in _VALUES]
    if not (told or called or (valued and len(left) == 2)):
        return None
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
        name = (worded or called or left)[0]
        return name, left[1 - left.index(name)]
    if told or (valued and set(called) & set(worded)):
        raise InputError(
            f"A long table has one column of names and one of readings, but {left} are left: "
            "give the others as `series`, or under `ignore`."
        )
    return None


def from_long(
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
