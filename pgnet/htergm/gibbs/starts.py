"""The graphs from which chains start."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pgnet.arrays import Flags
from pgnet.data import cells
from pgnet.errors import InputError
from pgnet.htergm.panel import Panel
from pgnet.htergm.results.rewiring import Rewiring

_DROPPED = 0.3  # the share of pairs whose edges a chain's start leaves out


def first_graphs(init: Any, panel: Panel, relax: Callable[[str], Rewiring]) -> Flags:
    """The graphs (T, P, P) that `init` names. `relax` solves the relaxation of a given name."""
    size = len(panel.kept)
    graphs = np.zeros((len(panel.epochs), size, size), bool)
    if isinstance(init, str):
        if init in ("empty", "random"):
            return graphs
        if init not in ("relax", "edges"):
            raise InputError(
                f"`init` must be 'relax', 'edges', 'empty', 'random' or graphs, not {init!r}."
            )
        init = relax("edges" if init == "edges" else "regression")
    if isinstance(init, Rewiring):
        init = init.edges()
    if isinstance(init, pd.DataFrame):
        _mark(graphs, init, panel)
    else:
        shape = len(panel.epochs), len(panel.nodes), len(panel.nodes)
        if np.shape(init) not in (shape, shape[1:]):
            raise InputError(f"Graphs to start from must have the shape {shape} or {shape[1:]}.")
        graphs[:] = np.asarray(init, bool)[..., panel.kept[:, None], panel.kept]
    return graphs | graphs.mT


def _mark(graphs: Flags, table: pd.DataFrame, panel: Panel) -> None:
    """Set the edges that `table` selects in `graphs` (T, P, P), in one direction."""
    if not {"source", "target", "epoch"} <= set(table.columns):
        raise InputError("A table to start from needs the columns `source`, `target` and `epoch`.")
    table = table[table["selected"]] if "selected" in table else table
    ends = [cells.text(table[name]) for name in ("source", "target")]
    for column in ends:
        cells.refuse(column, ~column.isin(panel.nodes), "which is no node")
    cells.refuse(table["epoch"], ~table["epoch"].isin(range(len(graphs))), "which is no epoch")
    source, target = (pd.Index(panel.names).get_indexer(column) for column in ends)
    kept = (source >= 0) & (target >= 0)
    graphs[table["epoch"].to_numpy(int)[kept], source[kept], target[kept]] = True


def scatter(graphs: Flags, init: Any, rng: np.random.Generator) -> Flags:
    """A random perturbation of `graphs` (T, P, P), unless the user gave them or asked for none.

    R-hat needs overdispersed starts: chains that began alike could agree without having mixed.
    """
    word, (epochs, size, _) = init if isinstance(init, str) else "", graphs.shape
    if word in ("relax", "edges", "random"):
        ends = np.sort(rng.integers(epochs + 1, size=(2, size, size)), axis=0)
        time = np.arange(epochs)[:, None, None]
        extra = rng.random((size, size)) < (4 if word == "random" else 1) / size
        added = extra & (ends[0] <= time) & (time <= ends[1])
        return graphs & (rng.random((size, size)) > _DROPPED) | added
    return graphs
