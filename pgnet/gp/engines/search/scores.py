"""The penalties that turn a log-likelihood into a score. A graph is a mask over the links."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pgnet.arrays import Floats

type Graph = NDArray[np.bool_]

SCORES = ("ebic", "bic", "loglik")


class Counts(NamedTuple):
    """The sizes that a penalty depends on."""

    rows: int
    readings: float  # in all cells, less those that a shared response used up
    others: int  # the estimated numbers besides the edges' weights


class Penalty:
    """A score is the log-likelihood minus this.

    BIC charges log(rows) / 2 for each estimated number (eq. 20). The extended BIC (Chen and Chen
    2008) adds the log of the number of graphs with as many unlisted edges. Past half of the pairs
    that number would fall and reward more edges, so there it is held. Under any score, an edge
    that is believed with probability p earns log(p / (1 - p)).

    Args:
        belief: (pairs,) 1 where required, NaN where nothing is known.

    Attributes:
        inflation: The extended BIC's factor on what it charges for edges. In a short table a false
            edge gains that much more than theory says, as both its nodes' parameters adapt to it.
    """

    def __init__(self, score: str, belief: Floats, counts: Counts) -> None:
        each = 0.0 if score == "loglik" else 0.5 * math.log(counts.rows)
        self.inflation = 1 + 2 * counts.others / counts.readings if score == "ebic" else 1.0
        self.required, self.unlisted = belief == 1, np.isnan(belief)
        self._base = each * counts.others
        odds = special.logit(np.where(self.required | self.unlisted, 0.5, belief))
        self._own = self.inflation * each - odds
        count = int(self.unlisted.sum())
        sizes = np.minimum(np.arange(count + 2), count // 2)
        graphs = -math.log(count + 1) - special.betaln(sizes + 1, count - sizes + 1)
        self._by_size = self.inflation * graphs * (score == "ebic")

    def __call__(self, graphs: Graph) -> Floats:
        """The penalty for one graph (pairs,), or for each of several."""
        return self._base + graphs @ self._own + self._by_size[(graphs & self.unlisted).sum(-1)]

    def of_toggles(self, graph: Graph) -> Floats:
        """(pairs,) what inserting or deleting each edge adds; infinite where it is required."""
        signs, size = np.where(graph, -1, 1), (graph & self.unlisted).sum()
        change = self._by_size[size + signs * self.unlisted] - self._by_size[size]
        return np.where(self.required, np.inf, signs * self._own + change)
