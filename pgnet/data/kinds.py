"""The kind of reading that the user states for each node, and whether the values fit it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgnet.arrays import Floats
from pgnet.data import cells
from pgnet.data.names import plain_name, quoted, spelling_of
from pgnet.errors import InputError

KINDS = ("measurements", "counts", "ratings", "binary")
MOST_LEVELS = 11  # of ratings whose kind is not stated

type Readings = str | Mapping[Any, str | None] | None


def parse_readings(listed: str) -> str | dict[str, str]:
    """The one kind, or the kinds by node, that the command line spells as `a=counts,b=binary`."""
    if "=" not in listed and "," not in listed:
        return listed
    parts = [part.rpartition("=") for part in listed.split(",") if part.strip()]
    if not parts or not all(node.strip() and kind.strip() for node, _, kind in parts):
        raise InputError(
            f"`readings` is one kind, or is written like a=counts,b=ratings, not like {listed!r}."
        )
    kinds = {node.strip(): kind for node, _, kind in parts}
    if len(kinds) < len(parts):
        raise InputError(f"`readings` names a node twice in {listed!r}: give each one kind.")
    return kinds


def stated_kinds(readings: Readings, nodes: Sequence[str]) -> tuple[str, ...]:
    """For each node one of `KINDS`, or "" if it is left to the data. Empty without `readings`."""
    if readings is None:
        return ()
    if not isinstance(readings, Mapping):
        return (_kind(readings),) * len(nodes)
    kinds: dict[str, str] = {}
    for name, kind in readings.items():
        node = _node(str(name), nodes)
        if node in kinds:
            raise InputError(f"`readings` names {node!r} twice: give it one kind.")
        kinds[node] = "" if kind is None else _kind(kind)
    return tuple(kinds.get(node, "") for node in nodes)


def apparent_kinds(values: Floats, stated: tuple[str, ...]) -> list[str]:
    """Each node's `stated` kind, or else the one that its readings in `values` (N, P) look like."""
    ordered, readings = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    levels = (np.diff(ordered, axis=0) > 0).sum(axis=0) + 1
    few = levels <= np.minimum(MOST_LEVELS, readings / 2)
    counts = ~((values % 1 > 0) | (values < 0)).any(axis=0)
    # Whole numbers up to 100 are more often a slider's than counts.
    found = np.select(
        [readings == 0, few & (levels <= 2), few, counts & (np.fmax.reduce(values) > 100)],
        ["empty", "binary", "ratings", "counts"],
        "measurements",
    )
    return [
        own or other for own, other in zip(stated or [""] * len(found), found.tolist(), strict=True)
    ]


def with_positions(columns: pd.DataFrame, kinds: tuple[str, ...]) -> pd.DataFrame:
    """The nodes' columns, with ordered categories of ratings as their positions 0, 1, 2...

    Where no kind is stated, ordered words are ratings, and ordered numbers keep their values.
    """
    columns = columns.copy(deep=False)
    types = columns.dtypes.to_numpy()
    for at in np.flatnonzero(~cells.are_numeric(columns)):
        if isinstance(dtype := types[at], pd.CategoricalDtype) and dtype.ordered:
            kind, levels = kinds[at] if kinds else "", pd.Series(dtype.categories)
            worded = (np.isnan(cells.try_numbers(levels, ".")) & ~cells.is_blank(levels)).any()
            if kind == "ratings" or (worded and kind in ("", "binary")):
                positions = columns.iloc[:, at].cat.codes.to_numpy()
                columns.isetitem(at, np.where(positions < 0, np.nan, positions))
    return columns


def check_kinds(columns: pd.DataFrame, values: Floats, kinds: tuple[str, ...]) -> None:
    """Refuse negative counts, and a third value of a binary node, in the readings (N, P)."""
    for at, kind in enumerate(kinds):
        node = values[:, at]
        if kind == "counts" and (node < 0).any():
            problem = "but counts cannot be negative: correct the cell, or change `readings`"
            cells.refuse(columns.iloc[:, at], node < 0, problem)
        if kind == "binary":
            levels, sizes = np.unique(node[~np.isnan(node)], return_counts=True)
            if len(levels) > 2:
                usual = np.sort(levels[np.argsort(-sizes, kind="stable")[:2]])
                problem = (
                    f"beside {usual[0]:g} and {usual[1]:g}, but a binary node has only two values: "
                    "correct the cell, or change `readings`"
                )
                cells.refuse(columns.iloc[:, at], ~np.isnan(node) & ~np.isin(node, usual), problem)


def _kind(word: object) -> str:
    """The one of `KINDS` that a word means, in any letter case, singular or plural."""
    for kind in KINDS:
        if isinstance(word, str) and plain_name(word) in (kind, kind.removesuffix("s")):
            return kind
    raise InputError(
        "`readings` must be 'measurements', 'counts', 'ratings' or 'binary', for all nodes or by "
        f"node, not {word!r}."
    )


def _node(name: str, nodes: Sequence[str]) -> str:
    """The table's own spelling of a node's name."""
    if (node := spelling_of(name, nodes)) is None:
        shown = quoted(nodes)
        raise InputError(f"`readings` names {name!r}, which is no node: the nodes are {shown}.")
    return node
