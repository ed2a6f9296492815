"""What every result can do with its edges."""

import abc
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from pgnet.errors import FitWarning
from pgnet.folder import replacing

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.figure import Figure

    from pgnet.output.report import Details

type Tables = Mapping[str, pd.DataFrame]


def left_out(set_aside: Mapping[str, str]) -> list[str]:
    """One sentence for each node that could not be fitted, from its name and the reason."""
    return [f"Node {name!r} {reason}, so it has no edges." for name, reason in set_aside.items()]


class Result(abc.ABC):
    """A network, as a table, a graph, a page or a file."""

    problem: str | None
    directed: bool
    _has_probabilities = True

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

    @abc.abstractmethod
    def tables(self, fdr: float = 0.1) -> dict[str, pd.DataFrame]:
        """The tables that the command line writes, by the name of each file."""

    @abc.abstractmethod
    def summary(self) -> str:
        """How the result was computed, in one sentence."""

    @abc.abstractmethod
    def notes(self) -> list[str]:
        """What a reader of the edges should know, one sentence each."""

    @abc.abstractmethod
    def _details(self, tables: Tables, nodes: Sequence[str], edges: pd.DataFrame) -> "Details":
        """The model's own parts of the report, whose network shows `nodes` and `edges`."""

    def _figures(self, edges: pd.DataFrame, fdr: float, seed: int) -> "dict[str, Figure]":
        """The pictures that the command line writes, by the name of each file."""
        from pgnet.output import plot  # it loads matplotlib

        figure = plot.blank(plot.figure_size(len(self.nodes)))
        plot.draw_network(self.nodes, edges, self.directed, fdr, figure.subplots(), seed)
        return {"network.png": figure}

    def _cautions(self) -> list[str]:
        """The notes that are also warnings."""
        failed = [] if self.converged else [f"The fit has not converged: {self.problem}."]
        return [*left_out(self.set_aside), *failed]  # type: ignore[attr-defined]

    def _warned(self, depth: int = 0) -> Self:
        """Warn of each caution, at the caller's caller or `depth` frames above, and return self."""
        for caution in self._cautions():
            warnings.warn(caution, FitWarning, stacklevel=3 + depth)
        return self

    def to_networkx(self, fdr: float = 0.1, epoch: int | None = None) -> "nx.Graph":
        """All nodes and the selected edges, with the table's columns as attributes.

        For a network that rewires, `epoch` picks one. Without it each pair that is ever selected is
        one edge, with its mean weight and probability then, and the list of its `epochs` as text.
        """
        from pgnet.output.graph import as_graph  # it loads networkx

        return as_graph(self, self.edges(fdr), epoch)

    def report(self, path: str | os.PathLike[str], fdr: float = 0.1, seed: int = 0) -> None:
        """Write the result as one HTML page. `seed` sets the layout."""
        from pgnet.output.report import render  # it loads matplotlib

        with replacing(Path(path).expanduser().parent) as drafts:
            page = render(self, self.tables(fdr), fdr, seed, {})
            (drafts / Path(path).name).write_text(page, "utf-8")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file, with the data, that `pgnet.load` opens.

        Raises:
            OSError: If it cannot be written. A file that was there is left as it was.
        """
        from pgnet.saving.netcdf import write  # it loads xarray

        write(self, path)
