"""Turn a table of another layout into one with a column for each node."""

import pandas as pd

from pgnet.data import cells
from pgnet.data.sheet import plain_name
from pgnet.errors import InputError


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
