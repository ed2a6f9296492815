"""The result of sampling a directed network."""

from dataclasses import dataclass

import pandas as pd

from pgnet.errors import InputError
from pgnet.gp.results.posterior import Posterior
from pgnet.jit import Floats
from pgnet.output.edges import rank_and_select


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Regulation(Posterior):
    """What `GPNetwork.sample` returns with `directed=True`, or with inputs."""

    _paths: Floats  # (2, N, P) means and deviations; NaN in a series that was left out
    _shocks: pd.DataFrame | None

    def shock_edges(self, fdr: float = 0.1) -> pd.DataFrame:
        """The network of shocks that hit nodes at once: the columns of `shocks.csv`."""
        if self._shocks is None:
            raise InputError(
                "Shocks were turned off, or the nodes are too many to list their pairs."
            )
        table = rank_and_select(self._shocks.copy(), fdr, "probability")
        return table.rename(columns={"strength": "correlation"})

    def tables(self, fdr: float = 0.1) -> dict[str, pd.DataFrame]:
        """What the command line writes, by the name of each file."""
        shocks = {} if self._shocks is None else {"shocks.csv": self.shock_edges(fdr)}
        return super().tables(fdr) | shocks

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
