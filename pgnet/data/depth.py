"""Read the total, or library size, out of which each row's counts were drawn."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pgnet.arrays import Flags, Floats
from pgnet.data import cells
from pgnet.errors import InputError


def counted_nodes(kinds: tuple[str, ...], nodes: int) -> Flags:
    """(P,) the nodes that a depth applies to: those that are counts or have no stated kind."""
    return np.isin(kinds or [""] * nodes, ("counts", ""))


def read_depth(
    column: pd.Series, values: Floats, nodes: Sequence[str], kinds: tuple[str, ...], decimal: str
) -> tuple[Floats, Floats]:
    """The depths (N,), and the readings `values` (N, P) without the counts of rows of depth 0.

    A depth is positive in each row where one of the `counted_nodes` has a reading, and positive or
    NaN in the others.
    """
    counted = counted_nodes(kinds, len(nodes))
    if not counted.any():
        raise InputError(
            "`depth` applies to counts, but `readings` gives every node another kind: mark the "
            f"counts in `readings`, or list {column.name!r} under `ignore`."
        )
    for row, node in np.argwhere((values < 0) & counted)[:1]:
        raise InputError(
            f"Column {nodes[node]!r} has {values[row, node]:g} in row {column.index[row]}, but "
            "`depth` applies to counts, which cannot be negative: give that node another kind in "
            "`readings`, or leave out `depth`."
        )
    depth = cells.try_numbers(column, decimal)
    unreadable = ~np.isfinite(depth) & ~cells.is_blank(column)
    cells.refuse(column, unreadable | (depth < 0), "but a depth must be a positive number")
    has_counts = ((values > 0) & counted).any(axis=1)
    problem = "where there are counts above 0: give the row's total, or empty its counts"
    cells.refuse(column, (depth == 0) & has_counts, problem)

    # Zero counts out of a total of zero say nothing about the nodes.
    values = np.where((depth == 0)[:, None] & counted, np.nan, values)
    for row in np.flatnonzero(np.isnan(depth) & (~np.isnan(values) & counted).any(axis=1))[:1]:
        raise InputError(
            f"Column {column.name!r} gives no depth in row {column.index[row]}, which has counts: "
            "give the row's total, or empty its counts."
        )
    return np.where(depth > 0, depth, np.nan), values
