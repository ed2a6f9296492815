"""Turn a table with one row for each node into one with a column for each."""

import re

import numpy as np
import pandas as pd

from pgnet.data import cells, samples
from pgnet.data.names import plain_name, quoted, words_of
from pgnet.data.roles import Roles
from pgnet.data.table import Table, is_comment
from pgnet.errors import InputError

NAME_HEADERS = ("node", "variable", "name", "gene", "item", "region", "channel")
_KINDS_OF_NODE = re.compile(r"#?(gene|otu|feature|probe|transcript|legislator|taxon) ?(id|name|$)")
_NODES_TO_TELL = 200
_ANNOTATION = re.compile(  # usual columns of numbers that describe a gene or a voter
    r"(gene |transcript |effective |seq )?(chr(om(osome)?)?|start|end|stop|strand|length|width|gc)"
    r"|.*\b(id|entrez\w*|code|mean|total|sum)|icpsr.*|party|state|district"
    r"|log2? ?(fold change|fc)|lfc se|stat|p ?(value|adj)|fdr"
)


def names_nodes(header: str) -> bool:
    """Whether a column has a usual header for one of nodes' names."""
    return header.casefold() in NAME_HEADERS or bool(_KINDS_OF_NODE.match(words_of(header)))


def turned(table: Table, roles: Roles) -> Table:
    """The wide table. The header gives the times, unless a row is named as `time`.

    `ignore` takes rows and columns.
    """
    headers = {*map(plain_name, table.frame.columns)}
    names, readings = _names_and_readings(table, roles)
    roles = roles.with_split_keys(listed := names.tolist())
    plain = set(map(plain_name, listed))
    in_header = [name for name in roles.time[:1] if plain_name(name) not in plain]
    _refuse_annotations(readings, table.decimal, roles, bool(in_header))
    if in_header and readings.columns.str.fullmatch(f"(?i){samples.REPLICATE}|").all():
        raise InputError(
            "The header names only replicates: give each column one name with its time in it, "
            "such as 2h_rep1."
        )
    numeric = cells.are_numeric(readings).all() and not plain & {*map(plain_name, roles.labels)}
    cell_type = float if numeric else object
    values = readings.to_numpy(cell_type, na_value=np.nan).T
    frame = pd.DataFrame(values, readings.columns, pd.Index(listed, object), cell_type, copy=False)
    # Empty columns stand for those that were ignored, so that `ignore` still finds them.
    gone = [name for name in roles.ignore if plain_name(name) in headers - plain]
    frame = frame.assign(**dict.fromkeys(gone), **dict.fromkeys(in_header, frame.index))
    table = table._replace(frame=frame)
    return _with_blocks(table) if in_header and not roles.series else table


def _names_and_readings(table: Table, roles: Roles) -> tuple[pd.Series, pd.DataFrame]:
    """The nodes' names, from the index or the first column, and the columns of samples."""
    frame = table.frame
    padding = np.asarray(frame.columns == "")
    padding[padding] = cells.blanks(frame.loc[:, padding]).all(axis=0)
    unwanted = frame.columns.map(plain_name).isin(list(map(plain_name, roles.ignore)))
    frame = frame.loc[:, ~unwanted & ~padding]
    if frame.shape[1] < 2:
        raise InputError("A table with nodes in rows needs a column of names, and readings.")
    first, second = (cells.sample(frame.iloc[:, at]) for at in (0, 1))
    numbers = [np.isfinite(cells.try_numbers(one, table.decimal)) for one in (first, second)]
    if numbers[0].all() and not first.name and not numbers[1].any() and len(second):
        frame = frame.iloc[:, 1:]  # the rows' numbers, as R and pandas save them
    elif frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(names="", allow_duplicates=True)
    elif numbers[0].all() and samples.holds_a_time(first.name):  # that column is a sample too
        called = [name for name in frame.columns if names_nodes(name)]
        if called:
            frame = frame.set_index(called[0])
        elif isinstance(frame.index, pd.RangeIndex):
            frame = frame.set_axis([f"x{at}" for at in range(len(frame))])
        frame = frame.reset_index(names="", allow_duplicates=True)

    names = cells.text(frame.iloc[:, 0])
    padding, comments = np.array(names == ""), is_comment(names)
    if padding.any() or comments.any():
        padding[padding] = cells.blanks(frame[padding]).all(axis=1)
        frame, names = frame[~padding & ~comments], names[~padding & ~comments]
    cells.require(names, names == "", "name")
    if (repeated := names.duplicated()).any():  # arrays often hold several probes of one gene
        count = names.groupby(names.to_numpy()).cumcount() + 1
        names = names.mask(repeated, names + " (" + count.astype(str) + ")")
    return names, frame.iloc[:, 1:]


def _with_blocks(table: Table) -> Table:
    """The table with a series for each block of a header such as 0, 2, 4, 0, 2, 4."""
    header = table.frame.index.to_series()
    blocks = ((header == header.iloc[0]) & (header != header.shift())).cumsum()
    if blocks.max() == 1 or (header == "").any():
        return table
    note = f"The header's times begin {blocks.max()} times, and each block is taken as a series."
    return table._replace(series=blocks.astype(str), notes=(*table.notes, note))


def _refuse_annotations(readings: pd.DataFrame, decimal: str, roles: Roles, timed: bool) -> None:
    """Name the columns, ahead of the samples or behind them, that describe the nodes.

    They hold words where the samples hold numbers, or have a usual name, or stand ahead of such a
    column. Where the header gives the times (`timed`), they also stand outermost and have none.
    """
    top, headers = readings.iloc[:: len(readings) // _NODES_TO_TELL + 1], list(readings.columns)
    filled = ~cells.blanks(top)
    words = np.isnan(cells.try_matrix(top, decimal)) & filled
    worded = 2 * words.sum(axis=0) > filled.sum(axis=0)
    untimed = np.array([not samples.holds_a_time(name) for name in headers])
    odd = np.array([bool(_ANNOTATION.fullmatch(words_of(name))) for name in headers])
    odd = (odd | worded & ~worded[-len(worded) // 2 :].all()) & untimed
    odd[: np.flatnonzero(odd[: (len(odd) + 1) // 2]).max(initial=0)] = True
    if timed and untimed.mean() < 0.5 and not roles.in_order:
        odd |= np.minimum.accumulate(untimed) | np.minimum.accumulate(untimed[::-1])[::-1]
    odd &= readings.columns != ""
    if odd.any() and not odd.all():
        names = readings.columns[odd].tolist()
        raise InputError(
            f"Some columns seem to describe the nodes: {quoted(names, len(names))}. Set `ignore` "
            f"to {','.join([*roles.ignore, *names])}. If one is a sample, put its time in its name."
        )
