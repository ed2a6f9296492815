"""A result as a networkx graph."""

import networkx as nx
import numpy as np
import pandas as pd

from pgnet.output.result import Result


def as_graph(result: Result, edges: pd.DataFrame, epoch: int | None) -> nx.Graph:
    """All nodes and the selected rows of `edges`: in one `epoch`, or else pooled over epochs.

    The column `selected` is dropped, as Cytoscape has one of that name itself.
    """
    table = edges.query("selected").drop(columns=["selected", "log_odds"], errors="ignore")
    if "epoch" in table and epoch is None:
        pairs = table.sort_values("epoch").groupby(["source", "target"])
        lists = pairs["epoch"].agg(lambda epochs: " ".join(map(str, epochs)))
        table = pairs[["weight", "probability"]].mean().assign(epochs=lists).reset_index()
    elif "epoch" in table:
        table = table[table["epoch"] == epoch]
    table = table.assign(sign=np.where(table["weight"] > 0, "+", "-"))  # to map to colours
    graph = nx.DiGraph() if result.directed else nx.Graph()
    graph.add_nodes_from((name, {"label": name}) for name in result.nodes)
    rows = table.dropna(axis="columns").to_dict("records")
    graph.add_edges_from((row.pop("source"), row.pop("target"), row) for row in rows)
    return graph
