"""The result of a convex relaxation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgnet.arrays import Floats
from pgnet.errors import InputError
from pgnet.htergm.entries import Entries, candidates
from pgnet.htergm.results.rewiring import Rewiring
from pgnet.output.edges import check_fdr

if TYPE_CHECKING:
    import xarray as xr

_MOST_DENSE = 300_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Relaxation(Rewiring):
    """What `HTERGM.relax` returns.

    Attributes:
        formulation: "regression" (eq. 3) or "edges" (eq. 4).
        sparsity: The penalty on each coefficient, as given or chosen.
        fusion: The penalty on each change between epochs, as given or chosen.
        norm: The norm of a change, 1 or 2.
        cutoff: The size that the mean of a pair's two coefficients must pass to be an edge.
        criterion: What chose the penalties, or None if both were given.
        scores: The combinations that were tried, best first, or None.
        gap: The largest relative duality gap: no node's objective lies further above its minimum.
    """

    formulation: str
    sparsity: float
    fusion: float
    norm: int
    cutoff: float
    criterion: str | None
    scores: pd.DataFrame | None
    gap: float
    _objectives: Floats
    _solution: Entries  # eq. 3's beta, or eq. 4's A; the biases are on the diagonal
    _strength: Entries | None
    _has_probabilities = False

    @property
    def objective(self) -> pd.Series:
        """The value of each node's problem at its solution."""
        return pd.Series(self._objectives, pd.Index(self._panel.names, name="node"))

    @property
    def coefficients(self) -> "xr.DataArray":
        """Beta over (epoch, target, source), with the biases on the diagonal. It is dense.

        A constant node, whose bias has no finite optimum, gets log odds with half a reading added.
        """
        dense = self._dense(self._solution._replace(values=self._beta(self._solution)))
        for at in np.setdiff1d(np.arange(len(self.nodes)), self._panel.kept):
            total = self._panel.readings[:, at].sum()
            dense[:, at, at] = np.sign(total) * np.log1p(2 * abs(total))
        return dense

    @property
    def strength(self) -> "xr.DataArray | None":
        """The strengths that eq. 4 was solved with, over (epoch, target, source)."""
        return None if self._strength is None else self._dense(self._strength)

    def edges(self, fdr: float = 0.1) -> pd.DataFrame:
        """The pairs on which both regressions agree, by epoch: the columns of `edges.csv`.

        `selected` marks the estimated graph. There are no probabilities, so `fdr` has no effect.
        """
        check_fdr(fdr)
        found = candidates(self._solution, self._panel)
        _, source, target = found.axes()
        found = found.where(source < target)
        (epoch, source, target), weight = found.axes(), self._beta(found) / 2
        selected = abs(found.values) > self.cutoff
        order = np.lexsort((-abs(weight), ~selected))
        table = self._named(source[order], target[order])
        return table.assign(
            weight=weight[order], probability=np.nan, selected=selected[order], epoch=epoch[order]
        )

    def summary(self) -> str:
        """The problem that was solved, in one sentence."""
        how = {"bic": "Chosen by BIC", "cv": "Chosen on held-out samples", None: "Given"}
        return (
            f"Convex relaxation ({self.formulation}, norm {self.norm}), without probabilities. "
            f"{how[self.criterion]}: sparsity {self.sparsity:.3g}, fusion {self.fusion:.3g}, "
            f"cutoff {self.cutoff:g}."
        )

    def _graph(self) -> Entries:
        found = candidates(self._solution, self._panel)
        return found.where(abs(found.values) > self.cutoff)

    def _turnover(self) -> dict[str, np.ndarray]:
        graph = self._graph()
        epoch, target, source = graph.axes()
        events = {"edges": epoch}
        for name, step in (("appear", -1), ("vanish", 1)):
            lacking = ~np.isin(graph.keys + step * graph.size, graph.keys)
            changed = lacking & self._panel.together(epoch + step, target, source)
            events[name] = np.maximum(epoch, epoch + step)[changed]  # it counts in the later epoch
        return {name: np.bincount(at, minlength=graph.epochs) // 2 for name, at in events.items()}

    def _beta(self, part: Entries) -> Floats:
        """The regression coefficients for entries of the solution: in eq. 4, 2 * strength * A."""
        if self._strength is None:
            return part.values
        (epoch, target, source), strength = part.axes(), self._strength
        keys = (target * strength.epochs + epoch % strength.epochs) * part.size + source
        scales = pd.Series(2 * strength.values, strength.keys).reindex(keys, fill_value=0.0)
        return part.values * np.where(target == source, 1.0, scales)

    def _dense(self, part: Entries) -> "xr.DataArray":
        shape, kept = (len(self.epochs), len(self.nodes), len(self.nodes)), self._panel.kept
        if np.prod(shape) > _MOST_DENSE:
            raise InputError(f"An array of shape {shape} is too large to build: use `edges()`.")
        dense, (epoch, target, source) = np.zeros(shape), part.axes()
        dense[epoch if part.epochs > 1 else slice(None), kept[target], kept[source]] = part.values
        return self._labelled(dense)
