"""The result of sampling the htERGM."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgnet.arrays import Floats, Ints
from pgnet.htergm.results.rewiring import Rewiring
from pgnet.output.edges import rank_and_select

if TYPE_CHECKING:
    import xarray as xr

_LISTED = 0.005  # the least probability of an edge, or of its vanishing, that gets a row
# The last axis of `_means`: an edge's indicator, that of its having just appeared, its weight, and
# the square of its weight. Saved files hold them in this order.
ON, APPEARED, WEIGHT, SQUARE = range(4)
_METHODS = {
    "exact": "Probabilities are from Gibbs sampling on the exact likelihood.",
    "pseudo": "Probabilities are from Gibbs sampling on the square root of the pseudo-likelihood.",
}
_DIMS = {"bias": ["node"], "edges": ["epoch"], "edge": ["pair", "epoch"], "strength": ["pair"]}


@dataclass(frozen=True, eq=False, repr=False)
class RewiringPosterior(Rewiring):
    """What `HTERGM.sample` returns.

    Attributes:
        method: "exact", or "pseudo" if the pseudo-likelihood stood in.
        sweeps: The number of Gibbs sweeps that each chain made after its warm-up.
        error: The largest Monte Carlo error of any probability.
        remarks: Notes on the biases' drift, and on edges that the data cannot place.
    """

    method: str
    sweeps: int
    error: float
    remarks: tuple[str, ...]
    _means: Floats  # (pairs, T, 4) posterior means, over all sweeps
    _draws: Mapping[str, np.ndarray]  # each (chain, draw, ...)
    _tracked: Ints  # the positions of the pairs whose edges and strengths are in `_draws`

    @property
    def probability(self) -> "xr.DataArray":
        """The posterior probability of each edge, over (epoch, target, source)."""
        dense = np.zeros((len(self.epochs), len(self.nodes), len(self.nodes)))
        one, other = self._panel.kept[self._pairs]
        dense[:, one, other] = dense[:, other, one] = self._means[..., ON].T
        return self._labelled(dense)

    @functools.cached_property
    def idata(self) -> "xr.DataTree":
        """The draws, for ArviZ. In large networks only the likeliest pairs have their own."""
        from arviz_base import from_dict

        names = self._panel.names
        coords = {
            "node": list(names),
            "epoch": self.epochs.index,
            "pair": [" - ".join(pair) for pair in names[self._pairs[:, self._tracked].T]],
        }
        spins = np.where(self._panel.spins, self._panel.spins, np.nan)
        groups = {"posterior": dict(self._draws), "observed_data": {"spins": spins}}
        tree = from_dict(groups, coords=coords, dims=_DIMS | {"spins": ["reading", "node"]})
        for group in tree.children.values():
            del group.attrs["created_at"]  # the same result gives the same tree
        return tree

    def edges(self, fdr: float = 0.1) -> pd.DataFrame:
        """Each pair in each epoch, likeliest first, down to 0.005: the columns of `edges.csv`.

        Of the rows marked `selected`, at most the share `fdr` is expected to be false. `strength`
        is the weight if there is an edge. `appears` and `vanishes` are the probabilities of those
        changes since the epoch before.
        """
        vanishes = self._vanishes()
        pair, epoch = np.nonzero(np.maximum(self._means[..., ON], vanishes) >= _LISTED)
        means = self._means[pair, epoch]
        on = np.where(means[:, ON] > 0, means[:, ON], np.nan)
        table = self._named(*self._pairs[:, pair]).assign(
            weight=means[:, WEIGHT],
            probability=means[:, ON],
            epoch=epoch,
            appears=means[:, APPEARED],
            vanishes=vanishes[pair, epoch],
            strength=means[:, WEIGHT] / on,
            strength_se=np.sqrt((means[:, SQUARE] / on - (means[:, WEIGHT] / on) ** 2).clip(0)),
        )
        return rank_and_select(table, fdr, "probability")

    def summary(self) -> str:
        """Which sampler ran, in one sentence."""
        return _METHODS[self.method]

    def notes(self) -> list[str]:
        """What a reader of the edges should know, one sentence each."""
        return [*super().notes(), *self.remarks]

    @property
    def _pairs(self) -> Ints:
        return np.array(np.triu_indices(len(self._panel.kept), 1))

    def _vanishes(self) -> Floats:
        """(pairs, T) the probability that an edge of the epoch before is gone."""
        on, epoch = self._means[..., ON], np.arange(len(self.epochs))
        before, now = (self._panel.together(t, *self._pairs[..., None]) for t in (epoch - 1, epoch))
        lost = self._means[..., APPEARED] - np.diff(on, prepend=0.0)
        return np.where(before & now, lost.round(12).clip(0), 0.0)

    def _turnover(self) -> dict[str, np.ndarray]:
        on, appeared = self._means[..., ON].sum(axis=0), self._means[..., APPEARED].sum(axis=0)
        return {"edges": on, "appear": appeared, "vanish": self._vanishes().sum(axis=0)}
