"""The result of a point estimate."""

import functools
import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from pgnet.data.names import quoted
from pgnet.errors import InputError
from pgnet.gp.model.findings import findings
from pgnet.gp.model.statement import Model
from pgnet.gp.results import causes
from pgnet.output.edges import rank_and_select
from pgnet.output.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pgnet.arrays import Floats
    from pgnet.data.container import Data
    from pgnet.gp.model.fitted import Fitted
    from pgnet.gp.model.process import Process
    from pgnet.output.report import Details

_NAMES_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Result):
    """What `GPNetwork.fit` returns.

    Attributes:
        method: "map" or "ml".
        loglik: The log-likelihood at the estimate; for a sample, NaN above 150 nodes.
        problem: Why the fit has not converged, or None.
        directed: Whether edges have a direction.
        parameters: One row a node: each parameter, and its standard error as `<name>_se`.
        shocks: The correlations of the driving noise (P, P), where it was estimated.
        set_aside: The nodes that could not be fitted, each with the reason.
        unmatched: The names in the prior knowledge that are no node's.
    """

    method: str
    loglik: float
    problem: str | None
    directed: bool
    parameters: pd.DataFrame
    shocks: pd.DataFrame | None
    _fitted: "Fitted"
    _pairs: pd.DataFrame  # indexed by source and target; may leave out pairs that have no edge
    _inputs: pd.DataFrame | None  # the same by input and target
    _shock_edges: pd.DataFrame | None
    set_aside: Mapping[str, str] = field(default_factory=dict)
    unmatched: tuple[str, ...] = ()

    @property
    def nodes(self) -> tuple[str, ...]:
        """The nodes, in the order of the table's columns."""
        return tuple(self.parameters.index)

    @property
    def model(self) -> Model:
        """The model that was computed, with every choice made. Print it to read it."""
        return self._fitted.model

    @property
    def time_unit(self) -> str:
        """Weights, decays and rates are per this unit."""
        return self.data.time_unit

    @property
    def adjustments(self) -> tuple[str, ...]:
        """The other causes that the model allows for, such as "offsets"."""
        return self.model.adjustments

    @property
    def data(self) -> "Data":
        """The table, without the nodes that were set aside."""
        return self.model.data

    @property
    def coupling(self) -> pd.DataFrame:
        """The weights (P, P), with a row for each target and a column for each source."""
        matrix = self._every_pair()["weight"].unstack("source")
        matrix = matrix.reindex(index=self.nodes, columns=self.nodes).fillna(0.0)
        return matrix if self.directed else matrix + matrix.to_numpy().T

    @property
    def order(self) -> int:
        """The order that was given or chosen."""
        return self.model.order

    @property
    def process(self) -> "Process":
        """The fitted system, to simulate from. It leaves out the `adjustments`' causes."""
        return self._fitted.process()

    def among(self, nodes: tuple[str, ...], set_aside: Mapping[str, str]) -> Self:
        """This result within the whole table, whose other nodes have no edges."""
        if not set_aside:
            return self
        parameters = self.parameters.reindex(pd.Index(nodes, name="node"))
        return replace(self, parameters=parameters, set_aside=set_aside)

    def _rough_paths(self) -> "Floats | None":
        """(2, N, P) the paths' means and deviations at the table's rows, if they are cheap."""
        return _trajectories().rough(self._fitted)

    def _details(
        self, tables: Mapping[str, pd.DataFrame], nodes: Sequence[str], edges: pd.DataFrame
    ) -> "Details":
        from pgnet.output.report import Details, path_charts  # it loads matplotlib

        titles = {"inputs.csv": "Inputs", "shocks.csv": "Shocks that hit nodes at once"}
        likely = {titles[n]: tables[n].query("probability >= 0.5") for n in titles if n in tables}
        units = f"Weights are per {self.time_unit}. Strengths have no unit."
        causes = {
            "drivers.csv": "Hidden drivers",
            "baseline.csv": "Covariates, cycles and steps",
            "outliers.csv": "Readings that were set aside",
        }
        likely |= {title: tables[name] for name, title in causes.items() if name in tables}
        data, bands = self.data, {}
        if (paths := self._rough_paths()) is not None:
            bands = _trajectories().in_table_units(self.model, data.series, data.times, *paths)
        return Details(*path_charts(data, bands, edges), likely, [units], verdicts=[self.verdict])

    def _every_pair(self) -> pd.DataFrame:
        names, count = np.array(self.nodes, dtype=object), len(self.nodes)
        listed = ~np.eye(count, dtype=bool) if self.directed else ~np.tri(count, dtype=bool)
        index = pd.MultiIndex.from_arrays(names[np.argwhere(listed).T], names=["source", "target"])
        table = _completed(self._pairs, index)
        if "either" in table:  # an arrow that is ruled out may still have its reverse
            reverse = table["either"].to_numpy()[index.get_indexer(index.swaplevel())]
            table["either"] = table["either"].clip(lower=reverse)
        return table

    def edges(self, fdr: float = 0.1) -> pd.DataFrame:
        """Every pair of nodes, strongest evidence first: the columns of `edges.csv`.

        Of the edges marked `selected`, at most the share `fdr` is expected to be false.
        """
        table = rank_and_select(self._every_pair().reset_index(), fdr)
        return table.assign(weight_unit=f"per {self.time_unit}")

    def inputs(self, fdr: float = 0.1) -> pd.DataFrame:
        """Each input's direct effect on each node, likeliest first: the columns of `inputs.csv`."""
        if self._inputs is None:
            raise InputError("The data have no inputs: name their columns in `pgnet.read`.")
        names = [self.data.input_names, self.nodes]
        index = pd.MultiIndex.from_product(names, names=["input", "target"])
        return rank_and_select(_completed(self._inputs, index).reset_index(), fdr)

    def shock_edges(self, fdr: float = 0.1) -> pd.DataFrame:
        """The network of shocks that hit nodes at once: the columns of `shocks.csv`."""
        if self._shock_edges is None:
            raise InputError(
                "This result has no table of shocks: that needs `shocks=True` or a directed "
                "network, and at most 150 nodes."
            )
        table = rank_and_select(self._shock_edges.copy(), fdr, "probability")
        return table.rename(columns={"strength": "correlation"})

    def drivers(self) -> pd.DataFrame:
        """Each hidden driver's loading on each node: the columns of `drivers.csv`."""
        return causes.drivers(self._fitted)

    def baseline(self) -> pd.DataFrame:
        """Each covariate's, cycle's and step's size in each node: the columns of `baseline.csv`."""
        return causes.baseline(self.model)

    def outliers(self) -> pd.DataFrame:
        """The readings that were set aside: the columns of `outliers.csv`."""
        return causes.outliers(self.model)

    @functools.cached_property
    def verdict(self) -> str:
        """Whether the model describes the table, in plain words. `converged` is another matter."""
        return _trajectories().verdict(self._fitted)

    def tables(self, fdr: float = 0.1) -> dict[str, pd.DataFrame]:
        """What the command line writes, by the name of each file."""
        tables = {"edges.csv": self.edges(fdr), "nodes.csv": self.parameters.reset_index()}
        if self.model.readings.warped:
            warps = (warp.name for warp in self.model.readings.warps)
            by_node = dict(zip(self.data.nodes, warps, strict=True))
            tables["nodes.csv"]["warp"] = tables["nodes.csv"]["node"].map(by_node)
        found = {
            "drivers": self.drivers(),
            "baseline": self.baseline(),
            "outliers": self.outliers(),
        }
        tables |= {f"{name}.csv": table for name, table in found.items() if len(table)}
        tables |= {} if self._inputs is None else {"inputs.csv": self.inputs(fdr)}
        return tables | ({} if self._shock_edges is None else {"shocks.csv": self.shock_edges(fdr)})

    def predict(
        self,
        times: Any,
        inputs: Mapping[str, Any] | None = None,
        knockouts: Any = (),
        prob: float = 0.9,
    ) -> pd.DataFrame:
        """Each node's mean response from rest: its `median` over the draws, `lower` and `upper`.

        Only a sample has draws: after `fit` or `search` the band is empty.

        Args:
            times: Rising. The system is at rest at the first.
            inputs: For each input that is not 0, one value, or one for each time.
            knockouts: Nodes to hold from the first time on, or a dict of nodes and their levels.
            prob: The probability that the band holds. It is for the mean, without noise.
        """
        from pgnet.gp.predict.interventions import predict

        return predict(self._fitted, times, inputs or {}, knockouts, prob)

    def trajectories(
        self, times: Any = None, prob: float = 0.9, *, noise: bool = False, seed: int = 0
    ) -> pd.DataFrame:
        """Each node's hidden path in each series: `mean`, `sd`, and a band `lower` to `upper`.

        Args:
            times: Numbers or dates, before, among or after the readings. By default, the table's.
            prob: The probability that the band holds.
            noise: Whether the band is for a new reading, and not for the path.
            seed: For the draws that the band is from.
        """
        return _trajectories().at_times(self._fitted, times, prob, noise, seed)

    def forecast(self, steps: int = 10, prob: float = 0.9, seed: int = 0) -> pd.DataFrame:
        """As `trajectories`, for the next readings of each series, at the usual gap."""
        return _trajectories().ahead(self._fitted, steps, prob, seed)

    def filled(self) -> pd.DataFrame:
        """The readings by series and time, with the path's mean in each missing cell."""
        return _trajectories().filled(self._fitted)

    def residuals(self) -> pd.DataFrame:
        """Standardised one-step errors, which under the model are independent standard normals."""
        return _trajectories().residuals(self._fitted)

    def residual_checks(self) -> pd.DataFrame:
        """For each node, tests of its residuals for memory and heavy tails, and whether `ok`."""
        return _trajectories().checks(self._fitted)

    def plot(self, fdr: float = 0.1, ax: "Axes | None" = None, seed: int = 0) -> "Axes":
        """Draw the selected edges. `seed` sets the layout."""
        from pgnet.output.plot import draw_network  # it loads matplotlib

        return draw_network(self.nodes, self.edges(fdr), self.directed, fdr, ax, seed)

    def notes(self) -> list[str]:
        """What a reader of the edges should know, one sentence each."""
        notes = [*self.data.notes, *findings(self.model).values()]
        if self.model.begin == "rest" and self._inputs is not None:
            notes.append("Each series is taken to be at rest until its inputs begin.")
        return notes + self._cautions()

    def _cautions(self) -> list[str]:
        shown = quoted(self.unmatched, _NAMES_SHOWN)
        unknown = f"These names match no node, so their pairs were left out: {shown}."
        return [unknown] * bool(self.unmatched) + super()._cautions()

    def summary(self) -> str:
        """How the result came about, in one sentence."""
        return f"{self.method.upper()} estimate, with probabilities from a Laplace approximation."

    def __repr__(self) -> str:
        fit = "" if np.isnan(self.loglik) else f", log-likelihood {self.loglik:.2f}"
        head = (
            f"{len(self.nodes)} nodes, order {self.order}, {self.edges()['selected'].sum()} edges "
            f"selected at fdr=0.1{fit}."
        )
        return "\n".join([head, self.summary(), self.verdict, *self.notes()])


def _completed(table: pd.DataFrame, index: pd.MultiIndex) -> pd.DataFrame:
    """The `table` with a row for all of `index`, and the links that it lacked ruled out."""
    odds = table["log_odds"].reindex(index, fill_value=-np.inf)
    return table.reindex(index, fill_value=0.0).assign(log_odds=odds)


def _trajectories() -> Any:
    return importlib.import_module("pgnet.gp.predict.trajectories")  # it loads SciPy's statistics
