"""The result of sampling a directed network."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from pgnet.errors import InputError
from pgnet.jit import Floats
from pgnet.results.edges import rank_and_select
from pgnet.results.posterior import Posterior

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Regulation(Posterior):
    """What `GPNetwork.sample` returns with `directed=True`, or with inputs."""

    _effects: Floats  # (chain, draw, P, inputs)
    _held: Floats  # (P,) where a knock-out holds each node
    _paths: Floats  # (2, N, P) means and deviations; NaN in a series that was left out
    _inputs: pd.DataFrame
    _shocks: pd.DataFrame | None

    @functools.cached_property
    def idata(self) -> "xr.DataTree":
        """The draws, for ArviZ. With inputs, it has the posterior alone."""
        import xarray as xr

        from pgnet.gp.sampling.inference_data import build, parameters

        if not (names := self._fitted.settings.data.input_names):
            return build(self._fitted, None, {}, self._plan.seed)
        effect = ("chain", "draw", "node", "input"), self._effects
        posterior = parameters(self._fitted).assign(effect=effect).assign_coords(input=list(names))
        return xr.DataTree.from_dict({"posterior": posterior})

    def inputs(self, fdr: float = 0.1) -> pd.DataFrame:
        """Each input's direct effect on each node, likeliest first: the columns of `inputs.csv`."""
        return rank_and_select(self._inputs.copy(), fdr)

    def shock_edges(self, fdr: float = 0.1) -> pd.DataFrame:
        """The network of shocks that hit nodes at once: the columns of `shocks.csv`."""
        if self._shocks is None:
            raise InputError(
                "Shocks were turned off, or the nodes are too many to list their pairs."
            )
        table = rank_and_select(self._shocks.copy(), fdr, "probability")
        return table.rename(columns={"strength": "correlation"})

    def predict(
        self,
        times: Any,
        inputs: Mapping[str, Any] | None = None,
        knockouts: Any = (),
        prob: float = 0.9,
    ) -> pd.DataFrame:
        """Each node's mean response from rest: its `median` over the draws, `lower` and `upper`.

        Args:
            times: Rising. The system is at rest at the first.
            inputs: For each input that is not 0, one value, or one for each time.
            knockouts: Nodes to hold from the first time on, or a dict of nodes and their levels.
            prob: The probability that the band holds. It is for the mean, without noise.
        """
        from pgnet.gp.prediction import predict

        return predict(
            self._fitted, self._effects, self._held, times, inputs or {}, knockouts, prob
        )

    def tables(self, fdr: float = 0.1) -> dict[str, pd.DataFrame]:
        """What the command line writes, by the name of each file."""
        tables = super().tables(fdr) | (
            {"inputs.csv": self.inputs(fdr)} if len(self._inputs) else {}
        )
        return tables | ({} if self._shocks is None else {"shocks.csv": self.shock_edges(fdr)})

    def _every_pair(self) -> pd.DataFrame:
        table = super()._every_pair()
        if self.directed:  # an arrow that is ruled out may still have its reverse
            reverse = table["either"].to_numpy()[table.index.get_indexer(table.index.swaplevel())]
            table["either"] = table["either"].clip(lower=reverse)
        return table

    def _rough_paths(self) -> Floats:
        return self._paths

    def summary(self) -> str:
        """Which sampler ran, in one sentence."""
        either = "" if self.directed else " Each is that of an arrow in either direction."
        return (
            f"Probabilities are from sampling graphs and hidden paths on a grid of times.{either}"
        )
