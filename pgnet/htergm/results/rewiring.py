"""What both methods of the htERGM return: a network for each epoch."""

import abc
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgnet.arrays import Floats, Ints
from pgnet.htergm.panel import Panel
from pgnet.output.result import Result, Tables

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from pgnet.output.report import Details

_MOST_LIFETIMES = 50


@dataclass(frozen=True, eq=False, repr=False)
class Rewiring(Result):
    """A network that changes over epochs.

    Attributes:
        problem: Why the solver or the sampler has not converged, or None.
    """

    _panel: Panel
    problem: str | None
    directed = False

    @property
    def nodes(self) -> tuple[str, ...]:
        """The nodes, in the order of the table's columns."""
        return self._panel.nodes

    @property
    def epochs(self) -> pd.DataFrame:
        """One row an epoch: its `start`, its `end` and its number of `samples`."""
        return self._panel.epochs.copy()

    @property
    def set_aside(self) -> dict[str, str]:
        """The nodes that could not be fitted, each with the reason."""
        return self._panel.set_aside

    @abc.abstractmethod
    def _turnover(self) -> dict[str, np.ndarray]:
        """(T,) the numbers of `edges`, and of those that `appear` and `vanish`."""

    def changes(self) -> pd.DataFrame:
        """The epochs, with the number of `edges`, and of those that `appear` and `vanish` on entry.

        The epochs with most changes come first. A node's arrival or departure does not count.
        """
        table = self.epochs.assign(**self._turnover())
        return table.iloc[np.argsort(-(table["appear"] + table["vanish"]), kind="stable")]

    def node_table(self) -> pd.DataFrame:
        """One row a node: its `threshold`, its share of `high` readings, and its epochs."""
        panel, index = self._panel, pd.Index(self.nodes, name="node")
        high = pd.Series((panel.readings > 0).sum(axis=0), index)
        readings = pd.Series((panel.readings != 0).sum(axis=0), index)
        spans = pd.DataFrame(panel.presence - [0, 1], panel.names, ["first_epoch", "last_epoch"])
        table = {"threshold": pd.Series(panel.thresholds, index, float), "readings": readings}
        return pd.DataFrame(table).assign(high=high / readings).join(spans.astype("Int64"))

    def tables(self, fdr: float = 0.1) -> dict[str, pd.DataFrame]:
        """What the command line writes, by the name of each file."""
        return {
            "edges.csv": self.edges(fdr),
            "epochs.csv": self.changes().sort_index().reset_index(),
            "nodes.csv": self.node_table().reset_index(),
        }

    def plot(
        self,
        fdr: float = 0.1,
        epochs: Iterable[int] | None = None,
        figure: "Figure | None" = None,
        seed: int = 0,
    ) -> "Figure":
        """Draw the selected edges by epoch: by default in up to 12. `seed` sets the layout."""
        from pgnet.output.epoch_plots import draw_epochs  # it loads matplotlib

        return draw_epochs(self.nodes, self.edges(fdr), self.epochs, epochs, figure, seed)

    def plot_lifetimes(
        self, fdr: float = 0.1, most: int = _MOST_LIFETIMES, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw a row over the epochs for each of the `most` edges with most weight in all."""
        from pgnet.output.epoch_plots import draw_lifetimes

        return draw_lifetimes(self.edges(fdr), len(self.epochs), most, ax)

    def notes(self) -> list[str]:
        """What a reader of the edges should know, one sentence each."""
        notes = list(self._panel.notes)
        if split := len(self._panel.thresholds):
            notes.append(
                f"Columns split into low and high: {split:,}, each at its median unless another "
                "threshold was given. The table of nodes lists them."
            )
        if (factor := self._panel.overcount) > 1:
            rows = len(self._panel.readings)
            notes.append(
                f"Rows are autocorrelated, so the {rows:,} rows count as about "
                f"{rows / factor:,.0f} independent ones."
            )
        return notes + self._cautions()

    def _figures(self, edges: pd.DataFrame, fdr: float, seed: int) -> "dict[str, Figure]":
        from pgnet.output import epoch_plots, plot  # they load matplotlib

        network, lifetimes = plot.blank(None), plot.blank((8, 9))
        epoch_plots.draw_epochs(self.nodes, edges, self.epochs, None, network, seed)
        epoch_plots.draw_lifetimes(edges, len(self.epochs), _MOST_LIFETIMES, lifetimes.subplots())
        return {"network.png": network, "lifetimes.png": lifetimes}

    def _details(self, tables: Tables, nodes: Sequence[str], edges: pd.DataFrame) -> "Details":
        from pgnet.output.report import Details, epoch_charts  # it loads matplotlib

        spins = pd.DataFrame(self._panel.readings, columns=self.nodes)[list(nodes)]
        shares = ((spins.where(spins != 0) + 1) / 2).groupby(self._panel.member).mean()
        changes = {"Epochs in which most changes": self.changes().reset_index()}
        return Details(*epoch_charts(shares), changes, epoch_starts=self.epochs["start"])

    def _named(self, source: Ints, target: Ints) -> pd.DataFrame:
        names = pd.array(self._panel.names, dtype="str")
        return pd.DataFrame({"source": names.take(source), "target": names.take(target)})

    def _labelled(self, dense: Floats) -> "xr.DataArray":
        import xarray as xr

        names = list(self.nodes)
        return xr.DataArray(dense, {"epoch": self.epochs.index, "target": names, "source": names})

    def __repr__(self) -> str:
        count = self.edges()["selected"].sum() / len(self.epochs)
        head = f"{len(self.nodes)} nodes, {len(self.epochs)} epochs, {count:.1f} edges an epoch."
        return "\n".join([head, self.summary(), *self.notes()])
