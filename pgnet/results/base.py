"""What every result can do with its edges."""

import abc
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pgnet.results.drafts import replacing

if TYPE_CHECKING:
    import networkx as nx


class Result(abc.ABC):
    """A network, as a table, a graph, a page or a file."""

    problem: str | None

    @property
    def converged(self) -> bool:
        """Whether every check of the optimiser or the sampler passed; else see `problem`."""
        return self.problem is None

    @property
    @abc.abstractmethod
    def nodes(self) -> tuple[str, ...]:
        """The nodes, in the order of the table's columns."""

    @abc.abstractmethod
    def edges(self, fdr: float = 0.1) -> pd.DataFrame:
        """The table of `edges.csv`, strongest evidence first."""

    def to_networkx(self, fdr: float = 0.1, epoch: int | None = None) -> "nx.Graph":
        """All nodes and the selected edges, with the table's columns as attributes.

        For a network that rewires, `epoch` picks one. Without it each pair that is ever selected is
        one edge, with its mean weight and probability then, and the list of its `epochs` as text.
        """
        import networkx as nx

        table = (
            self.edges(fdr)
            .query("selected")
            .drop(columns=["selected", "log_odds"], errors="ignore")
        )
        if "epoch" in table and epoch is None:
            pairs = table.sort_values("epoch").groupby(["source", "target"])
            lists = pairs["epoch"].agg(lambda epochs: " ".join(map(str, epochs)))
            table = pairs[["weight", "probability"]].mean().assign(epochs=lists).reset_index()
        elif "epoch" in table:
            table = table[table["epoch"] == epoch]
        graph = nx.DiGraph() if getattr(self, "directed", False) else nx.Graph()
        graph.add_nodes_from((name, {"label": name}) for name in self.nodes)
        rows = table.dropna(axis="columns").to_dict("records")
        graph.add_edges_from((row.pop("source"), row.pop("target"), row) for row in rows)
        return graph

    def report(self, path: str | os.PathLike[str], fdr: float = 0.1, seed: int = 0) -> None:
        """Write the result as one HTML page. `seed` sets the layout."""
        from pgnet.results.report import render  # it loads matplotlib

        result: Any = self
        with replacing(Path(path).expanduser().parent) as drafts:
            (drafts / Path(path).name).write_text(render(result, fdr, seed, {}), "utf-8")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file, with the data, that `pgnet.load` opens."""
        from pgnet.results.saving import save  # it loads xarray

        save(self, path)
